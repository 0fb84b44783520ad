# Compares this build's digests with those of another, by default one without optimisation,
# and runs the examples at 100 seeds.
OTHER_BUILD ?= OPT=-O0

.PHONY: test-determinism
test-determinism:
	$(call need_packages,$(BUILD_PACKAGES) $(PACKAGES_test))
	+@$(SUBMAKE) all BACKEND=sim
	+@$(SUBMAKE) all BACKEND=sim BUILD=$(BUILD)/other $(OTHER_BUILD)
	@WEFT_OTHER_BUILD="$$WEFT_BUILD/other" WEFT_EXAMPLE_SEEDS=100 \
		pytest-3 -c tests/pytest.ini -n $(JOBS) tests/e2e/compare_builds.py tests/e2e/test_examples.py
