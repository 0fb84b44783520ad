/* Recorded traffic: a CSV file with the columns time, from, to, size and, optionally, tag. */
#ifndef WEFT_RECORDING_H
#define WEFT_RECORDING_H

#include "scenarios/format/values.h"

enum { WEFT_MAX_RECORDED_MESSAGES = 2000000 };

struct weft_recorded {
    uint64_t time_ns; /* From the item's start; the earliest message is at 0. */
    uint64_t bytes;
    uint32_t from;
    uint32_t to;
    int32_t tag; /* Not negative; 0 without that column. */
};

struct weft_recording {
    const struct weft_recorded *messages; /* By time, and then in the file's order. */
    size_t count;                         /* 0 if the key was not given. */
    struct weft_members senders;
    struct weft_members receivers;
};

/* struct weft_recording, from a path. The key's `max` limits each size. */
extern const struct weft_value_type weft_type_recording;

#endif
