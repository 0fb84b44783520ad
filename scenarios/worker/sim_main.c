/* weft-sim: weft's commands, on the simulator. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "scenarios/cli/command.h"
#include "scenarios/explore/finding.h"

static void *prepare(const struct weft_scenario *scenario, char **error)
{
    return weft_run_prepare(scenario, error);
}

static void run(void *platform, const struct weft_run_request *request, struct weft_result *result)
{
    weft_run_recorded(platform, request, result);
}

/* Present in builds that write coverage counts or look for leaks, which exit handlers do. */
void __gcov_exit(void) __attribute__((weak));
void __lsan_do_leak_check(void) __attribute__((weak));

/* The destructors of SimGrid's libraries take longer than a small run, in each forked child too. */
static void skip_destructors(int status, void *)
{
    (void)fflush(NULL);
    _exit(status);
}

int main(int argc, char **argv)
{
    static const struct weft_backend simulator = {.name = "sim", .prepare = prepare, .run = run};
    if (!__gcov_exit && !__lsan_do_leak_check) {
        on_exit(skip_destructors, NULL);
    }
    return weft_cli_main(argc, argv, &simulator);
}
