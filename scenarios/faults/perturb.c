/* Pinned choices. Each fault wraps the run's strategy, and answers the choices that it names. */
#include <string.h>

#include "scenarios/faults/effect.h"
#include "scenarios/faults/perturb_keys.h"
#include "sim/explore/strategy.h"
#include "sim/explore/whereabouts.h"

struct pin {
    struct weft_sim_fault sim;
    struct weft_strategy strategy;
    struct weft_strategy *wrapped;
    struct weft_gazetteer *gazetteer;
    uint64_t visits;
    bool warned;
};

static bool is_call(const char *call, const char *wanted)
{
    return !wanted || (call && strcmp(call, wanted) == 0);
}

static bool is_within(const char *chain, const char *wanted)
{
    for (const char *at = chain; wanted && at && (at = strstr(at, wanted)); at++) {
        if ((at == chain || at[-1] == ' ') && strchr(" ", at[strlen(wanted)])) {
            return true;
        }
    }
    return !wanted;
}

static bool is_at_place(struct pin *pin, const struct weft_choice *choice)
{
    const struct weft_perturb_fault *keys = pin->sim.fault->config;
    const struct weft_actor *actor = choice->actor;
    return choice->kind == keys->choice && strcmp(actor->name, keys->who) == 0 &&
           is_call(actor->site ? actor->site->call : NULL, keys->before) &&
           is_call(actor->previous_site ? actor->previous_site->call : NULL, keys->after) &&
           (!keys->function ||
            is_within(weft_gazetteer_find(&pin->gazetteer, actor->site)->function, keys->function));
}

static uint32_t decide(struct weft_strategy *strategy, const struct weft_choice *choice)
{
    struct pin *pin = WEFT_CONTAINER_OF(strategy, struct pin, strategy);
    const struct weft_perturb_fault *keys = pin->sim.fault->config;
    /* Other pins are further in, and must count this visit too. */
    uint32_t answer = weft_strategy_ask(pin->wrapped, choice);
    if (!is_at_place(pin, choice) || (++pin->visits != keys->nth && keys->nth != 0)) {
        return answer;
    }
    pin->sim.fault->touched++;
    return WEFT_MIN(weft_choice_is_delay(choice->kind) ? keys->delay_ns : keys->answer,
                    choice->max);
}

static bool stays_calm(struct weft_strategy *strategy, const struct weft_choice *choice,
                       struct weft_lead lead)
{
    struct pin *pin = WEFT_CONTAINER_OF(strategy, struct pin, strategy);
    return !is_at_place(pin, choice) && weft_strategy_stays_calm(pin->wrapped, choice, lead);
}

static void start(struct weft_sim_fault *sim)
{
    struct pin *pin = WEFT_CONTAINER_OF(sim, struct pin, sim);
    const struct weft_perturb_fault *keys = sim->fault->config;
    struct weft_engine *engine = sim->run->world.engine;
    pin->wrapped = engine->strategy;
    /* With stalls open, hosts find the call chains that `in` needs. */
    pin->strategy = (struct weft_strategy){
        pin->wrapped->kinds | WEFT_CHOICES_PERTURBED | 1U << keys->choice, decide, stays_calm};
    engine->strategy = &pin->strategy;
}

/* A pin that misses, after a function is renamed say, would let a buggy program pass unremarked. */
static void collect(struct weft_sim_fault *sim)
{
    struct pin *pin = WEFT_CONTAINER_OF(sim, struct pin, sim);
    const struct weft_perturb_fault *keys = sim->fault->config;
    if (sim->fault->touched == 0 && sim->run->options->calm && !pin->warned) {
        pin->warned = true;
        weft_run_warn(sim->run,
                      "the %s fault at line %u touched nothing: %s never got there, so this run "
                      "does not test what it pins",
                      sim->fault->kind->kind.name, sim->fault->node->place.line, keys->who);
    }
}

static void destroy(struct weft_sim_fault *sim)
{
    weft_gazetteer_destroy(WEFT_CONTAINER_OF(sim, struct pin, sim)->gazetteer);
}

static bool check_choice(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    int kind = weft_fault_word(decoder, weft_node_at(map, "choice"), "choice", weft_choice_names);
    ((struct weft_perturb_fault *)value)->choice = (unsigned)kind;
    return kind >= 0;
}

static_assert(WEFT_CHOICE_STALL == 0, "a stall fault leaves `choice` at zero");

static const struct weft_fault_check perturb_check = {&weft_fault_perturb, check_choice};
WEFT_REGISTER(weft_fault_checks, perturb_check);

static const struct weft_fault_effect stall_effect = {
    &weft_fault_stall, sizeof(struct pin), .start = start, .collect = collect, .destroy = destroy};
WEFT_REGISTER(weft_fault_effects, stall_effect);

static const struct weft_fault_effect perturb_effect = {&weft_fault_perturb, sizeof(struct pin),
                                                        .start = start, .collect = collect,
                                                        .destroy = destroy};
WEFT_REGISTER(weft_fault_effects, perturb_effect);
