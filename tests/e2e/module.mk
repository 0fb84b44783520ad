# Compares this build's digests with those of another, by default one without optimisation.
OTHER_BUILD ?= OPT=-O0

.PHONY: test-builds
test-builds:
	$(call need_packages,$(BUILD_PACKAGES) $(PACKAGES_test))
	+@$(SUBMAKE) all BACKEND=sim
	+@$(SUBMAKE) all BACKEND=sim BUILD=$(BUILD)/other $(OTHER_BUILD)
	@WEFT_BUILD=$(abspath $(BUILD)) WEFT_OTHER_BUILD=$(abspath $(BUILD)/other) \
		pytest-3 -c tests/pytest.ini -n $(JOBS) tests/e2e/compare_builds.py
