#include "scenarios/traffic/payload.h"

#include <string.h>

#include "core/base/macros.h"

/*
 * Word i of a payload is key + i * STEP. Being odd, the step repeats no word, so bytes at a wrong
 * offset show; and one addition makes the next few words, so checking runs at the speed of memory.
 */
#define STEP WEFT_GOLDEN_RATIO

typedef uint64_t words __attribute__((vector_size(16)));

enum { WORD = sizeof(uint64_t), BLOCK = 4 * sizeof(words) };

static uint64_t word_at(uint64_t key, uint64_t offset)
{
    return key + offset / WORD * STEP;
}

static uint8_t byte_at(uint64_t key, uint64_t offset)
{
    uint64_t word = word_at(key, offset);
    return ((const uint8_t *)&word)[offset % WORD];
}

static words words_at(uint64_t key, uint64_t offset)
{
    return (words){word_at(key, offset), word_at(key, offset + WORD)};
}

void weft_payload_fill(void *buffer, size_t length, uint64_t key, uint64_t offset)
{
    uint8_t *out = buffer;
    size_t done = 0;
    for (; done < length && (offset + done) % WORD; done++) {
        out[done] = byte_at(key, offset + done);
    }
    for (words next = words_at(key, offset + done); length - done >= BLOCK;) {
#pragma GCC unroll 4
        for (size_t i = 0; i < BLOCK / sizeof next; i++) {
            memcpy(out + done, &next, sizeof next);
            next += 2 * STEP;
            done += sizeof next;
        }
    }
    for (; length - done >= WORD; done += WORD) {
        memcpy(out + done, &(uint64_t){word_at(key, offset + done)}, WORD);
    }
    for (; done < length; done++) {
        out[done] = byte_at(key, offset + done);
    }
}

/* The length of the whole blocks and words that match. `offset` starts a word. */
static size_t match_words(const uint8_t *in, size_t length, uint64_t key, uint64_t offset)
{
    size_t done = 0;
    for (words next = words_at(key, offset); length - done >= BLOCK; done += BLOCK) {
        words difference = {0};
#pragma GCC unroll 4
        for (size_t i = 0; i < BLOCK; i += sizeof next) {
            words found;
            memcpy(&found, in + done + i, sizeof found);
            difference |= found ^ next;
            next += 2 * STEP;
        }
        if (difference[0] | difference[1]) {
            break;
        }
    }
    while (length - done >= WORD &&
           memcmp(in + done, &(uint64_t){word_at(key, offset + done)}, WORD) == 0) {
        done += WORD;
    }
    return done;
}

size_t weft_payload_match(struct weft_span data, uint64_t key, uint64_t offset)
{
    const uint8_t *in = data.data;
    size_t done = 0;
    while (done < data.length) {
        if ((offset + done) % WORD == 0) {
            done += match_words(in + done, data.length - done, key, offset + done);
        }
        if (done == data.length || in[done] != byte_at(key, offset + done)) {
            break;
        }
        done++;
    }
    return done;
}
