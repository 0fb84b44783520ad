/* Tells the user what hardware never does. No text holds an address, which may vary by run. */
#ifndef WEFT_DEVICE_EXPLAIN_H
#define WEFT_DEVICE_EXPLAIN_H

#include "sim/device/model.h"

/* Filled in only when something is wrong. */
struct weft_reason {
    char text[400];
};

/* Returned by value, for use as a printf argument. */
struct weft_label {
    char text[96];
};

/* By enum ibv_qp_state, ending with NULL. */
extern const char *const weft_qp_state_names[];

/* Sets `reason` and returns false. */
WEFT_PRINTF(2, 3) bool weft_because(struct weft_reason *reason, const char *format, ...);

/* Notes why the call fails and returns `error`. A call that is only foreseen gets no note. */
WEFT_PRINTF(3, 4)
int weft_refuse(const struct weft_request *request, int error, const char *format, ...);

/* Notes something about a process, after its name and node. */
WEFT_PRINTF(2, 3) void weft_explain(const struct weft_client *client, const char *format, ...);

/* Notes why a send or a receive completes with `status`. */
WEFT_PRINTF(3, 4)
void weft_explain_work(const struct weft_work *work, enum ibv_wc_status status, const char *format,
                       ...);
void weft_explain_receive(const struct weft_qp *qp, const struct weft_receive *receive,
                          enum ibv_wc_status status, const char *why);

/* As weft_site_describe, but kept for the run. */
const char *weft_explain_site(struct weft_devices *devices, const struct weft_site *site);

/* "RC queue pair 0x100 on n1" */
struct weft_label weft_label_qp(const struct weft_qp *qp);

/* "IBV_WR_SEND of 16 bytes (wr_id 3)" */
struct weft_label weft_label_work(const struct weft_work *work);

/* `prefix`, then `word` in capitals. */
struct weft_label weft_label_constant(const char *prefix, const char *word);

/* "queue pair" */
const char *weft_kind_name(enum weft_kind kind);

void weft_explain_release(struct weft_devices *devices);

#endif
