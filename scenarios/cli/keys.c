/* `weft keys`. */
#include "scenarios/cli/command.h"
#include "scenarios/format/reference.h"

enum { SCHEMA = 0x300 };

static error_t parse_option(int key, char *, struct argp_state *state)
{
    if (key != SCHEMA) {
        return ARGP_ERR_UNKNOWN;
    }
    *(bool *)state->input = true;
    return 0;
}

static int keys_main(int argc, char **argv, const struct weft_backend *)
{
    static const struct argp_option options[] = {
        {"schema", SCHEMA, NULL, 0, "Print a JSON Schema for editors instead"},
        {0},
    };
    static const struct argp argp = {options, parse_option, NULL,
                                     "Prints every scenario key and counter, as Markdown."};
    bool as_schema = false;
    weft_cli_parse(&argp, argc, argv, &as_schema);
    if (as_schema) {
        json_t *schema = weft_reference_schema();
        json_dumpf(schema, stdout, JSON_INDENT(1));
        putchar('\n');
        json_decref(schema);
    } else {
        weft_reference_print(stdout);
    }
    return WEFT_EXIT_PASSED;
}

static const struct weft_command command = {"keys", "Print the scenario reference, or its schema",
                                            keys_main};
WEFT_REGISTER(weft_commands, command);
