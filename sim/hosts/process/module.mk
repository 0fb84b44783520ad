SIM_OBJECTS += $(call objects,sim/hosts/process) $(call object_of,sim/hosts/guest/environment.c)
