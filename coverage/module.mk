# make coverage [SCENARIOS=PATH] [BASE=lcov.info]: see docs/coverage.md.

COVERAGE_DIR := $(BUILD)/coverage
COVERED := $(COVERAGE_DIR)/build
COVERED_MAKE = $(SUBMAKE) BUILD=$(COVERED) OPT=-O0 INSTRUMENT=--coverage DEPS=no
# lcov 2 renamed the setting for branches, and is strict about things that gcc does not keep to.
LCOV_1_FLAGS := --rc lcov_branch_coverage=1
LCOV_2_FLAGS := --rc branch_coverage=1 --ignore-errors inconsistent,mismatch,negative,unused
LCOV_FLAGS = --quiet $(LCOV_$(if $(findstring version 1.,$(shell lcov --version)),1,2)_FLAGS)
CAPTURE = lcov $(LCOV_FLAGS) --capture --directory $(COVERED)/obj --base-directory . --no-external

.PHONY: coverage
coverage:
	$(call need_packages,$(BUILD_PACKAGES) $(PACKAGES_test) lcov)
	+@$(COVERED_MAKE) $(if $(SCENARIOS),all,test-products)
	@find $(COVERED) -name '*.gcda' -delete
	+@$(if $(SCENARIOS),$(COVERED)/bin/weft run --out $(COVERAGE_DIR)/out $(SCENARIOS),$(COVERED_MAKE) test)
	@$(CAPTURE) --initial --output-file $(COVERAGE_DIR)/built.info
	@$(CAPTURE) --output-file $(COVERAGE_DIR)/reached.info
	@python3 coverage/report.py join $(addprefix $(COVERAGE_DIR)/,built.info reached.info lcov.info)
	@genhtml $(LCOV_FLAGS) --output-directory $(COVERAGE_DIR)/html $(COVERAGE_DIR)/lcov.info
	@python3 coverage/report.py judge $(COVERAGE_DIR)/lcov.info \
		$(if $(SCENARIOS),,--floors coverage/floors.txt) $(if $(BASE),--base '$(BASE)')
