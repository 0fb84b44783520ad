PACKAGES_test += libcunit1-dev gdb patch python3-pytest python3-pytest-xdist
PACKAGES_ci += clang-format-22 clang-tidy-22

UNIT_OBJECTS := $(call objects,$(shell find tests/unit -type d))
UNIT_LINKS = $(sort $(CORE_OBJECTS) $(TRANSPORT_OBJECTS) $(SIM_OBJECTS) $(SCENARIO_OBJECTS) \
	$(SIM_RUNNER_OBJECTS))
TEST_PRODUCTS += $(BUILD)/tests/unit

$(BUILD)/tests/unit: $(call object_of,tests/unit/unit_main.c) $(UNIT_OBJECTS) $(UNIT_LINKS)
	$(call step,LINK) $(LINK) $^ -o $@ -lcunit $(SCENARIO_LIBS) $(SIM_LIBS)

.PHONY: test test-products lint format
test-products: all $(TEST_PRODUCTS)

# TESTS passes arguments to pytest, as in `make test TESTS='-k qos'`.
test:
	$(call need_packages,$(BUILD_PACKAGES) $(PACKAGES_test))
	+@$(SUBMAKE) test-products
	@pytest-3 -c tests/pytest.ini -n $(JOBS) $(or $(TESTS),tests)

LINTED = $(filter-out tests/stored/%,$(shell find $(LAYERS) -name '*.[ch]' -o -name '*.cpp'))
TIDY_STAMPS = $(patsubst %,$(BUILD)/tidy/%.ok,$(filter-out %.h,$(LINTED)))

format:
	@clang-format-22 -i $(LINTED)

lint:
	@clang-format-22 --dry-run --Werror $(LINTED)
	+@$(SUBMAKE) -k $(TIDY_STAMPS)

# TIDY_FLAGS holds the include paths of sources that the build does not compile itself.
$(BUILD)/tidy/%.ok: % .clang-tidy
	@mkdir -p $(@D)
	@clang-tidy-22 --quiet $< -- $(WEFT_CPPFLAGS) $(TIDY_FLAGS) \
		$(if $(filter %.c,$<),$(C_STANDARD),$(CXX_STANDARD)) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@mv $@.log $@
