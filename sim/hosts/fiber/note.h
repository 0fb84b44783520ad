/* The ELF note by which a program from weftcc is known. */
#ifndef WEFT_FIBER_NOTE_H
#define WEFT_FIBER_NOTE_H

#define WEFT_NOTE_OWNER "weft"

/* Its description is empty room, into which the simulator's copy gets a library search path. */
enum { WEFT_NOTE_PROGRAM = 1, WEFT_NOTE_ROOM_BYTES = 2048 };

#endif
