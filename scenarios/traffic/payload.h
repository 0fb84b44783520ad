/* Payloads that both ends can compute: each key names an endless run of bytes. */
#ifndef WEFT_PAYLOAD_H
#define WEFT_PAYLOAD_H

#include "core/base/bytes.h"

/* Writes bytes `offset` to `offset + length - 1` of the payload. */
void weft_payload_fill(void *buffer, size_t length, uint64_t key, uint64_t offset);

/* How many leading bytes of `data` equal the payload from `offset` on. */
size_t weft_payload_match(struct weft_span data, uint64_t key, uint64_t offset);

#endif
