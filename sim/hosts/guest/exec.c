/* Keeps a process under control when it becomes another program. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "sim/hosts/guest/guest.h"

/* Puts a name for the program in the channel that the simulator can open too. */
static bool name_program(int folder, const char *path)
{
    char *end = guest_self.channel->text;
    if (strlen(path) + 64 > sizeof guest_self.channel->text) {
        return false;
    }
    if (path[0] != '/') {
        end = weft_append_number(weft_append(end, "/proc/"), (uint32_t)REAL(gettid, 0), 1);
        end = folder == AT_FDCWD
                  ? weft_append(end, "/cwd")
                  : weft_append_number(weft_append(end, "/fd/"), (uint32_t)folder, 1);
        end = weft_append(end, path[0] ? "/" : "");
    } else if (weft_starts_with(path, "/proc/self/")) {
        end = weft_append_number(weft_append(end, "/proc/"), (uint32_t)REAL(gettid, 0), 1);
        path += strlen("/proc/self");
    }
    weft_append(end, path);
    return true;
}

static long execute(int folder, const char *path, long argv, char *const *variables, long flags)
{
    static char *const none[] = {NULL};
    if (!path) {
        return -EFAULT;
    }
    /* A search of PATH fails many times, and how many depends on the machine. */
    long result = path[0] ? REAL(faccessat, folder, path, X_OK) : 0;
    if (result < 0 || !name_program(folder, path)) {
        return result < 0 ? result : -ENAMETOOLONG;
    }
    bool controlled = GUEST_ASK(INSPECT, 0);

    variables = variables ? variables : none;
    size_t bytes = weft_guest_environment_bytes(variables);
    long memory = REAL(mmap, 0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory < 0) {
        return memory;
    }
    guest_self.exec_memory = (void *)memory;
    guest_self.exec_bytes = bytes;
    struct weft_guest_address address = {controlled ? guest_self.process->libraries : NULL,
                                         (uint32_t)guest_reserved, guest_self.slot};
    char **completed = weft_guest_environment((void *)memory, variables, &address);

    guest_spin_forget();
    if (!controlled) {
        GUEST_ASK(ESCAPE, 0);
    }
    /* This setting would outlast the handler that serves it, and the loader reads the counter. */
    REAL(prctl, PR_SET_TSC, PR_TSC_ENABLE);
    result = REAL(execveat, folder, path, argv, completed, flags);
    if (!controlled) {
        REAL(exit_group, 126);
    }
    REAL(prctl, PR_SET_TSC, PR_TSC_SIGSEGV);
    REAL(munmap, memory, bytes);
    guest_self.exec_memory = NULL;
    return result;
}

static long exec_call(struct guest_trap *trap)
{
    const long *args = trap->args;
    if (trap->number == SYS_execve) {
        return execute(AT_FDCWD, (void *)args[0], args[1], (void *)args[2], 0);
    }
    return execute((int)args[0], (void *)args[1], args[2], (void *)args[3], args[4]);
}

GUEST_HANDLES(execve, exec_call);
GUEST_HANDLES(execveat, exec_call);
