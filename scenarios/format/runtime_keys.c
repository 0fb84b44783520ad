/* The `runtime` key. */
#include "scenarios/format/settings.h"

#define JOB(member) WEFT_FIELD(struct weft_settings, job.member)
#define FRAGMENT(member) WEFT_FIELD(struct weft_settings, fragment.member)

static const struct weft_key keys[] = {
    {"eager_limit", &weft_type_size, FRAGMENT(eager_limit), .fallback = "12KiB", .min = 1,
     .max = 1 << 20, .help = "Longer messages go by rendezvous."},
    {"credits", &weft_type_count, FRAGMENT(credits), .fallback = "32", .min = 1,
     .max = WEFT_FRAGMENT_CREDITS_MAX,
     .help = "How many messages a peer may send before credits return."},
    {"first_sequence", &weft_type_count, FRAGMENT(first_sequence), .fallback = "0",
     .max = UINT32_MAX, .help = "The number of each sender's first fragment; it wraps at 2^32."},
    {"receive_buffers", &weft_type_count, FRAGMENT(receive_buffers), .fallback = "512", .min = 1,
     .max = 1 << 14, .help = "The most buffers in a rank's shared receive queue."},
    {"send_descriptors", &weft_type_count, FRAGMENT(send_descriptors), .fallback = "256", .min = 1,
     .max = 1 << 14, .help = "The most sends and writes that a rank has on its adapter."},
    {"receive_descriptors", &weft_type_count, FRAGMENT(receive_descriptors), .fallback = "256",
     .min = 1, .max = 1 << 20,
     .help = "The most rendezvous transfers that a rank receives at once."},
    {"registrations", &weft_type_count, FRAGMENT(registrations), .fallback = "1024", .min = 1,
     .max = 1 << 20, .help = "The most memory regions that a rank keeps registered."},
    {"write_size", &weft_type_size, FRAGMENT(write_size), .fallback = "1GiB", .min = 1,
     .max = 1 << 30, .help = "The most bytes in one remote write."},
    {"copy_only", &weft_type_bool, FRAGMENT(copy_only),
     .help = "Receivers grant no regions, so long messages move as copied fragments."},
    {"forward_window", &weft_type_size, WEFT_FIELD(struct weft_settings, iof_window_bytes),
     .min = 1, .max = 1 << 30,
     .help = "How much a forwarded stream may read beyond what is acknowledged."},
    {"control_window", &weft_type_count, JOB(control_window), .min = 1, .max = 100,
     .help = "The window of the channels that carry control messages."},
    {"control_timeout", &weft_type_duration, JOB(control_timeout_ns), .min = 1000,
     .max = 1000000000, .help = "How long those channels wait before their first resend."},
    {"control_retries", &weft_type_count, JOB(control_retries),
     .help = "Resends before a node counts as dead; 0 outlasts 30 s of silence."},
    {"control_first_sequence", &weft_type_count, JOB(control_first_sequence),
     .help = "The number of each such channel's first message; it wraps at 2^32."},
    {"fanout", &weft_type_count, JOB(fanout), .min = 1, .max = WEFT_JOB_MAX_FANOUT,
     .help = "Children of the launcher, and of each proxy, in the gates' tree."},
    {"probe_after", &weft_type_duration, JOB(probe_after_ns), .min = 1,
     .help = "How long a process waits on a gate or a sink before it probes for dead nodes."},
    {0},
};

static void preset(void *value)
{
    *(struct weft_settings *)value = weft_settings_default();
}

static const struct weft_table table = {keys, sizeof(struct weft_settings), .preset = preset};

static const struct weft_section section = {
    {"runtime", &weft_type_table, .table = &table,
     .help = "Settings of the runtime that carries traffic and MPI jobs."},
    sizeof(struct weft_settings),
    .setting = true,
};
WEFT_REGISTER(weft_sections, section);

const struct weft_settings *weft_scenario_settings(const struct weft_scenario *scenario)
{
    return weft_scenario_section(scenario, &section);
}
