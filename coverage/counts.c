/*
 * Linked into each product of `make coverage`, so that no count is lost: gcov writes only from a
 * destructor, which _exit and exec skip, and to where GCOV_PREFIX says, which --coverage sets for
 * users' programs.
 */
#include <stdlib.h>
#include <string.h>

void __gcov_exit(void);
void __gcov_dump(void);
void __gcov_reset(void);

_Noreturn void __real__exit(int status), __wrap__exit(int status);
typedef int exec_function(const char *path, char *const words[]);
exec_function __real_execv, __wrap_execv, __real_execvp, __wrap_execvp;

static void without_prefix(void (*write_counts)(void))
{
    const char *value = getenv("GCOV_PREFIX");
    char *prefix = value ? strdup(value) : NULL;
    unsetenv("GCOV_PREFIX");
    write_counts();
    if (prefix) {
        setenv("GCOV_PREFIX", prefix, 1);
        free(prefix);
    }
}

/* Before gcov's own, which then finds nothing to do. It writes this module's counts alone. */
__attribute__((destructor(101))) static void finish(void)
{
    without_prefix(__gcov_exit);
}

/* Counting starts again, since an exec can fail, and after a vfork the parent goes on. */
static void flush(void)
{
    without_prefix(__gcov_dump);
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
