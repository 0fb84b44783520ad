/* The ELF note by which a program from weftcc is known. */
#ifndef WEFT_FIBER_NOTE_H
#define WEFT_FIBER_NOTE_H

#include <elf.h>

#define WEFT_NOTE_OWNER "weft"

/* Its description is empty room, into which the simulator's copy gets a library search path. */
enum { WEFT_NOTE_PROGRAM = 1, WEFT_NOTE_ROOM_BYTES = 2048 };

struct weft_note_header {
    Elf64_Nhdr sizes;
    char owner[(sizeof WEFT_NOTE_OWNER + 3) / 4 * 4];
};

#define WEFT_NOTE_HEADER                                                                           \
    {{sizeof WEFT_NOTE_OWNER, WEFT_NOTE_ROOM_BYTES, WEFT_NOTE_PROGRAM}, WEFT_NOTE_OWNER}

#endif
