#include "sim/verbs/shared/stubs.h"

#include <stdio.h>
#include <stdlib.h>

int weft_verbs_ignored(void)
{
    return 0;
}

void weft_verbs_missing(const char *name)
{
    fprintf(stderr, "weft: the virtual device does not support %s\n", name);
    abort();
}
