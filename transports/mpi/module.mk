# MPI on real verbs. Programs for the simulator link it too, though they never load it there.
PRODUCTS += $(BUILD)/lib/$(MPI_SONAME) $(BUILD)/lib/libweft-mpi.so $(BUILD)/lib/pkgconfig/weft-mpi.pc

$(BUILD)/lib/$(MPI_SONAME): $(CORE_OBJECTS) $(MPI_OBJECTS) \
		$(call objects,$(addprefix transports/,verbs posix host mpi))
	$(call step,LINK) $(LINK) -shared -Wl,-Bsymbolic-functions,-soname,$(MPI_SONAME) $^ -o $@ -libverbs

# A linker script, so that linking the library by any means also marks the program.
$(BUILD)/lib/libweft-mpi.so: $(FLAGS_FILE)
	$(call step,GEN) echo 'INPUT(weft-start.o $(MPI_SONAME))' >$@
