/* `weft fit`. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "scenarios/cli/command.h"
#include "scenarios/fit/fit.h"

enum { LINK_LAYER = 0x300, LATENCY, FEWEST_SIZES = 8 };

struct request {
    struct weft_profile profile;
    struct weft_osu osu;
    char *error;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == ARGP_KEY_ARG) {
        request->error = request->error ? request->error : weft_osu_read(&request->osu, argument);
    } else if (key == ARGP_KEY_NO_ARGS) {
        argp_error(state, "give the output of osu_latency and of osu_bw");
    } else if (key == LATENCY) {
        request->profile.latency_ns = weft_cli_duration(state, "--latency", argument);
    } else if (key != LINK_LAYER) {
        return ARGP_ERR_UNKNOWN;
    } else if (strcasecmp(argument, weft_link_layer_names[WEFT_LINK_ROCE]) == 0) {
        request->profile.link_layer = WEFT_LINK_ROCE;
    } else if (strcasecmp(argument, weft_link_layer_names[WEFT_LINK_INFINIBAND]) != 0) {
        argp_error(state, "--link-layer is 'infiniband' or 'roce', not '%s'", argument);
    }
    return 0;
}

static int compare_numbers(const void *a, const void *b)
{
    return WEFT_ORDER(*(const double *)a, *(const double *)b);
}

static void print_errors(const struct request *request, enum weft_osu_test test, const char *name)
{
    double errors[WEFT_OSU_MAX_SIZES];
    size_t count = 0;
    for (size_t i = 1; i < request->osu.counts[test]; i += 2) {
        const struct weft_osu_point *point = &request->osu.points[test][i];
        errors[count++] =
            100 * fabs(weft_fit_predict(&request->profile, test, point->bytes) / point->value - 1);
    }
    qsort(errors, count, sizeof *errors, compare_numbers);
    printf("#   %-10s %.1f%% at the median size, %.1f%% at the worst\n", name, errors[count / 2],
           errors[count - 1]);
}

static void print_profile(const struct request *request)
{
    const struct weft_profile *profile = &request->profile;
    puts("# Fitted to every other size. Estimated errors on the rest:");
    print_errors(request, WEFT_OSU_LATENCY, "latency");
    print_errors(request, WEFT_OSU_BANDWIDTH, "bandwidth");
    printf("network:\n  profile:\n    link_layer: %s\n",
           weft_link_layer_names[profile->link_layer]);
    for (const struct weft_key *key = weft_profile_table.keys; key->name; key++) {
        const void *field = (const char *)profile + key->offset;
        uint64_t value =
            key->size == sizeof(uint64_t) ? *(const uint64_t *)field : *(const uint32_t *)field;
        if (key->type == &weft_type_bandwidth) {
            printf("    %s: %" PRIu64 "Mbps\n", key->name, value / 1000000);
        } else if (key->type != &weft_type_word) {
            printf("    %s: %" PRIu64 "%s\n", key->name, value,
                   key->type == &weft_type_size ? "B" : "ns");
        }
    }
}

static char *check_input(const struct request *request)
{
    for (enum weft_osu_test test = 0; test < WEFT_OSU_TESTS; test++) {
        size_t count = request->osu.counts[test];
        const struct weft_osu_point *points = request->osu.points[test];
        if (count < FEWEST_SIZES || points[0].bytes > 64 || points[count - 1].bytes < 65536) {
            return weft_string_format("weft fit: error: %s has too few sizes (%zu)\nhelp: it needs "
                                      "at least %d, from 64 bytes or "
                                      "fewer to 64 KiB or more\n",
                                      test == WEFT_OSU_LATENCY ? "osu_latency" : "osu_bw", count,
                                      FEWEST_SIZES);
        }
    }
    if (2e-3 * (double)request->profile.latency_ns >=
        request->osu.points[WEFT_OSU_LATENCY][0].value) {
        return weft_string_copy("weft fit: error: two links take longer than the latency that was "
                                "measured\nhelp: give a smaller --latency\n");
    }
    return NULL;
}

static int fit_main(int argc, char **argv, const struct weft_backend *)
{
    static const struct argp_option options[] = {
        {"link-layer", LINK_LAYER, "infiniband|roce", 0, "What was measured (default infiniband)"},
        {"latency", LATENCY, "DURATION", 0,
         "Of each link, with its share of the switch (default 100ns)"},
        {0},
    };
    static const struct argp argp = {options, parse_option, "FILE...",
                                     "Fits a network profile to the output of osu_latency and "
                                     "osu_bw, run between two nodes on one "
                                     "switch, and prints it as a file for --with."};
    struct request request = {.profile = {.mtu = weft_device_defaults.mtu, .latency_ns = 100}};
    weft_cli_parse(&argp, argc, argv, &request);
    char *error = request.error ? request.error : check_input(&request);
    if (error) {
        fputs(error, stderr);
        free(error);
        return WEFT_EXIT_USAGE;
    }
    weft_fit(&request.profile, &request.osu);
    print_profile(&request);
    return WEFT_EXIT_PASSED;
}

static const struct weft_command command = {"fit", "Fit a network profile to OSU benchmark output",
                                            fit_main};
WEFT_REGISTER(weft_commands, command);
