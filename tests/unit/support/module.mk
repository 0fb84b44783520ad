# The fragment transport's fuzzer and benchmark run on the unit tests' fake ranks.
FAKE_RANK_OBJECTS := $(call object_of,$(addprefix tests/unit/support/,fake_rdma.c fake_ranks.c))

$(BUILD)/fuzzers/fragment: $(FAKE_RANK_OBJECTS)
