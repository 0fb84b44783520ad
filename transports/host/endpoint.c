#include "transports/host/endpoint.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VARIABLE_SETTINGS "WEFT_SETTINGS"

enum { DEFAULT_SPIN_US = 1000, SETTINGS_DIGITS = 2 * sizeof(struct weft_settings) };

/* A real process wakes slowly, so datagrams gather before it can post more buffers. */
static const uint32_t least_datagram_buffers = 64;

void weft_endpoint_init(struct weft_endpoint *endpoint)
{
    *endpoint = (struct weft_endpoint){.settings = weft_settings_default()};
    weft_posix_init(&endpoint->posix);
    weft_loop_init(&endpoint->loop, &endpoint->posix.system);
}

/* The struct's bytes, after the version: only a library of the same build can read them. */
void weft_endpoint_export(const struct weft_settings *settings)
{
    char text[sizeof WEFT_VERSION + SETTINGS_DIGITS + 1] = WEFT_VERSION ":";
    for (size_t i = 0; i < sizeof *settings; i++) {
        snprintf(text + sizeof WEFT_VERSION + 2 * i, 3, "%02x", ((const uint8_t *)settings)[i]);
    }
    setenv(VARIABLE_SETTINGS, text, 1);
}

static bool import_settings(struct weft_endpoint *endpoint)
{
    const char *text = getenv(VARIABLE_SETTINGS);
    if (!text) {
        return true;
    }
    if (strncmp(text, WEFT_VERSION ":", sizeof WEFT_VERSION) != 0 ||
        strlen(text) != sizeof WEFT_VERSION + SETTINGS_DIGITS) {
        snprintf(endpoint->why, sizeof endpoint->why,
                 "this program uses weft " WEFT_VERSION ", but another version started it\n"
                 "help: build it again with the weft that runs it");
        return false;
    }
    for (size_t i = 0; i < sizeof endpoint->settings; i++) {
        const char *pair = text + sizeof WEFT_VERSION + 2 * i;
        ((uint8_t *)&endpoint->settings)[i] =
            (uint8_t)strtoul((char[]){pair[0], pair[1], '\0'}, NULL, 16);
    }
    return true;
}

/* NULL if it is unset or empty. */
static const char *variable(const char *name)
{
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

/* Leaves `value` alone if the variable is not set. */
static bool read_number(struct weft_endpoint *endpoint, const char *name, long least, long most,
                        uint32_t *value)
{
    const char *text = variable(name);
    if (!text) {
        return true;
    }
    char *end;
    long number = strtol(text, &end, 10);
    if (*end || number < least || number > most) {
        snprintf(endpoint->why, sizeof endpoint->why, "%s must be from %ld to %ld, not '%s'", name,
                 least, most, text);
        return false;
    }
    *value = (uint32_t)number;
    return true;
}

enum weft_status weft_endpoint_open(struct weft_endpoint *endpoint, bool rank, uint32_t senders)
{
    struct weft_verbs_options options = {.device = variable(WEFT_VARIABLE_DEVICE),
                                         .gid_chosen = variable(WEFT_VARIABLE_GID_INDEX) != NULL,
                                         .datagram_buffers =
                                             WEFT_MAX(senders, least_datagram_buffers)};
    uint32_t spin_us = DEFAULT_SPIN_US;
    if (!import_settings(endpoint) ||
        !read_number(endpoint, WEFT_VARIABLE_PORT, 1, UINT8_MAX, &options.port) ||
        !read_number(endpoint, WEFT_VARIABLE_GID_INDEX, 0, UINT8_MAX, &options.gid_index) ||
        !read_number(endpoint, WEFT_VARIABLE_SPIN, 0, INT32_MAX, &spin_us)) {
        return WEFT_ERR_ARGUMENT;
    }
    endpoint->posix.system.spin_ns = rank ? spin_us * UINT64_C(1000) : 0;

    struct weft_text why = {.system = &endpoint->posix.system};
    enum weft_status status = weft_verbs_open(&endpoint->loop, &options, &endpoint->verbs, &why);
    if (status == WEFT_OK) {
        endpoint->options = (struct weft_member_options){
            .loop = &endpoint->loop,
            .port = weft_verbs_datagram_port(endpoint->verbs),
            .rdma = weft_verbs_rdma(endpoint->verbs),
            .settings = &endpoint->settings,
        };
    } else {
        snprintf(endpoint->why, sizeof endpoint->why, "%s%s",
                 why.length > 0 ? weft_text_string(&why) : weft_status_text(status),
                 status == WEFT_ERR_NO_DEVICE
                     ? "\nhelp: without an adapter, use Soft-RoCE in a guest with `weft rxe -- "
                       "COMMAND`, or the simulator with `weft run --backend sim`"
                     : "");
    }
    weft_text_release(&why);
    return status;
}

void weft_endpoint_release(struct weft_endpoint *endpoint)
{
    weft_verbs_close(endpoint->verbs);
    weft_posix_release(&endpoint->posix);
}
