# This file is read after the other modules of scenarios/, which may add to the lists that it links.
PRODUCTS += $(BUILD)/bin/weft $(BUILD)/libexec/weft/weft-junit
PRODUCTS_sim += $(BUILD)/libexec/weft/weft-sim

$(BUILD)/bin/weft: $(call object_of,scenarios/worker/weft_main.c)
	$(call step,LINK) $(LINK) $^ -o $@

WORKER_OBJECTS := $(call object_of,scenarios/worker/sim_main.c) $(sort \
	$(CORE_OBJECTS) $(TRANSPORT_OBJECTS) $(SIM_OBJECTS) $(SCENARIO_OBJECTS) $(SIM_RUNNER_OBJECTS))
WORKER_LIBS = $(SCENARIO_LIBS) $(SIM_LIBS)
include scenarios/worker/tuning.mk

$(BUILD)/libexec/weft/weft-sim: $(if $(filter yes,$(TUNED)),$(call worker_with,tuned),$(WORKER_OBJECTS)) \
		$(TUNING)/chosen-$(TUNED)
	$(call step,LINK) $(LINK) $(if $(filter yes,$(TUNED)),$(TUNED_LINK_FLAGS)) $(filter %.o,$^) -o $@ $(WORKER_LIBS)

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
