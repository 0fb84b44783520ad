#include "core/mpi/guard.h"

#include <stdio.h>
#include <string.h>

#include "core/base/random.h"
#include "core/mpi/signature.h"

enum {
    ALWAYS_WATCHED_BYTES = 256,
    HELD_BACK_BYTES = 64 << 10, /* Larger receives are not worth a second copy. */
    SAMPLES = 4,
    SAMPLE_BYTES = ALWAYS_WATCHED_BYTES / SAMPLES,
};

/* A label holds the signature, then the sender's place, then the number of a ready send. */
enum { PLACE_SHIFT = WEFT_MPI_SIGNATURE_BITS, READY_SHIFT = 32 };

static int claim_order(const struct weft_mpi_request *a, const struct weft_mpi_request *b)
{
    const char *first = weft_mpi_data_start(&a->order.data);
    const char *second = weft_mpi_data_start(&b->order.data);
    if (first != second) {
        return (uintptr_t)first < (uintptr_t)second ? -1 : 1;
    }
    return WEFT_ORDER(a->claim_number, b->claim_number);
}

WEFT_RB_GENERATE(weft_mpi_claims, weft_mpi_request, claim, claim_order)

/* Data with gaps may interleave, so of that only equal layouts count. */
static bool overlap(const struct weft_mpi_data *a, const struct weft_mpi_data *b)
{
    if (weft_mpi_data_bytes(a) == 0 || weft_mpi_data_bytes(b) == 0) {
        return false;
    }
    if (!weft_mpi_data_packed(a) || !weft_mpi_data_packed(b)) {
        return a->address == b->address && a->type == b->type;
    }
    uintptr_t first = (uintptr_t)weft_mpi_data_start(a);
    uintptr_t second = (uintptr_t)weft_mpi_data_start(b);
    return first < second + weft_mpi_data_bytes(b) && second < first + weft_mpi_data_bytes(a);
}

void weft_mpi_guard_apart(struct weft_mpi_call *call, const struct weft_mpi_data *sent,
                          const struct weft_mpi_data *received)
{
    WEFT_MPI_REQUIRE(call, !overlap(sent, received), MPI_ERR_BUFFER,
                     "the send buffer and the receive buffer overlap");
}

/* Looks only at the nearest claim on each side, which misses a buffer deep inside nested ones. */
static struct weft_mpi_request *find_overlap(const struct weft_mpi_claims *claims,
                                             const struct weft_mpi_request *request)
{
    struct weft_mpi_request *nearest[2] = {NULL, NULL};
    for (struct weft_mpi_request *at = RB_ROOT(claims); at;) {
        bool before = claim_order(at, request) < 0;
        nearest[before] = at;
        at = before ? RB_RIGHT(at, claim) : RB_LEFT(at, claim);
    }
    for (int side = 1; side >= 0; side--) {
        if (nearest[side] && overlap(&nearest[side]->order.data, &request->order.data)) {
            return nearest[side];
        }
    }
    return NULL;
}

struct hashing {
    struct weft_mpi_walk walk;
    uint64_t hash;
};

static void hash_piece(struct weft_mpi_walk *walk, char *piece, size_t bytes,
                       const struct weft_mpi_type *)
{
    struct hashing *hashing = (struct hashing *)walk;
    hashing->hash = XXH3_64bits_withSeed(piece, bytes, hashing->hash);
}

uint64_t weft_mpi_guard_hash(const struct weft_mpi_data *data, uint64_t hash)
{
    struct hashing hashing = {{WEFT_MPI_BY_RANGE, SIZE_MAX, hash_piece}, hash};
    weft_mpi_walk(&hashing.walk, data);
    return hashing.hash;
}

static uint64_t checksum(const struct weft_mpi_request *request)
{
    const struct weft_mpi_data *data = &request->order.data;
    if (request->watch == WEFT_MPI_WATCHED) {
        return weft_mpi_guard_hash(data, 0);
    }
    struct hashing hashing = {.walk = {WEFT_MPI_BY_RANGE, ALWAYS_WATCHED_BYTES, hash_piece}};
    if (!weft_mpi_data_packed(data)) {
        weft_mpi_walk(&hashing.walk, data);
        return hashing.hash;
    }
    size_t last = weft_mpi_data_bytes(data) - SAMPLE_BYTES;
    for (size_t i = 0; i < SAMPLES; i++) {
        hash_piece(&hashing.walk, weft_mpi_data_start(data) + last * i / (SAMPLES - 1),
                   SAMPLE_BYTES, NULL);
    }
    return hashing.hash;
}

