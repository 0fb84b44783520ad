/*
 * Checks the fragment transport's invariants: each byte lands once, in bounds and in a live region,
 * and credits, descriptors and references are conserved.
 */
#include "scenarios/checks/fragment.h"

#include <inttypes.h>

#include "core/base/random.h"
#include "core/fragment/events.h"
#include "core/fragment/packet.h"
#include "scenarios/checks/checker.h"
#include "scenarios/format/settings.h"
#include "sim/engine/memory.h"

/* One end of a connection. */
struct account {
    int64_t spent;
    int64_t returned; /* To the other end. */
};

struct peer {
    struct account ours;
    struct account theirs; /* As last seen. Accounts only grow, and the other end's is far away. */
    const struct peer *other_end; /* NULL until that has joined. */
    bool joined;
};

/* Ranks do not name it, since a run may hold several jobs: the lesser of its contacts does. */
struct connection {
    struct peer *ends[2]; /* NULL until joined; the first alone in one to itself. */
    struct weft_rdma_contact contact;
};

struct transfer {
    int64_t landed;
    int64_t accepted;
    int64_t region;
};

struct region {
    int64_t references;
    int64_t grants; /* Transfers that peers may be writing for. */
};

struct process {
    int64_t credits;
    int64_t descriptor_limit;
    int64_t region_limit;
    int64_t idle_foreign_region; /* Must be deregistered next; or 0. */
    struct weft_map transfers;   /* By handle. */
    struct weft_map regions;
};

struct checker {
    struct weft_engine *engine;
    uint64_t *registrations; /* The counter, once there is one. */
    bool damaged_packets;    /* Their counts of credits can be wrong and still look right. */
    struct weft_map connections;
};

static void *find(const struct weft_map *table, int64_t number)
{
    return weft_map_find(table, (uint64_t)number);
}

static void *add(struct weft_map *table, struct weft_heap *heap, int64_t number, size_t bytes)
{
    return weft_heap_map_get(heap, table, (uint64_t)number, bytes);
}

static void drop(struct weft_map *table, struct weft_heap *heap, int64_t number, size_t bytes)
{
    weft_heap_give(heap, find(table, number), bytes);
    weft_map_remove(table, (uint64_t)number);
}

#define REQUIRE(checker, actor, condition, format, ...)                                            \
    ((condition) ? (void)0                                                                         \
                 : weft_verdict_fail((checker)->engine, WEFT_FAILURE_INVARIANT, "%s: " format,     \
                                     (actor)->name, __VA_ARGS__))

static struct process *process_of(struct weft_actor *actor)
{
    return WEFT_NOTE(actor, WEFT_NOTE_PROCESS, 0, struct process);
}

static void on_start(void *, struct weft_actor *actor, const struct weft_event *event)
{
    struct process *process = process_of(actor);
    process->credits = event->values[1];
    process->descriptor_limit = event->values[2];
    process->region_limit = event->values[3];
}

static void on_stop(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct checker *checker = context;
    const struct process *process = process_of(actor);
    int64_t descriptors = WEFT_MAX(event->values[0], process->transfers.count);
    REQUIRE(checker, actor, descriptors == 0 && process->regions.count == 0,
            "%" PRId64 " descriptors and %u regions were never given back", descriptors,
            (unsigned)process->regions.count);
}

static struct connection *connection_named(struct checker *checker, struct weft_heap *heap,
                                           const struct weft_rdma_contact *contact)
{
    uint64_t key = weft_hash_bytes(contact, sizeof *contact);
    struct connection *connection;
    while ((connection = weft_map_find(&checker->connections, key)) &&
           memcmp(&connection->contact, contact, sizeof *contact) != 0) {
        key++;
    }
    if (!connection) {
        connection = WEFT_HEAP_NEW(heap, struct connection);
        connection->contact = *contact;
        weft_heap_map_add(checker->engine->heap, &checker->connections, key, connection);
    }
    return connection;
}

static void on_join(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    const struct weft_rdma_contact *contacts = event->detail;
    int order = memcmp(&contacts[0], &contacts[1], sizeof *contacts);
    struct connection *connection =
        connection_named(context, actor->heap->cold, &contacts[order > 0]);
    struct peer *peer = WEFT_NOTE(actor, WEFT_NOTE_PEER, event->values[0], struct peer);
    connection->ends[order > 0] = peer;
    struct peer *other = connection->ends[order < 0];
    *peer = (struct peer){.other_end = other, .joined = true};
    if (other) {
        other->other_end = peer;
    }
}

