PACKAGES_test += rdmacm-utils perftest python3-pyverbs

# Built as users' programs are: against the installed libraries, with nothing of weft's.
CONFORMANCE_PROBES := $(BUILD)/tests/verbs_probe $(BUILD)/tests/cm_probe
test-products: $(CONFORMANCE_PROBES)

$(CONFORMANCE_PROBES): $(BUILD)/tests/%: tests/conformance/%.c
	$(call step,CC) $(CC) -O1 -g -D_GNU_SOURCE -Wall $< -o $@ -Wl,--as-needed -lrdmacm -libverbs
