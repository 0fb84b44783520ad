#include "sim/device/events.h"

#include "sim/device/explain.h"

const char *const weft_wc_status_names[] = {"success",
                                            "loc_len_err",
                                            "loc_qp_op_err",
                                            "loc_eec_op_err",
                                            "loc_prot_err",
                                            "wr_flush_err",
                                            "mw_bind_err",
                                            "bad_resp_err",
                                            "loc_access_err",
                                            "rem_inv_req_err",
                                            "rem_access_err",
                                            "rem_op_err",
                                            "retry_exc_err",
                                            "rnr_retry_exc_err",
                                            "loc_rdd_viol_err",
                                            "rem_inv_rd_req_err",
                                            "rem_abort_err",
                                            "inv_eecn_err",
                                            "inv_eec_state_err",
                                            "fatal_err",
                                            "resp_timeout_err",
                                            "general_err",
                                            NULL};

const char *const weft_async_event_names[] = {"cq_err",
                                              "qp_fatal",
                                              "qp_req_err",
                                              "qp_access_err",
                                              "comm_est",
                                              "sq_drained",
                                              "path_mig",
                                              "path_mig_err",
                                              "device_fatal",
                                              "port_active",
                                              "port_err",
                                              "lid_change",
                                              "pkey_change",
                                              "sm_change",
                                              "srq_err",
                                              "srq_limit_reached",
                                              "qp_last_wqe_reached",
                                              "client_reregister",
                                              "gid_change",
                                              NULL};

#define OPCODES                                                                                    \
    "rdma_write", "rdma_write_with_imm", "send", "send_with_imm", "rdma_read",                     \
        "atomic_cmp_and_swp", "atomic_fetch_and_add", "local_inv", "bind_mw", "send_with_inv"

const char *const weft_wr_opcode_names[] = {OPCODES, NULL};

const char *const weft_qp_state_names[] = {"RESET", "INIT", "RTR", "RTS",
                                           "SQD",   "SQE",  "ERR", NULL};

static const char *const wire_ops[] = {
    OPCODES,        "ack",         "read_response", "atomic_response", "rnr_nak",
    "sequence_nak", "invalid_nak", "access_nak",    "operation_nak",   NULL};

static const char *const queues[] = {"send", "recv", NULL};

#define WIRE_FIELDS {"op", wire_ops}, {"qp"}, {"peer"}, {"peer_qp"}, {"psn"}, {"length"}

WEFT_EVENT_TYPE(weft_event_post_send, "device.post_send", {"qp"}, {"opcode", weft_wr_opcode_names},
                {"length"});
WEFT_EVENT_TYPE(weft_event_post_recv, "device.post_recv", {"qp"}, {"count"});
WEFT_EVENT_TYPE(weft_event_send, "device.send", WIRE_FIELDS);
WEFT_EVENT_TYPE(weft_event_deliver, "device.deliver", WIRE_FIELDS);
WEFT_EVENT_TYPE(weft_event_complete, "device.complete", {"qp"}, {"queue", queues},
                {"status", weft_wc_status_names}, {"length"});
WEFT_EVENT_TYPE(weft_event_qp_state, "device.qp_state", {"qp"}, {"from", weft_qp_state_names},
                {"to", weft_qp_state_names});
WEFT_EVENT_TYPE(weft_event_async, "device.async_event", {"type", weft_async_event_names});
WEFT_EVENT_TYPE(weft_event_refuse, "device.refuse", {"call", weft_call_names}, {"errno"});

static const char *const cm_messages[] = {"request",    "reply",        "ready", "reject",
                                          "disconnect", "disconnected", NULL};
static const char *const cm_events[] = {"addr_resolved",
                                        "addr_error",
                                        "route_resolved",
                                        "route_error",
                                        "connect_request",
                                        "connect_response",
                                        "connect_error",
                                        "unreachable",
                                        "rejected",
                                        "established",
                                        "disconnected",
                                        "device_removal",
                                        "multicast_join",
                                        "multicast_error",
                                        "addr_change",
                                        "timewait_exit",
                                        NULL};

WEFT_EVENT_TYPE(weft_event_cm_send, "cm.send", {"message", cm_messages}, {"peer"});
WEFT_EVENT_TYPE(weft_event_cm_event, "cm.event", {"type", cm_events}, {"status"});
WEFT_EVENT_TYPE(weft_event_cm_listen, "cm.listen", {"port"});
