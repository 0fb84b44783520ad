# The runtime on real verbs, as a library with its headers and a pkg-config file.
HOST_OBJECTS = $(POSIX_OBJECTS) $(call objects,transports/host)

PUBLIC_HEADERS := $(wildcard core/base/*.h) core/fragment/fragment.h \
	$(addprefix core/job/,host.h launcher.h member.h proxy.h runtime.h settings.h) \
	$(addprefix core/p2p/,p2p.h transport.h) $(addprefix core/qos/,attributes.h qos.h) \
	$(addprefix core/iof/,iof.h proxy.h service.h) $(addprefix core/wire/,buffer.h type.h) \
	$(addprefix core/registry/,client.h command.h gate.h server.h types.h)

PRODUCTS += $(PUBLIC_HEADERS:%=$(BUILD)/include/weft/%)
PRODUCTS_verbs += $(BUILD)/lib/libweft.so $(BUILD)/lib/pkgconfig/weft.pc

$(BUILD)/include/weft/core/%.h: core/%.h
	@mkdir -p $(@D); cp $< $@

$(BUILD)/lib/libweft.so: $(CORE_OBJECTS) $(call objects,transports/verbs transports/posix) \
		$(call objects,transports/host)
	$(call step,LINK) $(LINK) -shared -Wl,-Bsymbolic-functions,-soname,libweft.so $^ -o $@ -libverbs

vpath %.pc.in transports/host transports/mpi
$(BUILD)/lib/pkgconfig/%.pc: %.pc.in $(FLAGS_FILE)
	$(call step,GEN) sed 's/@VERSION@/$(VERSION)/' $< >$@