static bool afford(struct weft_mpi_referee *referee, size_t bytes)
{
    if (bytes <= ALWAYS_WATCHED_BYTES) {
        return true;
    }
    bool affordable = bytes <= referee->watch_budget;
    referee->watch_budget -= affordable ? bytes : 0;
    return affordable;
}

bool weft_mpi_guard_holds_back(struct weft_mpi_referee *referee, size_t bytes)
{
    return bytes <= HELD_BACK_BYTES && afford(referee, bytes);
}

/*
 * A receive's data is held back, and what its buffer held is kept after that. A hash would not do:
 * programs give counts larger than their buffers, knowing that the message is short.
 */
static void watch(struct weft_mpi_call *call, struct weft_mpi_request *request)
{
    struct weft_mpi_referee *referee = call->mpi->referee;
    size_t bytes = weft_mpi_data_bytes(&request->order.data);
    if (request->order.kind != WEFT_MPI_RECEIVE) {
        request->watch = afford(referee, bytes) ? WEFT_MPI_WATCHED : WEFT_MPI_SAMPLED;
        request->checksum = checksum(request);
    } else if (!request->shared && weft_mpi_guard_holds_back(referee, bytes) &&
               (request->staging = weft_mpi_alloc(call, 2 * bytes))) {
        request->watch = WEFT_MPI_WATCHED;
        weft_mpi_pack(&request->order.data, request->staging + bytes);
    }
}

struct comparing {
    struct weft_mpi_walk walk;
    const char *before;
    bool differs;
};

static void compare_piece(struct weft_mpi_walk *walk, char *piece, size_t bytes,
                          const struct weft_mpi_type *)
{
    struct comparing *comparing = (struct comparing *)walk;
    comparing->differs |= memcmp(piece, comparing->before, bytes) != 0;
    comparing->before += bytes;
}

static bool has_changed(const struct weft_mpi_request *request)
{
    const struct weft_mpi_data *data = &request->order.data;
    if (request->order.kind != WEFT_MPI_RECEIVE) {
        return checksum(request) != request->checksum;
    }
    struct comparing comparing = {
        .walk = {WEFT_MPI_BY_RANGE, request->transfer->status.length, compare_piece},
        .before = request->staging + weft_mpi_data_bytes(data)};
    weft_mpi_walk(&comparing.walk, data);
    return comparing.differs;
}

/*
 * Bandwidth benchmarks post many receives into one buffer that nobody reads. That is against the
 * standard, but harms nothing while every message holds the same bytes, which is checked instead.
 */
static bool may_share(const struct weft_mpi_request *a, const struct weft_mpi_request *b)
{
    return a->order.kind == WEFT_MPI_RECEIVE && b->order.kind == WEFT_MPI_RECEIVE &&
           a->object.class && a->order.data.address == b->order.data.address &&
           a->order.data.type == b->order.data.type && a->order.data.count == b->order.data.count &&
           a->order.peer == b->order.peer;
}

static void check_claims(struct weft_mpi_call *call, struct weft_mpi_request *request)
{
    struct weft_mpi *mpi = call->mpi;
    struct weft_mpi_request *other = find_overlap(&mpi->receiving, request);
    if (!other && request->order.kind == WEFT_MPI_RECEIVE) {
        other = find_overlap(&mpi->sending, request);
    }
    if (!other) {
        return;
    }
    if (!may_share(request, other)) {
        weft_mpi_misuse(call, "the buffer overlaps that of %s, which is still in use",
                        WEFT_MPI_WHERE(mpi, other->place));
    }
    if (!other->shared) {
        mpi->referee->shared_buffer(mpi->referee, call->place);
        mpi->shared_buffer.start = 0;
    }
    other->watch = WEFT_MPI_UNWATCHED;
    other->shared = true;
    request->shared = true;
}

static struct weft_mpi_claims *claims_of(struct weft_mpi *mpi,
                                         const struct weft_mpi_request *request)
{
    return request->order.kind == WEFT_MPI_RECEIVE ? &mpi->receiving : &mpi->sending;
}

