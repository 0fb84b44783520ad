# A browser is a large download, so `make test` does without it.
BROWSER_PACKAGES := chromium chromium-driver python3-selenium fonts-dejavu-core

.PHONY: test-browser
test-browser:
	$(call need_packages,$(BUILD_PACKAGES) $(BROWSER_PACKAGES) python3-pytest)
	+@$(SUBMAKE) all
	@pytest-3 -c tests/pytest.ini tests/browser/in_chromium.py $(TESTS)
