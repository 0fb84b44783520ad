#include "tests/unit/support/fake_cluster.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/assert.h"

enum { LATENCY_NS = 1000, FIRST_PIPE = 4, READER = 0, WRITER = 1 };

struct fake_block {
    LIST_ENTRY(fake_block) link;
    max_align_t bytes[];
};

struct fake_pipe {
    struct fake_process *owners[2]; /* NULL once that end is closed. */
    size_t length;
    char bytes[FAKE_PIPE_BYTES];
};

struct fake_packet {
    STAILQ_ENTRY(fake_packet) link;
    struct fake_process *from;
    struct fake_process *to;
    uint64_t due_ns;
    size_t length;
    uint8_t bytes[];
};

static struct fake_process *process_of(struct weft_system *system)
{
    return WEFT_CONTAINER_OF(system, struct fake_process, fake.system);
}

static uint64_t now_ns(struct weft_system *system)
{
    return process_of(system)->cluster->now_ns;
}

static void release(struct weft_system *, void *memory)
{
    if (memory) {
        struct fake_block *block = WEFT_CONTAINER_OF(memory, struct fake_block, bytes);
        LIST_REMOVE(block, link);
        free(block);
    }
}

static void *resize(struct weft_system *system, void *memory, size_t bytes)
{
    struct fake_process *process = process_of(system);
    if (++process->cluster->allocations == process->cluster->failing_allocation) {
        return NULL;
    }
    struct fake_block *block = memory ? WEFT_CONTAINER_OF(memory, struct fake_block, bytes) : NULL;
    if (block) {
        LIST_REMOVE(block, link);
    }
    struct fake_block *moved = realloc(block, sizeof *block + bytes);
    WEFT_ASSERT(moved);
    LIST_INSERT_HEAD(&process->blocks, moved, link);
    return moved->bytes;
}

static void observe(struct weft_system *system, const struct weft_event *event)
{
    struct fake_process *process = process_of(system);
    if (process->cluster->observer) {
        process->cluster->observer(process, event);
    }
}

static void fail(struct weft_system *system, enum weft_failure_kind, const char *)
{
    fake_process_end(process_of(system), (struct weft_exit){.signal = SIGABRT});
}

static struct fake_pipe *pipe_of(struct fake_cluster *cluster, int descriptor)
{
    return &cluster->pipes[(descriptor - FIRST_PIPE) / 2];
}

/* Returns the reading end; the writing end is the next number. */
static int open_pipe(struct fake_process *reader, struct fake_process *writer)
{
    struct fake_cluster *cluster = reader->cluster;
    cluster->pipes[cluster->pipe_count] = (struct fake_pipe){.owners = {reader, writer}};
    return FIRST_PIPE + 2 * (int)cluster->pipe_count++;
}

static void touch(struct fake_pipe *pipe)
{
    for (int end = READER; end <= WRITER; end++) {
        if (pipe->owners[end]) {
            pipe->owners[end]->wake_ns = 0;
        }
    }
}

static void close_end(struct weft_system *system, int descriptor)
{
    struct fake_pipe *pipe = pipe_of(process_of(system)->cluster, descriptor);
    WEFT_ASSERT(pipe->owners[descriptor % 2] == process_of(system));
    pipe->owners[descriptor % 2] = NULL;
    touch(pipe);
}

static enum weft_status read_some(struct weft_system *system, int descriptor, void *buffer,
                                  size_t capacity, size_t *length)
{
    struct fake_cluster *cluster = process_of(system)->cluster;
    if (descriptor == 0) {
        *length = strnlen(cluster->input, capacity);
        memcpy(buffer, cluster->input, *length);
        cluster->input += *length;
        return WEFT_OK;
    }
    struct fake_pipe *pipe = pipe_of(cluster, descriptor);
    *length = WEFT_MIN(capacity, pipe->length);
    memcpy(buffer, pipe->bytes, *length);
    memmove(pipe->bytes, pipe->bytes + *length, pipe->length -= *length);
    return *length == 0 && pipe->owners[WRITER] ? WEFT_ERR_AGAIN : WEFT_OK;
}