void weft_mpi_guard_begin(struct weft_mpi_call *call, struct weft_mpi_request *request)
{
    struct weft_mpi *mpi = call->mpi;
    request->ready_sends = mpi->referee->ready_sends;
    request->claim_number = ++mpi->claims_made;
    request->shared = false;
    if (weft_mpi_data_bytes(&request->order.data) == 0) {
        return;
    }
    if (!RB_EMPTY(&mpi->receiving) || !RB_EMPTY(&mpi->sending)) {
        check_claims(call, request);
    }
    /* The program does not run during a blocking call. */
    if (!request->object.class) {
        return;
    }
    RB_INSERT(weft_mpi_claims, claims_of(mpi, request), request);
    request->claimed = true;
    watch(call, request);
}

WEFT_COLD void weft_mpi_guard_changed(struct weft_mpi_call *call,
                                      const struct weft_mpi_request *request)
{
    weft_mpi_misuse(call, "the buffer of %s was changed while it was in use",
                    WEFT_MPI_WHERE(call->mpi, request->place));
}

void weft_mpi_guard_verify(struct weft_mpi_call *call, struct weft_mpi_request *request)
{
    if (has_changed(request)) {
        weft_mpi_guard_changed(call, request);
    }
}

void weft_mpi_guard_end(struct weft_mpi *mpi, struct weft_mpi_request *request)
{
    RB_REMOVE(weft_mpi_claims, claims_of(mpi, request), request);
    request->claimed = false;
    request->watch = WEFT_MPI_UNWATCHED;
}

uint64_t weft_mpi_guard_label(struct weft_mpi *mpi, const struct weft_mpi_request *request)
{
    struct weft_mpi_referee *referee = mpi->referee;
    const struct weft_mpi_data *data = &request->order.data;
    uint64_t ready = request->order.mode == WEFT_SEND_READY ? ++referee->ready_sends : 0;
    uint64_t place = referee->number_place(referee, request->place);
    return ready << READY_SHIFT | place << PLACE_SHIFT |
           weft_mpi_signature(data->type, weft_mpi_data_bytes(data));
}

static struct weft_mpi_inbox *inbox_of(struct weft_mpi *mpi, const struct weft_mpi_order *order)
{
    const struct weft_mpi_comm *comm = order->comm;
    const struct weft_mpi_group *group = comm->remote ? comm->remote : comm->group;
    return &mpi->referee->inboxes[weft_mpi_group_member(group, order->peer)];
}

void weft_mpi_guard_sent(struct weft_mpi *mpi, const struct weft_mpi_request *request,
                         uint64_t label)
{
    struct weft_mpi_inbox *inbox = inbox_of(mpi, &request->order);
    *inbox = (struct weft_mpi_inbox){inbox->unreceived + 1, mpi->rank, request->order.tag,
                                     (uint8_t)(label >> PLACE_SHIFT)};
}

void weft_mpi_guard_withdrawn(struct weft_mpi *mpi, const struct weft_mpi_request *request)
{
    inbox_of(mpi, &request->order)->unreceived--;
}

static struct weft_mpi_place_text describe_sender(struct weft_mpi *mpi, int rank, uint8_t place)
{
    struct weft_mpi_place_text sender;
    int length = snprintf(sender.text, sizeof sender.text, "rank %d", rank);
    if (place != 0) {
        (void)snprintf(sender.text + length, sizeof sender.text - (size_t)length, " in %.200s",
                       WEFT_MPI_WHERE(mpi, mpi->referee->numbered_place(mpi->referee, place)));
    }
    return sender;
}

struct weft_mpi_place_text weft_mpi_guard_sender(struct weft_mpi *mpi,
                                                 const struct weft_mpi_request *request)
{
    const struct weft_p2p_status *outcome = &request->transfer->status;
    return describe_sender(mpi, weft_mpi_comm_member(request->order.comm, outcome->source),
                           (uint8_t)(outcome->signature >> PLACE_SHIFT));
}

WEFT_COLD static void check_shared(struct weft_mpi_call *call,
                                   const struct weft_mpi_request *request)
{
    struct weft_mpi *mpi = call->mpi;
    const char *start = weft_mpi_data_start(&request->order.data);
    size_t bytes = WEFT_MIN(request->transfer->status.length, HELD_BACK_BYTES);
    uint64_t hash = weft_hash_bytes(request->staging ? request->staging : start, bytes);
    if (mpi->shared_buffer.start == (uintptr_t)start && mpi->shared_buffer.hash != hash) {
        weft_mpi_misuse(call,
                        "the buffer of %s overlaps that of another receive that was in use at the "
                        "same time, and their messages differ",
                        WEFT_MPI_WHERE(mpi, request->place));
    }
    mpi->shared_buffer.start = (uintptr_t)start;
    mpi->shared_buffer.hash = hash;
}

