# Programs that the tests host. They stand for users' binaries, so weft's own flags stay out.
PACKAGES_test += ibverbs-utils perftest libgtest-dev gdb iproute2 infiniband-diags python3 qperf libfabric-bin ucx-utils

HOSTED := $(BUILD)/tests/hosted
HOSTED_CC = $(CC) $(C_STANDARD) -D_GNU_SOURCE -I. -g -pthread $(C_WARNINGS)
HOSTED_CASES := $(wildcard tests/hosted/cases/*.[ch]) tests/races/verbs/pair.h
VERBS_RACES := $(basename $(notdir $(wildcard tests/races/verbs/*.c)))
test-products: $(addprefix $(HOSTED)/,cases cases-asan cases-gcov static contain suite terminal.so) \
	$(VERBS_RACES:%=$(BUILD)/tests/races/verbs/%)

$(HOSTED)/cases: HOSTED_FLAGS := -O1 -fno-inline
$(HOSTED)/cases-asan: HOSTED_FLAGS := -fsanitize=address
$(HOSTED)/cases-gcov: HOSTED_FLAGS := --coverage
# weft reads only gcc's coverage counts.
$(HOSTED)/cases-gcov: private override CC := gcc
$(addprefix $(HOSTED)/,cases cases-asan cases-gcov): $(HOSTED_CASES) $(FLAGS_FILE)
	$(call step,CC) $(HOSTED_CC) $(HOSTED_FLAGS) $(filter %.c,$^) -o $@ -libverbs

$(HOSTED)/static: HOSTED_FLAGS := -static
$(addprefix $(HOSTED)/,static contain): $(HOSTED)/%: tests/hosted/%.c $(FLAGS_FILE)
	$(call step,CC) $(HOSTED_CC) $(HOSTED_FLAGS) $< -o $@

$(HOSTED)/terminal.so: tests/hosted/terminal.c $(FLAGS_FILE)
	$(call step,CC) $(HOSTED_CC) -shared -fPIC $< -o $@

$(HOSTED)/suite: tests/hosted/suite.cpp $(FLAGS_FILE)
	$(call step,CXX) $(CXX) $(CXX_STANDARD) -g $(WARNINGS) $< -o $@ -lgtest -lgtest_main -libverbs -pthread

$(BUILD)/tests/races/verbs/%: tests/races/verbs/%.c $(wildcard tests/races/verbs/*.h) $(FLAGS_FILE)
	$(call step,CC) $(HOSTED_CC) $< -o $@ -Wl,--as-needed -lrdmacm -libverbs

# The same tests with twenty runs of each program and hundreds of seeds.
.PHONY: test-hosted
test-hosted:
	$(call need_packages,openmpi-bin libopenmpi-dev)
	+@WEFT_THOROUGH=1 $(MAKE) test TESTS='$(or $(TESTS),tests/hosted)'
