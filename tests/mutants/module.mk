# make mutants [MUTANTS='I1 Q2'] plants each defect in a scratch copy, and sees what catches it.
PACKAGES_test += patch

.PHONY: mutants
mutants:
	$(call need_packages,$(BUILD_PACKAGES) patch python3)
	+@$(SUBMAKE) all
	+@python3 tests/mutants/mutants.py --build $(BUILD) $(MUTANTS)
