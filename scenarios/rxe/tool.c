#include "scenarios/rxe/tool.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

void weft_rxe_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("weft rxe: error: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(WEFT_RXE_CANNOT_RUN);
}

char *weft_rxe_find(const char *tool, const char *package)
{
    /* depmod and modprobe need no privilege here, but are not on an ordinary user's path. */
    char *folders = weft_string_format("%s:/usr/sbin:/sbin", getenv("PATH") ? getenv("PATH") : "");
    char *rest = folders;
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        char *path = weft_string_format("%s/%s", folder, tool);
        if (folder[0] == '/' && access(path, X_OK) == 0) {
            free(folders);
            return path;
        }
        free(path);
    }
    free(folders);
    weft_rxe_fail("%s is not installed\nhelp: install the package %s", tool, package);
}

int weft_rxe_scratch(void)
{
    int descriptor = memfd_create("weft-rxe", 0);
    if (descriptor < 0) {
        weft_rxe_fail("cannot make a temporary file: %s", strerror(errno));
    }
    return descriptor;
}

char *weft_rxe_read(int descriptor, size_t *length)
{
    struct stat about;
    char *bytes = fstat(descriptor, &about) == 0 ? malloc((size_t)about.st_size + 1) : NULL;
    if (!bytes || pread(descriptor, bytes, (size_t)about.st_size, 0) != about.st_size) {
        weft_rxe_fail("cannot read a file: %s", strerror(errno));
    }
    bytes[about.st_size] = '\0';
    if (length) {
        *length = (size_t)about.st_size;
    }
    return bytes;
}

void weft_rxe_write(int descriptor, struct weft_span bytes)
{
    for (size_t done = 0; done < bytes.length;) {
        ssize_t written = write(descriptor, (const char *)bytes.data + done, bytes.length - done);
        if (written < 0) {
            weft_rxe_fail("cannot write: %s", strerror(errno));
        }
        done += (size_t)written;
    }
}

pid_t weft_rxe_start(const char *const *words, const int streams[3])
{
    pid_t child = fork();
    if (child < 0) {
        weft_rxe_fail("cannot start %s: %s", words[0], strerror(errno));
    }
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (int stream = 0; stream < 3; stream++) {
            dup2(streams[stream], stream);
        }
        execv(words[0], (char *const *)words);
        perror(words[0]);
        _exit(127);
    }
    return child;
}

int weft_rxe_run(const char *package, const char *const *words, struct weft_span input)
{
    char *path = weft_rxe_find(words[0], package);
    const char *resolved[32] = {path};
    for (size_t i = 1; words[i]; i++) {
        resolved[i] = words[i];
    }
    int streams[3] = {weft_rxe_scratch(), weft_rxe_scratch(), weft_rxe_scratch()};
    weft_rxe_write(streams[0], input);
    lseek(streams[0], 0, SEEK_SET);
    int status = 1;
    waitpid(weft_rxe_start(resolved, streams), &status, 0);
    if (status != 0) {
        weft_rxe_fail("%s failed:\n%s", words[0], weft_rxe_read(streams[2], NULL));
    }
    free(path);
    close(streams[0]);
    close(streams[2]);
    return streams[1];
}
