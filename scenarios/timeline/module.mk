PACKAGES_test += tshark

SIM_RUNNER_OBJECTS += $(call objects,scenarios/timeline)

$(call object_of,scenarios/timeline/page.c): $(addprefix scenarios/timeline/page.,html js)
