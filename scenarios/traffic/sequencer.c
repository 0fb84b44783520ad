/* `after`: the launcher hears each part finish, and tells the parts that waited for the item. */
#include "scenarios/traffic/state.h"

/* Processes are numbered as the ranks, with the launcher last. */
struct item {
    size_t blockers;   /* Items that it still waits for. */
    size_t unfinished; /* Parts of it; counted only if it has followers. */
    bool *working;     /* For each process, likewise. */
};

struct weft_sequencer {
    struct weft_traffic *traffic;
    struct item items[];
};

static struct weft_name name_of(const struct weft_scenario *scenario, uint32_t process)
{
    return process < scenario->ranks ? WEFT_NAME_OF_RANK(process) : WEFT_NAME_LAUNCHER;
}

static bool involves(const struct weft_scenario *scenario, uint32_t item, uint32_t process)
{
    return weft_traffic_kind_of(scenario, item)
        ->involves(scenario->traffic.items[item].value, name_of(scenario, process));
}

struct weft_sequencer *weft_sequencer_create(struct weft_traffic *traffic)
{
    const struct weft_scenario *scenario = traffic->scenario;
    struct weft_sequencer *sequencer = weft_calloc(
        traffic->system, 1, sizeof *sequencer + scenario->traffic.count * sizeof(struct item));
    if (!sequencer) {
        return NULL;
    }
    sequencer->traffic = traffic;
    for (uint32_t i = 0; i < scenario->traffic.count; i++) {
        struct item *item = &sequencer->items[i];
        item->blockers = weft_traffic_order_of(scenario, i)->after.count;
        if (weft_traffic_order_of(scenario, i)->followers.count == 0) {
            continue;
        }
        item->working = weft_calloc(traffic->system, scenario->ranks + 1, sizeof(bool));
        if (!item->working) {
            weft_sequencer_destroy(sequencer);
            return NULL;
        }
        for (uint32_t process = 0; process <= scenario->ranks; process++) {
            item->working[process] = involves(scenario, i, process);
            item->unfinished += item->working[process];
        }
    }
    return sequencer;
}

void weft_sequencer_destroy(struct weft_sequencer *sequencer)
{
    struct weft_traffic *traffic = sequencer->traffic;
    for (size_t i = 0; i < traffic->scenario->traffic.count; i++) {
        weft_free(traffic->system, sequencer->items[i].working);
    }
    weft_free(traffic->system, sequencer);
}

static void release_followers(struct weft_sequencer *sequencer, uint32_t finished)
{
    const struct weft_scenario *scenario = sequencer->traffic->scenario;
    const struct weft_traffic_order *order = weft_traffic_order_of(scenario, finished);
    for (size_t i = 0; i < order->followers.count; i++) {
        uint32_t follower = order->followers.items[i];
        if (--sequencer->items[follower].blockers > 0) {
            continue;
        }
        for (uint32_t process = 0; process <= scenario->ranks; process++) {
            if (involves(scenario, follower, process)) {
                weft_traffic_send(sequencer->traffic, name_of(scenario, process),
                                  WEFT_TRAFFIC_RELEASE, follower, (struct weft_span){"", 0});
            }
        }
        if (sequencer->items[follower].unfinished == 0) {
            release_followers(sequencer, follower);
        }
    }
}

void weft_sequencer_done(struct weft_sequencer *sequencer, uint32_t item, struct weft_name process)
{
    const struct weft_scenario *scenario = sequencer->traffic->scenario;
    struct item *entry = &sequencer->items[item];
    uint32_t number = process.job == WEFT_JOB_APPLICATION ? process.rank : scenario->ranks;
    if (!entry->working || !weft_name_equal(name_of(scenario, number), process) ||
        !entry->working[number]) {
        return;
    }
    entry->working[number] = false;
    if (--entry->unfinished == 0 && entry->blockers == 0) {
        release_followers(sequencer, item);
    }
}
