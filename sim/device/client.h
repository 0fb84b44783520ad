/* A process as the device sees it: the owner of verbs objects, and the memory that they reach. */
#ifndef WEFT_DEVICE_CLIENT_H
#define WEFT_DEVICE_CLIENT_H

#include "sim/device/call.h"
#include "sim/device/devices.h"

struct weft_client;

enum weft_wake {
    WEFT_WAKE_COMPLETION, /* A completion queue has a new entry. */
    WEFT_WAKE_MEMORY,     /* A peer has written to its memory. */
};

/* What a host does for the device. None may call the device, or run the process, before it returns.
 */
struct weft_client_ops {
    /* Either: where that memory is in the simulator now, which lets a payload be copied once. */
    void *(*locate)(void *host, uint64_t address, size_t length);
    /* Or both of these. False if the memory is not there. */
    bool (*read)(void *host, uint64_t address, void *buffer, size_t length);
    bool (*write)(void *host, uint64_t address, const void *data, size_t length);
    /* Optional: whether the range is mapped, and writable if asked. Registration checks this. */
    bool (*mapped)(void *host, uint64_t address, uint64_t length, bool writable);

    /* A descriptor from the port's `open_descriptor` has become readable, or has ceased to be. */
    void (*set_ready)(void *host, int descriptor, bool ready);
    /* Optional: something has changed that the process may be polling for. */
    void (*wake)(void *host, enum weft_wake why);
    /* Optional: whether its request to connect should go on waiting for a listener on `node`. */
    bool (*listener_expected)(void *host, uint32_t node, uint64_t waited_ns);

    /* Its datagrams belong to a protocol that resends: no loss is noted, and no arrival is
     * progress. */
    bool expects_loss;
};

/* `actor` gives its name and node. It costs one small allocation until it opens a device. */
struct weft_client *weft_client_create(struct weft_devices *devices, struct weft_actor *actor,
                                       const struct weft_client_ops *ops, void *host);

/*
 * Destroys what it still holds, as the kernel does when a process ends. Reads the payloads of its
 * sends that are on the wire, which are lost if that fails, and calls no other operation.
 */
void weft_client_destroy(struct weft_client *client);

/*
 * Has the device keep `flags[i]` non-zero exactly while polling the completion queue with that
 * index would return something. Give the port the same memory, zeroed, before the first call.
 */
void weft_client_share_cq_flags(struct weft_client *client, uint8_t *flags, uint32_t count);

/*
 * Executes a request and leaves the reply in its place. Takes no simulated time and never blocks.
 * `caller` is the process or thread, and has visited the call's site. The request is checked.
 */
void weft_client_call(struct weft_client *client, struct weft_actor *caller,
                      struct weft_call *call);

/* The next calls are made that long before their time, and a send that they post waits for it. */
void weft_client_set_lead(struct weft_client *client, uint64_t lead_ns);

/* What it still holds, or NULL: "1 queue pair (first from ibv_create_qp (a.c:7)), ...". Free it. */
char *weft_client_leaks(const struct weft_client *client);

/*
 * For a deadlock report: a line, starting with `prefix`, for each of its queues that could explain
 * a wait: completions never polled, queues not armed, sends that are stuck and why.
 */
void weft_client_describe(const struct weft_client *client, const char *prefix, FILE *out);

#endif
