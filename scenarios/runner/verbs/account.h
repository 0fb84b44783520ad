/*
 * What a proxy or a rank of scenario traffic tells the launcher as it ends: its failure, its tally
 * and its notes. An account is one line on the proxy's standard output, so no fault can touch it.
 */
#ifndef WEFT_VERBS_ACCOUNT_H
#define WEFT_VERBS_ACCOUNT_H

#include "scenarios/traffic/tally.h"

/* `tally` may be NULL. */
void weft_account_write(int descriptor, const struct weft_result *result,
                        const struct weft_tally *tally);

/* Adds one to the launcher's own, keeping the first failure. False if the line is not one. */
bool weft_account_merge(struct weft_span line, struct weft_result *result,
                        struct weft_tally *tally);

#endif
