# What can be done above the device belongs to both workers.
SCENARIO_OBJECTS += $(call objects,scenarios/faults/portable)
