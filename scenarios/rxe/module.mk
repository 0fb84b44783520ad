RXE_PACKAGES := qemu-system-x86 busybox-static kmod iproute2 xz-utils zstd
PRODUCTS += $(BUILD)/libexec/weft/weft-rxe

$(BUILD)/libexec/weft/weft-rxe: $(call object_of,scenarios/rxe/rxe_main.c) \
		$(call objects,scenarios/rxe) $(MEMORY_OBJECTS) $(call object_of,scenarios/format/shell.c)
	$(call step,LINK) $(LINK) $^ -o $@
