# These boot a QEMU guest, so none is part of `make test`.
.PHONY: test-rxe test-rxe-slurm bench-rxe
RXE_TEST_PACKAGES = $(BUILD_PACKAGES) $(RXE_PACKAGES) python3-pytest python3-yaml

# Installing OpenSSH's server would start it on this machine, so it is only unpacked.
SSHD_LIBRARIES = $(shell apt-cache depends --important openssh-server | awk '/^  Depends: lib/ {print $$2}')
$(BUILD)/tests/sshd/usr/sbin/sshd:
	$(call need_packages,openssh-client $(SSHD_LIBRARIES))
	@rm -rf $(BUILD)/tests/sshd; mkdir -p $(BUILD)/tests/sshd
	@cd $(BUILD)/tests/sshd && apt-get download -qq openssh-server && dpkg-deb -x *.deb .

test-rxe:
	$(call need_packages,$(RXE_TEST_PACKAGES) procps)
	+@$(SUBMAKE) all $(BUILD)/tests/sshd/usr/sbin/sshd
	@pytest-3 -c tests/pytest.ini tests/rxe/on_rxe.py $(TESTS)

test-rxe-slurm:
	$(call need_packages,$(RXE_TEST_PACKAGES) procps slurmctld slurmd slurm-client munge)
	+@$(SUBMAKE) all
	@pytest-3 -c tests/pytest.ini tests/rxe/in_slurm.py

bench-rxe:
	$(call need_packages,$(RXE_TEST_PACKAGES) perftest openmpi-bin libopenmpi-dev)
	+@$(SUBMAKE) all
	@PYTHONPATH=tests python3 tests/rxe/bench.py
