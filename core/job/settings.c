#include "core/job/settings.h"

#include "core/iof/iof.h"

struct weft_settings weft_settings_default(void)
{
    return (struct weft_settings){
        .job = {.fanout = 64,
                .probe_after_ns = 1000000000,
                .control_window = 32,
                .control_first_sequence = 1,
                .control_timeout_ns = 2000000},
        .iof_window_bytes = WEFT_IOF_DEFAULT_WINDOW_BYTES,
    };
}
