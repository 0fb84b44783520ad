PACKAGES_test += parallel

# Needs root, for Slurm's daemons and their namespaces.
.PHONY: test-slurm
test-slurm:
	$(call need_packages,$(BUILD_PACKAGES) $(PACKAGES_test) slurmctld slurmd slurm-client munge iproute2)
	+@$(SUBMAKE) all
	@pytest-3 -c tests/pytest.ini tests/sweeps/under_slurm.py
