BENCH_PROGRAMS := $(patsubst tests/bench/%_main.c,$(BUILD)/bench/%,$(wildcard tests/bench/*_main.c))
BENCH_FAKES := $(call object_of,$(addprefix tests/unit/support/fake_,system.c control.c rdma.c ranks.c))

$(BENCH_PROGRAMS): $(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%_main.o $(CORE_OBJECTS) $(BENCH_FAKES)
	$(call step,LINK) $(LINK) $^ -o $@

# BENCH chooses among the sections of bench.py, as in `make bench BENCH='explore scaling'`.
.PHONY: bench
bench:
	$(call need_packages,$(BUILD_PACKAGES) python3 ibverbs-utils)
	+@$(SUBMAKE) all $(BENCH_PROGRAMS) $(BUILD)/tests/races/verbs/lost_wakeup
	@PYTHONPATH=tests python3 -B tests/bench/bench.py $(BENCH)
