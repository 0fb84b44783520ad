/* Arguments that name a file, or a folder of files. */
#ifndef WEFT_WALK_H
#define WEFT_WALK_H

struct weft_walk {
    const char *const *extensions; /* Such as ".yaml"; ends with NULL. */
    const char *ignored_folder;    /* A name, or NULL. Hidden files and folders are ignored too. */
    /* `named` if it is the argument itself. False, having said why, for a bad file. */
    bool (*visit)(void *context, const char *path, bool named);
    void *context;
};

/*
 * Visits `path`, or if that is a folder each file below it with such an extension, in order of
 * name. False, having said why, if any visit fails or the folder has no such file.
 */
bool weft_walk(const struct weft_walk *walk, const char *path);

#endif