static enum weft_status write_some(struct weft_system *system, int descriptor, const void *data,
                                   size_t length, size_t *written)
{
    struct fake_cluster *cluster = process_of(system)->cluster;
    *written = length;
    if (descriptor < FIRST_PIPE) {
        strncat(cluster->output, data,
                WEFT_MIN(length, sizeof cluster->output - 1 - strlen(cluster->output)));
        return WEFT_OK;
    }
    struct fake_pipe *pipe = pipe_of(cluster, descriptor);
    if (!pipe->owners[READER]) {
        return WEFT_ERR_CLOSED;
    }
    WEFT_ASSERT(pipe->length + length < FAKE_PIPE_BYTES);
    memcpy(pipe->bytes + pipe->length, data, length);
    pipe->length += length;
    touch(pipe);
    return WEFT_OK;
}

static enum weft_status watch(struct weft_system *system, struct weft_watch *added)
{
    struct fake_process *process = process_of(system);
    WEFT_ASSERT(process->watch_count < FAKE_WATCHES);
    process->watches[process->watch_count++] = added;
    return WEFT_OK;
}

static void unwatch(struct weft_system *system, struct weft_watch *removed)
{
    struct fake_process *process = process_of(system);
    size_t i = 0;
    while (process->watches[i] != removed) {
        i++;
    }
    process->watches[i] = process->watches[--process->watch_count];
}

static unsigned dispatch(struct weft_system *system)
{
    struct fake_process *process = process_of(system);
    for (size_t i = 0; i < process->watch_count && !process->ending; i++) {
        struct weft_watch *one = process->watches[i];
        if (one->writing || one->descriptor < FIRST_PIPE ||
            pipe_of(process->cluster, one->descriptor)->length > 0 ||
            !pipe_of(process->cluster, one->descriptor)->owners[WRITER]) {
            one->ready(one);
            return 1;
        }
    }
    return 0;
}

static enum weft_status send_datagram(struct weft_datagram_port *port,
                                      const struct weft_datagram *datagram)
{
    struct fake_process *from = WEFT_CONTAINER_OF(port, struct fake_process, port);
    struct fake_cluster *cluster = from->cluster;
    struct weft_reader address = {.at = datagram->to->bytes, .left = sizeof *datagram->to};
    struct fake_process *to = cluster->processes[weft_get(&address, 2) % FAKE_PROCESSES];
    cluster->datagrams++;
    if (!to || (cluster->loses && cluster->loses(cluster, from, to))) {
        return WEFT_OK;
    }
    struct fake_packet *packet = malloc(sizeof *packet + port->mtu);
    *packet = (struct fake_packet){.from = from, .to = to, .due_ns = cluster->now_ns + LATENCY_NS};
    for (size_t i = 0; i < datagram->part_count; i++) {
        if (datagram->parts[i].length > 0) {
            memcpy(packet->bytes + packet->length, datagram->parts[i].data,
                   datagram->parts[i].length);
            packet->length += datagram->parts[i].length;
        }
    }
    STAILQ_INSERT_TAIL(&cluster->packets, packet, link);
    return WEFT_OK;
}

static struct fake_process *add_process(struct fake_cluster *cluster, struct weft_name name);

static enum weft_status spawn(struct weft_system *system, const struct weft_spawn *request,
                              struct weft_child *child)
{
    struct fake_process *parent = process_of(system);
    struct fake_cluster *cluster = parent->cluster;
    if (cluster->unspawnable && weft_name_equal(*cluster->unspawnable, request->name)) {
        return WEFT_ERR_NOT_FOUND;
    }
    *child = (struct weft_child){.id = (int)cluster->process_count, .streams = {-1, -1, -1}};
    struct fake_process *made = add_process(cluster, request->name);
    made->parent = parent;
    memcpy(made->ticket.text, request->ticket, strlen(request->ticket));
    child->exit_descriptor = open_pipe(parent, made);
    for (int i = 0; i < 3 && request->name.job == WEFT_JOB_APPLICATION; i++) {
        int reader = i == 0 ? open_pipe(made, parent) : open_pipe(parent, made);
        made->streams[i] = reader + (i != 0);
        child->streams[i] = reader + (i == 0);
    }
    return WEFT_OK;
}

static void send_signal(struct weft_system *system, const struct weft_child *child, int signal)
{
    fake_process_end(process_of(system)->cluster->processes[child->id],
                     (struct weft_exit){.signal = signal});
}

static struct weft_exit reap(struct weft_system *system, const struct weft_child *child)
{
    close_end(system, child->exit_descriptor);
    return process_of(system)->cluster->processes[child->id]->exit;
}

