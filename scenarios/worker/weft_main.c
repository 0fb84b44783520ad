/* `weft`: becomes the worker for the back end asked for, since no process can link both. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <unistd.h>

enum { UNABLE = 3 };

/* The worker parses the options properly, and refuses if this was the wrong one. */
static bool wants_verbs(char **words)
{
    bool verbs = false;
    for (; *words && strcmp(*words, "--") != 0; words++) {
        if (strcmp(*words, "--backend") == 0 && words[1]) {
            verbs = strcmp(words[1], "verbs") == 0;
        } else if (strncmp(*words, "--backend=", strlen("--backend=")) == 0) {
            verbs = strcmp(*words, "--backend=verbs") == 0;
        }
    }
    return verbs;
}

/* Returns only if it is missing. */
static void become(const char *folder, const char *worker, char **words)
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/../libexec/weft/%s", folder, worker);
    words[0] = path;
    execv(path, words);
    if (errno != ENOENT) {
        fprintf(stderr, "error: cannot start %s: %s\n", path, strerror(errno));
        exit(UNABLE);
    }
}

int main(int argc, char **argv)
{
    char self[PATH_MAX];
    if (argc < 1 || !realpath("/proc/self/exe", self)) {
        fputs("error: weft cannot find its own files without /proc\n", stderr);
        return UNABLE;
    }
    const char *folder = dirname(self);
    /* So that the commands which weft prints work where it is not on the PATH. */
    setenv("WEFT_INVOKED_AS", argv[0], 1);
    if (argc > 2 && strcmp(argv[1], "help") == 0) {
        static char help[] = "--help";
        argv[1] = argv[2];
        argv[2] = help;
    }
    if (argc > 1 && strcmp(argv[1], "rxe") == 0) {
        become(folder, "weft-rxe", argv + 1);
    } else {
        /* Without the right worker, the other still gives help, or says what to build. */
        bool verbs = wants_verbs(argv + 1);
        if (!verbs) {
            /* MPI ranks live in the simulator, and may hash addresses. Containers refuse this. */
            personality((unsigned)personality(UINT_MAX) | ADDR_NO_RANDOMIZE);
        }
        become(folder, verbs ? "weft-verbs" : "weft-sim", argv);
        become(folder, verbs ? "weft-sim" : "weft-verbs", argv);
    }
    fprintf(stderr, "error: weft's programs are missing from %s/../libexec/weft\n", folder);
    return UNABLE;
}
