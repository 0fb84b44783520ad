#include "core/base/status.h"

#include "core/base/assert.h"

static const struct {
    const char *name;
    const char *text;
} statuses[WEFT_STATUS_COUNT] = {
    [WEFT_OK] = {"ok", "success"},
    [WEFT_ERR_MEMORY] = {"memory", "out of memory"},
    [WEFT_ERR_ARGUMENT] = {"argument", "bad argument"},
    [WEFT_ERR_STATE] = {"state", "wrong state"},
    [WEFT_ERR_BUSY] = {"busy", "busy"},
    [WEFT_ERR_AGAIN] = {"again", "would block"},
    [WEFT_ERR_DUPLICATE] = {"duplicate", "duplicate"},
    [WEFT_ERR_NOT_FOUND] = {"not_found", "not found"},
    [WEFT_ERR_UNSUPPORTED] = {"unsupported", "unsupported"},
    [WEFT_ERR_LIMIT] = {"limit", "limit exceeded"},
    [WEFT_ERR_MALFORMED] = {"malformed", "malformed message"},
    [WEFT_ERR_MISMATCH] = {"mismatch", "type mismatch"},
    [WEFT_ERR_SPACE] = {"space", "insufficient space"},
    [WEFT_ERR_END] = {"end", "end of data"},
    [WEFT_ERR_OVERFLOW] = {"overflow", "overflow"},
    [WEFT_ERR_TRUNCATED] = {"truncated", "truncated"},
    [WEFT_ERR_CANCELLED] = {"cancelled", "cancelled"},
    [WEFT_ERR_REFUSED] = {"refused", "refused"},
    [WEFT_ERR_DISABLED] = {"disabled", "disabled"},
    [WEFT_ERR_RETRIES] = {"retries", "retries exhausted"},
    [WEFT_ERR_UNREACHABLE] = {"unreachable", "peer unreachable"},
    [WEFT_ERR_PEER_DIED] = {"peer_died", "peer died"},
    [WEFT_ERR_CLOSED] = {"closed", "closed"},
    [WEFT_ERR_TRANSPORT] = {"transport", "transport failure"},
    [WEFT_ERR_NO_DEVICE] = {"no_device", "no RDMA device"},
    [WEFT_ERR_SYSTEM] = {"system", "system failure"},
    [WEFT_ERR_INTERNAL] = {"internal", "internal error"},
};

const char *weft_status_name(enum weft_status status)
{
    WEFT_ASSERT((unsigned)status < WEFT_STATUS_COUNT);
    return statuses[status].name;
}

const char *weft_status_text(enum weft_status status)
{
    WEFT_ASSERT((unsigned)status < WEFT_STATUS_COUNT);
    return statuses[status].text;
}
