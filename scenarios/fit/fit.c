#include "scenarios/fit/fit.h"

#include <math.h>

/* The runtime's defaults and packet sizes (docs/runtime/fragment.md), and osu_bw's window. */
enum {
    EAGER_LIMIT = 12288,
    INLINE_LIMIT = 256,
    MATCH_HEADER = 42,
    LEADING_BYTES = 64,
    RNDV_BYTES = 54 + LEADING_BYTES,
    ACK_BYTES = 41,
    FIN_BYTES = 37,
    WINDOW = 64,
    WINDOW_ANSWER_BYTES = 4,
};

static double wire_ns(const struct weft_profile *profile, uint64_t bytes)
{
    uint64_t packets = (bytes + profile->mtu - 1) / profile->mtu;
    return (double)(bytes + packets * weft_link_header_bytes(profile->link_layer)) * 8e9 /
           (double)profile->bandwidth_bits_per_s;
}

static double journey_ns(const struct weft_profile *profile, uint64_t bytes)
{
    return (double)(weft_device_delay_ns(&profile->timing, bytes, bytes <= INLINE_LIMIT) +
                    2 * profile->latency_ns) +
           wire_ns(profile, bytes);
}

static double gap_ns(const struct weft_profile *profile, uint64_t bytes)
{
    return (double)weft_device_gap_ns(&profile->timing, bytes, bytes <= INLINE_LIMIT);
}

static double handshake_ns(const struct weft_profile *profile)
{
    return journey_ns(profile, RNDV_BYTES) + journey_ns(profile, ACK_BYTES);
}

static double message_ns(const struct weft_profile *profile, uint64_t bytes)
{
    if (bytes <= EAGER_LIMIT) {
        return journey_ns(profile, MATCH_HEADER + bytes);
    }
    return handshake_ns(profile) + journey_ns(profile, bytes - LEADING_BYTES) +
           wire_ns(profile, FIN_BYTES);
}

/* What the other messages of a window add to the first. */
static double stream_ns(const struct weft_profile *profile, uint64_t bytes)
{
    if (bytes <= EAGER_LIMIT) {
        bytes += MATCH_HEADER;
        return (WINDOW - 1) * fmax(gap_ns(profile, bytes), wire_ns(profile, bytes));
    }
    bytes -= LEADING_BYTES;
    double step_ns = fmax(gap_ns(profile, bytes) + gap_ns(profile, FIN_BYTES),
                          wire_ns(profile, bytes) + wire_ns(profile, FIN_BYTES));
    /* The first write waits behind all the announcements. */
    return (WINDOW - 1) * step_ns +
           fmax(0, (WINDOW - 1) * gap_ns(profile, RNDV_BYTES) - handshake_ns(profile));
}

double weft_fit_predict(const struct weft_profile *profile, enum weft_osu_test test, uint64_t bytes)
{
    if (test == WEFT_OSU_LATENCY) {
        return message_ns(profile, bytes) / 1e3;
    }
    return 1e3 * WINDOW * (double)bytes /
           (message_ns(profile, bytes) + stream_ns(profile, bytes) +
            message_ns(profile, WINDOW_ANSWER_BYTES));
}

/* What the search varies. Rates are in Mb/s, so that each is printed as a whole number. */
enum {
    BANDWIDTH,
    OVERHEAD,
    GAP,
    INLINE_RATE,
    FETCH,
    FETCH_GAP,
    PCIE_RATE,
    STAGED,
    STAGING_RATE,
    PARAMETERS
};

struct guess {
    double values[PARAMETERS];
    double cost;
};

static uint32_t whole(double value)
{
    return (uint32_t)lround(fmin(fmax(value, 1), 1e9));
}

static void apply(struct weft_profile *profile, const double *values)
{
    const uint64_t mega = 1000000;
    profile->bandwidth_bits_per_s = mega * whole(values[BANDWIDTH]);
    profile->timing = (struct weft_device_timing){
        .overhead_ns = whole(values[OVERHEAD]),
        .gap_ns = whole(values[GAP]),
        .inline_bits_per_s = mega * whole(values[INLINE_RATE]),
        .fetch_ns = whole(values[FETCH]),
        .fetch_gap_ns = whole(values[FETCH_GAP]),
        /* A slower bus than the link would delay only what follows a message, and not the message.
         */
        .pcie_bits_per_s = mega * whole(fmax(values[PCIE_RATE], values[BANDWIDTH])),
        .staged_bytes = whole(values[STAGED]),
        .staging_bits_per_s = mega * whole(values[STAGING_RATE]),
    };
}

/* Sums the cubes of relative errors, which weighs the worst more than squares do. */
static void judge(struct guess *guess, struct weft_profile *profile, const struct weft_osu *osu)
{
    apply(profile, guess->values);
    guess->cost = 0;
    for (enum weft_osu_test test = 0; test < WEFT_OSU_TESTS; test++) {
        for (size_t i = 0; i < osu->counts[test]; i += 2) {
            const struct weft_osu_point *point = &osu->points[test][i];
            double error = fabs(log(weft_fit_predict(profile, test, point->bytes) / point->value));
            /* The largest size shows the link's own rate, which matters most to long runs. */
            error *= test == WEFT_OSU_BANDWIDTH && i + 2 >= osu->counts[test] ? 20 : 1;
            guess->cost += error * error * error;
        }
    }
}

/* A pattern search over each parameter and each pair, with ever finer steps. */
static void refine(struct guess *best, struct weft_profile *profile, const struct weft_osu *osu)
{
    judge(best, profile, osu);
    double factor = 2;
    for (unsigned round = 0; round < 500 && factor > 1.001; round++) {
        double before = best->cost;
        for (unsigned move = 0; move < 4 * PARAMETERS * PARAMETERS; move++) {
            struct guess guess = *best;
            guess.values[move / 4 / PARAMETERS] *= move & 1 ? factor : 1 / factor;
            guess.values[move / 4 % PARAMETERS] *= move & 2 ? factor : 1 / factor;
            judge(&guess, profile, osu);
            *best = guess.cost < best->cost ? guess : *best;
        }
        factor = best->cost < before ? factor : sqrt(factor);
    }
}

void weft_fit(struct weft_profile *profile, const struct weft_osu *osu)
{
    const struct weft_osu_point *rates = osu->points[WEFT_OSU_BANDWIDTH];
    double link = 8 * rates[osu->counts[WEFT_OSU_BANDWIDTH] - 1].value;
    double latency_ns = 1e3 * osu->points[WEFT_OSU_LATENCY][0].value;
    double step_ns = 1e3 * (double)rates[0].bytes / rates[0].value;
    struct guess best = {.cost = INFINITY};
    for (unsigned staged = 2048; staged <= 16384; staged *= 2) {
        struct guess guess = {.values = {link, latency_ns * 0.7, step_ns * 0.7, 8000,
                                         latency_ns / 2, step_ns, link * 1.5, staged, link / 2}};
        refine(&guess, profile, osu);
        best = guess.cost < best.cost ? guess : best;
    }
    apply(profile, best.values);
}
