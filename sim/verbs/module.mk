# The replacement libraries run inside users' programs, which may lack the sanitizers' runtime, so
# they are compiled apart. Coverage counters stay in.
REPLACEMENT_FLAGS = $(filter-out -fsanitize=% -fno-sanitize-recover=%,$1)
replacement_objects = $(patsubst %.c,$(BUILD)/obj/replacement/%.o,$1)

$(BUILD)/obj/replacement/%.o: %.c $(FLAGS_FILE)
	$(call step,CC) $(CC) $(WEFT_CPPFLAGS) $(call REPLACEMENT_FLAGS,$(WEFT_CFLAGS)) -MMD -MP -c $< -o $@

# Every process of every seed loads them, and pays for each segment.
QUICK_TO_LOAD := -Wl,-z,noseparate-code,-z,norelro
MIRROR_SYMBOLS := sim/verbs/shared/mirror-symbols

# $(call replacement,NAME,OBJECTS,LIBRARIES): rules for a library with the installed one's symbols.
define replacement
$(BUILD)/obj/replacement/$1.map: $(MIRROR_SYMBOLS) $(FLAGS_FILE)
	$$(call step,GEN) $(MIRROR_SYMBOLS) map $$$$($(CC) -print-file-name=$1.so) >$$@

$(BUILD)/obj/replacement/$1-stubs.c: $(MIRROR_SYMBOLS) $2
	$$(call step,GEN) $(MIRROR_SYMBOLS) stubs $$$$($(CC) -print-file-name=$1.so) $2 >$$@

$(BUILD)/lib/weft/$1.so.1: $(BUILD)/obj/replacement/$1.map $(BUILD)/obj/replacement/$1-stubs.c $2 $3
	$$(call step,LINK) $(CC) $$(call REPLACEMENT_FLAGS,$$(LINK_FLAGS)) -shared -fPIC -o $$@ \
		$(QUICK_TO_LOAD) -Wl,-soname,$1.so.1 -Wl,-Bsymbolic-functions -Wl,--version-script=$$^
endef

VERBS_LIBRARY := $(BUILD)/lib/weft/libibverbs.so.1
VERBS_LIBRARY_OBJECTS := $(call replacement_objects, \
	$(filter-out %/current.c,$(sort $(wildcard sim/verbs/*.c sim/verbs/shared/*.c))))
$(eval $(call replacement,libibverbs,$(VERBS_LIBRARY_OBJECTS)))
PRODUCTS_sim += $(VERBS_LIBRARY)

CM_LIBRARY := $(BUILD)/lib/weft/librdmacm.so.1
CM_SOURCES := $(sort $(wildcard sim/verbs/cm/*.c))
CM_LIBRARY_OBJECTS := $(call replacement_objects,$(CM_SOURCES) sim/verbs/library.c sim/verbs/shared/stubs.c)
$(eval $(call replacement,librdmacm,$(CM_LIBRARY_OBJECTS),$(VERBS_LIBRARY)))
PRODUCTS_sim += $(CM_LIBRARY)
