PACKAGES_sim += libsimgrid-dev libboost-dev libdw-dev

# Modules below this folder append the objects and libraries that the simulator links.
SIM_OBJECTS := $(call objects,$(addprefix sim/,engine fabric device verbs hosts explore))
SIM_LIBS := -lsimgrid -ldw -lstdc++ -lm
