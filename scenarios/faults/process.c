/* Pauses and crashes of simulated processes. */
#include "scenarios/faults/effect.h"
#include "scenarios/faults/process_keys.h"

static bool is_victim(const struct weft_sim_fault *sim, const struct weft_inhabitant *inhabitant)
{
    return weft_fault_has_victim(sim->fault, inhabitant->actor->name, inhabitant->actor->node);
}

static void pause_victims(struct weft_sim_fault *sim)
{
    struct weft_world *world = &sim->run->world;
    struct weft_inhabitant *inhabitant;
    TAILQ_FOREACH(inhabitant, &world->inhabitants, link) {
        if (is_victim(sim, inhabitant)) {
            inhabitant->pause(inhabitant, world->engine->now_ns + sim->fault->timing->for_ns);
            sim->fault->touched++;
        }
    }
}

/* One death can take others along, so the list is searched afresh. Children go before parents. */
static void crash_victims(struct weft_sim_fault *sim)
{
    for (uint32_t below = UINT32_MAX;;) {
        struct weft_inhabitant *inhabitant, *youngest = NULL;
        TAILQ_FOREACH(inhabitant, &sim->run->world.inhabitants, link) {
            if (inhabitant->actor->id < below && is_victim(sim, inhabitant)) {
                youngest = inhabitant;
            }
        }
        if (!youngest) {
            return;
        }
        below = youngest->actor->id;
        sim->fault->touched++;
        youngest->crash(youngest);
    }
}

static const struct weft_fault_effect pause_effect = {&weft_fault_pause, .arm = pause_victims};
WEFT_REGISTER(weft_fault_effects, pause_effect);

static const struct weft_fault_effect crash_effect = {&weft_fault_crash, .begin = crash_victims};
WEFT_REGISTER(weft_fault_effects, crash_effect);
