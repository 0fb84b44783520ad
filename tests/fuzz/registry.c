/*
 * Runs a registry server and two clients. The input chooses commands from a small vocabulary,
 * damages the messages that they cause, forges others, and fails allocations.
 */
#include "core/base/assert.h"
#include "core/registry/gate.h"
#include "core/registry/server.h"
#include "tests/unit/support/fake_control.h"
#include "tests/unit/support/fake_system.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { CLIENTS = 2, MOST_STEPS = 64 };

struct world {
    struct fake_system fake;
    struct fake_network network;
    struct fake_control controls[CLIENTS + 1];
    struct weft_registry *clients[CLIENTS];
    struct weft_reader input;
    unsigned outstanding;
    unsigned victim; /* How many messages from now is the one to damage. */
};

static unsigned draw(struct world *world, unsigned options)
{
    return (unsigned)weft_get(&world->input, 1) % options;
}

static const char *word(struct world *world)
{
    static const char *const words[] = {"a",    "b",     "c",           "weft.gates", "arrived",
                                        "size", "job.1", "process.1.0", NULL};
    return words[draw(world, WEFT_COUNT_OF(words))];
}

struct record_parts {
    const char *tokens[2];
    struct weft_keyval keyvals[2];
    int8_t numbers[2];
};

static struct weft_value_record draw_record(struct world *world, struct record_parts *parts)
{
    struct weft_value_record record = {.tokens = parts->tokens, .keyvals = parts->keyvals};
    record.mode = (uint16_t)weft_get(&world->input, 2) % 1024;
    record.segment = word(world);
    for (unsigned left = draw(world, 3); left > 0; left--) {
        parts->tokens[record.token_count++] = word(world);
    }
    for (unsigned left = draw(world, 3); left > 0; left--) {
        int8_t *number = &parts->numbers[record.keyval_count];
        *number = (int8_t)draw(world, 256);
        parts->keyvals[record.keyval_count++] = (struct weft_keyval){
            word(world), {*number == -1 ? &weft_type_byte : &weft_type_int8, number}};
    }
    return record;
}

static void done(void *context, enum weft_status, const struct weft_registry_result *results,
                 size_t completed)
{
    for (size_t i = 0; i < completed; i++) {
        WEFT_ASSERT(weft_item_size(&weft_type_registry_result, &results[i]) > 0);
    }
    ((struct world *)context)->outstanding--;
}

static void passed(void *context, enum weft_status status)
{
    done(context, status, NULL, 0);
}

static void triggered(void *context, enum weft_status status, const struct weft_notification *news)
{
    struct world *world = context;
    if (status == WEFT_OK && draw(world, 2)) {
        WEFT_ASSERT(weft_registry_rebroadcast(world->clients[0], WEFT_NAME_OF_RANK(1), news) !=
                    WEFT_ERR_INTERNAL);
    }
}

static void submit(struct world *world, struct weft_registry *client)
{
    struct record_parts parts[2];
    struct weft_registry_command command = {.code = draw(world, WEFT_REGISTRY_COMPOUND)};
    command.record = draw_record(world, &parts[0]);
    struct weft_value_record watched = draw_record(world, &parts[1]);
    struct weft_subscription subscription = {word(world), .records = &watched, .record_count = 1};
    struct weft_trigger trigger = {word(world), 0, 0, &command.record, 1, triggered, world};
    command.parts = subscription.action = (uint8_t)draw(world, 256);
    trigger.action = (uint8_t)draw(world, 32);
    command.id = (int32_t)draw(world, 8);
    command.conditions = watched.keyvals;
    command.condition_count = watched.keyval_count;
    command.subscriptions = (struct weft_subscription[]){subscription, subscription};
    command.subscription_count = draw(world, 3);
    command.trigger = &trigger;
    command.process = WEFT_NAME_OF_RANK((uint32_t)command.id);
    struct weft_gate gate = {
        trigger.name,         (uint32_t)command.id, 1,
        WEFT_JOB_APPLICATION, &command.process,     command.subscription_count % 2};
    world->outstanding += WEFT_OK == (command.code == WEFT_REGISTRY_ARRIVE
                                          ? weft_gate_arrive(client, &gate, &watched,
                                                             trigger.action % 2, passed, world)
                                          : weft_registry_submit(client, &command, done, world));
}

static bool damage(struct fake_network *network, struct fake_message *message)
{
    struct world *world = WEFT_CONTAINER_OF(network, struct world, network);
    if (world->victim > 0 && --world->victim == 0) {
        for (unsigned left = draw(world, 4); left > 0; left--) {
            size_t at = draw(world, (unsigned)message->length);
            message->bytes[at] = (uint8_t)draw(world, 256);
        }
        message->length -= draw(world, (unsigned)message->length + 1);
    }
    return true;
}

static void forge(struct world *world, struct weft_name rank, bool to_server)
{
    size_t length = draw(world, 256);
    const uint8_t *bytes = weft_take(&world->input, length);
    fake_network_inject(&world->network, to_server ? rank : WEFT_NAME_LAUNCHER,
                        to_server ? WEFT_NAME_LAUNCHER : rank,
                        to_server ? WEFT_CONTROL_REGISTRY_SERVER : WEFT_CONTROL_REGISTRY_CLIENT,
                        (struct weft_span){bytes, bytes ? length : 0});
}

static void step(struct world *world)
{
    unsigned rank = draw(world, CLIENTS);
    unsigned action = draw(world, 16);
    if (action == 1) {
        world->victim = 1 + draw(world, 4);
    } else if (action == 2) {
        world->fake.failing_allocation = world->fake.allocations + draw(world, 256);
    } else if (action == 3) {
        world->controls[draw(world, CLIENTS + 1)].failing_sends = 1;
    } else if (action == 4) {
        fake_control_kill(&world->controls[draw(world, CLIENTS + 1)], true);
    } else if (action == 5 || action == 6) {
        forge(world, WEFT_NAME_OF_RANK(rank), action == 5);
    } else {
        submit(world, world->clients[rank]);
    }
    fake_system_run(&world->fake, action % 2 * 1000000);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct world world = {.input = {.at = data, .left = size}};
    fake_system_init(&world.fake);
    fake_network_init(&world.network, &world.fake.loop);
    world.network.tap = damage;
    fake_control_init(&world.controls[CLIENTS], &world.network, WEFT_NAME_LAUNCHER);
    struct weft_registry_server *server =
        weft_registry_server_create(&world.controls[CLIENTS].control, NULL);
    for (uint32_t rank = 0; rank < CLIENTS; rank++) {
        fake_control_init(&world.controls[rank], &world.network, WEFT_NAME_OF_RANK(rank));
        world.clients[rank] =
            weft_registry_create(&world.controls[rank].control, WEFT_NAME_LAUNCHER, NULL);
    }
    for (unsigned steps = 0; world.input.left > 0 && steps < MOST_STEPS; steps++) {
        step(&world);
    }
    for (uint32_t rank = 0; rank < CLIENTS; rank++) {
        weft_registry_destroy(world.clients[rank]);
    }
    weft_registry_server_destroy(server);
    fake_network_release(&world.network);
    WEFT_ASSERT(world.outstanding == 0 && world.fake.live_allocations == 0);
    WEFT_ASSERT(weft_loop_settle(&world.fake.loop) == WEFT_NEVER);
    return 0;
}
