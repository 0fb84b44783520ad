/* The parts of the replacement libibverbs.so.1 that the simulator's own copy does not need. */
#ifndef WEFT_VERBS_EXPORTS_H
#define WEFT_VERBS_EXPORTS_H

#include <stddef.h>

const char *ibv_get_sysfs_path(void);

/* The file's text without its last newline. Returns its length, or -1. */
int ibv_read_sysfs_file(const char *folder, const char *file, char *buffer, size_t size);

/* What generated stubs call: for a function with nothing to do here, and for any other. */
int weft_verbs_ignored(void);
_Noreturn void weft_verbs_missing(const char *name);

#endif
