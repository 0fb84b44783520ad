/* What the invariant checkers share: how they join a run, and how they keep their records. */
#ifndef WEFT_CHECKS_CHECKER_H
#define WEFT_CHECKS_CHECKER_H

#include <string.h>

#include "scenarios/runner/hook.h"
#include "sim/engine/hash.h"
#include "sim/engine/journal.h"

/*
 * Has every simulated run call weft_<subject>_checker_start with these arguments, which may use
 * `run`, and at its end weft_<subject>_checker_destroy.
 */
#define WEFT_CHECKER(subject, ...)                                                                 \
    static void *start_checker(struct weft_run *run)                                               \
    {                                                                                              \
        return weft_##subject##_checker_start(__VA_ARGS__);                                        \
    }                                                                                              \
    static const struct weft_run_hook hook = {"check " #subject, WEFT_STAGE_CHECKS,                \
                                              .start = start_checker,                              \
                                              .destroy = weft_##subject##_checker_destroy};        \
    WEFT_REGISTER(weft_run_hooks, hook)

/* Records that every message needs are notes of an actor, and so lie beside its process's state. */
enum weft_note_kind { WEFT_NOTE_PROCESS, WEFT_NOTE_PEER, WEFT_NOTE_STREAM, WEFT_NOTE_KINDS };
#define WEFT_NOTE(actor, kind, subject, type)                                                      \
    ((type *)weft_actor_note(actor, (uint64_t)(subject) * WEFT_NOTE_KINDS + (kind), sizeof(type)))

/* Sets `record` to the one whose member `key` equals `*wanted`, adding a zeroed one if need be. */
#define WEFT_RECORD_OF(table, wanted, record)                                                      \
    do {                                                                                           \
        HASH_FIND(hh, table, wanted, sizeof(record)->key, record);                                 \
        if (!(record)) {                                                                           \
            (record) = WEFT_NEW(typeof(*(record)));                                                \
            memcpy(&(record)->key, wanted, sizeof(record)->key);                                   \
            HASH_ADD(hh, table, key, sizeof(record)->key, record);                                 \
        }                                                                                          \
    } while (0)

#endif
