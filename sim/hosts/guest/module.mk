# The library that is preloaded into hosted programs. It runs inside their sanitizers, so it is
# never built with one, and it has objects of its own.
GUEST_LIBRARY := $(BUILD)/lib/weft/libweft-guest.so
GUEST_SOURCES := $(sort $(wildcard sim/hosts/guest/*.c)) sim/device/call_names.c
GUEST_OBJECTS := $(GUEST_SOURCES:%.c=$(BUILD)/obj/guest/%.o)
PRODUCTS_sim += $(GUEST_LIBRARY)

$(BUILD)/obj/guest/%.o: %.c $(FLAGS_FILE)
	$(call step,CC) $(CC) $(WEFT_CPPFLAGS) $(filter-out -fsanitize=%,$(WEFT_CFLAGS)) \
		-U_FORTIFY_SOURCE -ftls-model=initial-exec -fvisibility=hidden -fasynchronous-unwind-tables -MMD -MP -c $< -o $@

$(GUEST_LIBRARY): $(GUEST_OBJECTS) sim/hosts/guest/exports.map
	$(call step,LINK) $(CC) $(filter-out -fsanitize=%,$(LINK_FLAGS)) -shared -static-libgcc \
		$(QUICK_TO_LOAD) -Wl,-z,initfirst,-z,now,-z,defs,-soname,$(@F),--version-script=$(filter %.map,$^) \
		$(GUEST_OBJECTS) -o $@
