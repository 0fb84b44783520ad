/* `weft init`. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenarios/cli/command.h"
#include "scenarios/report/files.h"

struct starter {
    const char *path;
    const char *text;
};

static const char scenario_text[] = {
#embed "starters/first.yaml" suffix(, 0)
};
static const char github_text[] = {
#embed "starters/github.yml" suffix(, 0)
};
static const char gitlab_text[] = {
#embed "starters/gitlab.yml" suffix(, 0)
};

static const struct starter scenario = {"scenarios/first.yaml", scenario_text};
static const struct starter github = {".github/workflows/weft.yml", github_text};
static const struct starter gitlab = {".gitlab-ci.yml", gitlab_text};

enum { CI = 0x300 };

struct request {
    const char *folder;
    const struct starter *ci;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == ARGP_KEY_ARG && state->arg_num == 0 && *argument) {
        request->folder = argument;
    } else if (key != CI) {
        return ARGP_ERR_UNKNOWN;
    } else if (strcmp(argument, "github") == 0 || strcmp(argument, "gitlab") == 0) {
        request->ci = strcmp(argument, "github") == 0 ? &github : &gitlab;
    } else {
        argp_error(state, "--ci is 'github' or 'gitlab', not '%s'", argument);
    }
    return 0;
}

static bool write_starter(const char *folder, const struct starter *starter)
{
    char *path = weft_string_format("%s/%s", folder, starter->path);
    bool exists = access(path, F_OK) == 0;
    bool good =
        exists || weft_file_write(path, (struct weft_span){starter->text, strlen(starter->text)});
    if (good) {
        printf(exists ? "kept %s, which exists already\n" : "wrote %s\n", path);
    }
    free(path);
    return good;
}

static int init_main(int argc, char **argv, const struct weft_backend *)
{
    static const struct argp_option options[] = {
        {"ci", CI, "github|gitlab", 0, "Whose CI file to write (default github)"},
        {0},
    };
    static const struct argp argp = {
        options, parse_option, "[FOLDER]",
        "Writes a starter scenario and a CI file. Files that exist are left as they are."};
    struct request request = {".", &github};
    weft_cli_parse(&argp, argc, argv, &request);
    return write_starter(request.folder, &scenario) && write_starter(request.folder, request.ci)
               ? WEFT_EXIT_PASSED
               : WEFT_EXIT_UNABLE;
}

static const struct weft_command command = {"init", "Write a starter scenario and CI file",
                                            init_main};
WEFT_REGISTER(weft_commands, command);
