PRODUCTS += $(addprefix $(BUILD)/bin/,weftcc weftcxx weftexec)

$(BUILD)/bin/weftcc $(BUILD)/bin/weftcxx: $(call object_of,scenarios/wrappers/compiler.c)
$(BUILD)/bin/weftexec: $(call object_of,scenarios/wrappers/wrapped.c sim/hosts/fiber/executable.c \
	sim/engine/memory.c)

$(BUILD)/bin/weftcc $(BUILD)/bin/weftcxx $(BUILD)/bin/weftexec: $(BUILD)/bin/%: \
		$(BUILD)/obj/scenarios/wrappers/%_main.o $(call object_of,scenarios/wrappers/words.c)
	$(call step,LINK) $(LINK) $^ -o $@ -lelf
