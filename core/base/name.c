#include "core/base/name.h"

#include <stdio.h>

struct weft_name_text weft_name_format(struct weft_name name)
{
    struct weft_name_text out = {"launcher"};
    if (name.job == WEFT_JOB_APPLICATION) {
        snprintf(out.text, sizeof out.text, "rank %u", name.rank);
    } else if (name.job != WEFT_JOB_DAEMONS) {
        snprintf(out.text, sizeof out.text, "rank %u of job %u", name.rank, name.job);
    } else if (name.rank > 0) {
        snprintf(out.text, sizeof out.text, "proxy n%u", name.rank - 1);
    }
    return out;
}
