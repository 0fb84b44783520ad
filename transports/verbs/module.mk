PACKAGES += libibverbs-dev

TRANSPORT_OBJECTS := $(call objects,transports/verbs)
