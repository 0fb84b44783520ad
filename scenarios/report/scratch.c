#include "scenarios/report/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scenarios/format/memory.h"

const char *weft_scratch_parent(void)
{
    const char *parent = getenv("TMPDIR");
    return parent && parent[0] == '/' ? parent : "/tmp";
}

char *weft_scratch_create(const char *prefix, char **error)
{
    const char *parent = weft_scratch_parent();
    char *path = weft_string_format("%s/%sXXXXXX", parent, prefix);
    if (mkdtemp(path)) {
        return path;
    }
    *error = weft_string_format(
        "cannot make a folder in %s: %s\nhelp: set TMPDIR to one that you may write to", parent,
        strerror(errno));
    free(path);
    return NULL;
}

void weft_scratch_destroy(char *path)
{
    FTS *walk = weft_need(
        fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL));
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_D) {
            chmod(entry->fts_path, S_IRWXU);
        } else {
            unlinkat(AT_FDCWD, entry->fts_path, entry->fts_info == FTS_DP ? AT_REMOVEDIR : 0);
        }
    }
    fts_close(walk);
    free(path);
}
