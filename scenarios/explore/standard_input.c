#include "scenarios/explore/standard_input.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scenarios/cli/isolate.h"
#include "scenarios/explore/trial.h"

enum { MOST_BYTES = 1 << 20 };

static bool may_hold_input(void)
{
    struct stat status;
    return fstat(STDIN_FILENO, &status) == 0 &&
           (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) ||
            (S_ISREG(status.st_mode) && status.st_size > 0));
}

/* Does the calm run silently, with one line as its input, and says whether that was taken. */
static json_t *offer_line(void *context)
{
    struct weft_subject *subject = context;
    int line = memfd_create("stdin", 0);
    int nowhere = open("/dev/null", O_WRONLY);
    char *error = NULL;
    if (pwrite(line, "\n", 1, 0) == 1 && dup2(line, STDIN_FILENO) >= 0 &&
        dup2(nowhere, STDOUT_FILENO) >= 0 && dup2(nowhere, STDERR_FILENO) >= 0 &&
        (subject->platform = weft_run_prepare(subject->scenario, &error))) {
        struct weft_trial trial;
        weft_trial_isolate(subject, &(struct weft_plan){.passthrough = true}, &trial);
        weft_trial_release(&trial);
    }
    free(error);
    return json_boolean(lseek(line, 0, SEEK_CUR) > 0);
}

/* A pipe that the program does not read may never end, or be the script of the shell above. */
static bool is_read(const struct weft_input *input)
{
    struct weft_subject subject = {input->scenarios.items[0], .timeout_ns = input->timeout_ns};
    struct weft_result casualty;
    weft_result_init(&casualty, subject.scenario, "sim", 0);
    json_t *taken = weft_isolate(offer_line, &subject, 0, &casualty);
    weft_result_release(&casualty);
    return json_is_true(taken);
}

static enum weft_exit_status load_with_text(struct weft_input *input,
                                            const struct weft_backend *backend)
{
    input->text = weft_need(calloc(MOST_BYTES + 2, 1));
    size_t length = fread(input->text, 1, MOST_BYTES + 1, stdin);
    if (length > MOST_BYTES || ferror(stdin) || strlen(input->text) < length ||
        weft_utf8_span(input->text, length) < length) {
        fputs("error: to be given to every run, standard input must be UTF-8 text of up to 1 MiB\n"
              "help: have the program open the file itself\n",
              stderr);
        return WEFT_EXIT_USAGE;
    }
    weft_scenario_destroy(input->scenarios.items[--input->scenarios.count]);
    return weft_input_load(input, backend);
}

enum weft_exit_status weft_standard_input_capture(struct weft_input *input,
                                                  const struct weft_backend *backend)
{
    enum weft_exit_status status = input->ranks && may_hold_input() && is_read(input)
                                       ? load_with_text(input, backend)
                                       : WEFT_EXIT_PASSED;
    weft_need(freopen("/dev/null", "r", stdin));
    return status;
}
