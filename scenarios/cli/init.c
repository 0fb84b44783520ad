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

static const struct starter scenario = {
    "scenarios/first.yaml",
    "# Run this with `weft run scenarios`. `weft keys` lists every key.\n"
    "description: Large messages arrive intact, though the network loses packets.\n"
    "nodes: 2\n"
    "traffic:\n"
    "  - fragment: {from: 0, to: 1, size: 64KiB, count: 100}\n"
    "faults:\n"
    "  - drop: {from: n0, to: n1, probability: 1%}\n"
    "expect:\n"
    "  counters:\n"
    "    fragment.messages_delivered: 100\n"
    "\n"
    "# To test your own verbs program, replace `traffic` and `expect` with:\n"
    "#\n"
    "# programs:\n"
    "#   - {node: n0, run: [../build/server]}\n"
    "#   - {node: n1, run: [../build/client, n0]}\n"};

#define GET_WEFT(indent)                                                                           \
    indent "git clone --depth 1 \"$WEFT_REPOSITORY\" /tmp/weft\n" indent                           \
           "make -C /tmp/weft setup\n" indent                                                      \
           "make -C /tmp/weft -j\"$(nproc)\" install PREFIX=/usr/local\n"

static const struct starter github = {
    ".github/workflows/weft.yml",
    "# Set the repository variable WEFT_REPOSITORY to the git URL of weft.\n"
    "name: weft\n"
    "on: [push, pull_request]\n"
    "jobs:\n"
    "  scenarios:\n"
    "    runs-on: ubuntu-latest\n"
    "    container: debian:12\n"
    "    env:\n"
    "      WEFT_REPOSITORY: ${{ vars.WEFT_REPOSITORY }}\n"
    "    steps:\n"
    "      - run: apt-get update && apt-get install -y git make\n"
    "      - uses: actions/checkout@v4\n"
    "      - run: |\n" GET_WEFT(
        "          ") "      - run: weft run scenarios --strict --junit weft-out/run.xml\n"
                      "      - run: weft explore scenarios --seeds 200 --junit "
                      "weft-out/explore.xml\n"
                      "      - uses: actions/upload-artifact@v4\n"
                      "        if: always()\n"
                      "        with: {name: weft-out, path: weft-out}\n"};

static const struct starter gitlab = {
    ".gitlab-ci.yml",
    "# Set the CI/CD variable WEFT_REPOSITORY to the git URL of weft.\n"
    "weft:\n"
    "  image: debian:12\n"
    "  script:\n"
    "    - apt-get update && apt-get install -y git make\n" GET_WEFT(
        "    - ") "    - weft run scenarios --strict --junit weft-out/run.xml\n"
                  "    - weft explore scenarios --seeds 200 --junit weft-out/explore.xml\n"
                  "  artifacts:\n"
                  "    when: always\n"
                  "    paths: [weft-out]\n"
                  "    reports:\n"
                  "      junit: weft-out/*.xml\n"};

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

static int init_main(int argc, char **argv, const struct weft_backend *backend)
{
    (void)backend;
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
