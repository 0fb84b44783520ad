#include "sim/hosts/debugger.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "sim/engine/memory.h"

/* Goes up from weft's own frames and the system's to the first that has the user's source. */
static const char select_frame[] =
    "python exec(\"frame = gdb.newest_frame()\\n"
    "while frame and (not frame.find_sal().symtab or any(part in "
    "frame.find_sal().symtab.objfile.filename"
    " for part in (\\\"/weft/lib\\\", \\\"/libc.so\\\", \\\"/.build-id/\\\", \\\"/weft-sim\\\"))): "
    "frame = frame.older()\\n"
    "if frame: frame.select(); gdb.execute(\\\"frame\\\")\")";

static const char *debugger(void)
{
    const char *command = getenv("WEFT_DEBUGGER");
    return command && *command ? command : NULL;
}

bool weft_debugger_wanted(void)
{
    return debugger() != NULL;
}

void weft_debugger_attach_thread(pid_t pid, pid_t thread)
{
    if (!debugger()) {
        return;
    }
    if (pid == getpid()) {
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    }
    /* The user's own options come last, so that their commands find the right thread selected. */
    char *command = weft_string_format(
        "set -- %s; debugger=$1; shift; exec \"$debugger\" -q -p %d"
        " -ex 'handle SIGSYS nostop noprint pass'"
        " -ex 'python [t.switch() for t in gdb.selected_inferior().threads() if t.ptid[1] == %d]'"
        " -ex backtrace -ex '%s' \"$@\"",
        debugger(), (int)pid, (int)thread, select_frame);
    (void)fflush(NULL);
    if (system(command) != 0) { // NOLINT(cert-env33-c)
        (void)fprintf(stderr, "weft: the debugger '%s' failed\n", debugger());
    }
    free(command);
}
