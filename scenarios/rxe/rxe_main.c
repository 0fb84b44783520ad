/* `weft rxe`: Soft-RoCE without hardware, root or a kernel module on the host. */
#include <argp.h>
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "scenarios/rxe/guest.h"
#include "scenarios/rxe/tool.h"

enum { KEY_KERNEL = 256, KEY_CPUS, KEY_MEMORY, KEY_TIMEOUT, KEY_LOG };

static const struct argp_option options[] = {
    {"kernel", KEY_KERNEL, "FILE.deb", 0, "A Debian kernel package (default: download it)", 0},
    {"cpus", KEY_CPUS, "N", 0, "The guest's processors (2)", 0},
    {"memory", KEY_MEMORY, "MIB", 0, "The guest's memory (1024)", 0},
    {"timeout", KEY_TIMEOUT, "SECONDS", 0, "Stop the guest after this long (never)", 0},
    {"log", KEY_LOG, "FILE", 0, "Keep the guest's console", 0},
    {0},
};

static unsigned number(struct argp_state *state, const char *option, const char *text,
                       unsigned least, unsigned most)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end || value < (long)least || value > (long)most) {
        argp_error(state, "%s takes a number from %u to %u, not '%s'", option, least, most, text);
    }
    return (unsigned)value;
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    struct weft_rxe_guest *guest = state->input;
    switch (key) {
    case KEY_KERNEL:
        free(guest->kernel_package);
        guest->kernel_package = realpath(text, NULL);
        if (!guest->kernel_package) {
            argp_error(state, "cannot read %s: %s", text, strerror(errno));
        }
        return 0;
    case KEY_CPUS:
        guest->processors = number(state, "--cpus", text, 1, 255);
        return 0;
    case KEY_MEMORY:
        guest->memory_mib = number(state, "--memory", text, 256, 1 << 20);
        return 0;
    case KEY_TIMEOUT:
        guest->timeout_s = number(state, "--timeout", text, 1, 1 << 24);
        return 0;
    case KEY_LOG:
        guest->log = text;
        return 0;
    case ARGP_KEY_ARGS:
        guest->command = state->argv + state->next;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "no command given, as in: weft rxe -- ibv_devinfo");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* So that `weft` in the guest is this one, installed or not. */
static void put_weft_on_path(void)
{
    char *self = realpath("/proc/self/exe", NULL);
    if (self) {
        const char *old = getenv("PATH");
        char *path =
            weft_string_format("%s/bin:%s:/usr/sbin:/sbin", dirname(dirname(dirname(self))),
                               old ? old : "/usr/bin:/bin");
        setenv("PATH", path, 1);
        free(path);
        free(self);
    }
}

int main(int count, char **arguments)
{
    static const struct argp parser = {
        .options = options,
        .parser = parse,
        .args_doc = "-- COMMAND...",
        .doc = "Runs a command in a QEMU guest that has a Soft-RoCE device, rxe0.\v"
               "The guest sees the host's files, and can change only those in the current folder. "
               "The exit status is the command's, or 3 if the guest could not run it to its end."};
    static char name[] = "weft rxe";
    static struct weft_rxe_guest guest = {.processors = 2, .memory_mib = 1024};
    arguments[0] = name;
    argp_err_exit_status = 2;
    argp_parse(&parser, count, arguments, ARGP_IN_ORDER, NULL, &guest);
    put_weft_on_path();
    return weft_rxe_guest_run(&guest);
}
