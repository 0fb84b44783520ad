/* Any bytes as recorded traffic. */
#include "scenarios/format/recording.h"

#include <stdlib.h>

#include "core/base/assert.h"
#include "scenarios/format/decoder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct weft_scenario scenario = {.folder = "/", .ranks = 8};
    static const struct weft_source source = {"fuzz.yaml", "/", "", 0};
    static const struct weft_key key = {"csv", &weft_type_recording, .max = 1 << 30};
    struct weft_arena *arena = weft_arena_create();
    struct weft_decoder decoder = {.arena = arena, .scenario = &scenario};
    struct weft_place place = {&source};
    const struct weft_node *node =
        weft_node_with(arena, NULL, weft_node_scalar(arena, place, "content"),
                       weft_node_scalar(arena, place, weft_arena_copy(arena, data, size)));

    struct weft_recording recording = {0};
    WEFT_ASSERT(weft_decode_key(&decoder, &key, node, &recording) == !decoder.error);
    for (size_t i = 0; i < recording.count; i++) {
        const struct weft_recorded *message = &recording.messages[i];
        WEFT_ASSERT(message->to < scenario.ranks && message->bytes <= key.max && message->tag >= 0);
        WEFT_ASSERT(weft_members_has(&recording.senders, message->from));
        WEFT_ASSERT(i == 0 ? message->time_ns == 0 : message->time_ns >= message[-1].time_ns);
    }
    free(decoder.error);
    weft_arena_destroy(arena);
    return 0;
}
