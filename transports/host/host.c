/* core/job/host.h, for a program on real verbs. */
#include "core/job/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "transports/host/endpoint.h"

struct real_host {
    struct weft_host host;
    struct weft_endpoint endpoint;
    char ticket[];
};

enum weft_status weft_host_open(struct weft_host **host)
{
    const char *ticket = getenv(WEFT_VARIABLE_TICKET);
    const char *size = getenv("WEFT_SIZE");
    if (!ticket && size && strtol(size, NULL, 10) > 1) {
        fprintf(
            stderr,
            "weft: error: this process is one of %s, but was not started as a rank of a job\n"
            "help: put the wrapper around weft, as in `env X=1 weft run -n N -- PROGRAM`, or use "
            "weftexec, which does that for a command that names the program\n",
            size);
        return WEFT_ERR_STATE;
    }
    size_t ticket_bytes = ticket ? strlen(ticket) + 1 : 0;
    struct real_host *real = malloc(sizeof *real + ticket_bytes);
    if (!real) {
        fputs("weft: error: out of memory\n", stderr);
        return WEFT_ERR_MEMORY;
    }
    weft_endpoint_init(&real->endpoint);
    enum weft_status status = weft_endpoint_open(&real->endpoint, true, 0);
    if (status != WEFT_OK) {
        fprintf(stderr, "weft: error: %s\n", real->endpoint.why);
        weft_host_close(&real->host);
        return status;
    }
    real->host = (struct weft_host){.options = real->endpoint.options};
    if (ticket) {
        real->host.ticket = memcpy(real->ticket, ticket, ticket_bytes);
        /* A program that this one starts must not take its place in the job. */
        unsetenv(WEFT_VARIABLE_TICKET);
    }
    *host = &real->host;
    return WEFT_OK;
}

void weft_host_close(struct weft_host *host)
{
    struct real_host *real = WEFT_CONTAINER_OF(host, struct real_host, host);
    weft_endpoint_release(&real->endpoint);
    free(real);
}
