PACKAGES_test += tshark
PACKAGES_ci += chromium chromium-driver python3-selenium

SIM_RUNNER_OBJECTS += $(call objects,scenarios/timeline)

$(call object_of,scenarios/timeline/page.c): $(addprefix scenarios/timeline/page.,html js)
