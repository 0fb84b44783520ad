PACKAGES += libbsd-dev uthash-dev libxxhash-dev

CORE_OBJECTS := $(call objects,$(addprefix core/,base wire qos registry iof fragment p2p job))
