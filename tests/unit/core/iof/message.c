#include "core/iof/message.h"

#include <string.h>

#include "tests/unit/core/iof/rig.h"

static uint8_t encoded[RIG_BYTES];
static size_t encoded_length;

static enum weft_status keep(struct weft_control *, struct weft_name, enum weft_control_tag,
                             const struct weft_span *parts, size_t count)
{
    CHECK_EQUAL(count, 1);
    encoded_length = parts[0].length;
    memcpy(encoded, parts[0].data, encoded_length);
    return WEFT_OK;
}

static bool decodes(struct weft_iof_message message)
{
    CHECK_OK(weft_iof_send(&(struct weft_control){.send = keep}, WEFT_NAME_LAUNCHER, 0, &message));
    return weft_iof_decode((struct weft_span){encoded, encoded_length}, &message);
}

WEFT_TEST(iof_message, fields_out_of_range_are_refused)
{
    const struct weft_iof_message bad[] = {
        {.kind = (enum weft_iof_kind)99},
        {WEFT_IOF_DATA, .stream = STREAM(0, -1)},
        {WEFT_IOF_ACK, .stream = STREAM(0, -1)},
        {WEFT_IOF_ACK, .offset = UINT64_C(1) << 63},
        {WEFT_IOF_PUBLISH, .target = SELECT(ANY, 0, -2)},
        {WEFT_IOF_SUBSCRIBE, .origin.mask = WEFT_NAME_EXACT + 1},
        {WEFT_IOF_UNSUBSCRIBE, .target = SELECT(ANY, 0, -2)},
        {WEFT_IOF_REPLY, .status = (enum weft_status)WEFT_STATUS_COUNT},
    };
    for (size_t i = 0; i < WEFT_COUNT_OF(bad); i++) {
        CHECK(!decodes(bad[i]));
    }
    CHECK(decodes((struct weft_iof_message){WEFT_IOF_ACK, .offset = INT64_MAX, .closed = true}));
    encoded[encoded_length - 1] = 2;
    CHECK(!weft_iof_decode((struct weft_span){encoded, encoded_length},
                           &(struct weft_iof_message){0}));
}

WEFT_TEST(iof_message, selectors_are_equal_but_for_what_their_mask_ignores)
{
    CHECK(weft_iof_selectors_equal(SELECT(JOB, 0, 1), SELECT(JOB, 5, 1)));
    CHECK(!weft_iof_selectors_equal(SELECT(JOB, 0, 1), SELECT(JOB, 0, 2)));
    CHECK(!weft_iof_selectors_equal(SELECT(JOB, 0, 1), SELECT(RANK, 0, 1)));
    CHECK(!weft_iof_selectors_equal(SELECT(RANK, 0, 1), SELECT(RANK, 5, 1)));
}
