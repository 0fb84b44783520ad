PACKAGES_sim += libboost-context-dev

# The simulator answers to the MPI library's name, so a program that it loads gets MPI from it.
SIM_OBJECTS += $(call objects,sim/hosts/fiber)
SIM_LIBS += -l:libboost_context.a -lelf -Wl,-soname,$(MPI_SONAME) \
	-Wl,--dynamic-list=sim/hosts/fiber/exports.list

# This goes into users' programs, so it is never instrumented.
PRODUCTS += $(BUILD)/lib/weft-start.o
$(BUILD)/lib/weft-start.o: sim/hosts/fiber/start_main.c sim/hosts/fiber/note.h $(FLAGS_FILE)
	$(call step,CC) $(CC) -I. -fPIC $(C_WARNINGS) -c $< -o $@
