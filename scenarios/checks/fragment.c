/*
 * Checks the fragment transport's invariants: each byte lands once, in bounds and in a live region,
 * and credits, descriptors and references are conserved.
 */
#include "scenarios/checks/fragment.h"

#include <inttypes.h>

#include "core/fragment/events.h"
#include "core/fragment/packet.h"
#include "scenarios/checks/checker.h"
#include "scenarios/format/settings.h"
#include "sim/engine/memory.h"

/* One end of a connection. */
struct account {
    int64_t packets;
    int64_t spent;
    int64_t returned; /* To the other end. */
};

/* Ranks do not name it, since a run may hold several jobs: the lesser of its contacts does. */
struct connection {
    struct account ends[2];
    struct weft_rdma_contact key;
    UT_hash_handle hh;
};

struct peer_entry {
    uint32_t peer;
    uint8_t our_end;
    uint8_t their_end; /* The same, on a connection to itself. */
    struct connection *connection;
};

struct transfer {
    int64_t handle;
    int64_t landed;
    int64_t accepted;
    int64_t region;
    UT_hash_handle hh;
};

struct region {
    int64_t id;
    int64_t references;
    int64_t grants; /* Transfers that peers may be writing for. */
    UT_hash_handle hh;
};

struct process {
    struct peer_entry latest_peer;
    int64_t credits;
    int64_t descriptor_limit;
    int64_t region_limit;
    int64_t idle_foreign_region; /* Must be deregistered next; or 0. */
    struct peer_entry *peers;    /* By rank. */
    size_t peer_count;
    size_t peer_capacity;
    struct transfer *transfers;
    struct region *regions;
};

struct checker {
    struct weft_engine *engine;
    bool damaged_packets; /* Their counts of credits can be wrong and still look right. */
    struct connection *connections;
    struct process *processes; /* By actor. */
    size_t process_capacity;
};

#define REQUIRE(checker, actor, condition, format, ...)                                            \
    ((condition) ? (void)0                                                                         \
                 : weft_verdict_fail((checker)->engine, WEFT_FAILURE_INVARIANT, "%s: " format,     \
                                     (actor)->name, __VA_ARGS__))

static struct process *process_of(struct checker *checker, const struct weft_actor *actor)
{
    WEFT_RESERVE(checker->processes, checker->process_capacity, actor->id + 1);
    return &checker->processes[actor->id];
}

static void on_start(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct process *process = process_of(context, actor);
    process->credits = event->values[1];
    process->descriptor_limit = event->values[2];
    process->region_limit = event->values[3];
}

static void on_stop(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct checker *checker = context;
    const struct process *process = process_of(checker, actor);
    int64_t descriptors = WEFT_MAX(event->values[0], HASH_COUNT(process->transfers));
    REQUIRE(checker, actor, descriptors == 0 && !process->regions,
            "%" PRId64 " descriptors and %u regions were never given back", descriptors,
            HASH_COUNT(process->regions));
}

static struct connection *connection_named(struct checker *checker,
                                           const struct weft_rdma_contact *contact)
{
    struct connection *connection;
    WEFT_RECORD_OF(checker->connections, contact, connection);
    return connection;
}

/* Where that peer is, or belongs, among the process's. */
static size_t place_of(const struct process *process, uint32_t peer)
{
    size_t first = 0;
    for (size_t past = process->peer_count; first < past;) {
        size_t middle = (first + past) / 2;
        if (process->peers[middle].peer < peer) {
            first = middle + 1;
        } else {
            past = middle;
        }
    }
    return first;
}

static void on_join(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct process *process = process_of(context, actor);
    const struct weft_rdma_contact *contacts = event->detail;
    int order = memcmp(&contacts[0], &contacts[1], sizeof *contacts);
    struct peer_entry entry = {(uint32_t)event->values[0], order > 0, order < 0,
                               connection_named(context, &contacts[order > 0])};
    size_t place = place_of(process, entry.peer);
    WEFT_RESERVE(process->peers, process->peer_capacity, process->peer_count + 1);
    memmove(&process->peers[place + 1], &process->peers[place],
            (process->peer_count++ - place) * sizeof entry);
    process->peers[place] = entry;
}

