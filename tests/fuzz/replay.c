/* Any bytes as a replay file: it is refused, or its choices can be played and told. */
#include "scenarios/explore/replay_file.h"

#include <stdlib.h>

#include "core/base/assert.h"
#include "sim/explore/story.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *in = fmemopen((void *)data, size, "r");
    if (!in) {
        return 0;
    }
    char *error;
    struct weft_replay *replay = weft_replay_load_stream(in, "fuzz.replay", &error);
    fclose(in);
    WEFT_ASSERT(!replay != !error);
    if (replay) {
        weft_playback_destroy(weft_playback_create(&replay->schedule, NULL, 0));
        for (size_t i = 0; i < replay->schedule.count; i++) {
            free(weft_story_sentence(&replay->schedule.decisions[i]));
        }
        weft_replay_destroy(replay);
    }
    free(error);
    return 0;
}
