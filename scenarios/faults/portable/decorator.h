/* Wraps one runtime process's transport, to inject faults above the device. */
#ifndef WEFT_FAULT_DECORATOR_H
#define WEFT_FAULT_DECORATOR_H

#include "core/job/member.h"
#include "scenarios/faults/portable/fault.h"

struct weft_decorator;

/*
 * Points `options` at the wrappers, or returns NULL if no fault needs any. It applies `inject` and,
 * with `whole`, also what a simulated fabric and device would: packet faults and failed calls.
 * `name` must last.
 */
struct weft_decorator *weft_decorator_create(struct weft_faults *faults, const char *name,
                                             uint32_t node, bool whole,
                                             struct weft_member_options *options);

/* With `whole`, the loop must still be there. `decorator` may be NULL. */
void weft_decorator_destroy(struct weft_decorator *decorator);

/* Whether a whole decorator can fail that verbs call. */
bool weft_decorator_can_fail(const char *call);

#endif
