# make coverage [SCENARIOS=PATH] [BASE=lcov.info]: see docs/coverage.md.

COVERAGE_DIR := $(BUILD)/coverage
COVERED := $(COVERAGE_DIR)/build
COVERED_MAKE = $(SUBMAKE) BUILD=$(COVERED) OPT=-O0 MEASURED=yes DEPS=no

# Counting in the tests' own code and in xxHash's would only cost time.
ifeq ($(MEASURED),yes)
INSTRUMENT += --coverage '-fprofile-exclude-files=^tests/;/xxhash.h'
LINK_FLAGS += $(BUILD)/counts.o -Wl,--wrap=_exit,--wrap=execv,--wrap=execvp
endif

$(BUILD)/counts.o: coverage/counts.c
	$(call step,CC) $(CC) $(C_STANDARD) -D_GNU_SOURCE -fPIC -fvisibility=hidden $(C_WARNINGS) -c $< -o $@

# lcov 2 renamed the setting for branches, and is strict about things that gcc does not keep to.
LCOV_1_FLAGS := --rc lcov_branch_coverage=1
LCOV_2_FLAGS := --rc branch_coverage=1 --ignore-errors inconsistent,mismatch,negative,unused,empty,gcov,source
LCOV_FLAGS = --quiet $(LCOV_$(if $(findstring version 1.,$(shell lcov --version)),1,2)_FLAGS)
# lcov warns of each file that holds only data, so what it says is shown only if it fails.
quietly = $1 >$(COVERAGE_DIR)/lcov.log 2>&1 || { cat $(COVERAGE_DIR)/lcov.log >&2; exit 1; }
CAPTURE = lcov $(LCOV_FLAGS) --capture --directory $(COVERED)/obj --base-directory . --no-external

# Without libjson-xs-perl, lcov 1.16 reads gcov's output many times more slowly.
.PHONY: coverage
coverage:
	$(call need_packages,$(BUILD_PACKAGES) $(PACKAGES_test) lcov libjson-xs-perl)
	@mkdir -p $(COVERAGE_DIR) && cp '$(or $(BASE),/dev/null)' $(COVERAGE_DIR)/base.info
	+@$(COVERED_MAKE) $(COVERED)/counts.o
	+@$(COVERED_MAKE) $(if $(SCENARIOS),all,test-products)
	@find $(COVERED) -name '*.gcda' -delete
	+@$(if $(SCENARIOS),$(COVERED)/bin/weft run --out $(COVERAGE_DIR)/out $(SCENARIOS),$(COVERED_MAKE) test)
	@$(call quietly,$(CAPTURE) --initial --output-file $(COVERAGE_DIR)/built.info)
	@$(call quietly,$(CAPTURE) --output-file $(COVERAGE_DIR)/reached.info)
	@python3 coverage/report.py join $(addprefix $(COVERAGE_DIR)/,built.info reached.info lcov.info)
	@rm -rf $(COVERAGE_DIR)/html
	@$(call quietly,genhtml $(LCOV_FLAGS) --output-directory $(COVERAGE_DIR)/html $(COVERAGE_DIR)/lcov.info)
	@python3 coverage/report.py judge $(COVERAGE_DIR)/lcov.info \
		$(if $(SCENARIOS),,--floors coverage/floors.txt) $(if $(BASE),--base $(COVERAGE_DIR)/base.info)
