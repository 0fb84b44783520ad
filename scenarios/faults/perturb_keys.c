#include "scenarios/faults/perturb_keys.h"

#define FIELD(member) WEFT_FIELD(struct weft_perturb_fault, member)

/* A stall is a perturbation whose choice goes without saying, so it skips the first two keys. */
enum { PERTURB_ONLY_KEYS = 2 };

static const struct weft_key keys[] = {
    {"choice", &weft_type_text, FIELD(choice_name), .required = true,
     .help = "The kind of choice, such as packet_delay or wildcard."},
    {"answer", &weft_type_count, FIELD(answer), .fallback = "1", .min = 1,
     .help = "For a choice that is no delay, which of the other options is taken."},
    {"who", &weft_type_text, FIELD(who), .required = true,
     .help = "The process, thread or queue pair, as traces name it."},
    {"before", &weft_type_text, FIELD(before), .help = "Only at this call, such as ibv_poll_cq."},
    {"in", &weft_type_text, FIELD(function),
     .help = "Only within this function, or chain of them such as 'post < serve'."},
    {"after", &weft_type_text, FIELD(after), .help = "Only if this was the call before."},
    {"nth", &weft_type_count, FIELD(nth), .min = 1,
     .help = "Only the nth time that it gets there; without this, every time."},
    {"by", &weft_type_duration, FIELD(delay_ns), .fallback = "1ms", .min = 1, .max = 10000000,
     .help = "The length of a delay. It is cut to what hardware could do."},
    {0},
};

static const struct weft_table perturb_table = {keys, sizeof(struct weft_perturb_fault)};
static const struct weft_table stall_table = {keys + PERTURB_ONLY_KEYS,
                                              sizeof(struct weft_perturb_fault)};

WEFT_FAULT_KIND(stall, stall_table, "Holds a process up just before a call.", WEFT_FAULT_STANDING);
WEFT_FAULT_KIND(perturb, perturb_table, "Pins any other choice that exploration would make.",
                WEFT_FAULT_STANDING);
