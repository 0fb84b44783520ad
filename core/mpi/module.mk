MPI_OBJECTS := $(call objects,core/mpi)
MPI_SONAME := libweft-mpi.so.0

PRODUCTS += $(patsubst core/mpi/include/%,$(BUILD)/include/weft/mpi/%,$(wildcard core/mpi/include/*))
$(BUILD)/include/weft/mpi/%.h: core/mpi/include/%.h
	@mkdir -p $(@D); cp $< $@

# Descriptions of arguments name only the fields that they use.
$(MPI_OBJECTS): C_WARNINGS += -Wno-missing-field-initializers
