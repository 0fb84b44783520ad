TIDY_FLAGS += -Icore/mpi/include

MPI_TEST_SOURCES := $(wildcard tests/mpi/standard/*.c tests/mpi/programs/*.c tests/races/mpi/*.c)
MPI_TEST_HEADERS := $(wildcard tests/mpi/*/*.h tests/races/mpi/*.h core/mpi/include/*.h)
MPI_TEST_PROGRAMS := $(MPI_TEST_SOURCES:%.c=$(BUILD)/%)
MPI_TEST_FLAGS = -D_GNU_SOURCE -Wall -Wextra $(filter -Werror,$(WARNINGS))
MPI_TOOLCHAIN := $(addprefix $(BUILD)/,bin/weftcc bin/weftcxx lib/libweft-mpi.so lib/$(MPI_SONAME)) \
	$(patsubst core/mpi/include/%,$(BUILD)/include/weft/mpi/%,$(wildcard core/mpi/include/*))
MPI_CXX_PROGRAMS := $(patsubst %.cpp,$(BUILD)/%,$(wildcard tests/mpi/programs/*.cpp))
test-products: $(MPI_TEST_PROGRAMS) $(MPI_CXX_PROGRAMS)

$(MPI_TEST_PROGRAMS): $(BUILD)/%: %.c $(MPI_TEST_HEADERS) $(BUILD)/lib/weft-start.o | $(MPI_TOOLCHAIN)
	$(call step,CC) $(BUILD)/bin/weftcc $(MPI_TEST_FLAGS) $< -o $@ -Wl,--as-needed -libverbs

$(BUILD)/tests/mpi/programs/hybrid: MPI_TEST_FLAGS += -fopenmp
$(BUILD)/tests/mpi/programs/fortified: MPI_TEST_FLAGS += -O2 -D_FORTIFY_SOURCE=2

$(MPI_CXX_PROGRAMS): $(BUILD)/%: %.cpp $(MPI_TEST_HEADERS) $(BUILD)/lib/weft-start.o | $(MPI_TOOLCHAIN)
	$(call step,CXX) $(BUILD)/bin/weftcxx $(MPI_TEST_FLAGS) $< -o $@

# The same programs under Open MPI, on shared memory alone, which shows that they test the standard.
OPEN_MPI_PROGRAMS := $(patsubst tests/mpi/standard/%.c,$(BUILD)/tests/open-mpi/%,\
	$(wildcard tests/mpi/standard/*.c))
OPEN_MPI_RUN := timeout -k 5 60 mpirun.openmpi --allow-run-as-root --oversubscribe --host localhost \
	--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo

$(OPEN_MPI_PROGRAMS): $(BUILD)/tests/open-mpi/%: tests/mpi/standard/%.c $(MPI_TEST_HEADERS)
	$(call step,CC) mpicc.openmpi -Wno-deprecated-declarations $< -o $@

.PHONY: test-open-mpi test-mpi-seeds
test-open-mpi:
	$(call need_packages,libopenmpi-dev openmpi-bin)
	+@$(SUBMAKE) $(OPEN_MPI_PROGRAMS)
	@for program in $(OPEN_MPI_PROGRAMS); do for ranks in 1 2 3 4 7; do \
		printf '%s on %s: ' $${program##*/} $$ranks; \
		$(OPEN_MPI_RUN) -n $$ranks $$program || exit 1; done; done

# The long search for false alarms.
test-mpi-seeds:
	+@WEFT_MPI_SEEDS=2000 $(SUBMAKE) test TESTS='tests/mpi tests/races/mpi -k "every_seed or allocations"'
