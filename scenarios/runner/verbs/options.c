#include "scenarios/runner/verbs/options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "scenarios/cli/command.h"
#include "scenarios/format/source.h"
#include "transports/host/endpoint.h"

struct weft_host_options weft_host_options;

enum { KEY_HOSTS = 0x700, KEY_HOSTFILE, KEY_AGENT, KEY_DEVICE, KEY_PORT, KEY_GID_INDEX };

static const struct argp_option options[] = {
    {.doc = "With --backend verbs:"},
    {"hosts", KEY_HOSTS, "A,B,...", .doc = "Deal the nodes to these hosts in turn"},
    {"hostfile", KEY_HOSTFILE, "FILE", .doc = "The same, from a file of one host a line"},
    {"launch-agent", KEY_AGENT, "COMMAND",
     .doc = "Reach a host with COMMAND HOST, not ssh or srun"},
    {"device", KEY_DEVICE, "NAME", .doc = "The adapter, such as mlx5_0"},
    {"port", KEY_PORT, "N", .doc = "Its port, from 1"},
    {"gid-index", KEY_GID_INDEX, "N", .doc = "The port's GID, from 0"},
    {0},
};

static const char blanks[] = " \t\r\n";

/* `where` names the option or the line. A leading '-' would be an option to the agent. */
static void add_host(struct argp_state *state, const char *where, const char *host)
{
    bool plain = host[0] != '-';
    for (const char *at = host; *at; at++) {
        plain &= isalnum((unsigned char)*at) || strchr("-._@:%", *at);
    }
    if (!plain) {
        argp_error(state, "%s: '%s' is not a host name; write each host out, as in n1,n2", where,
                   host);
    }
    *WEFT_APPEND(weft_host_options.hosts.items, weft_host_options.hosts.count) =
        weft_string_copy(host);
}

static void add_list(struct argp_state *state, const char *list)
{
    char *copy = weft_string_copy(list);
    char *rest;
    for (char *host = strtok_r(copy, ", \t\r\n", &rest); host;
         host = strtok_r(NULL, ", \t\r\n", &rest)) {
        add_host(state, "--hosts", host);
    }
    free(copy);
}

static void add_line(struct argp_state *state, const char *where, char *line)
{
    line[strcspn(line, "#")] = '\0';
    char *rest;
    const char *host = strtok_r(line, blanks, &rest);
    const char *extra = host ? strtok_r(NULL, blanks, &rest) : NULL;
    uint64_t slots = host != NULL;
    if (extra) {
        if (strncmp(extra, "slots=", strlen("slots=")) != 0 || strtok_r(NULL, blanks, &rest)) {
            argp_error(state, "%s: a line is a host, and optionally slots=N", where);
        }
        slots = weft_cli_count(state, where, extra + strlen("slots="));
    }
    for (slots = WEFT_MIN(slots, WEFT_MAX_RANKS); slots > 0; slots--) {
        add_host(state, where, host);
    }
}

static void add_file(struct argp_state *state, const char *path)
{
    struct weft_arena *arena = weft_arena_create();
    char *error = NULL;
    const struct weft_source *source = weft_source_load(arena, path, "the hosts", &error);
    if (!source) {
        fputs(error, stderr);
        exit(WEFT_EXIT_USAGE);
    }
    struct weft_source rest = *source;
    for (unsigned number = 1; *rest.text; number++) {
        add_line(state, weft_arena_format(arena, "%s:%u", path, number),
                 weft_arena_copy(arena, rest.text, strcspn(rest.text, "\r\n")));
        rest.text = weft_place_line((struct weft_place){&rest, .line = 2});
    }
    weft_arena_destroy(arena);
}

static void export_number(struct argp_state *state, const char *option, const char *text,
                          unsigned least, const char *variable)
{
    uint64_t value = weft_cli_count(state, option, text);
    if (value < least || value > UINT8_MAX) {
        argp_error(state, "%s must be from %u to %u, not %s", option, least, UINT8_MAX, text);
    }
    char *plain = weft_string_format("%u", (unsigned)value);
    setenv(variable, plain, 1);
    free(plain);
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    switch (key) {
    case KEY_HOSTS:
    case KEY_HOSTFILE:
        (key == KEY_HOSTS ? add_list : add_file)(state, text);
        if (weft_host_options.hosts.count == 0) {
            argp_error(state, "'%s' names no host", text);
        }
        return 0;
    case KEY_AGENT:
        if (text[strspn(text, blanks)] == '\0') {
            argp_error(state, "--launch-agent needs a command, such as 'ssh -p 2222'");
        }
        weft_host_options.agent = text;
        return 0;
    case KEY_DEVICE:
        setenv(WEFT_VARIABLE_DEVICE, text, 1);
        return 0;
    case KEY_PORT:
        export_number(state, "--port", text, 1, WEFT_VARIABLE_PORT);
        return 0;
    case KEY_GID_INDEX:
        export_number(state, "--gid-index", text, 0, WEFT_VARIABLE_GID_INDEX);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static struct weft_option_group group = {.commands = (const char *const[]){"run", NULL},
                                         .argp = &(const struct argp){options, parse}};
WEFT_REGISTER(weft_option_groups, group);