static void on_packet(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct checker *checker = context;
    const struct process *process = process_of(actor);
    uint32_t peer = (uint32_t)event->values[0];
    struct peer *accounts = WEFT_NOTE(actor, WEFT_NOTE_PEER, peer, struct peer);
    struct account *ours = &accounts->ours;
    const struct account *theirs = &accounts->theirs;
    if (!accounts->joined) {
        REQUIRE(checker, actor, false, "sent to rank %" PRIu32 " without a connection", peer);
        return;
    }
    bool reserved = event->values[1] == WEFT_PACKET_CREDIT;
    int64_t returning = (uint16_t)(event->values[3] - ours->returned);
    ours->spent += !reserved;
    ours->returned += returning;
    if ((ours->spent - theirs->returned > process->credits || ours->returned > theirs->spent) &&
        accounts->other_end) {
        accounts->theirs = accounts->other_end->ours;
    }

    REQUIRE(checker, actor, (uint16_t)ours->spent == event->values[2],
            "miscounts the credits that it has spent on rank %" PRIu32, peer);
    REQUIRE(checker, actor, !reserved || 2 * returning >= process->credits,
            "spent a reserved credit to return only %" PRId64 " to rank %" PRIu32, returning, peer);
    if (!checker->damaged_packets) {
        REQUIRE(checker, actor, ours->spent - theirs->returned <= process->credits,
                "sent to rank %" PRIu32 " without a credit", peer);
        REQUIRE(checker, actor, ours->returned <= theirs->spent,
                "returned a credit that rank %" PRIu32 " had not spent", peer);
    }
}

static void add_region(struct checker *checker, struct weft_actor *actor, int64_t id)
{
    struct process *process = process_of(actor);
    add(&process->regions, actor->heap, id, sizeof(struct region));
    REQUIRE(checker, actor, process->regions.count <= process->region_limit,
            "has more than %" PRId64 " regions", process->region_limit);
    if (!checker->registrations) {
        checker->registrations = weft_verdict_counter(checker->engine, "fragment.registrations");
    }
    ++*checker->registrations;
}

static void on_region(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct checker *checker = context;
    struct process *process = process_of(actor);
    int64_t id = event->values[0];
    enum weft_region_change change = (enum weft_region_change)event->values[1];
    struct region *region = find(&process->regions, id);
    if ((region != NULL) == (change == WEFT_REGION_REGISTERED)) {
        REQUIRE(checker, actor, false, "region %" PRId64 " is %s", id,
                region ? "registered twice" : "used while it is not registered");
        return;
    }
    REQUIRE(checker, actor,
            !process->idle_foreign_region ||
                (process->idle_foreign_region == id && change == WEFT_REGION_DEREGISTERED),
            "keeps idle region %" PRId64 ", whose memory it did not allocate",
            process->idle_foreign_region);
    process->idle_foreign_region = 0;
    switch (change) {
    case WEFT_REGION_REGISTERED:
        add_region(checker, actor, id);
        break;
    case WEFT_REGION_HELD:
        region->references++;
        break;
    case WEFT_REGION_DROPPED:
        region->references--;
        REQUIRE(checker, actor, region->references >= region->grants,
                "dropped a reference to region %" PRId64 " too soon or too often", id);
        process->idle_foreign_region = region->references == 0 && !event->values[3] ? id : 0;
        break;
    case WEFT_REGION_DEREGISTERED:
        REQUIRE(checker, actor, region->references == 0,
                "deregistered region %" PRId64 " while it was in use", id);
        drop(&process->regions, actor->heap, id, sizeof *region);
        break;
    }
}

