#include "core/registry/server_state.h"

struct weft_served *weft_served_find(const struct weft_registry_server *server,
                                     struct weft_name name)
{
    return weft_hash_find(&server->clients, &name, sizeof name);
}

struct weft_served *weft_served_open(struct weft_registry_server *server, struct weft_name name)
{
    struct weft_system *system = server->system;
    struct weft_served *client = weft_served_find(server, name);
    if (client || !(client = weft_calloc(system, 1, sizeof *client))) {
        return client;
    }
    client->name = name;
    TAILQ_INIT(&client->interests);
    if (!WEFT_HASH_ADD(&server->clients, system, client, &client->name, sizeof name)) {
        weft_free(system, client);
        return NULL;
    }
    return client;
}

static void end(struct weft_interest *interest, enum weft_status status)
{
    if (interest->kind == WEFT_NOTIFICATION_TRIGGER) {
        weft_member_end(WEFT_CONTAINER_OF(interest, struct weft_member, interest), status);
    } else {
        weft_subscriber_end(WEFT_CONTAINER_OF(interest, struct weft_subscriber, interest), status);
    }
}

void weft_served_end(struct weft_served *client, enum weft_status status)
{
    while (!TAILQ_EMPTY(&client->interests)) {
        end(TAILQ_FIRST(&client->interests), status);
    }
}

void weft_served_release_all(struct weft_registry_server *server)
{
    struct weft_system *system = server->system;
    struct weft_served *client;
    WEFT_HASH_FOREACH(&server->clients, client) {
        weft_served_end(client, WEFT_OK);
        weft_hash_remove(&server->clients, system, &client->hashed);
        weft_free(system, client);
    }
}

static struct weft_interest *find(const struct weft_registry_server *server,
                                  struct weft_interest_key key)
{
    return weft_hash_find(&server->interests, &key, sizeof key);
}

enum weft_status weft_interest_add(struct weft_registry_server *server,
                                   struct weft_interest *interest, enum weft_notification_kind kind,
                                   struct weft_name process, int32_t id)
{
    struct weft_system *system = server->system;
    *interest = (struct weft_interest){.key = {process, id}, .kind = kind};
    if (id <= 0 || find(server, interest->key)) {
        return WEFT_ERR_ARGUMENT;
    }
    interest->client = weft_served_open(server, process);
    if (!interest->client) {
        return WEFT_ERR_MEMORY;
    }
    if (!WEFT_HASH_ADD(&server->interests, system, interest, &interest->key,
                       sizeof interest->key)) {
        return WEFT_ERR_MEMORY;
    }
    TAILQ_INSERT_TAIL(&interest->client->interests, interest, link);
    return WEFT_OK;
}

void weft_interest_remove(struct weft_registry_server *server, struct weft_interest *interest,
                          enum weft_status status)
{
    struct weft_system *system = server->system;
    struct weft_interest_key key = interest->key;
    weft_hash_remove(&server->interests, system, &interest->hashed);
    TAILQ_REMOVE(&interest->client->interests, interest, link);
    weft_observe(system,
                 WEFT_EVENT(weft_event_registry_end, weft_name_key(key.process), key.id, status));
    if (status != WEFT_OK && !interest->client->dead) {
        uint8_t message[6] = {WEFT_REGISTRY_ENDED};
        weft_put(weft_put(message + 1, (uint32_t)key.id, 4), status, 1);
        weft_outbox_send(server, key.process, &(struct weft_span){message, sizeof message}, 1);
    }
}

enum weft_status weft_interest_withdraw(struct weft_registry_server *server,
                                        enum weft_notification_kind kind, struct weft_name process,
                                        int32_t id)
{
    struct weft_interest *interest = find(server, (struct weft_interest_key){process, id});
    if (!interest || interest->kind != kind) {
        return WEFT_ERR_NOT_FOUND;
    }
    end(interest, WEFT_OK);
    return WEFT_OK;
}
