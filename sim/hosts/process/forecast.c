/*
 * Spares most hand-overs, each of which costs far more than the call that it carries.
 *
 * Programs repeat themselves. Before a thread runs, it is given the quick calls that followed last
 * time, with the replies that they will get, as far as no stall will come between. It helps itself
 * while its calls match, and they are really made when it next hands over. Nothing else can happen
 * meanwhile, since quick calls take no time until then, and the adapter starts on a send only at
 * the thread's own time. So a run is the same whatever is forecast.
 */
#include "sim/device/foresight.h"
#include "sim/engine/hash.h"
#include "sim/explore/visits.h"
#include "sim/hosts/process/parts.h"

/* A request that a thread has made from one place, and what it did next. */
struct weft_habit {
    uint64_t key;
    uint64_t chain_key;
    struct weft_chain *chain;
    const struct weft_site *site;
    struct weft_call_shape shape; /* Of a quick call; otherwise zero. */
    struct weft_habit *next[2];   /* By whether it found nothing. */
    UT_hash_handle hh;
};

static bool found_nothing(const struct weft_call *reply)
{
    return reply->error || weft_call_is_empty_poll(reply);
}

void weft_forecast_note_request(struct weft_thread *thread, const struct weft_site *site)
{
    const struct weft_mailbox *channel = thread->channel;
    struct weft_habit seen = {.chain_key = channel->chain, .chain = thread->chain, .site = site};
    if (weft_device_request_is_quick(thread)) {
        seen.shape = weft_call_shape_of(&channel->call);
    }
    seen.key = site->key + channel->request + weft_hash_bytes(&seen.shape, sizeof seen.shape);
    struct weft_habit *habit;
    HASH_FIND(hh, thread->habits, &seen.key, sizeof seen.key, habit);
    if (!habit) {
        habit = WEFT_NEW(struct weft_habit);
        *habit = seen;
        HASH_ADD(hh, thread->habits, key, sizeof habit->key, habit);
    }
    if (thread->habit) {
        thread->habit->next[thread->found_nothing] = habit;
    }
    thread->habit = habit;
    thread->found_nothing = false;
}

void weft_forecast_note_reply(struct weft_thread *thread)
{
    thread->found_nothing = found_nothing(&thread->channel->call);
}

void weft_forecast_forget(struct weft_thread *thread)
{
    WEFT_HASH_DRAIN(thread->habits, free);
    thread->habit = NULL;
}

/* The thread as it will be after the calls forecast so far. */
struct outlook {
    struct weft_actor actor;
    uint32_t choices;
    uint64_t places[2 * WEFT_FORECAST_CALLS];
    struct weft_foresight device;
};

static bool passes_calmly(struct outlook *outlook, const struct weft_site *site)
{
    struct weft_actor *actor = &outlook->actor;
    weft_actor_visit(actor, site);
    if (!weft_choice_open(actor->engine, WEFT_CHOICE_STALL)) {
        return true;
    }
    struct weft_choice choice = {actor, WEFT_CHOICE_STALL, actor->choices[WEFT_CHOICE_STALL]++,
                                 WEFT_STALL_MAX_NS, 0};
    struct weft_lead lead = {.choices = outlook->choices};
    uint64_t place = weft_place_key(&choice);
    for (uint32_t i = 0; i < outlook->choices; i++) {
        lead.visits += outlook->places[i] == place;
    }
    outlook->places[outlook->choices++] = place;
    return weft_strategy_stays_calm(actor->engine->strategy, &choice, lead);
}

static bool returns_calmly(struct outlook *outlook, const struct weft_habit *habit)
{
    const struct weft_site *site = outlook->actor.site;
    const struct weft_site *previous_site = outlook->actor.previous_site;
    bool calm = passes_calmly(outlook, weft_chain_return_site(outlook->actor.engine, habit->chain));
    outlook->actor.site = site;
    outlook->actor.previous_site = previous_site;
    return calm;
}

/* Leaves the reply in `call`, if the thread is sure to get it at once. */
static bool foresee(const struct weft_thread *thread, struct outlook *outlook,
                    const struct weft_habit *habit, struct weft_call *call)
{
    const struct weft_call_shape *shape = &habit->shape;
    memcpy(call, shape->header, sizeof shape->header);
    *(struct weft_send_request *)call->body =
        (struct weft_send_request){.opcode = shape->opcode,
                                   .flags = shape->flags,
                                   .sge_count = shape->sge_count,
                                   .inline_bytes = shape->inline_bytes,
                                   .ud.ah = shape->ah};
    return call->bytes > 0 && (call->continued || passes_calmly(outlook, habit->site)) &&
           weft_client_foresee(thread->process->client, &outlook->device, call,
                               WEFT_FORECAST_BODY_BYTES) &&
           !weft_device_reply_pauses(habit->chain, call) &&
           (!weft_device_reply_lingers(thread, call) || returns_calmly(outlook, habit));
}

void weft_forecast_make(struct weft_thread *thread)
{
    struct weft_forecast *forecast = &thread->channel->forecast;
    const struct weft_habit *habit =
        thread->habit ? thread->habit->next[thread->found_nothing] : NULL;
    uint32_t count = 0;
    if (habit && thread->process->client && weft_thread_runs_undisturbed(thread)) {
        struct outlook outlook;
        outlook.actor = *thread->actor;
        outlook.choices = outlook.device.count = 0;
        struct weft_call call;
        while (habit && count < WEFT_FORECAST_CALLS && foresee(thread, &outlook, habit, &call)) {
            struct weft_forecast_call *entry = &forecast->calls[count++];
            entry->chain = habit->chain_key;
            entry->shape = habit->shape;
            memcpy(entry->bytes, &call, call.bytes);
            habit = habit->next[found_nothing(&call)];
        }
    }
    forecast->count = count;
    forecast->used = 0;
}

void weft_forecast_recall(const struct weft_forecast_call *made, struct weft_mailbox *channel)
{
    channel->request = WEFT_ASK_DEVICE;
    channel->chain = made->chain;
    channel->debt_ns = made->debt_ns;
    channel->args[WEFT_DEVICE_PACE] = WEFT_PACE_QUICK;
    memcpy(&channel->call, made->bytes, sizeof made->bytes);
}
