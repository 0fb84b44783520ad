/* The faults that act on processes, their calls and their adapters. */
#ifndef WEFT_FAULTS_PROCESS_KEYS_H
#define WEFT_FAULTS_PROCESS_KEYS_H

#include "scenarios/faults/faults_keys.h"

/* pause and crash. Without a selector, the victim is the source of the event aimed at. */
struct weft_process_fault {
    struct weft_subjects victims;
};

struct weft_call_fault {
    struct weft_subjects callers;
    const char *call;
    int error;
    /* Derived. */
    bool allocation;
    int op; /* The simulator's number for the call, or -1 for any that may fail. */
};

/* fail_completion and corrupt. */
struct weft_work_fault {
    struct weft_subjects owners;
    const char *status_name;
    const char *opcode_name;
    unsigned queue; /* An enum weft_work_queue. */
    uint64_t min_bytes;
    int64_t offset;
    /* Derived, by the simulator. */
    int status;
    int opcode; /* -1 for any. */
};

enum weft_work_queue { WEFT_QUEUE_SEND, WEFT_QUEUE_RECEIVE, WEFT_QUEUE_ANY };

/* async_event, port_down and device_down. UINT32_MAX means all. */
struct weft_adapter_fault {
    struct weft_members nodes;
    uint32_t adapter;
    uint32_t port;
    uint32_t qp;
    const char *event_name;
    int event; /* Derived, by the simulator. */
};

extern const struct weft_fault_kind weft_fault_pause, weft_fault_crash, weft_fault_fail_call,
    weft_fault_fail_completion, weft_fault_corrupt, weft_fault_async_event, weft_fault_port_down,
    weft_fault_device_down;

#endif
