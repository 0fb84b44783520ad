#include "core/job/letters.h"

#include <string.h>

enum weft_status weft_letters_keep(struct weft_letters *letters, struct weft_system *system,
                                   const struct weft_qos_message *message)
{
    size_t length = 0;
    for (size_t i = 0; i < message->part_count; i++) {
        length += message->parts[i].length;
    }
    struct weft_letter *letter = weft_alloc_cold(system, sizeof *letter + length);
    if (!letter) {
        return WEFT_ERR_MEMORY;
    }
    *letter = (struct weft_letter){.tag = (enum weft_control_tag)message->tag};
    for (size_t i = 0; i < message->part_count; i++) {
        if (message->parts[i].length > 0) {
            memcpy(letter->bytes + letter->length, message->parts[i].data,
                   message->parts[i].length);
            letter->length += message->parts[i].length;
        }
    }
    STAILQ_INSERT_TAIL(letters, letter, link);
    return WEFT_OK;
}

struct weft_letter *weft_letters_take(struct weft_letters *letters)
{
    struct weft_letter *letter = STAILQ_FIRST(letters);
    if (letter) {
        STAILQ_REMOVE_HEAD(letters, link);
    }
    return letter;
}

size_t weft_letters_drop(struct weft_letters *letters, struct weft_system *system)
{
    size_t count = 0;
    for (struct weft_letter *letter; (letter = weft_letters_take(letters)); count++) {
        weft_free(system, letter);
    }
    return count;
}
