#include "core/job/console.h"

enum weft_status weft_console_push_input(struct weft_iof_proxy *iof)
{
    struct weft_iof_source_config config = {.stream = {WEFT_NAME_LAUNCHER, WEFT_IOF_STDIN},
                                            .descriptor = WEFT_IOF_STDIN,
                                            .borrowed = true};
    struct weft_iof_selector target = {WEFT_NAME_OF_RANK(0), WEFT_NAME_EXACT, WEFT_IOF_STDIN};
    struct weft_iof_source *source;
    enum weft_status status = weft_iof_source_create(iof, &config, &source);
    return status == WEFT_OK ? weft_iof_push(source, target, NULL, NULL) : status;
}

enum weft_status weft_console_pull_outputs(struct weft_iof_proxy *iof, weft_iof_done *closed,
                                           void *context)
{
    enum weft_status status = WEFT_OK;
    for (int tag = WEFT_IOF_STDOUT; tag <= WEFT_IOF_STDERR && status == WEFT_OK; tag++) {
        struct weft_iof_sink_config config = {
            .endpoint = {WEFT_NAME_LAUNCHER, WEFT_NAME_EXACT, tag},
            .descriptor = tag,
            .closed = closed,
            .context = context};
        struct weft_iof_selector ranks = {WEFT_NAME_OF_RANK(0), WEFT_NAME_JOB, tag};
        struct weft_iof_sink *sink;
        status = weft_iof_sink_create(iof, &config, &sink);
        if (status == WEFT_OK) {
            status = weft_iof_pull(sink, ranks, NULL, NULL);
        }
    }
    return status;
}
