/* What libibverbs.so.1 exports without declaring it in an installed header. */
#ifndef WEFT_VERBS_EXPORTS_H
#define WEFT_VERBS_EXPORTS_H

#include <stddef.h>

const char *ibv_get_sysfs_path(void);

/* The file's text without its last newline. Returns its length, or -1. */
int ibv_read_sysfs_file(const char *folder, const char *file, char *buffer, size_t size);

#endif
