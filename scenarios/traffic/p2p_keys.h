/* The keys of `p2p` traffic: a script of calls to the point-to-point layer. */
#ifndef WEFT_TRAFFIC_P2P_KEYS_H
#define WEFT_TRAFFIC_P2P_KEYS_H

#include "scenarios/traffic/fragment_keys.h"

enum weft_p2p_call {
    WEFT_P2P_ADD_PEERS,
    WEFT_P2P_REMOVE_PEERS,
    WEFT_P2P_ADD_COMMUNICATOR,
    WEFT_P2P_REMOVE_COMMUNICATOR,
    WEFT_P2P_ENABLE,
    WEFT_P2P_DISABLE,
    WEFT_P2P_DUMP,
    WEFT_P2P_SEND,
    WEFT_P2P_RECEIVE,
    WEFT_P2P_PROBE,
    WEFT_P2P_START,
    WEFT_P2P_WAIT,
    WEFT_P2P_CANCEL,
    WEFT_P2P_ATTACH,
    WEFT_P2P_DETACH,
    WEFT_P2P_SLEEP,
    WEFT_P2P_BARRIER,
};

/* Stands for a key of the `got_` family that was left out. */
#define WEFT_P2P_UNCHECKED INT64_MIN

/* Each call uses some of the fields. */
struct weft_p2p_step {
    enum weft_p2p_call call;
    const char *name;          /* Of the call. */
    struct weft_members ranks; /* Empty for all of the script's. */
    enum weft_status expected;

    WEFT_LIST_OF(uint32_t) processes;
    uint32_t communicator;
    int32_t peer;
    int32_t tag;
    uint64_t bytes;
    enum weft_send_mode mode;
    const char *request; /* The name that it is given, or is known by. */
    bool persistent;
    bool waits;
    int64_t got_from;
    int64_t got_tag;
    int64_t got_bytes;
    uint32_t verbosity;
    WEFT_LIST_OF(const char *) contains;
    uint64_t duration_ns;

    size_t origin; /* The index of the step that makes the request. */
};

struct weft_p2p_script {
    struct weft_members ranks;
    WEFT_LIST_OF(struct weft_item) items;
    struct weft_p2p_step *steps; /* One for each of `items`. */
};

extern const struct weft_table weft_p2p_script_table;

#endif