static struct fake_process *add_process(struct fake_cluster *cluster, struct weft_name name)
{
    WEFT_ASSERT(cluster->process_count < FAKE_PROCESSES);
    struct fake_process *process = calloc(1, sizeof *process);
    fake_system_init(&process->fake);
    struct weft_system_ops *ops = &process->fake.ops;
    ops->now_ns = now_ns;
    ops->resize = resize;
    ops->release = release;
    ops->observe = observe;
    ops->fail = fail;
    ops->watch = watch;
    ops->unwatch = unwatch;
    ops->dispatch = dispatch;
    ops->read = read_some;
    ops->write = write_some;
    ops->close = close_end;
    ops->spawn = spawn;
    ops->signal = send_signal;
    ops->reap = reap;
    process->cluster = cluster;
    process->name = name;
    process->port = (struct weft_datagram_port){.send = send_datagram, .mtu = 1024};
    weft_put(process->port.address.bytes, cluster->process_count, 2);
    return cluster->processes[cluster->process_count++] = process;
}

void fake_process_end(struct fake_process *process, struct weft_exit exit)
{
    if (!process->ending) {
        process->ending = true;
        process->exit = exit;
        process->wake_ns = process->paused_until_ns = 0;
    }
}

static void launcher_finished(struct weft_launcher_user *user, const struct weft_job_result *result)
{
    struct fake_process *process = WEFT_CONTAINER_OF(user, struct fake_process, launcher_user);
    process->cluster->finished = true;
    process->cluster->finished_ns = process->cluster->now_ns;
    process->cluster->result = *result;
    fake_process_end(process, (struct weft_exit){0});
}

static void proxy_finished(struct weft_proxy_user *user, enum weft_status status)
{
    fake_process_end(WEFT_CONTAINER_OF(user, struct fake_process, proxy_user),
                     (struct weft_exit){.code = status != WEFT_OK});
}

static void gate_done(void *context, enum weft_status status)
{
    struct fake_process *rank = context;
    rank->gates[rank->gates_passed++] = status;
    if (status != WEFT_OK && status != WEFT_ERR_PEER_DIED) {
        fake_process_end(rank, (struct weft_exit){.code = 1});
    } else if (rank->gates_passed == 2) {
        fake_process_end(rank, (struct weft_exit){0});
    } else {
        rank->cluster->rank_joined(rank);
    }
}

void fake_rank_join(struct fake_process *rank)
{
    weft_runtime_join_async(rank->runtime, gate_done, rank);
}

void fake_rank_leave(struct fake_process *rank)
{
    weft_runtime_leave_async(rank->runtime, gate_done, rank);
}

void fake_rank_print(struct fake_process *rank, const char *text)
{
    size_t written;
    write_some(&rank->fake.system, rank->streams[1], text, strlen(text), &written);
}

struct weft_member *fake_process_member(struct fake_process *process)
{
    if (process->launcher) {
        return weft_launcher_member(process->launcher);
    }
    return process->proxy ? weft_proxy_member(process->proxy)
                          : weft_runtime_member(process->runtime);
}

static void start(struct fake_process *process)
{
    struct fake_cluster *cluster = process->cluster;
    struct weft_member_options options = {&process->fake.loop, &process->port, &process->rdma,
                                          &cluster->settings};
    enum weft_status status;
    process->started = true;
    process->launcher_user.finished = launcher_finished;
    process->proxy_user.finished = proxy_finished;
    if (!process->parent) {
        status = weft_launcher_create(&options, &cluster->job, &process->launcher_user,
                                      &process->launcher);
        cluster->finished = cluster->result.failed = status != WEFT_OK;
    } else if (process->name.job == WEFT_JOB_DAEMONS) {
        status = weft_proxy_create(&options, process->ticket.text, &process->proxy_user,
                                   &process->proxy);
    } else {
        status = weft_runtime_create(&options, process->ticket.text, &process->runtime);
    }
    if (status != WEFT_OK) {
        fake_process_end(process, (struct weft_exit){.code = 1});
    } else if (process->runtime) {
        cluster->rank_started(process);
    }
}

