/*
 * Linked into each product of `make coverage`, so that no count is lost: gcov writes only from a
 * destructor, which _exit and exec skip; to where GCOV_PREFIX says, which --coverage sets for
 * users' programs; and within the limit on files' size with which tests imitate a full disk.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

void __gcov_exit(void);
void __gcov_dump(void);
void __gcov_reset(void);

[[noreturn]] void __real__exit(int status), __wrap__exit(int status);
typedef int exec_function(const char *path, char *const words[]);
exec_function __real_execv, __wrap_execv, __real_execvp, __wrap_execvp;

static void unhindered(void (*write_counts)(void))
{
    const char *value = getenv("GCOV_PREFIX");
    char *prefix = value ? strdup(value) : NULL;
    unsetenv("GCOV_PREFIX");
    struct rlimit size;
    getrlimit(RLIMIT_FSIZE, &size);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){size.rlim_max, size.rlim_max});
    write_counts();
    setrlimit(RLIMIT_FSIZE, &size);
    if (prefix) {
        setenv("GCOV_PREFIX", prefix, 1);
        free(prefix);
    }
}

/* Before gcov's own, which then finds nothing to do. It writes this module's counts alone. */
__attribute__((destructor(101))) static void finish(void)
{
    unhindered(__gcov_exit);
}

/* Counting starts again, since an exec can fail, and after a vfork the parent goes on. */
static void flush(void)
{
    unhindered(__gcov_dump);
    __gcov_reset();
}

void __wrap__exit(int status)
{
    flush();
    __real__exit(status);
}

int __wrap_execv(const char *path, char *const words[])
{
    flush();
    return __real_execv(path, words);
}

int __wrap_execvp(const char *path, char *const words[])
{
    flush();
    return __real_execvp(path, words);
}
