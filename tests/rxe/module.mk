# Both boot a QEMU guest, so neither is part of `make test`.
.PHONY: test-rxe bench-rxe
RXE_TEST_PACKAGES = $(BUILD_PACKAGES) $(RXE_PACKAGES) python3-pytest python3-yaml

test-rxe:
	$(call need_packages,$(RXE_TEST_PACKAGES) openssh-client openssh-server procps)
	+@$(SUBMAKE) all
	@WEFT_BUILD=$(abspath $(BUILD)) pytest-3 -c tests/pytest.ini tests/rxe/on_rxe.py $(TESTS)

bench-rxe:
	$(call need_packages,$(RXE_TEST_PACKAGES) perftest openmpi-bin libopenmpi-dev)
	+@$(SUBMAKE) all
	@WEFT_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests python3 tests/rxe/bench.py
