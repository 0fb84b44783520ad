/* A scenario's faults during a run: when each begins and ends, on either back end. */
#ifndef WEFT_FAULT_H
#define WEFT_FAULT_H

#include "scenarios/faults/faults_keys.h"

enum weft_fault_phase {
    WEFT_FAULT_UNARMED, /* It waits for the gate, or for `at` before it watches for its event. */
    WEFT_FAULT_AIMING,
    WEFT_FAULT_PENDING,
    WEFT_FAULT_ACTIVE,
    WEFT_FAULT_OVER,
};

struct weft_fault {
    struct weft_faults *set;
    size_t index;
    const struct weft_fault_kind *kind;
    const struct weft_fault_timing *timing;
    const void *config; /* What the kind's table decoded. */
    const struct weft_node *node;
    enum weft_fault_phase phase;
    uint64_t events;  /* That matched its aim. */
    uint64_t periods; /* Times that it has come due. */
    uint64_t begun;
    uint64_t skipped;
    uint64_t touched;
    /* The process that caused the event aimed at. The name lasts as long as the run. */
    const char *source_name;
};

/* What a back end provides. */
struct weft_fault_host {
    /* Calls weft_fault_wake later. A fault has one such call outstanding at most. */
    void (*schedule)(struct weft_fault *fault, uint64_t delay_ns);
    /* With that probability, uniform from 1 to `max`; otherwise 0. */
    uint32_t (*chance)(struct weft_fault *fault, double probability, uint32_t max);
    /* `begin` may come from within the event aimed at, whatever was running then. */
    void (*begin)(struct weft_fault *fault);
    void (*end)(struct weft_fault *fault);
};

/* Embed it in the back end's own state. */
struct weft_faults {
    const struct weft_fault_host *host;
    struct weft_fault *items;
    size_t count;
};

void weft_faults_init(struct weft_faults *faults, const struct weft_scenario *scenario,
                      const struct weft_fault_host *host);
void weft_faults_release(struct weft_faults *faults);

/* Sets off those that do not wait for the gate, and then those that do. */
void weft_faults_start(struct weft_faults *faults);
void weft_faults_gate_opened(struct weft_faults *faults);

void weft_fault_wake(struct weft_fault *fault);

/* Shows one fault an event, or a probe's name, and who caused it. */
void weft_fault_see_event(struct weft_fault *fault, const struct weft_event *event,
                          const char *name, uint32_t node);
void weft_fault_see_probe(struct weft_fault *fault, const char *probe, const char *name,
                          uint32_t node);

/* For a filter, about something that it names: whether to act on it, which counts as a touch. */
bool weft_fault_strikes(struct weft_fault *fault);

/* Whether this allocation by that process is to fail. */
bool weft_faults_fail_allocation(struct weft_faults *faults, const char *name, uint32_t node);

/* Whether a pause or crash that has just begun is meant for that process. */
bool weft_fault_has_victim(const struct weft_fault *fault, const char *name, uint32_t node);

/* Why a run in which it touched nothing proved nothing, for the caller to free; or NULL. */
char *weft_fault_idle_message(const struct weft_fault *fault);

#endif
