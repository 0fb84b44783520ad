/* The one status type. Values travel on the wire, so new ones go at the end. */
#ifndef WEFT_STATUS_H
#define WEFT_STATUS_H

#include "core/base/macros.h"

enum weft_status {
    WEFT_OK,
    WEFT_ERR_MEMORY,
    WEFT_ERR_ARGUMENT,
    WEFT_ERR_STATE,
    WEFT_ERR_BUSY,
    WEFT_ERR_AGAIN,
    WEFT_ERR_DUPLICATE,
    WEFT_ERR_NOT_FOUND,
    WEFT_ERR_UNSUPPORTED,
    WEFT_ERR_LIMIT,
    WEFT_ERR_MALFORMED,
    WEFT_ERR_MISMATCH,
    WEFT_ERR_SPACE,
    WEFT_ERR_END,
    WEFT_ERR_OVERFLOW,
    WEFT_ERR_TRUNCATED,
    WEFT_ERR_CANCELLED,
    WEFT_ERR_REFUSED,
    WEFT_ERR_DISABLED,
    WEFT_ERR_RETRIES,
    WEFT_ERR_UNREACHABLE,
    WEFT_ERR_PEER_DIED,
    WEFT_ERR_CLOSED,
    WEFT_ERR_TRANSPORT,
    WEFT_ERR_NO_DEVICE,
    WEFT_ERR_SYSTEM,
    WEFT_ERR_INTERNAL,
};

enum { WEFT_STATUS_COUNT = WEFT_ERR_INTERNAL + 1 };

/* One word, as scenarios spell it: "ok", "not_found". */
const char *weft_status_name(enum weft_status status);

/* A phrase for messages: "out of memory". */
const char *weft_status_text(enum weft_status status);

#endif
