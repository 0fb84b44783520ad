# What the job's tests link beyond core.
$(BUILD)/fuzzers/job: $(call object_of,tests/unit/support/fake_cluster.c)
$(BUILD)/tests/unit: $(POSIX_OBJECTS)
