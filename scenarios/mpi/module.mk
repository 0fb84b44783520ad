SIM_RUNNER_OBJECTS += $(call objects,scenarios/mpi) $(MPI_OBJECTS)
