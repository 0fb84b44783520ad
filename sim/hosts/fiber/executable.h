/*
 * The file of a program from weftcc. It is an ordinary position-independent executable, so that any
 * objects and any build system can make one. dlopen refuses those, but only because of a flag.
 */
#ifndef WEFT_FIBER_EXECUTABLE_H
#define WEFT_FIBER_EXECUTABLE_H

#include <stdint.h>

/* False also if the file cannot be read. */
bool weft_executable_has_note(const char *path);

/*
 * Returns the descriptor of a copy in memory that dlopen accepts, and which finds its libraries
 * where the original would. On failure returns -1, with a phrase in `*why`.
 */
int weft_executable_copy(const char *path, uintptr_t *entry, const char **why);

#endif
