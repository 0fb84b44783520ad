/* What the stubs that mirror-symbols generates call. */
#ifndef WEFT_VERBS_STUBS_H
#define WEFT_VERBS_STUBS_H

/* For a function that has nothing to do here. */
int weft_verbs_ignored(void);

/* For any other: names it, and aborts. */
[[noreturn]] void weft_verbs_missing(const char *name);

#endif
