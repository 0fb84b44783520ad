#include "scenarios/rxe/archive.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void write_padded(int archive, struct weft_span bytes)
{
    weft_rxe_write(archive, bytes);
    weft_rxe_write(archive, (struct weft_span){"\0\0\0", -bytes.length % 4});
}

static void add(int archive, const char *name, unsigned mode, struct weft_span content)
{
    /* Inode, mode, owner, group, links, time, size, four device numbers, name size, checksum. */
    char *header = weft_string_format("070701%08X%08X%016X%08X%08X%08zX%032X%08zX%08X%s", 0U, mode,
                                      0U, 1U, 0U, content.length, 0U, strlen(name) + 1, 0U, name);
    write_padded(archive, (struct weft_span){header, strlen(header) + 1});
    write_padded(archive, content);
    free(header);
}

void weft_archive_add_folder(int archive, const char *name)
{
    add(archive, name, S_IFDIR | 0755, (struct weft_span){0});
}

void weft_archive_add_file(int archive, const char *name, struct weft_span content)
{
    add(archive, name, S_IFREG | 0755, content);
}
