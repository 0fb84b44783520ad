/* Any bytes as one run of a result file: it is refused, or can be written and read again. */
#include "scenarios/report/result.h"

#include "core/base/assert.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *json = json_loadb((const char *)data, size, 0, NULL);
    struct weft_result result;
    if (weft_result_from_json(&result, json)) {
        json_t *written = weft_result_to_json(&result);
        weft_result_release(&result);
        WEFT_ASSERT(weft_result_from_json(&result, written));
        weft_result_release(&result);
        json_decref(written);
    }
    json_decref(json);
    return 0;
}
