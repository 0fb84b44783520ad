$(BUILD)/fuzzers/replay: $(sort $(SCENARIO_OBJECTS) $(call objects,sim/engine sim/explore) \
	$(call object_of,$(addprefix scenarios/explore/,replay_file.c schedule_json.c landmarks.c)))
$(BUILD)/fuzzers/replay: FUZZ_LIBS = $(SCENARIO_LIBS) -ldw -lstdc++