static void bury(struct fake_process *process)
{
    struct fake_cluster *cluster = process->cluster;
    process->ended = true;
    if (process->exit.signal == 0) {
        weft_timer_stop(&process->fake.loop, &process->timer);
        weft_launcher_destroy(process->launcher);
        weft_proxy_destroy(process->proxy);
        weft_runtime_destroy(process->runtime);
        WEFT_ASSERT(LIST_EMPTY(&process->blocks) && process->watch_count == 0);
        WEFT_ASSERT(RB_EMPTY(&process->fake.loop.timers));
        WEFT_ASSERT(TAILQ_EMPTY(&process->fake.loop.deferred));
    }
    for (struct fake_block *block; (block = LIST_FIRST(&process->blocks));) {
        release(&process->fake.system, block->bytes);
    }
    for (int end = 0; end < 2 * (int)cluster->pipe_count; end++) {
        if (cluster->pipes[end / 2].owners[end % 2] == process) {
            close_end(&process->fake.system, FIRST_PIPE + end);
        }
    }
    for (size_t i = 0; i < cluster->process_count; i++) {
        if (cluster->processes[i]->parent == process) {
            fake_process_end(cluster->processes[i], (struct weft_exit){.signal = SIGKILL});
        }
    }
}

static void step(struct fake_process *process)
{
    if (!process->started && !process->ending) {
        start(process);
    }
    if (!process->ending) {
        process->wake_ns = weft_loop_settle(&process->fake.loop);
    }
    if (process->ending) {
        bury(process);
    }
}

/* What reaches a paused process is lost, as when its receive queue overflows. */
static void deliver_due(struct fake_cluster *cluster)
{
    struct fake_packet *packet;
    while ((packet = STAILQ_FIRST(&cluster->packets)) && packet->due_ns <= cluster->now_ns) {
        STAILQ_REMOVE_HEAD(&cluster->packets, link);
        struct fake_process *to = packet->to;
        if (!to->ending && to->port.user && to->paused_until_ns <= cluster->now_ns) {
            to->port.user->receive(to->port.user, &packet->from->port.address,
                                   (struct weft_span){packet->bytes, packet->length});
            to->wake_ns = 0;
        }
        free(packet);
    }
}

static uint64_t due_ns(const struct fake_process *process)
{
    return process->ended ? WEFT_NEVER : WEFT_MAX(process->wake_ns, process->paused_until_ns);
}

void fake_cluster_run(struct fake_cluster *cluster, uint64_t until_ns)
{
    for (;;) {
        deliver_due(cluster);
        for (size_t i = 0; i < cluster->process_count; i++) {
            if (due_ns(cluster->processes[i]) <= cluster->now_ns) {
                step(cluster->processes[i]);
            }
        }
        const struct fake_packet *packet = STAILQ_FIRST(&cluster->packets);
        uint64_t next_ns = packet ? packet->due_ns : WEFT_NEVER;
        for (size_t i = 0; i < cluster->process_count; i++) {
            next_ns = WEFT_MIN(next_ns, due_ns(cluster->processes[i]));
        }
        if (next_ns == WEFT_NEVER || next_ns > until_ns) {
            return;
        }
        cluster->now_ns = WEFT_MAX(next_ns, cluster->now_ns);
    }
}

void fake_cluster_init(struct fake_cluster *cluster, uint32_t ranks, uint32_t ranks_per_node)
{
    *cluster = (struct fake_cluster){
        .job = {.shape = {ranks, ranks_per_node}, .key = 0x5eed, .forward_output = true},
        .settings = weft_settings_default(),
        .rank_started = fake_rank_join,
        .rank_joined = fake_rank_leave,
        .input = "",
        .pipes = malloc(5 * (size_t)(ranks + 1) * sizeof *cluster->pipes),
    };
    STAILQ_INIT(&cluster->packets);
    add_process(cluster, WEFT_NAME_LAUNCHER);
}

struct fake_process *fake_cluster_find(struct fake_cluster *cluster, struct weft_name name)
{
    for (size_t i = 0; i < cluster->process_count; i++) {
        if (weft_name_equal(cluster->processes[i]->name, name)) {
            return cluster->processes[i];
        }
    }
    return NULL;
}

void fake_cluster_release(struct fake_cluster *cluster)
{
    fake_process_end(cluster->processes[0], (struct weft_exit){0});
    fake_cluster_run(cluster, WEFT_NEVER);
    for (size_t i = 0; i < cluster->process_count; i++) {
        free(cluster->processes[i]);
    }
    free(cluster->pipes);
}
