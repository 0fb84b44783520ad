PRODUCTS += $(addprefix $(BUILD)/bin/,weftcc weftcxx weftexec)
WRAPPER_OBJECTS := $(call objects,scenarios/wrappers)

$(BUILD)/bin/weftcc $(BUILD)/bin/weftcxx $(BUILD)/bin/weftexec: $(BUILD)/bin/%: \
		$(BUILD)/obj/scenarios/wrappers/%_main.o $(WRAPPER_OBJECTS)
	$(call step,LINK) $(LINK) $^ -o $@
