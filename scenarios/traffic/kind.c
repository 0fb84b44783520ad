#include "scenarios/traffic/kind.h"

#include <stdio.h>

#include "core/base/random.h"
#include "scenarios/traffic/payload.h"
#include "scenarios/traffic/state.h"

enum { MESSAGE_BYTES = 900 };

void weft_part_fail(struct weft_part *part, enum weft_failure_kind kind, const char *format, ...)
{
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    weft_fail(part->system, kind, "%s, %s: %s", weft_name_format(part->self).text, part->label,
              message);
}

bool weft_part_check(struct weft_part *part, enum weft_status status, const char *action)
{
    if (status != WEFT_OK) {
        weft_part_fail(part, WEFT_FAILURE_EXIT, "cannot %s: %s", action, weft_status_text(status));
    }
    return status == WEFT_OK;
}

void weft_part_send(struct weft_part *part, struct weft_name to, struct weft_span payload)
{
    weft_traffic_send(part->progress->traffic, to, WEFT_TRAFFIC_DATA, part->index, payload);
}

uint64_t *weft_part_counter(struct weft_part *part, const struct weft_counter_type *counter)
{
    return weft_tally_counter(part->progress->traffic->tally, counter);
}

void weft_part_delivered(struct weft_part *part, uint64_t bytes)
{
    weft_tally_delivered(part->progress->traffic->tally, part->index, bytes,
                         weft_now_ns(part->system));
}

void weft_part_latency(struct weft_part *part, uint64_t latency_ns)
{
    weft_tally_latency(part->progress->traffic->tally, part->index, latency_ns);
}

uint64_t weft_part_key(const struct weft_part *part, uint32_t from, uint32_t to, uint64_t sequence)
{
    return weft_mix(weft_mix(part->index, (uint64_t)from << 32 | to), sequence);
}

bool weft_part_verify(struct weft_part *part, struct weft_span data, uint64_t key, uint64_t offset,
                      const char *format, ...)
{
    size_t good = weft_payload_match(data, key, offset);
    if (good == data.length) {
        return true;
    }
    char what[MESSAGE_BYTES / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    uint8_t expected;
    weft_payload_fill(&expected, 1, key, offset + good);
    weft_part_fail(part, WEFT_FAILURE_CORRUPTION, "byte %llu of %s is 0x%02x, not 0x%02x",
                   (unsigned long long)offset + good, what, ((const uint8_t *)data.data)[good],
                   expected);
    return false;
}