static void on_packet(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct checker *checker = context;
    struct process *process = process_of(checker, actor);
    uint32_t peer = (uint32_t)event->values[0];
    struct peer_entry *entry = &process->latest_peer;
    if (!entry->connection || entry->peer != peer) {
        size_t place = place_of(process, peer);
        if (place == process->peer_count || process->peers[place].peer != peer) {
            REQUIRE(checker, actor, false, "sent to rank %" PRIu32 " without a connection", peer);
            return;
        }
        *entry = process->peers[place];
    }
    struct account *ours = &entry->connection->ends[entry->our_end];
    const struct account *theirs = &entry->connection->ends[entry->their_end];
    bool reserved = event->values[1] == WEFT_PACKET_CREDIT;
    int64_t returning = (uint16_t)(event->values[3] - ours->returned);
    ours->packets++;
    ours->spent += !reserved;
    ours->returned += returning;

    REQUIRE(checker, actor, (uint16_t)ours->spent == event->values[2],
            "miscounts the credits that it has spent on rank %" PRIu32, peer);
    REQUIRE(checker, actor, !reserved || ours->packets == 1 || 2 * returning >= process->credits,
            "spent a reserved credit to return only %" PRId64 " to rank %" PRIu32, returning, peer);
    if (!checker->damaged_packets) {
        REQUIRE(checker, actor, ours->spent - theirs->returned <= process->credits,
                "sent to rank %" PRIu32 " without a credit", peer);
        REQUIRE(checker, actor, ours->returned <= theirs->spent,
                "returned a credit that rank %" PRIu32 " had not spent", peer);
    }
}

static struct region *find_region(const struct process *process, int64_t id)
{
    struct region *region;
    HASH_FIND(hh, process->regions, &id, sizeof id, region);
    return region;
}

static void add_region(struct checker *checker, const struct weft_actor *actor, int64_t id)
{
    struct process *process = process_of(checker, actor);
    struct region *region = WEFT_NEW(struct region);
    region->id = id;
    HASH_ADD(hh, process->regions, id, sizeof id, region);
    REQUIRE(checker, actor, HASH_COUNT(process->regions) <= process->region_limit,
            "has more than %" PRId64 " regions", process->region_limit);
    ++*weft_verdict_counter(checker->engine, "fragment.registrations");
}

static void on_region(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct checker *checker = context;
    struct process *process = process_of(checker, actor);
    int64_t id = event->values[0];
    enum weft_region_change change = (enum weft_region_change)event->values[1];
    struct region *region = find_region(process, id);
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
        HASH_DEL(process->regions, region);
        free(region);
        break;
    }
}

static void on_accept(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct checker *checker = context;
    struct process *process = process_of(checker, actor);
    const struct weft_operation *receive = event->detail;
    struct transfer *transfer = WEFT_NEW(struct transfer);
    transfer->handle = event->values[0];
    transfer->landed = event->values[2];
    transfer->accepted = event->values[3];
    transfer->region = event->values[4];
    HASH_ADD(hh, process->transfers, handle, sizeof transfer->handle, transfer);
    REQUIRE(checker, actor, HASH_COUNT(process->transfers) <= process->descriptor_limit,
            "uses more than %" PRId64 " receive descriptors", process->descriptor_limit);
    REQUIRE(checker, actor, (uint64_t)transfer->accepted <= receive->length,
            "accepted %" PRId64 " bytes into a buffer of %zu", transfer->accepted, receive->length);
    struct region *region = find_region(process, transfer->region);
    if (region) {
        region->grants++;
    }
    REQUIRE(checker, actor, !transfer->region || (region && region->grants <= region->references),
            "granted region %" PRId64 " without holding it", transfer->region);
}

static struct transfer *transfer_of(struct checker *checker, const struct weft_actor *actor,
                                    const struct weft_event *event)
{
    struct transfer *transfer;
    HASH_FIND(hh, process_of(checker, actor)->transfers, event->values, sizeof transfer->handle,
              transfer);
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
    struct process *process = process_of(checker, actor);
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
    struct region *region = find_region(process, transfer->region);
    if (region) {
        region->grants--;
    }
    HASH_DEL(process->transfers, transfer);
    free(transfer);
}

static void on_connection(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    (void)context;
    if (event->values[1] == WEFT_CONNECTION_CONNECTED) {
        ++*weft_verdict_counter(actor->engine, "fragment.connections");
    }
}

static void on_discard(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    (void)context;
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
    struct checker *checker = state;
    for (size_t i = 0; i < checker->process_capacity; i++) {
        WEFT_HASH_DRAIN(checker->processes[i].transfers, free);
        WEFT_HASH_DRAIN(checker->processes[i].regions, free);
        free(checker->processes[i].peers);
    }
    WEFT_HASH_DRAIN(checker->connections, free);
    free(checker->processes);
    free(checker);
}

WEFT_CHECKER(fragment, run->world.engine, weft_scenario_uses(run->scenario, "faults", "inject"));
