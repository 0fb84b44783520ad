/* Ties the launcher's own standard streams to those of the ranks. */
#ifndef WEFT_JOB_CONSOLE_H
#define WEFT_JOB_CONSOLE_H

#include "core/iof/proxy.h"

/* Sends descriptor 0 to rank 0, whose proxy must have published its sink. */
WEFT_MUST_CHECK enum weft_status weft_console_push_input(struct weft_iof_proxy *iof);

/* Brings every rank's output and error to descriptors 1 and 2. `closed` is told if a write fails.
 */
WEFT_MUST_CHECK enum weft_status weft_console_pull_outputs(struct weft_iof_proxy *iof,
                                                           weft_iof_done *closed, void *context);

#endif
