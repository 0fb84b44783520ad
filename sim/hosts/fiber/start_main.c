/* Whatever links the MPI library gets this too, which is all that the simulator needs of it. */
#include <elf.h>

#include "sim/hosts/fiber/note.h"

__attribute__((used, section(".note.weft"), aligned(4))) static const struct {
    Elf64_Nhdr header;
    char owner[(sizeof WEFT_NOTE_OWNER + 3) / 4 * 4];
    char room[WEFT_NOTE_ROOM_BYTES];
} note = {{sizeof WEFT_NOTE_OWNER, WEFT_NOTE_ROOM_BYTES, WEFT_NOTE_PROGRAM}, WEFT_NOTE_OWNER, ""};

/* Binding this name tells the simulator that the program is mapped: see module.c. */
void weft_program_mapped(void);
__attribute__((used, retain)) static void (*const mapped)(void) = weft_program_mapped;
