#include "core/iof/message.h"

#include <stdio.h>

enum { HEADER_BYTES_MAX = 64 };

static uint8_t *put_name(uint8_t *at, struct weft_name name, int32_t tag)
{
    return weft_put(weft_put(at, (uint64_t)weft_name_key(name), 8), (uint32_t)tag, 4);
}

static uint8_t *put_selector(uint8_t *at, struct weft_iof_selector selector)
{
    return weft_put(put_name(at, selector.name, selector.tag), selector.mask, 1);
}

enum weft_status weft_iof_send(struct weft_control *control, struct weft_name to,
                               enum weft_control_tag tag, const struct weft_iof_message *message)
{
    uint8_t header[HEADER_BYTES_MAX];
    uint8_t *at = weft_put(weft_put(header, message->kind, 1), message->handle, 8);
    switch (message->kind) {
    case WEFT_IOF_DATA:
        at =
            weft_put(put_name(at, message->stream.origin, message->stream.tag), message->offset, 8);
        at = weft_put(weft_put(at, message->sink, 8), message->serial, 4);
        at = weft_put(at, message->payload.length, 4);
        break;
    case WEFT_IOF_ACK:
        at =
            weft_put(put_name(at, message->stream.origin, message->stream.tag), message->offset, 8);
        at = weft_put(at, message->closed, 1);
        break;
    case WEFT_IOF_PUBLISH:
    case WEFT_IOF_UNPUBLISH:
        at = put_selector(weft_put(at, message->sink, 8), message->target);
        break;
    case WEFT_IOF_SUBSCRIBE:
    case WEFT_IOF_UNSUBSCRIBE:
        at = put_selector(put_selector(at, message->origin), message->target);
        break;
    case WEFT_IOF_REPLY:
        at = weft_put(at, message->status, 1);
        break;
    }
    struct weft_span parts[] = {{header, (size_t)(at - header)}, message->payload};
    return control->send(control, to, tag, parts, message->payload.length > 0 ? 2 : 1);
}

static bool get_position(struct weft_reader *reader, struct weft_iof_message *message)
{
    message->stream.origin = weft_name_from_key((int64_t)weft_get(reader, 8));
    message->stream.tag = (int32_t)weft_get(reader, 4);
    message->offset = weft_get(reader, 8);
    return message->stream.tag >= 0 && message->offset <= INT64_MAX;
}

static bool get_selector(struct weft_reader *reader, struct weft_iof_selector *selector)
{
    selector->name = weft_name_from_key((int64_t)weft_get(reader, 8));
    selector->tag = (int32_t)weft_get(reader, 4);
    selector->mask = (enum weft_name_mask)weft_get(reader, 1);
    return weft_iof_selector_valid(*selector);
}

static bool get_body(struct weft_reader *reader, struct weft_iof_message *message)
{
    switch (message->kind) {
    case WEFT_IOF_DATA: {
        bool valid = get_position(reader, message);
        message->sink = weft_get(reader, 8);
        message->serial = (uint32_t)weft_get(reader, 4);
        message->payload.length = weft_get(reader, 4);
        message->payload.data = weft_take(reader, message->payload.length);
        return valid;
    }
    case WEFT_IOF_ACK: {
        bool valid = get_position(reader, message);
        uint64_t closed = weft_get(reader, 1);
        message->closed = closed == 1;
        return valid && closed <= 1;
    }
    case WEFT_IOF_PUBLISH:
    case WEFT_IOF_UNPUBLISH:
        message->sink = weft_get(reader, 8);
        return get_selector(reader, &message->target);
    case WEFT_IOF_SUBSCRIBE:
    case WEFT_IOF_UNSUBSCRIBE:
        return get_selector(reader, &message->origin) && get_selector(reader, &message->target);
    case WEFT_IOF_REPLY:
        message->status = (enum weft_status)weft_get(reader, 1);
        return (unsigned)message->status < WEFT_STATUS_COUNT;
    }
    return false;
}

bool weft_iof_decode(struct weft_span bytes, struct weft_iof_message *message)
{
    struct weft_reader reader = weft_reader_of(bytes);
    *message = (struct weft_iof_message){.kind = (enum weft_iof_kind)weft_get(&reader, 1)};
    message->handle = weft_get(&reader, 8);
    return get_body(&reader, message) && !reader.overrun && reader.left == 0;
}

bool weft_iof_selector_valid(struct weft_iof_selector selector)
{
    return (unsigned)selector.mask <= WEFT_NAME_EXACT && selector.tag >= WEFT_IOF_ANY_TAG;
}

bool weft_iof_selectors_equal(struct weft_iof_selector a, struct weft_iof_selector b)
{
    return a.mask == b.mask && a.tag == b.tag && weft_name_matches(a.name, b.name, a.mask);
}

void weft_iof_report(const struct weft_iof_config *config, enum weft_status status,
                     const char *message)
{
    if (status == WEFT_OK || status == WEFT_ERR_PEER_DIED) {
        return;
    }
    char text[128];
    snprintf(text, sizeof text, "%s: %s", message, weft_status_text(status));
    if (config->failed) {
        config->failed(config->owner, status, text);
    } else {
        weft_fail(config->control->loop->system, WEFT_FAILURE_EXIT, "%s: %s",
                  weft_name_format(config->control->self).text, text);
    }
}
