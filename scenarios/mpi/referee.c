#include "scenarios/mpi/referee.h"

#include <stdlib.h>

#include "sim/engine/hash.h"
#include "sim/engine/verdict.h"
#include "sim/hosts/fiber/sites.h"

/* Watching a byte costs about a fifth of a nanosecond. A run that hunts for races spends more. */
enum { CALM_WATCH_BYTES = 8 << 20, PERTURBED_WATCH_BYTES = 256 << 20 };

struct weft_meeting {
    uint64_t key;
    int absent;
    struct weft_mpi_terms terms;
    UT_hash_handle hh;
};

static struct weft_sim_referee *referee_of(struct weft_mpi_referee *base)
{
    return WEFT_CONTAINER_OF(base, struct weft_sim_referee, base);
}

static const struct weft_mpi_terms *meet(struct weft_mpi_referee *base, uint32_t context,
                                         uint32_t number, int size, struct weft_mpi_terms *terms)
{
    struct weft_sim_referee *referee = referee_of(base);
    uint64_t key = (uint64_t)context << 32 | number;
    struct weft_meeting *meeting;
    HASH_FIND(hh, referee->meetings, &key, sizeof key, meeting);
    if (!meeting) {
        terms->synchronise = weft_choice(weft_resident_system(weft_fiber_running->resident),
                                         WEFT_FREEDOM_SYNCHRONISE, 2);
        meeting = WEFT_NEW(struct weft_meeting);
        *meeting = (struct weft_meeting){.key = key, .absent = size - 1, .terms = *terms};
        HASH_ADD(hh, referee->meetings, key, sizeof key, meeting);
        return NULL;
    }
    if (--meeting->absent > 0) {
        return &meeting->terms;
    }
    referee->concluded = meeting->terms;
    HASH_DELETE(hh, referee->meetings, meeting);
    free(meeting);
    return &referee->concluded;
}

/* The slot depends on where the program is in its file, not on where that was loaded. */
static uint8_t number_place(struct weft_mpi_referee *base, struct weft_mpi_place place)
{
    struct weft_mpi_place *places = referee_of(base)->places;
    place.address = (const char *)place.address - weft_fiber_running->globals.image->shift;
    unsigned first = (uintptr_t)place.address % 4096 % UINT8_MAX;
    for (unsigned i = 0; i < UINT8_MAX; i++) {
        unsigned number = (first + i) % UINT8_MAX + 1;
        if (!places[number].address) {
            places[number] = place;
        }
        if (places[number].address == place.address) {
            return (uint8_t)number;
        }
    }
    return 0;
}

static struct weft_mpi_place numbered_place(struct weft_mpi_referee *base, uint8_t number)
{
    return referee_of(base)->places[number];
}

static void leaked(struct weft_mpi_referee *base, const char *noun, unsigned count)
{
    weft_verdict_note(referee_of(base)->engine,
                      "a rank reached MPI_Finalize without freeing %u %s%s", count, noun,
                      count == 1 ? "" : "s");
}

static void shared_buffer(struct weft_mpi_referee *base, struct weft_mpi_place place)
{
    struct weft_engine *engine = referee_of(base)->engine;
    char *where = weft_fiber_describe_call(engine, place.function, place.address);
    weft_verdict_note(engine,
                      "%s uses the buffer of another receive that is under way, which MPI forbids; "
                      "that fails the run only if their messages differ",
                      where);
    free(where);
}

void weft_sim_referee_init(struct weft_sim_referee *referee, struct weft_engine *engine,
                           uint32_t ranks)
{
    bool perturbed = weft_choice_open(engine, WEFT_CHOICE_STALL);
    referee->engine = engine;
    referee->base = (struct weft_mpi_referee){
        .meet = meet,
        .number_place = number_place,
        .numbered_place = numbered_place,
        .leaked = leaked,
        .shared_buffer = shared_buffer,
        .inboxes = weft_sim_calloc(ranks, sizeof *referee->base.inboxes),
        .watch_budget = perturbed ? PERTURBED_WATCH_BYTES : CALM_WATCH_BYTES};
}

void weft_sim_referee_judge(const struct weft_sim_referee *referee)
{
    const struct weft_meeting *meeting = referee->meetings;
    if (meeting) {
        const struct weft_mpi_place *place = &meeting->terms.place;
        char *where = weft_fiber_describe_call(referee->engine, place->function, place->address);
        weft_verdict_fail(
            referee->engine, WEFT_FAILURE_MISUSE,
            "rank %d in %s: collective mismatch: %d of the communicator's ranks never "
            "made this call",
            meeting->terms.rank, where, meeting->absent);
        free(where);
    }
}

void weft_sim_referee_release(struct weft_sim_referee *referee)
{
    struct weft_meeting *meeting = referee->meetings;
    HASH_CLEAR(hh, referee->meetings);
    while (meeting) {
        struct weft_meeting *next = meeting->hh.next;
        free(meeting);
        meeting = next;
    }
    free(referee->base.inboxes);
}
