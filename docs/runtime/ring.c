/* Passes a sum round a ring of ranks, using weft's runtime without MPI. */
#include <stdio.h>
#include <stdlib.h>

#include "core/job/host.h"
#include "core/job/runtime.h"
#include "core/p2p/p2p.h"

static void need(enum weft_status status, const char *action)
{
    if (status != WEFT_OK) {
        fprintf(stderr, "ring: cannot %s: %s\n", action, weft_status_text(status));
        exit(1);
    }
}

static void pass_sum(struct weft_communicator *world, int32_t rank, int32_t size)
{
    long sum = 0;
    struct weft_transfer out = {
        .communicator = world, .rank = (rank + 1) % size, .buffer = &sum, .length = sizeof sum};
    struct weft_transfer in = out;
    in.rank = (rank + size - 1) % size;

    if (rank > 0) {
        need(weft_p2p_receive(&in, NULL), "receive");
        sum += rank;
    }
    need(weft_p2p_send(&out), "send");
    if (rank == 0) {
        need(weft_p2p_receive(&in, NULL), "receive");
        printf("the %d ranks add up to %ld\n", size, sum);
    }
}

int main(void)
{
    struct weft_host *host;
    struct weft_runtime *runtime;
    need(weft_host_open(&host), "open the host");
    need(weft_runtime_create(&host->options, host->ticket, &runtime), "create the runtime");

    const struct weft_member *self = weft_runtime_member(runtime);
    struct weft_communicator_spec spec = {.rank = self->name.rank, .size = self->shape.ranks};
    struct weft_communicator *world;
    need(weft_p2p_add_communicator(weft_runtime_p2p(runtime), &spec, &world), "add a communicator");

    need(weft_runtime_join(runtime), "join the job");
    pass_sum(world, (int32_t)spec.rank, (int32_t)spec.size);
    need(weft_runtime_leave(runtime), "leave the job");

    weft_runtime_destroy(runtime);
    weft_host_close(host);
    return 0;
}
