/* Substitutes for a process's identity, working directory and environment. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "sim/hosts/fiber/fiber.h"

/* Above any real process id, so that it is never another process's. */
enum { FIRST_PID = 5000000 };

pid_t weft_library_pid(void)
{
    return (pid_t)(FIRST_PID + weft_fiber_running->index);
}
WEFT_SUBSTITUTE(getpid, weft_library_pid);

static int rank_gethostname(char *name, size_t capacity)
{
    (void)snprintf(name, capacity, "n%u", weft_fiber_running->actor->node);
    return 0;
}
WEFT_SUBSTITUTE(gethostname, rank_gethostname);

static int rank_uname(struct utsname *names)
{
    return uname(names) == 0 ? rank_gethostname(names->nodename, sizeof names->nodename) : -1;
}
WEFT_SUBSTITUTE(uname, rank_uname);

/* Programs look for their data beside themselves. */
static ssize_t rank_readlink(const char *path, char *target, size_t capacity)
{
    if (strcmp(path, "/proc/self/exe") != 0) {
        return readlink(path, target, capacity);
    }
    const struct weft_image *image = weft_fiber_running->globals.image;
    const char *program = image->modules[image->module_count - 1]->path;
    size_t length = strnlen(program, capacity);
    memcpy(target, program, length);
    return (ssize_t)length;
}
WEFT_SUBSTITUTE(readlink, rank_readlink);

int weft_library_chdir(const char *path)
{
    int result = chdir(path);
    char *now = result == 0 ? getcwd(NULL, 0) : NULL;
    if (now) {
        weft_fiber_running->cwd = weft_library_keep(weft_fiber_running, now);
    }
    return result;
}
WEFT_SUBSTITUTE(chdir, weft_library_chdir);

/* The ranks share an environment until one changes it. `entry` may be NULL, to remove the name. */
static int replace_variable(const char *name, size_t length, char *entry)
{
    if (length == 0 || memchr(name, '=', length)) {
        return weft_library_fail_with(EINVAL);
    }
    size_t count = 0;
    while (environ[count]) {
        count++;
    }
    char **copy = weft_library_keep(weft_fiber_running, weft_sim_calloc(count + 2, sizeof *copy));
    char **next = copy;
    for (size_t i = 0; i < count; i++) {
        if (strncmp(environ[i], name, length) != 0 || environ[i][length] != '=') {
            *next++ = environ[i];
        }
    }
    *next = entry;
    weft_library_mirror(true);
    environ = copy;
    weft_library_mirror(false);
    return 0;
}

static int rank_setenv(const char *name, const char *value, int overwrite)
{
    if (!overwrite && getenv(name)) {
        return 0;
    }
    char *entry = weft_library_keep(weft_fiber_running, weft_string_format("%s=%s", name, value));
    return replace_variable(name, strlen(name), entry);
}
WEFT_SUBSTITUTE(setenv, rank_setenv);

static int rank_unsetenv(const char *name)
{
    return replace_variable(name, strlen(name), NULL);
}
WEFT_SUBSTITUTE(unsetenv, rank_unsetenv);

static int rank_putenv(char *entry)
{
    return replace_variable(entry, strcspn(entry, "="), strchr(entry, '=') ? entry : NULL);
}
WEFT_SUBSTITUTE(putenv, rank_putenv);
