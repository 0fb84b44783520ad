# Each tests/fuzz/NAME.c is a libFuzzer target, linked with core and the unit tests' fakes.
# One that needs more adds prerequisites and FUZZ_LIBS to $(BUILD)/fuzzers/NAME.
# tests/fuzz/corpus/NAME holds any seeds, and FUZZ_SEEDS_NAME names more folders of them.
#
#   make fuzz [FUZZ_SECONDS=600] [FUZZERS='wire qos']

FUZZ_PACKAGES := clang-22 libclang-rt-22-dev
PACKAGES_ci += $(FUZZ_PACKAGES)

FUZZ_SECONDS ?= 5
FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_FAKES := $(call object_of,$(addprefix tests/unit/support/,fake_system.c fake_control.c))
FUZZ_SEEDS_scenario := scenarios/library tests/stored
FUZZ_SEEDS_replay := tests/stored
FUZZ_SEEDS_result := tests/stored

.PHONY: fuzz fuzzers
fuzz:
	$(call need_packages,$(BUILD_PACKAGES) $(FUZZ_PACKAGES))
	+@$(SUBMAKE) fuzzers BUILD=$(BUILD)/fuzz CC=clang-22 SANITIZE=yes OPT='-O1 -fsanitize=fuzzer-no-link'

fuzzers: $(FUZZERS:%=fuzz-%)

$(FUZZERS:%=$(BUILD)/fuzzers/%): $(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%.o $(CORE_OBJECTS) \
		$(FUZZ_FAKES)
	$(call step,LINK) $(LINK) -fsanitize=fuzzer $^ -o $@ $(FUZZ_LIBS)

# What it learns stays in the build folder, and so does an input that fails.
fuzz-%: $(BUILD)/fuzzers/%
	@mkdir -p $<.corpus
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -len_control=0 -close_fd_mask=3 \
		-artifact_prefix=$<. $<.corpus $(wildcard tests/fuzz/corpus/$*) $(FUZZ_SEEDS_$*) >$<.log 2>&1 || \
		{ tail -n 60 $<.log; exit 1; }
	@echo "  FUZZ $*: $$(tail -n 1 $<.log)"
