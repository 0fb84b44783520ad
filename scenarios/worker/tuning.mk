# A message passes through hundreds of small functions, most of whose branches are for errors. So
# the worker is built twice: once to count what a training run does, and once to suit those counts.
# The flags are gcc's, and the counters would disturb other instrumentation.
TUNED ?= $(if $(and $(filter -O2,$(OPT)),$(IS_GCC),$(if $(INSTRUMENT),,plain)),yes,no)

TUNED_FOLDERS := $(addprefix core/,base qos fragment p2p job mpi) transports/verbs \
	$(addprefix sim/,engine fabric device verbs hosts hosts/fiber) scenarios/checks scenarios/mpi
# C++; assembly; and the loops of reductions, which would be vectorised only for the types trained on.
UNTUNABLE := $(call object_of,sim/fabric/simgrid.cpp sim/hosts/fiber/aside.c core/mpi/op.c)
TUNABLE := $(filter-out $(UNTUNABLE),$(filter $(call objects,$(TUNED_FOLDERS)),$(WORKER_OBJECTS)))
TUNING := $(BUILD)/tuning

# Only the latest choice has a file, so that the worker is linked again when it changes.
$(TUNING)/chosen-%:
	@mkdir -p $(@D); rm -f $(TUNING)/chosen-*; touch $@

# $(call worker_with,KIND): the worker's objects, with the tunable ones of that kind.
worker_with = $(foreach object,$(WORKER_OBJECTS), \
	$(if $(filter $(object),$(TUNABLE)),$(object:$(BUILD)/obj/%=$(TUNING)/$1/%),$(object)))

# The plain object stands for the headers, and has given any warnings. Both kinds need one -dumpbase,
# which names the file of counts and tells static functions apart.
TUNING_CC = $(CC) $(WEFT_CPPFLAGS) $(WEFT_CFLAGS) -w -dumpbase $(abspath $(TUNING))/counts/$* -c $< -o $@

# Much inlining of what is hot pays. String instructions are slow to start on short copies, and a
# vector load of what was just stored in parts must wait for those stores.
TUNED_FLAGS := -mstringop-strategy=libcall -fno-tree-slp-vectorize -fno-plt $(addprefix --param=, \
	max-inline-insns-auto=400 max-inline-insns-single=400 inline-unit-growth=100 \
	large-stack-frame=4000 large-function-growth=1000 hot-bb-count-ws-permille=999)
TUNED_LINK_FLAGS := -flto=auto -w $(TUNED_FLAGS)

$(TUNING)/counting/%.o: %.c $(BUILD)/obj/%.o
	$(call step,CC) $(TUNING_CC) -fprofile-generate

$(TUNING)/tuned/%.o: %.c $(TUNING)/trained
	$(call step,CC) $(TUNING_CC) -fprofile-use -fprofile-partial-training -flto $(TUNED_FLAGS)

$(TUNING)/weft-sim: $(call worker_with,counting)
	$(call step,LINK) $(LINK) -fprofile-generate $^ -o $@ $(WORKER_LIBS)

$(TUNING)/exchanges: scenarios/worker/training/exchanges.c $(filter $(BUILD)/include/weft/mpi/%,$(PRODUCTS)) \
		$(addprefix $(BUILD)/,bin/weftcc lib/$(MPI_SONAME) lib/libweft-mpi.so lib/weft-start.o)
	$(call step,CC) $(BUILD)/bin/weftcc -O2 $< -o $@

train = $(TUNING)/weft-sim $1 --out $(TUNING)/out $2 </dev/null >$@.log 2>&1 || \
	{ cat $@.log; echo 'help: add TUNED=no to build without the training run'; exit 1; }

$(TUNING)/trained: $(TUNING)/weft-sim $(TUNING)/exchanges scenarios/worker/tuning.mk
	$(call step,GEN) rm -rf $(TUNING)/counts
	@$(call train,run,-n 4 -- $(TUNING)/exchanges 500)
	@$(call train,run,-n 300 -- $(TUNING)/exchanges 5)
	@$(call train,explore,--seeds 40 --jobs 1 -n 4 -- $(TUNING)/exchanges 5)
	@$(call train,run,$(addprefix scenarios/library/,fragment p2p qos))
	@touch $@
