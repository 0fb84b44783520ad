/* Stage gates: put contact data, arrive, and wait until everyone has. A gate opens once. */
#ifndef WEFT_REGISTRY_GATE_H
#define WEFT_REGISTRY_GATE_H

#include "core/registry/client.h"

/*
 * WEFT_OK             It is open, and everyone's records can be read.
 * WEFT_ERR_PEER_DIED  A participant, or the server, died first.
 * WEFT_ERR_DUPLICATE  This process is waiting there already.
 * WEFT_ERR_STATE      There are more arrivals than its size.
 * WEFT_ERR_MISMATCH   An earlier arrival gave another size.
 */
typedef void weft_gate_done(void *context, enum weft_status status);

/* Puts the records and arrives, in one request. After WEFT_OK, `done` is called once. */
WEFT_MUST_CHECK enum weft_status weft_gate_arrive(struct weft_registry *registry,
                                                  const struct weft_gate *gate,
                                                  const struct weft_value_record *records,
                                                  size_t record_count, weft_gate_done *done,
                                                  void *context);

/* The blocking form. */
WEFT_MUST_CHECK enum weft_status weft_gate_pass(struct weft_registry *registry,
                                                const struct weft_gate *gate,
                                                const struct weft_value_record *records,
                                                size_t record_count);

#endif
