/* The simulator's view across the ranks of one MPI job. */
#ifndef WEFT_SIM_MPI_REFEREE_H
#define WEFT_SIM_MPI_REFEREE_H

#include "core/mpi/host.h"
#include "sim/engine/choice.h"

struct weft_sim_referee {
    struct weft_mpi_referee base;
    struct weft_engine *engine;
    struct weft_meeting *meetings; /* Collective calls that some ranks have yet to enter. */
    struct weft_mpi_terms concluded;
    struct weft_mpi_place places[UINT8_MAX + 1];
};

void weft_sim_referee_init(struct weft_sim_referee *referee, struct weft_engine *engine,
                           uint32_t ranks);

/* Once every rank has finalized: fails the run if only some entered a collective call. */
void weft_sim_referee_judge(const struct weft_sim_referee *referee);

void weft_sim_referee_release(struct weft_sim_referee *referee);

#endif
