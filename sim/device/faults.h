/* What can go wrong in an adapter. The caller decides when: these take effect at once. */
#ifndef WEFT_DEVICE_FAULTS_H
#define WEFT_DEVICE_FAULTS_H

#include "core/base/list.h"
#include "sim/device/call.h"
#include "sim/device/devices.h"

/* A work request that the adapter is about to execute. */
struct weft_work_info {
    struct weft_actor *process; /* Gives the name and node of its owner. */
    uint32_t qp_number;
    enum ibv_qp_type qp_type;
    bool receive;
    enum ibv_wr_opcode opcode; /* For a receive, that of the message that takes it. */
    uint64_t wr_id;
    uint64_t length;
};

/* Embed it in the fault's own state. Each function is optional, and may not call the device. */
struct weft_device_hook {
    /* An errno value to fail this call with, or 0. weft_call_names[op] is its name. */
    int (*fail_call)(struct weft_device_hook *hook, struct weft_actor *caller,
                     enum weft_call_op op);
    /* A status to complete it with instead, which fails its queue pair, or IBV_WC_SUCCESS. */
    enum ibv_wc_status (*fail_work)(struct weft_device_hook *hook,
                                    const struct weft_work_info *work);
    /* May change the `work->length` bytes of a send or write, as they leave the sender. */
    void (*tamper)(struct weft_device_hook *hook, const struct weft_work_info *work,
                   uint8_t *payload);
    TAILQ_ENTRY(weft_device_hook) link;
};

/* The caller owns `hook`, and may leave it in place when the devices are destroyed. */
void weft_devices_add_hook(struct weft_devices *devices, struct weft_device_hook *hook);
void weft_devices_remove_hook(struct weft_devices *devices, struct weft_device_hook *hook);

/* For `adapter` (from 0), `port` (from 1) and `qp_number` below. */
#define WEFT_DEVICE_ALL UINT32_MAX

/*
 * Raises an event on each object of the node that it can apply to, with what it implies: QP_FATAL,
 * QP_REQ_ERR and QP_ACCESS_ERR fail the queue pair, CQ_ERR and SRQ_ERR the queue and its users,
 * DEVICE_FATAL the adapter, and PORT_ERR and PORT_ACTIVE set the port. `qp_number` narrows it to
 * one queue pair, or to the queues that it uses. Returns how many events were raised.
 */
uint32_t weft_devices_raise(struct weft_devices *devices, uint32_t node, uint32_t adapter,
                            uint32_t qp_number, enum ibv_event_type type);

/* A port that is down passes no packet. Returns how many open contexts got the event. */
uint32_t weft_devices_set_port(struct weft_devices *devices, uint32_t node, uint32_t adapter,
                               uint32_t port, bool up);

/* As scenarios spell them, by value, ending with NULL: "retry_exc_err", "qp_fatal", "send". */
extern const char *const weft_wc_status_names[];
extern const char *const weft_async_event_names[];
extern const char *const weft_wr_opcode_names[];

#endif
