/* Whatever links the MPI library gets this too, which is all that the simulator needs of it. */
#include "sim/hosts/fiber/note.h"

__attribute__((used, section(".note.weft"), aligned(4))) static const struct {
    struct weft_note_header header;
    char room[WEFT_NOTE_ROOM_BYTES];
} note = {WEFT_NOTE_HEADER, ""};

/* Binding this name tells the simulator that the program is mapped: see module.c. */
void weft_program_mapped(void);
__attribute__((used, retain)) static void (*const mapped)(void) = weft_program_mapped;
