#include "tests/unit/support/fake_rdma.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/assert.h"

struct weft_rdma_connection {
    struct fake_rdma *owner;
    void *context;
    struct weft_rdma_connection *remote;
    bool broken;
    bool refused;
    TAILQ_ENTRY(weft_rdma_connection) link;
};

struct fake_region {
    struct weft_rdma_region region;
    struct weft_span memory;
    bool writable;
    TAILQ_ENTRY(fake_region) link;
};

static struct fake_rdma *fake_of(struct weft_rdma *rdma)
{
    return WEFT_CONTAINER_OF(rdma, struct fake_rdma, rdma);
}

static bool call_fails(struct weft_rdma *rdma)
{
    return ++fake_of(rdma)->calls == fake_of(rdma)->failing_call;
}

static void *allocate(size_t bytes)
{
    void *memory = calloc(1, bytes);
    WEFT_ASSERT(memory);
    return memory;
}

static enum weft_status start(struct weft_rdma *rdma, const struct weft_rdma_limits *limits)
{
    if (call_fails(rdma)) {
        return WEFT_ERR_TRANSPORT;
    }
    fake_of(rdma)->limits = *limits;
    return WEFT_OK;
}

static void stop(struct weft_rdma *rdma)
{
    struct fake_rdma *fake = fake_of(rdma);
    struct fake_packet *packet;
    struct fake_packet *next;
    TAILQ_FOREACH_SAFE(packet, &fake->wire->packets, link, next) {
        if (packet->from->owner == fake) {
            TAILQ_REMOVE(&fake->wire->packets, packet, link);
            free(packet);
        }
    }
    struct weft_rdma_connection *connection;
    while ((connection = TAILQ_FIRST(&fake->connections))) {
        TAILQ_REMOVE(&fake->connections, connection, link);
        if (connection->remote) {
            connection->remote->remote = NULL;
        }
        free(connection);
    }
}

static enum weft_status open_end(struct weft_rdma *rdma, void *context,
                                 struct weft_rdma_connection **opened,
                                 struct weft_rdma_contact *local)
{
    if (call_fails(rdma)) {
        return WEFT_ERR_TRANSPORT;
    }
    struct weft_rdma_connection *connection = allocate(sizeof *connection);
    connection->owner = fake_of(rdma);
    connection->context = context;
    connection->owner->connection_count++;
    TAILQ_INSERT_TAIL(&connection->owner->connections, connection, link);
    memcpy(local->bytes, &connection, sizeof connection);
    *opened = connection;
    return WEFT_OK;
}

static enum weft_status join(struct weft_rdma *rdma, struct weft_rdma_connection *connection,
                             const struct weft_rdma_contact *remote)
{
    if (call_fails(rdma)) {
        return WEFT_ERR_TRANSPORT;
    }
    memcpy(&connection->remote, remote->bytes, sizeof connection->remote);
    if (!connection->remote) {
        return WEFT_ERR_TRANSPORT;
    }
    connection->remote->remote = connection;
    return WEFT_OK;
}

static void disconnect(struct weft_rdma *, struct weft_rdma_connection *connection)
{
    connection->broken = true;
}

static enum weft_status enqueue(struct weft_rdma_connection *connection, size_t length,
                                uint64_t cookie, struct fake_packet **queued)
{
    struct fake_rdma *fake = connection->owner;
    WEFT_ASSERT(!connection->broken && length <= fake->limits.message_bytes);
    if (fake->in_flight == fake->limits.send_descriptors) {
        connection->refused = true;
        return WEFT_ERR_AGAIN;
    }
    if (call_fails(&fake->rdma)) {
        return WEFT_ERR_TRANSPORT;
    }
    struct fake_packet *packet = allocate(sizeof *packet + length);
    packet->from = connection;
    packet->cookie = cookie;
    packet->length = length;
    fake->in_flight++;
    TAILQ_INSERT_TAIL(&fake->wire->packets, packet, link);
    weft_loop_defer(fake->wire->loop, &fake->wire->delivery);
    *queued = packet;
    return WEFT_OK;
}

static enum weft_status send_message(struct weft_rdma *, struct weft_rdma_connection *connection,
                                     struct weft_span header, struct weft_span payload,
                                     uint64_t cookie)
{
    struct fake_packet *packet;
    enum weft_status status = enqueue(connection, header.length + payload.length, cookie, &packet);
    if (status == WEFT_OK) {
        memcpy(packet->bytes, header.data, header.length);
        if (payload.length > 0) {
            memcpy(packet->bytes + header.length, payload.data, payload.length);
        }
    }
    return status;
}

static enum weft_status write_remote(struct weft_rdma *rdma,
                                     struct weft_rdma_connection *connection,
                                     const struct weft_rdma_write *write)
{
    WEFT_ASSERT(write->source.length > 0 && write->source.length <= rdma->max_write_bytes);
    struct fake_packet *packet;
    enum weft_status status = enqueue(connection, 0, write->cookie, &packet);
    if (status == WEFT_OK) {
        packet->is_write = true;
        packet->write = *write;
    }
    return status;
}

