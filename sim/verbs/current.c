/*
 * The simulator's answer to which process is calling. libibverbs.so.1 is built without this file.
 */
#include "sim/verbs/port.h"

static struct weft_verbs_port *current;

struct weft_verbs_port *weft_verbs_current_port(void)
{
    return current;
}

void weft_verbs_use_port(struct weft_verbs_port *port)
{
    current = port;
}
