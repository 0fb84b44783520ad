PACKAGES_test += tshark

SIM_RUNNER_OBJECTS += $(call objects,scenarios/timeline)
