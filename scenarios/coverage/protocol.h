/*
 * Protocol coverage: which probes, queue-pair transitions, opcodes, completion statuses and faults
 * runs reached. As JSON it maps each group to an object, which maps each name to null, or to the
 * seed and scenario that reached it first: {"opcodes": {"send": {"seed": "0", "scenario": "a"}}}.
 */
#ifndef WEFT_COVERAGE_PROTOCOL_H
#define WEFT_COVERAGE_PROTOCOL_H

#include <jansson.h>

/* Takes over `reach`, and keeps the earlier of it and what is there: by seed, then scenario. */
void weft_protocol_note(json_t *protocol, const char *group, const char *name, json_t *reach);

void weft_protocol_merge(json_t *protocol, json_t *other);

/* Writes FOLDER/protocol.txt, and prints the totals to `out`. On failure says why. */
bool weft_protocol_write(json_t *protocol, const char *folder, FILE *out);

#endif