static void on_accept(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct checker *checker = context;
    struct process *process = process_of(actor);
    const struct weft_operation *receive = event->detail;
    struct transfer *transfer =
        add(&process->transfers, actor->heap, event->values[0], sizeof *transfer);
    transfer->landed = event->values[2];
    transfer->accepted = event->values[3];
    transfer->region = event->values[4];
    REQUIRE(checker, actor, process->transfers.count <= process->descriptor_limit,
            "uses more than %" PRId64 " receive descriptors", process->descriptor_limit);
    REQUIRE(checker, actor, (uint64_t)transfer->accepted <= receive->length,
            "accepted %" PRId64 " bytes into a buffer of %zu", transfer->accepted, receive->length);
    struct region *region = find(&process->regions, transfer->region);
    if (region) {
        region->grants++;
    }
    REQUIRE(checker, actor, !transfer->region || (region && region->grants <= region->references),
            "granted region %" PRId64 " without holding it", transfer->region);
}

static struct transfer *transfer_of(struct checker *checker, struct weft_actor *actor,
                                    const struct weft_event *event)
{
    struct transfer *transfer = find(&process_of(actor)->transfers, event->values[0]);
    REQUIRE(checker, actor, transfer, "acted on the stale handle %#" PRIx64,
            (uint64_t)event->values[0]);
    return transfer;
}

static void on_landing(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct checker *checker = context;
    struct transfer *transfer = transfer_of(checker, actor, event);
    if (!transfer) {
        return;
    }
    int64_t offset = event->values[1];
    int64_t length = event->values[2];
    int64_t region = event->values[3];
    REQUIRE(checker, actor, offset == transfer->landed && length <= transfer->accepted - offset,
            "%" PRId64 " bytes landed at offset %" PRId64 " of a transfer that had %" PRId64
            " of %" PRId64,
            length, offset, transfer->landed, transfer->accepted);
    REQUIRE(checker, actor, region == 0 || region == transfer->region,
            "bytes were written to region %" PRId64 ", which was not granted for them", region);
    transfer->landed += length;
    weft_verdict_progress(checker->engine);
}

static void on_finish(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct checker *checker = context;
    struct process *process = process_of(actor);
    struct transfer *transfer = transfer_of(checker, actor, event);
    if (!transfer) {
        return;
    }
    bool whole = event->values[2] == WEFT_OK || event->values[2] == WEFT_ERR_TRUNCATED;
    REQUIRE(checker, actor,
            event->values[1] == transfer->landed &&
                (!whole || transfer->landed == transfer->accepted),
            "reported %" PRId64 " bytes delivered when %" PRId64 " of %" PRId64 " had landed",
            event->values[1], transfer->landed, transfer->accepted);
    struct region *region = find(&process->regions, transfer->region);
    if (region) {
        region->grants--;
    }
    drop(&process->transfers, actor->heap, event->values[0], sizeof *transfer);
}

static void on_connection(void *, struct weft_actor *actor, const struct weft_event *event)
{
    if (event->values[1] == WEFT_CONNECTION_CONNECTED) {
        ++*weft_verdict_counter(actor->engine, "fragment.connections");
    }
}

static void on_discard(void *, struct weft_actor *actor, const struct weft_event *event)
{
    bool stale = event->values[1] == WEFT_DISCARD_STALE;
    ++*weft_verdict_counter(actor->engine, stale ? "fragment.stale" : "fragment.malformed");
}

void *weft_fragment_checker_start(struct weft_engine *engine, bool damaged_packets)
{
    static const struct {
        const struct weft_event_type *type;
        weft_listener *listener;
    } listeners[] = {
        {&weft_fragment_started, on_start},      {&weft_fragment_stopped, on_stop},
        {&weft_fragment_transmitted, on_packet}, {&weft_fragment_region, on_region},
        {&weft_fragment_accepted, on_accept},    {&weft_fragment_landed, on_landing},
        {&weft_fragment_finished, on_finish},    {&weft_fragment_connection, on_connection},
        {&weft_fragment_discarded, on_discard},  {&weft_fragment_joined, on_join},
    };
    struct checker *checker = WEFT_NEW(struct checker);
    checker->engine = engine;
    checker->damaged_packets = damaged_packets;
    for (size_t i = 0; i < WEFT_COUNT_OF(listeners); i++) {
        weft_journal_listen(checker->engine, listeners[i].type, listeners[i].listener, checker);
    }
    return checker;
}

void weft_fragment_checker_destroy(void *state)
{
    free(state);
}

WEFT_CHECKER(fragment, run->world.engine, weft_scenario_uses(run->scenario, "faults", "inject"));
