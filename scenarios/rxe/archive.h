/* Writes an initramfs: the kernel's Documentation/driver-api/early-userspace/buffer-format.rst. */
#ifndef WEFT_RXE_ARCHIVE_H
#define WEFT_RXE_ARCHIVE_H

#include "scenarios/rxe/tool.h"

/* Archives may be joined end to end, and need no trailer. Every file is executable. */
void weft_archive_add_folder(int archive, const char *name);
void weft_archive_add_file(int archive, const char *name, struct weft_span content);

#endif
