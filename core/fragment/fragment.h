/* The fragment transport: matching and transfer over reliable connections. Use it through p2p. */
#ifndef WEFT_FRAGMENT_H
#define WEFT_FRAGMENT_H

#include "core/base/control.h"
#include "core/base/rdma.h"
#include "core/p2p/transport.h"

struct weft_fragment;

enum { WEFT_FRAGMENT_EAGER_MAX = 1 << 20, WEFT_FRAGMENT_CREDITS_MAX = 1 << 14 };

/* Zero gives every default. The first three must be the same throughout a job. */
struct weft_fragment_settings {
    uint64_t eager_limit;         /* Bytes; 12 KiB. Also the most that one FRAG carries. */
    uint64_t credits;             /* Messages that a peer may have unanswered; 32. */
    uint64_t first_sequence;      /* Of each (context, sender); 0. It wraps at 2^32. */
    uint64_t receive_buffers;     /* The most in the shared receive queue; 512. */
    uint64_t send_descriptors;    /* Sends and writes on the adapter; 256. */
    uint64_t receive_descriptors; /* Rendezvous transfers being received; 256. */
    uint64_t registrations;       /* Registered regions, idle ones included; 1,024. */
    uint64_t write_size;          /* The most bytes in one remote write; 1 GiB. */
    bool copy_only;               /* Grants no regions, so that long messages move as FRAGs. */
};

struct weft_fragment_counters {
    uint64_t connections;
    uint64_t malformed; /* Messages dropped because they made no sense. */
    uint64_t stale;     /* Messages dropped because they came twice, or too late. */
};

/*
 * Serves rank `control->self.rank` of a job of `job_size`, and takes the listener's slot
 * WEFT_CONTROL_CONNECT. `rdma` is started at the first connection.
 *
 * WEFT_ERR_ARGUMENT  A setting is out of range.
 * WEFT_ERR_MEMORY
 */
WEFT_MUST_CHECK enum weft_status weft_fragment_create(struct weft_control *control,
                                                      struct weft_rdma *rdma, uint32_t job_size,
                                                      const struct weft_fragment_settings *settings,
                                                      struct weft_fragment **fragment);

/* Destroy the p2p layer above it first, and close the transport after. `fragment` may be NULL. */
void weft_fragment_destroy(struct weft_fragment *fragment);

/* What weft_p2p_create takes. */
struct weft_matching_transport *weft_fragment_transport(struct weft_fragment *fragment);

struct weft_fragment_counters weft_fragment_counters(const struct weft_fragment *fragment);

#endif
