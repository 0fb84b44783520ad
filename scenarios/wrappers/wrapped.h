/* Commands that only lead to an MPI program: `env X=1 ./solver`, or a script such as libtool's. */
#ifndef WEFT_WRAPPERS_WRAPPED_H
#define WEFT_WRAPPERS_WRAPPED_H

/* The file that a launcher runs for this name: on PATH, or else here. NULL if there is none. */
char *weft_command_find(const char *name);

/* Whether `path` is no MPI program, but one is named in `arguments` or, in a script, in its text.
 */
bool weft_command_wraps(const char *path, char *const *arguments);

#endif
