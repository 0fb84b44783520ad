# make install [PREFIX=DIR] [DESTDIR=DIR]: a tree that works wherever it is moved.
# make deb: the same tree under /usr, as $(BUILD)/weft_VERSION_ARCHITECTURE.deb.

PREFIX ?= /usr/local
PACKAGES_ci += dpkg-dev

INSTALLED = $(patsubst $(BUILD)/%,%,$(filter $(addprefix $(BUILD)/,bin/% lib/% libexec/% include/%), \
	$(PRODUCTS) $(foreach backend,$(BACKEND),$(PRODUCTS_$(backend)))))

.PHONY: install deb
install: all
	@scenarios/package/install-tree $(BUILD) '$(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))' $(sort $(INSTALLED))

deb:
	$(call need_packages,$(BUILD_PACKAGES) dpkg-dev)
	@rm -rf $(BUILD)/deb
	+@$(SUBMAKE) install DESTDIR=$(BUILD)/deb/debian/weft PREFIX=/usr
	@scenarios/package/build-deb $(BUILD)/deb $(VERSION)
