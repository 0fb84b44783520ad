/* `weft check`. */
#include <stdlib.h>

#include "scenarios/cli/input.h"
#include "scenarios/cli/isolate.h"
#include "scenarios/report/json.h"

struct task {
    const struct weft_backend *backend;
    const struct weft_scenario *scenario;
};

static json_t *prepare(void *context)
{
    const struct task *task = context;
    char *error = NULL;
    /* Kept, so that a leak checker does not count it. */
    static void *volatile prepared;
    prepared = task->backend->prepare(task->scenario, &error);
    json_t *answer = error && !prepared ? weft_json_text(error) : json_null();
    free(error);
    return answer;
}

static enum weft_exit_status check(struct task task, uint64_t timeout_ns)
{
    struct weft_result casualty = {0};
    json_t *answer =
        task.backend->prepare ? weft_isolate(prepare, &task, timeout_ns, &casualty) : json_null();
    enum weft_exit_status status = WEFT_EXIT_PASSED;
    if (!answer) {
        fprintf(stderr, "%s: error: %s\n", task.scenario->file, casualty.message);
        status = WEFT_EXIT_UNABLE;
    } else if (json_is_string(answer)) {
        fputs(json_string_value(answer), stderr);
        status = WEFT_EXIT_USAGE;
    } else {
        printf("OK %s\n", task.scenario->file);
    }
    json_decref(answer);
    weft_result_release(&casualty);
    return status;
}

static int check_main(int argc, char **argv, const struct weft_backend *backend)
{
    struct argp argp = weft_input_argp;
    argp.args_doc = "SCENARIO|FOLDER...";
    argp.doc =
        "Validates scenarios, with their platforms, recordings and programs, without running "
        "them.";
    struct weft_input input = {0};
    weft_cli_parse(&argp, argc, argv, &input);
    input.backend = input.backend ? input.backend : backend->name;
    enum weft_exit_status status = weft_input_load(&input, backend);
    for (size_t i = 0; i < input.scenarios.count; i++) {
        enum weft_exit_status own =
            check((struct task){backend, input.scenarios.items[i]}, input.timeout_ns);
        status = status == WEFT_EXIT_PASSED ? own : status;
    }
    weft_input_release(&input);
    return status;
}

static const struct weft_command command = {"check", "Validate scenarios without running them",
                                            check_main};
WEFT_REGISTER(weft_commands, command);
