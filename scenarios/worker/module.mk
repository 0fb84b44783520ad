# This file is read after the other modules of scenarios/, which may add to the lists that it links.
PRODUCTS += $(BUILD)/bin/weft $(BUILD)/libexec/weft/weft-junit
PRODUCTS_sim += $(BUILD)/libexec/weft/weft-sim

$(BUILD)/bin/weft: $(call object_of,scenarios/worker/weft_main.c)
	$(call step,LINK) $(LINK) $^ -o $@

$(BUILD)/libexec/weft/weft-sim: $(call object_of,scenarios/worker/sim_main.c) $(sort \
		$(CORE_OBJECTS) $(TRANSPORT_OBJECTS) $(SIM_OBJECTS) $(SCENARIO_OBJECTS) $(SIM_RUNNER_OBJECTS))
	$(call step,LINK) $(LINK) $(filter %.o,$^) -o $@ $(SIM_WORKER_FLAGS) $(SCENARIO_LIBS) $(SIM_LIBS)

XML_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags libxml-2.0))
$(call object_of,scenarios/report/junit_main.c): WEFT_CPPFLAGS += $(XML_FLAGS)
$(BUILD)/tidy/scenarios/report/junit_main.c.ok: WEFT_CPPFLAGS += $(XML_FLAGS)

$(BUILD)/libexec/weft/weft-junit: $(call object_of,scenarios/report/junit_main.c) $(MEMORY_OBJECTS)
	$(call step,LINK) $(LINK) $^ -o $@ -ljansson -lxml2

.PHONY: reference
reference: all
	$(BUILD)/bin/weft keys >$(BUILD)/scenario-reference.md
	mv $(BUILD)/scenario-reference.md docs/scenario-reference.md

READER_FUZZERS := $(addprefix $(BUILD)/fuzzers/,scenario recording result)
$(READER_FUZZERS): $(sort $(SCENARIO_OBJECTS))
$(READER_FUZZERS): FUZZ_LIBS = $(SCENARIO_LIBS)
