PACKAGES += libyaml-dev libcsv-dev libjansson-dev libxml2-dev libelf-dev
PACKAGES_test += python3-jsonschema python3-yaml

MEMORY_OBJECTS := $(call object_of,scenarios/format/memory.c sim/engine/memory.c)

# Both workers read every key, so a file named *_keys.c belongs to both, wherever it is.
SIM_RUNNER_FOLDERS := $(addprefix scenarios/,runner faults checks programs explore)
SCENARIO_OBJECTS := $(call objects,$(addprefix scenarios/,format traffic report cli)) \
	$(filter %_keys.o,$(call objects,$(SIM_RUNNER_FOLDERS))) \
	$(call object_of,sim/device/config.c sim/engine/memory.c)
SCENARIO_LIBS := -lyaml -lcsv -ljansson -lm
SIM_RUNNER_OBJECTS := $(filter-out %_keys.o,$(call objects,$(SIM_RUNNER_FOLDERS)))

# Tables of keys name only the fields that they use.
$(BUILD)/obj/scenarios/%.o $(BUILD)/obj/tests/%.o: C_WARNINGS += -Wno-missing-field-initializers
