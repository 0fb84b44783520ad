PACKAGES_test += lcov

# Merging needs the two kinds of report, but not the simulator.
COVERAGE_REPORT_OBJECTS := $(call object_of,$(addprefix scenarios/coverage/,lines.c protocol.c report.c))
SCENARIO_OBJECTS += $(COVERAGE_REPORT_OBJECTS)
SIM_RUNNER_OBJECTS += $(filter-out $(COVERAGE_REPORT_OBJECTS),$(call objects,scenarios/coverage))
