#include "scenarios/faults/portable/inject.h"

#include <stdlib.h>
#include <string.h>

struct weft_echo {
    struct weft_destination to;
    struct weft_span bytes;
    uint32_t copies;
    uint32_t waits; /* Messages to go first. */
};

/* The caller frees its data. */
static struct weft_span join(const struct weft_span *parts, size_t part_count)
{
    size_t length = 0;
    for (size_t i = 0; i < part_count; i++) {
        length += parts[i].length;
    }
    uint8_t *bytes = weft_need(malloc(length + 1));
    uint8_t *at = bytes;
    for (size_t i = 0; i < part_count; i++) {
        at = parts[i].length > 0 ? mempcpy(at, parts[i].data, parts[i].length) : at;
    }
    return (struct weft_span){bytes, length};
}

static bool is_in_class(const struct weft_message_class *class, unsigned route,
                        const struct weft_span *parts, size_t part_count)
{
    size_t offset = class->kind_offset;
    size_t part = 0;
    while (part < part_count && offset >= parts[part].length) {
        offset -= parts[part++].length;
    }
    return class->routes >> route & 1 &&
           (class->kind < 0 ||
            (part < part_count && ((const uint8_t *)parts[part].data)[offset] == class->kind));
}

static size_t position(int64_t offset, size_t length)
{
    return (size_t)offset + (offset < 0 ? length : 0);
}

/* False if the message is too short for any of what the fault asks. */
static bool deface(const struct weft_inject_fault *config, struct weft_span *message)
{
    uint8_t *bytes = (uint8_t *)message->data;
    for (size_t i = 0; i < config->changes.count; i++) {
        const struct weft_byte_change *change = &config->changes.items[i];
        size_t at = position(change->offset, message->length);
        if (at >= message->length) {
            return false;
        }
        bytes[at] = (uint8_t)(change->value < 0 ? ~bytes[at] : change->value);
    }
    size_t kept = position(config->keep, message->length);
    if (config->truncates && kept >= message->length) {
        return false;
    }
    message->length = config->truncates ? kept : message->length;
    return true;
}

/* The first fault that acts on the message, if any, and what it makes of it. */
static struct weft_fault *find_striker(struct weft_injector *injector, unsigned route,
                                       const struct weft_span *parts, size_t part_count,
                                       struct weft_span *defaced)
{
    struct weft_faults *faults = injector->faults;
    for (struct weft_fault *fault = faults->items; fault < faults->items + faults->count; fault++) {
        const struct weft_inject_fault *config = fault->config;
        if (fault->kind != &weft_fault_inject || fault->phase != WEFT_FAULT_ACTIVE ||
            !is_in_class(&config->message, route, parts, part_count) ||
            !weft_subjects_include(&config->senders, injector->name, injector->node)) {
            continue;
        }
        *defaced = join(parts, part_count);
        if (deface(config, defaced) && weft_fault_strikes(fault)) {
            return fault;
        }
        free((void *)defaced->data);
    }
    return NULL;
}

static bool same_destination(const struct weft_destination *a, const struct weft_destination *b)
{
    return a->route == b->route && weft_name_equal(a->name, b->name) &&
           a->connection == b->connection &&
           memcmp(&a->address, &b->address, sizeof a->address) == 0;
}

/* A message has gone there. A copy for which there is no room tries again after the next. */
static void send_echoes(struct weft_injector *injector, const struct weft_destination *to)
{
    struct weft_echo *echoes = injector->echoes;
    size_t count = injector->echo_count;
    /* Sending a control message comes back here with a datagram, so the list is set aside. */
    injector->echoes = NULL;
    injector->echo_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct weft_echo echo = echoes[i];
        if (same_destination(&echo.to, to) && echo.waits > 0) {
            echo.waits--;
        } else if (same_destination(&echo.to, to)) {
            while (echo.copies > 0 &&
                   injector->emit(injector, &echo.to, &echo.bytes, 1, 0) == WEFT_OK) {
                echo.copies--;
            }
        }
        if (echo.copies > 0) {
            *WEFT_APPEND(injector->echoes, injector->echo_count) = echo;
        } else {
            free((void *)echo.bytes.data);
        }
    }
    free(echoes);
}

enum weft_status weft_injector_send(struct weft_injector *injector,
                                    const struct weft_destination *to,
                                    const struct weft_span *parts, size_t part_count,
                                    uint64_t cookie)
{
    struct weft_span defaced;
    struct weft_fault *fault = find_striker(injector, to->route, parts, part_count, &defaced);
    const struct weft_inject_fault *config = fault ? fault->config : NULL;
    enum weft_status status = config && config->repeats == 0
                                  ? injector->emit(injector, to, &defaced, 1, cookie)
                                  : injector->emit(injector, to, parts, part_count, cookie);
    if (config && config->repeats > 0 && status == WEFT_OK) {
        *WEFT_APPEND(injector->echoes, injector->echo_count) =
            (struct weft_echo){*to, defaced, config->repeats, config->repeat_after};
    } else if (config) {
        /* A message that was refused comes again, and is struck then. */
        fault->touched -= status != WEFT_OK;
        free((void *)defaced.data);
    }
    if (status == WEFT_OK) {
        send_echoes(injector, to);
    }
    return status;
}

void weft_injector_release(struct weft_injector *injector)
{
    for (size_t i = 0; i < injector->echo_count; i++) {
        free((void *)injector->echoes[i].bytes.data);
    }
    free(injector->echoes);
}
