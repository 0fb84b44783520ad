#include "scenarios/coverage/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenarios/format/memory.h"
#include "scenarios/report/files.h"
#include "scenarios/report/json.h"
#include "sim/engine/site.h"

enum { WORDS_MAX = 24, OPEN_FOLDERS_MAX = 16 };

static char *read_whole(int descriptor)
{
    size_t length = (size_t)lseek(descriptor, 0, SEEK_END);
    char *text = weft_need(calloc(length + 1, 1));
    (void)!pread(descriptor, text, length, 0);
    close(descriptor);
    return text;
}

/* Returns its standard output, for the caller to free; or NULL, having shown its complaints. */
static char *run_tool(const char *const *words)
{
    int streams[2] = {memfd_create("out", MFD_CLOEXEC), memfd_create("err", MFD_CLOEXEC)};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, streams[0], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, streams[1], STDERR_FILENO);
    pid_t pid;
    int status = 1;
    int error = posix_spawnp(&pid, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error == 0) {
        TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    }
    char *output = read_whole(streams[0]);
    char *complaints = read_whole(streams[1]);
    if (error != 0) {
        fprintf(stderr, "error: cannot run %s: %s\nhelp: install the package lcov\n", words[0],
                strerror(error));
    } else if (status != 0) {
        fprintf(stderr, "%serror: %s failed\n", complaints, words[0]);
    }
    free(complaints);
    if (status != 0) {
        free(output);
        return NULL;
    }
    return output;
}

/* Runs lcov or genhtml with branches on. Version 2 renamed that setting, and became strict. */
static char *run_lcov(const char *tool, const char *const *arguments)
{
    static int major;
    if (major == 0) {
        char *version = run_tool((const char *[]){"lcov", "--version", NULL});
        if (!version) {
            return NULL;
        }
        major = strstr(version, "version 1.") ? 1 : 2;
        free(version);
    }
    const char *words[WORDS_MAX] = {tool, "--quiet", "--rc",
                                    major == 1 ? "lcov_branch_coverage=1" : "branch_coverage=1"};
    size_t count = 4;
    /* A generated source may have gone since the build. Its counts stay. */
    words[count++] = "--ignore-errors";
    words[count++] = major == 1 ? "source" : "source,inconsistent,mismatch,negative,unused,empty";
    if (major > 1 && strcmp(tool, "genhtml") == 0) {
        words[count++] = "--synthesize-missing";
    }
    while (*arguments) {
        words[count++] = *arguments++;
    }
    return run_tool(words);
}

static json_t *adopt(char *text)
{
    json_t *json = weft_json_text(text);
    free(text);
    return json;
}

/* nftw passes no context. */
static size_t prefix_length;
static size_t counts_found;

/* gcov wants each file of counts beside its notes, which stayed where the program was built. */
static int link_notes(const char *path, const struct stat *, int type, struct FTW *)
{
    const char *suffix = strrchr(path, '.');
    if (type != FTW_F || !suffix || strcmp(suffix, ".gcda") != 0) {
        return 0;
    }
    char *link = weft_string_format("%.*s.gcno", (int)(suffix - path), path);
    const char *notes = link + prefix_length;
    if (access(notes, R_OK) == 0 && symlink(notes, link) == 0) {
        counts_found++;
    } else {
        fprintf(stderr, "warning: coverage leaves out %s: %s\n", notes, strerror(errno));
        unlink(path);
    }
    free(link);
    return 0;
}

/*
 * A source that is not where it was on the machine that ran it may be in this folder's checkout:
 * the longest end of its path that names a file here stands for it.
 */
static void write_source(FILE *out, const char *path)
{
    const char *end = access(path, F_OK) == 0 ? NULL : strchr(path, '/');
    while (end && access(end + 1, F_OK) != 0) {
        end = strchr(end + 1, '/');
    }
    char *here = end ? realpath(end + 1, NULL) : NULL;
    fprintf(out, "SF:%s\n", here ? here : path);
    free(here);
}

/* Returns whether it names any source. */
static bool write_part(FILE *out, const char *tracefile)
{
    bool any = false;
    char *copy = weft_string_copy(tracefile), *rest = copy;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (strncmp(line, "SF:", 3) == 0) {
            write_source(out, line + 3);
            any = true;
        } else {
            fprintf(out, "%s\n", line);
        }
    }
    free(copy);
    return any;
}

json_t *weft_lines_merge(json_t *tracefiles, const char *folder)
{
    char *path = weft_string_format("%s/parts.info", folder);
    struct weft_draft draft;
    json_t *merged = NULL;
    if (weft_draft_open(&draft, path)) {
        bool any = false;
        size_t i;
        json_t *tracefile;
        json_array_foreach(tracefiles, i, tracefile) {
            any |=
                json_is_string(tracefile) && write_part(draft.stream, json_string_value(tracefile));
        }
        /* lcov adds up the records of one file that name the same source. */
        if (weft_draft_commit(&draft)) {
            merged = any ? adopt(run_lcov("lcov", (const char *[]){"--add-tracefile", path,
                                                                   "--output-file", "-", NULL}))
                         : json_string("");
        }
    }
    free(path);
    return merged;
}

json_t *weft_lines_capture(const char *folder)
{
    prefix_length = strlen(folder);
    counts_found = 0;
    nftw(folder, link_notes, OPEN_FOLDERS_MAX, FTW_PHYS);
    if (counts_found == 0) {
        return json_string("");
    }
#define EXCLUDE(pattern) "--exclude", pattern,
    char *captured =
        run_lcov("lcov", (const char *[]){"--capture", "--directory", folder, "--output-file", "-",
                                          WEFT_SYSTEM_HEADERS(EXCLUDE) NULL});
    if (!captured) {
        return NULL;
    }
    /* A capture is in no fixed order and lacks totals, which a sum has. */
    json_t *parts = json_pack("[o]", adopt(captured));
    json_t *sum = weft_lines_merge(parts, folder);
    json_decref(parts);
    return sum;
}

static void print_totals(const char *tracefile, FILE *out)
{
    unsigned long lines[2] = {0, 0};
    unsigned long branches[2] = {0, 0};
    for (const char *line = tracefile; (line = strchr(line, '\n')) && *++line;) {
        const char *end = strchrnul(line, '\n');
        const char *last = memrchr(line, ',', (size_t)(end - line));
        unsigned long *tally = strncmp(line, "DA:", 3) == 0     ? lines
                               : strncmp(line, "BRDA:", 5) == 0 ? branches
                                                                : NULL;
        if (tally && last) {
            tally[last[1] >= '1' && last[1] <= '9']++;
        }
    }
    fprintf(out, "coverage: %lu of %lu lines, %lu of %lu branches", lines[1], lines[0] + lines[1],
            branches[1], branches[0] + branches[1]);
}

bool weft_lines_write(json_t *tracefile, const char *folder, FILE *out)
{
    const char *text = json_string_value(tracefile);
    if (*text == '\0') {
        fputs("coverage: no program was instrumented; for lines and branches, compile and link "
              "with gcc's --coverage\n",
              out);
        return true;
    }
    char *path = weft_string_format("%s/lcov.info", folder);
    char *html = weft_string_format("%s/html", folder);
    char *said = weft_file_write(path, (struct weft_span){text, strlen(text)})
                     ? run_lcov("genhtml", (const char *[]){"--output-directory", html, path, NULL})
                     : NULL;
    bool written = said != NULL;
    if (written) {
        print_totals(text, out);
        fprintf(out, ": %s/index.html\n", html);
    }
    free(said);
    free(html);
    free(path);
    return written;
}
