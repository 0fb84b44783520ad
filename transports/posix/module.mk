POSIX_OBJECTS := $(call objects,transports/posix)
