PACKAGES_ci += lcov

COVERAGE_DIR := $(BUILD)/coverage
# lcov 2 renamed the setting, and is strict about things that gcc's output does not keep to.
LCOV_FLAGS = $(if $(findstring version 1.,$(shell lcov --version)),--rc lcov_branch_coverage=1,\
	--rc branch_coverage=1 --ignore-errors inconsistent,mismatch,negative,unused) --quiet

.PHONY: coverage
coverage:
	$(call need_packages,$(BUILD_PACKAGES) $(PACKAGES_test) lcov)
	@mkdir -p $(COVERAGE_DIR)
	@find $(COVERAGE_DIR) -name '*.gcda' -delete
	+@$(SUBMAKE) test BUILD=$(COVERAGE_DIR)/build OPT=-O0 INSTRUMENT=--coverage DEPS=no
	lcov $(LCOV_FLAGS) --capture --directory $(COVERAGE_DIR)/build/obj --base-directory . \
		--no-external --exclude '*/tests/*' --output-file $(COVERAGE_DIR)/lcov.info
	genhtml $(LCOV_FLAGS) --prefix $(CURDIR) --output-directory $(COVERAGE_DIR)/html \
		$(COVERAGE_DIR)/lcov.info
	@lcov $(filter-out --quiet,$(LCOV_FLAGS)) --summary $(COVERAGE_DIR)/lcov.info
