/* What the writers, the sinks and the coordination of `proxy` traffic share. */
#ifndef WEFT_TRAFFIC_PROXY_PART_H
#define WEFT_TRAFFIC_PROXY_PART_H

#include "core/iof/proxy.h"
#include "scenarios/traffic/kind.h"
#include "scenarios/traffic/proxy_keys.h"

enum { WEFT_PROXY_BUFFER_BYTES = 16384 };

/* An item's bytes in one stream. Items that share stdout or stderr write it in turn. */
struct weft_proxy_extent {
    struct weft_iof_stream stream;
    uint64_t begin;
    uint64_t end;
};

struct weft_proxy_part {
    struct weft_part part;
    const struct weft_proxy_traffic *traffic;
    STAILQ_HEAD(, weft_proxy_writer) writers;
    STAILQ_HEAD(, weft_proxy_reader) readers;
    size_t writing;
    size_t reading;
    bool started;
    bool routed;  /* Every sink that is to be there from the start is subscribed. */
    bool written; /* Every writer has finished; known only where a partial sink needs it. */
    bool kept;    /* This rank holds the job open until the launcher's part is done. */
    bool told_written;
    bool done;
    bool stopped;
    uint32_t *depths; /* For each item, 1 more than the longest chain that it comes `after`. */
    struct weft_proxy_roll *roll; /* In the launcher. */
    struct weft_deferred review;
};

extern const struct weft_counter_type *const weft_proxy_bytes_delivered;

/* proxy.c */

static inline bool weft_proxy_shared(int32_t tag)
{
    return tag == WEFT_IOF_STDOUT || tag == WEFT_IOF_STDERR;
}

/* A member's position, with the launcher after the ranks, or -1. */
int64_t weft_proxy_position(const struct weft_members *members, struct weft_name process);
struct weft_name weft_proxy_member_at(const struct weft_members *members, size_t position);

static inline size_t weft_proxy_member_count(const struct weft_members *members)
{
    return (size_t)members->count + members->launcher;
}

/* A tag that no other item uses. */
int32_t weft_proxy_private_tag(const struct weft_proxy_part *self, uint32_t number);

/* The tag of entry `index` of `stream`; `to` matters only for recorded traffic. */
int32_t weft_proxy_tag(const struct weft_proxy_part *self, size_t index, uint32_t to);
struct weft_proxy_extent weft_proxy_extent(const struct weft_proxy_part *self,
                                           struct weft_name origin, size_t index, uint32_t to);
uint64_t weft_proxy_key(struct weft_iof_stream stream);

/* Whether item `a` has its turn at a shared stream before item `b`. */
bool weft_proxy_precedes(const struct weft_proxy_part *self, size_t a, size_t b);

/* This process's part of another `proxy` item, or NULL. */
struct weft_proxy_part *weft_proxy_sibling(const struct weft_proxy_part *self, size_t item);

/* Tells the sinks of a stream that they must have had it up to `offset`. */
void weft_proxy_announce_flush(struct weft_proxy_part *self, int32_t tag, uint32_t to,
                               uint64_t offset);

/* NULL, with the run failed, if memory ran out. */
struct weft_iof_proxy *weft_proxy_iof(struct weft_proxy_part *self);
void *weft_proxy_allocate(struct weft_proxy_part *self, size_t bytes);

/* Starts or stops waiting for a descriptor. False, with the run failed, if it cannot. */
bool weft_proxy_watch(struct weft_proxy_part *self, struct weft_watch *watch, bool *watched,
                      bool wanted);

/* proxy_writer.c */

void weft_proxy_writers_prepare(struct weft_proxy_part *self);
void weft_proxy_writers_start(struct weft_proxy_part *self);
void weft_proxy_writers_describe(const struct weft_proxy_part *self, struct weft_text *text);
void weft_proxy_writers_stop(struct weft_proxy_part *self);

/* proxy_reader.c */

void weft_proxy_readers_prepare(struct weft_proxy_part *self);
/* Until then they take none of the item's bytes. */
void weft_proxy_readers_start(struct weft_proxy_part *self);
/* Something that they wait for may have happened. */
void weft_proxy_readers_advance(struct weft_proxy_part *self);
void weft_proxy_readers_flushed(struct weft_proxy_part *self, struct weft_iof_stream stream,
                                uint64_t offset);
void weft_proxy_readers_mourn(struct weft_proxy_part *self, struct weft_name origin);
void weft_proxy_readers_describe(const struct weft_proxy_part *self, struct weft_text *text);
void weft_proxy_readers_stop(struct weft_proxy_part *self);

#endif
