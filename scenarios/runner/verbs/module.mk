PRODUCTS_verbs += $(BUILD)/libexec/weft/weft-verbs

VERBS_RUNNER_OBJECTS := $(call objects,scenarios/runner/verbs) \
	$(call object_of,sim/hosts/fiber/executable.c)

$(BUILD)/libexec/weft/weft-verbs: $(call object_of,scenarios/runner/verbs/verbs_main.c) \
		$(VERBS_RUNNER_OBJECTS) $(SCENARIO_OBJECTS) $(HOST_OBJECTS) $(TRANSPORT_OBJECTS) \
		$(CORE_OBJECTS)
	$(call step,LINK) $(LINK) $^ -o $@ $(SCENARIO_LIBS) -libverbs -lelf
