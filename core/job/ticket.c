#include "core/job/ticket.h"

#include <string.h>

#include "core/job/message.h"
#include "core/job/tree.h"

/* The number is the version of the ticket, and of every protocol that the job speaks. */
static const char prefix[] = "weft2-";
static const char digits[] = "0123456789abcdef";

enum { PREFIX_LENGTH = sizeof prefix - 1, TICKET_BYTES = 8 + 8 + 1 + 2 * WEFT_CONTACT_BYTES };

static_assert(PREFIX_LENGTH + 2 * TICKET_BYTES < sizeof(struct weft_ticket_text), "no room");

struct weft_ticket_text weft_ticket_format(const struct weft_ticket *ticket)
{
    uint8_t bytes[TICKET_BYTES];
    uint8_t *at = weft_put(bytes, ticket->key, 8);
    at = weft_put(at, ticket->shape.ranks, 4);
    at = weft_put(at, ticket->shape.ranks_per_node, 4);
    at = weft_put(at, ticket->streams, 1);
    at = weft_contact_put(at, ticket->name, &ticket->launcher_address);
    weft_contact_put(at, ticket->upstream, &ticket->upstream_address);

    struct weft_ticket_text out = {{0}};
    memcpy(out.text, prefix, PREFIX_LENGTH);
    for (size_t i = 0; i < TICKET_BYTES; i++) {
        out.text[PREFIX_LENGTH + 2 * i] = digits[bytes[i] >> 4];
        out.text[PREFIX_LENGTH + 2 * i + 1] = digits[bytes[i] & 15];
    }
    return out;
}

static int digit_value(char digit)
{
    if (digit >= '0' && digit <= '9') {
        return digit - '0';
    }
    return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

static bool unhex(const char *text, uint8_t bytes[TICKET_BYTES])
{
    if (strlen(text) != PREFIX_LENGTH + 2 * TICKET_BYTES ||
        memcmp(text, prefix, PREFIX_LENGTH) != 0) {
        return false;
    }
    for (size_t i = 0; i < TICKET_BYTES; i++) {
        int high = digit_value(text[PREFIX_LENGTH + 2 * i]);
        int low = digit_value(text[PREFIX_LENGTH + 2 * i + 1]);
        if (high < 0 || low < 0) {
            return false;
        }
        bytes[i] = (uint8_t)(high << 4 | low);
    }
    return true;
}

static bool consistent(const struct weft_ticket *ticket)
{
    if (!weft_job_shape_valid(ticket->shape) || !weft_job_has(ticket->shape, ticket->name)) {
        return false;
    }
    if (weft_name_is_rank(ticket->name)) {
        return weft_name_equal(ticket->upstream,
                               weft_proxy_of_rank(ticket->shape, ticket->name.rank));
    }
    return ticket->upstream.job == WEFT_JOB_DAEMONS && ticket->upstream.rank < ticket->name.rank;
}

enum weft_status weft_ticket_parse(const char *text, struct weft_ticket *ticket)
{
    uint8_t bytes[TICKET_BYTES];
    if (!text || !unhex(text, bytes)) {
        return WEFT_ERR_MALFORMED;
    }
    struct weft_reader reader = weft_reader_of((struct weft_span){bytes, sizeof bytes});
    ticket->key = weft_get(&reader, 8);
    ticket->shape.ranks = (uint32_t)weft_get(&reader, 4);
    ticket->shape.ranks_per_node = (uint32_t)weft_get(&reader, 4);
    ticket->streams = (uint8_t)weft_get(&reader, 1);
    const uint8_t *at = weft_contact_get(reader.at, &ticket->name, &ticket->launcher_address);
    weft_contact_get(at, &ticket->upstream, &ticket->upstream_address);
    return ticket->streams <= WEFT_STREAMS_ALL && consistent(ticket) ? WEFT_OK : WEFT_ERR_MALFORMED;
}