static enum weft_status register_region(struct weft_rdma *rdma, struct weft_span memory,
                                        bool writable, struct weft_rdma_region **registered)
{
    struct fake_rdma *fake = fake_of(rdma);
    if (call_fails(rdma) || memory.length > fake->lockable_bytes) {
        return WEFT_ERR_MEMORY;
    }
    struct fake_region *region = allocate(sizeof *region);
    region->region.remote_key = ++fake->registrations;
    region->memory = memory;
    region->writable = writable;
    fake->lockable_bytes -= memory.length;
    fake->live_regions++;
    TAILQ_INSERT_TAIL(&fake->regions, region, link);
    *registered = &region->region;
    return WEFT_OK;
}

static void deregister_region(struct weft_rdma *rdma, struct weft_rdma_region *registered)
{
    struct fake_rdma *fake = fake_of(rdma);
    struct fake_region *region = WEFT_CONTAINER_OF(registered, struct fake_region, region);
    fake->lockable_bytes += region->memory.length;
    fake->live_regions--;
    TAILQ_REMOVE(&fake->regions, region, link);
    free(region);
}

/* A write that misses its regions ends the test, unless a forged packet may have misled it. */
static void land(const struct weft_rdma_write *write, struct fake_rdma *target)
{
    const struct fake_region *source = WEFT_CONTAINER_OF(write->region, struct fake_region, region);
    size_t skipped = (uintptr_t)write->source.data - (uintptr_t)source->memory.data;
    WEFT_ASSERT(skipped <= source->memory.length &&
                write->source.length <= source->memory.length - skipped);
    struct fake_region *region = TAILQ_FIRST(&target->regions);
    while (region && region->region.remote_key != write->remote_key) {
        region = TAILQ_NEXT(region, link);
    }
    if (!region || !region->writable || write->remote_offset > region->memory.length ||
        write->source.length > region->memory.length - write->remote_offset) {
        WEFT_ASSERT(target->wire->forged);
        return;
    }
    memcpy((uint8_t *)region->memory.data + write->remote_offset, write->source.data,
           write->source.length);
    target->wire->writes++;
}

void fake_wire_inject(struct weft_rdma_connection *from, struct weft_span message)
{
    struct weft_rdma_connection *to = from->remote;
    if (to && !to->broken) {
        to->owner->rdma.user->receive(to->owner->rdma.user, to->context, message);
    }
}

static void break_connection(struct weft_rdma_connection *connection)
{
    struct weft_rdma_user *user = connection->owner->rdma.user;
    if (!connection->broken) {
        connection->broken = true;
        user->failed(user, connection->context, WEFT_ERR_RETRIES);
    }
}

static void announce_room(struct fake_rdma *fake)
{
    struct weft_rdma_connection *connection;
    TAILQ_FOREACH(connection, &fake->connections, link) {
        if (connection->refused && !connection->broken) {
            connection->refused = false;
            fake->rdma.user->writable(fake->rdma.user, connection->context);
        }
    }
}

bool fake_wire_step(struct fake_wire *wire)
{
    struct fake_packet *packet = TAILQ_FIRST(&wire->packets);
    if (!packet) {
        return false;
    }
    TAILQ_REMOVE(&wire->packets, packet, link);
    struct weft_rdma_connection *from = packet->from;
    struct weft_rdma_user *user = from->owner->rdma.user;
    bool lost = from->broken || !from->remote || from->remote->broken;
    if (lost) {
        break_connection(from);
    } else if (packet->is_write) {
        land(&packet->write, from->remote->owner);
    } else if (!wire->tap || wire->tap(wire, packet)) {
        fake_wire_inject(from, (struct weft_span){packet->bytes, packet->length});
    }
    from->owner->in_flight--;
    if (packet->cookie) {
        user->sent(user, from->context, packet->cookie, lost ? WEFT_ERR_TRANSPORT : WEFT_OK);
    }
    announce_room(from->owner);
    free(packet);
    return true;
}

static void deliver(struct weft_deferred *deferred)
{
    struct fake_wire *wire = WEFT_CONTAINER_OF(deferred, struct fake_wire, delivery);
    if (!wire->held && fake_wire_step(wire)) {
        weft_loop_defer(wire->loop, deferred);
    }
}

void fake_wire_init(struct fake_wire *wire, struct weft_loop *loop)
{
    *wire = (struct fake_wire){.loop = loop, .delivery.run = deliver};
    TAILQ_INIT(&wire->packets);
}

void fake_wire_hold(struct fake_wire *wire, bool held)
{
    wire->held = held;
    weft_loop_defer(wire->loop, &wire->delivery);
}

void fake_rdma_init(struct fake_rdma *fake, struct fake_wire *wire)
{
    static const struct weft_rdma_ops ops = {
        .start = start,
        .stop = stop,
        .open = open_end,
        .connect = join,
        .disconnect = disconnect,
        .send = send_message,
        .write = write_remote,
        .register_region = register_region,
        .deregister_region = deregister_region,
    };
    *fake = (struct fake_rdma){
        .rdma = {.ops = &ops, .max_write_bytes = SIZE_MAX},
        .wire = wire,
        .lockable_bytes = SIZE_MAX,
    };
    TAILQ_INIT(&fake->connections);
    TAILQ_INIT(&fake->regions);
}

struct weft_rdma_connection *fake_rdma_connection(struct fake_rdma *fake)
{
    return TAILQ_FIRST(&fake->connections);
}

void fake_rdma_break(struct fake_rdma *fake)
{
    break_connection(fake_rdma_connection(fake));
}
