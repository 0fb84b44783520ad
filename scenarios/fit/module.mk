SIM_RUNNER_OBJECTS += $(call objects,scenarios/fit)