[[noreturn]] WEFT_COLD static void refuse_early_send(struct weft_mpi_call *call,
                                                     const struct weft_mpi_request *request)
{
    weft_mpi_misuse(call, "%s made a ready send with no receive posted: %s came after it",
                    weft_mpi_guard_sender(call->mpi, request).text,
                    WEFT_MPI_WHERE(call->mpi, request->place));
}

[[noreturn]] WEFT_COLD static void refuse_type(struct weft_mpi_call *call,
                                               const struct weft_mpi_request *request,
                                               uint32_t sent, uint32_t expected)
{
    weft_mpi_misuse(call, "type mismatch: %s sent %s, but %s receives %s",
                    weft_mpi_guard_sender(call->mpi, request).text, weft_mpi_signature_name(sent),
                    WEFT_MPI_WHERE(call->mpi, request->place), weft_mpi_signature_name(expected));
}

void weft_mpi_guard_received(struct weft_mpi_call *call, struct weft_mpi_request *request)
{
    struct weft_mpi *mpi = call->mpi;
    const struct weft_p2p_status *outcome = &request->transfer->status;
    mpi->referee->inboxes[mpi->rank].unreceived--;
    uint32_t ready = (uint32_t)(outcome->signature >> READY_SHIFT);
    if (ready != 0 && ready <= request->ready_sends) {
        refuse_early_send(call, request);
    }
    uint32_t sent = (uint32_t)outcome->signature & ((1U << WEFT_MPI_SIGNATURE_BITS) - 1);
    uint32_t expected = weft_mpi_signature(request->order.data.type, outcome->sent_length);
    if (!weft_mpi_signatures_match(sent, expected)) {
        refuse_type(call, request, sent, expected);
    }
    if (request->shared) {
        check_shared(call, request);
    }
}

void weft_mpi_guard_requests_left(struct weft_mpi_call *call)
{
    const struct weft_handles *objects = &call->mpi->objects;
    for (uint32_t index = 0; index < objects->used; index++) {
        const struct weft_mpi_request *request = weft_handles_at(objects, index);
        if (request && request->object.class == &weft_mpi_request_class &&
            request->object.holds > 0 && request->active) {
            weft_mpi_misuse(call, "the request of %s was never completed: wait for it, or free it",
                            WEFT_MPI_WHERE(call->mpi, request->place));
        }
    }
}

static void keep_first(const struct weft_envelope *envelope, void *context)
{
    struct weft_envelope *first = context;
    if (first->process == UINT32_MAX) {
        *first = *envelope;
    }
}

void weft_mpi_guard_messages_left(struct weft_mpi_call *call)
{
    struct weft_mpi *mpi = call->mpi;
    struct weft_mpi_inbox left = mpi->referee->inboxes[mpi->rank];
    struct weft_envelope first = {.process = UINT32_MAX};
    weft_p2p_visit_unexpected(mpi->p2p, keep_first, &first);
    if (first.process != UINT32_MAX && first.label.tag < 0) {
        weft_mpi_misuse(call, "rank %u sent data in a collective in which this rank expected none",
                        first.process);
    }
    /* A message that is still on its way can be known only from the inbox. */
    if (first.process != UINT32_MAX) {
        left = (struct weft_mpi_inbox){1, (int32_t)first.process, first.label.tag,
                                       (uint8_t)(first.signature >> PLACE_SHIFT)};
    }
    if (left.unreceived > 0) {
        weft_mpi_misuse(call, "a message was never received: %s sent it with tag %d",
                        describe_sender(mpi, left.sender, left.place).text, left.tag);
    }
    const struct weft_mpi_request *orphan;
    TAILQ_FOREACH(orphan, &mpi->orphans, orphan) {
        if (orphan->order.kind == WEFT_MPI_RECEIVE) {
            weft_mpi_misuse(call, "%s was freed, and never received a message",
                            WEFT_MPI_WHERE(mpi, orphan->place));
        }
    }
}
