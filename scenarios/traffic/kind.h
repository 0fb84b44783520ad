/*
 * What a kind of traffic implements, and what it may call.
 *
 * Each process that an item involves runs one *part* of it: a state machine on the process's loop.
 * The same code runs in the simulator and in real processes, so parts share nothing but the item's
 * keys, and allocate through their system.
 */
#ifndef WEFT_TRAFFIC_KIND_H
#define WEFT_TRAFFIC_KIND_H

#include "core/job/runtime.h"
#include "scenarios/format/counter.h"
#include "scenarios/format/traffic.h"

/* The first member of a kind's own state, the rest of which starts at zero. */
struct weft_part {
    const void *config; /* What the kind's table decoded. */
    const struct weft_scenario *scenario;
    uint32_t index;    /* Of the item in `traffic`: use it to keep contexts and tags apart. */
    const char *label; /* The item's `name`, or else "traffic[2]". */
    struct weft_name self;
    struct weft_member *member;
    struct weft_runtime *runtime; /* NULL in the launcher. */
    struct weft_loop *loop;
    struct weft_system *system;
    bool shared_clock;                   /* All the parts read one clock. */
    uint64_t started_ns;                 /* When `start` was called. */
    struct weft_part_progress *progress; /* Private. */
};

/* WEFT_REGISTER(weft_kinds, variable), with `kind.family` set to &weft_traffic_family. */
struct weft_traffic_kind {
    struct weft_kind kind;
    size_t part_size;
    /* It routes standard streams itself, so the launcher sets no routes of its own. */
    bool routes_streams;
    /* Counters that results show, even at 0, whenever this kind is used. Ends with NULL. */
    const struct weft_counter_type *const *counters;

    /* Whether a rank, or the launcher, has a part. It is asked of each, so it must be quick. */
    bool (*involves)(const void *config, struct weft_name process);
    /*
     * Optional. In the launcher it comes before any rank is started, and in a rank before it enters
     * the start-up gate, whatever the item's `start` and `after` say.
     */
    void (*prepare)(struct weft_part *part);
    /* The item's time has come here. Other parts of it may start a little earlier or later. */
    void (*start)(struct weft_part *part);
    /* Optional: what another part sent with weft_part_send. It may come before `start`. */
    void (*receive)(struct weft_part *part, struct weft_name from, struct weft_span payload);
    /* Optional: a process has died, and the job outlives it. It may come before `start`. */
    void (*peer_died)(struct weft_part *part, struct weft_name peer);
    /* For a part that is not done, whole lines such as "waits to receive from rank 1, tag 7\n". */
    void (*describe)(struct weft_part *part, struct weft_text *text);
    /*
     * Optional: releases what it holds, just before the runtime is destroyed. Normally the
     * shutdown gate has opened, but after an error the part may be in any state, or only zeroed.
     */
    void (*stop)(struct weft_part *part);
};

static inline const struct weft_traffic_kind *
weft_traffic_kind_of(const struct weft_scenario *scenario, size_t index)
{
    return WEFT_CONTAINER_OF(scenario->traffic.items[index].kind, const struct weft_traffic_kind,
                             kind);
}

/*
 * This part has done its work; call it once. It may go on answering its peers. A rank enters the
 * shutdown gate when all its parts are done, and `after` waits for all the parts of an item.
 */
void weft_part_done(struct weft_part *part);

/* Fails the run. The message is prefixed with the process and the item. */
WEFT_PRINTF(3, 4)
void weft_part_fail(struct weft_part *part, enum weft_failure_kind kind, const char *format, ...);

/* True for WEFT_OK. Otherwise fails the run, as `exit`, with "cannot <action>: <status>". */
bool weft_part_check(struct weft_part *part, enum weft_status status, const char *action);

/* A reliable control message to this item's part in another process, unless that has died. */
void weft_part_send(struct weft_part *part, struct weft_name to, struct weft_span payload);

/* Where to add to a counter. Keep the pointer: it lasts as long as the part. */
uint64_t *weft_part_counter(struct weft_part *part, const struct weft_counter_type *counter);

/* A message or an operation has arrived whole. It counts as progress and towards throughput. */
void weft_part_delivered(struct weft_part *part, uint64_t bytes);

/* One sample for the item's percentiles. Only one clock may go into it. */
void weft_part_latency(struct weft_part *part, uint64_t latency_ns);

/* Names the bytes of one message or stream, for scenarios/traffic/payload.h. */
uint64_t weft_part_key(const struct weft_part *part, uint32_t from, uint32_t to, uint64_t sequence);

/*
 * Whether `data` is bytes `offset` onwards of the payload `key`. If not, the run fails as
 * `corruption`, naming the first wrong byte of what `format` describes: "message 3 from rank 0".
 */
WEFT_PRINTF(5, 6)
bool weft_part_verify(struct weft_part *part, struct weft_span data, uint64_t key, uint64_t offset,
                      const char *format, ...);

#endif
