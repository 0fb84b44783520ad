# Both back ends run programs.
SCENARIO_OBJECTS += $(call object_of,$(addprefix scenarios/programs/,invocation.c workspace.c))
SIM_RUNNER_OBJECTS := $(filter-out $(SCENARIO_OBJECTS),$(SIM_RUNNER_OBJECTS))
