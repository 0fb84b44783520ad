#include "scenarios/runner/verbs/account.h"

#include <stdlib.h>
#include <string.h>

#include "scenarios/format/memory.h"
#include "scenarios/runner/verbs/streams.h"

void weft_account_write(int descriptor, const struct weft_result *result,
                        const struct weft_tally *tally)
{
    char *encoded = tally ? weft_tally_encode(tally) : NULL;
    json_t *json = weft_need(
        json_pack("{s:o, s:s*}", "result", weft_result_to_json(result), "tally", encoded));
    char *text = weft_need(json_dumps(json, JSON_COMPACT));
    /* The first newline ends whatever a remote login script left unfinished. */
    char *line = weft_string_format("\n%s\n", text);
    weft_stream_write(descriptor, line, strlen(line));
    free(line);
    free(text);
    json_decref(json);
    free(encoded);
}

static void merge_result(struct weft_result *result, const struct weft_result *part)
{
    if (result->outcome == WEFT_OUTCOME_PASS && part->outcome != WEFT_OUTCOME_PASS) {
        weft_result_conclude(result, part->outcome, "%s", part->message);
        result->kind = part->kind;
    }
    for (size_t i = 0; i < part->counters.count; i++) {
        weft_result_count(result, part->counters.items[i].name, part->counters.items[i].value);
    }
    for (size_t i = 0; i < part->notes.count; i++) {
        weft_result_note(result, "%s", part->notes.items[i]);
    }
}

bool weft_account_merge(struct weft_span line, struct weft_result *result, struct weft_tally *tally)
{
    json_t *json = json_loadb(line.data, line.length, 0, NULL);
    json_t *entry = json_object_get(json, "result");
    struct weft_result part = {0};
    bool valid = entry && weft_result_from_json(&part, entry);
    const char *encoded = json_string_value(json_object_get(json, "tally"));
    if (valid) {
        merge_result(result, &part);
        valid = !encoded || weft_tally_merge(tally, (struct weft_span){encoded, strlen(encoded)});
    }
    weft_result_release(&part);
    json_decref(json);
    return valid;
}
