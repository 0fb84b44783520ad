/* `weft doctor`. */
#include <stdlib.h>

#include "scenarios/cli/command.h"
#include "scenarios/report/files.h"

struct ability {
    const char *name;
    const char *test; /* A shell command, with the workers' folder in $WEFT_WORKERS. */
    const char *remedy;
};

static const struct ability abilities[] = {
    {"simulated scenarios",
     "echo 'traffic: [fragment: {from: 0, to: 1}]' | \"$WEFT_WORKERS/weft-sim\" run /dev/stdin "
     "--out \"$scratch\"",
     "build the simulator with 'make setup all BACKEND=sim'"},
    {"unmodified verbs programs", "\"$WEFT_WORKERS/weft-sim\" run --out \"$scratch\" -n 1 -- true",
     "'weft run -n 1 -- true' says why not"},
    {"building MPI programs",
     "echo 'int main(void) { return 0; }' >\"$scratch/a.c\" && "
     "\"$WEFT_WORKERS/../../bin/weftcc\" \"$scratch/a.c\" -o \"$scratch/a\"",
     "apt-get install gcc libc6-dev"},
    {"weft replay --gdb", "command -v gdb", "apt-get install gdb"},
    {"coverage reports", "command -v lcov && command -v genhtml && command -v gcov",
     "apt-get install lcov gcc"},
    {"the verbs back end", "\"$WEFT_WORKERS/weft-verbs\" --version",
     "build it with 'make setup all BACKEND=verbs'"},
    {"an active RDMA port", "grep -q ACTIVE /sys/class/infiniband/*/ports/*/state",
     "use 'weft rxe -- COMMAND', or load rdma_rxe on this kernel"},
    {"locking 64 MiB of memory",
     "[ \"$(ulimit -l)\" = unlimited ] || [ \"$(ulimit -l)\" -ge 65536 ]",
     "for real verbs only, raise 'ulimit -l'"},
    {"weft rxe",
     "PATH=$PATH:/usr/sbin:/sbin; for tool in qemu-system-x86_64 busybox modprobe ip xz zstd; do "
     "command -v $tool || exit 1; done",
     "apt-get install qemu-system-x86 busybox-static kmod iproute2 xz-utils zstd"},
};

static bool holds(const struct ability *ability)
{
    char *script =
        weft_string_format("exec </dev/null >/dev/null 2>&1; scratch=$(mktemp -d) || exit; "
                           "trap 'rm -rf \"$scratch\"' EXIT; %s",
                           ability->test);
    bool good = system(script) == 0;
    free(script);
    return good;
}

static int doctor_main(int argc, char **argv, const struct weft_backend *)
{
    static const struct argp argp = {
        .doc = "Says what this machine can run, and how to get the rest."};
    weft_cli_parse(&argp, argc, argv, NULL);
    char *workers = weft_path_beside_self(".");
    setenv("WEFT_WORKERS", workers, 1);
    free(workers);
    puts("weft " WEFT_VERSION);
    for (const struct ability *each = abilities; each < abilities + WEFT_COUNT_OF(abilities);
         each++) {
        if (holds(each)) {
            printf("  yes  %s\n", each->name);
        } else {
            printf("  no   %s: %s\n", each->name, each->remedy);
        }
    }
    return WEFT_EXIT_PASSED;
}

static const struct weft_command command = {"doctor", "Say what this machine can run", doctor_main};
WEFT_REGISTER(weft_commands, command);
