#include "scenarios/cli/walk.h"

#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "scenarios/format/memory.h"

static bool is_wanted(const struct weft_walk *walk, const FTSENT *entry)
{
    const char *dot = strrchr(entry->fts_name, '.');
    bool folder =
        entry->fts_info == FTS_D || entry->fts_info == FTS_DP || entry->fts_info == FTS_DC;
    for (const char *const *extension = walk->extensions; dot && !folder && *extension;
         extension++) {
        if (strcasecmp(dot, *extension) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_ignored(const struct weft_walk *walk, const FTSENT *entry)
{
    return entry->fts_level > 0 &&
           (*entry->fts_name == '.' ||
            (walk->ignored_folder && strcmp(entry->fts_name, walk->ignored_folder) == 0));
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

bool weft_walk(const struct weft_walk *walk, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
        return walk->visit(walk->context, path, true);
    }
    FTS *tree =
        weft_need(fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name));
    bool good = true, found = false;
    for (FTSENT *entry; (entry = fts_read(tree));) {
        if (is_ignored(walk, entry)) {
            fts_set(tree, entry, FTS_SKIP);
        } else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR) {
            fprintf(stderr, "%s: error: %s\n", entry->fts_path, strerror(entry->fts_errno));
            good = false;
        } else if (is_wanted(walk, entry)) {
            found = true;
            good &= walk->visit(walk->context, entry->fts_path, false);
        }
    }
    fts_close(tree);
    if (good && !found) {
        fprintf(stderr, "%s: error: this folder has no %s file\n", path, walk->extensions[0]);
    }
    return good && found;
}
