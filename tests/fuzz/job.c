/*
 * Tickets, and the job's own messages. The input also drives a live job: each record is a sender,
 * a receiver, a pause, a length and a message. The job may fail, but may not crash or leak.
 */
#include <stdlib.h>
#include <string.h>

#include "core/base/assert.h"
#include "tests/unit/support/fake_cluster.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void parse_ticket(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct weft_ticket ticket;
    if (weft_ticket_parse(text, &ticket) == WEFT_OK) {
        WEFT_ASSERT(strcmp(weft_ticket_format(&ticket).text, text) == 0);
    }
    free(text);
}

static struct fake_process *pick(struct fake_cluster *cluster, struct weft_reader *input)
{
    struct fake_process *process = cluster->processes[weft_get(input, 1) % cluster->process_count];
    return process->started && !process->ending ? process : NULL;
}

static void play_record(struct fake_cluster *cluster, struct weft_reader *input)
{
    fake_cluster_run(cluster, cluster->now_ns + weft_get(input, 1) % 16 * 1000);
    struct fake_process *from = pick(cluster, input);
    struct fake_process *to = pick(cluster, input);
    size_t length = weft_get(input, 1);
    const uint8_t *bytes = weft_take(input, length);
    if (from && to && bytes) {
        /* A copy of exactly that size lets the sanitizer see a read past its end. */
        void *copy = memcpy(malloc(length), bytes, length);
        struct weft_control_listener *listener =
            fake_process_member(to)->control->listeners[WEFT_CONTROL_JOB];
        listener->receive(listener, from->name, (struct weft_span){copy, length});
        to->wake_ns = 0;
        free(copy);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct fake_cluster cluster;
    parse_ticket(data, size);

    struct weft_reader input = weft_reader_of((struct weft_span){data, size});
    uint64_t options = weft_get(&input, 1);
    fake_cluster_init(&cluster, 5, 2);
    cluster.job.outlive_kills = options & 1;
    cluster.settings.job.fanout = 1 + (options >> 1 & 1);
    while (input.left > 0 && !input.overrun) {
        play_record(&cluster, &input);
    }
    fake_cluster_run(&cluster, cluster.now_ns + 3000000);
    fake_cluster_release(&cluster);
    return 0;
}
