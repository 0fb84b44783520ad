#include "sim/hosts/descriptors.h"

#include <string.h>

#include "core/base/assert.h"

/* What Linux gives a pipe. */
enum { PIPE_BYTES = 65536 };

enum kind { READ_END, WRITE_END, FLAG, CONSOLE };

struct weft_descriptor {
    struct weft_descriptors *table;
    enum kind kind;
    bool set;    /* A flag's state. */
    bool listed; /* In the table's `ready`. */
    struct weft_watch *watch;
    struct weft_descriptor *other_end; /* NULL once that is closed. */
    /* A read end holds its pipe's bytes, from `start`. */
    char *bytes;
    uint32_t capacity;
    uint32_t start;
    uint32_t length;
    TAILQ_ENTRY(weft_descriptor) link;
};

static bool is_ready(const struct weft_descriptor *descriptor)
{
    switch (descriptor->kind) {
    case READ_END:
        return descriptor->length > 0 || !descriptor->other_end;
    case WRITE_END:
        return !descriptor->other_end || descriptor->other_end->length < PIPE_BYTES;
    case FLAG:
        return descriptor->set;
    case CONSOLE:
        break;
    }
    return true;
}

static void review(struct weft_descriptor *descriptor)
{
    if (!descriptor || descriptor->listed == (descriptor->watch && is_ready(descriptor))) {
        return;
    }
    struct weft_descriptors *table = descriptor->table;
    descriptor->listed = !descriptor->listed;
    if (descriptor->listed) {
        TAILQ_INSERT_TAIL(&table->ready, descriptor, link);
        table->ready_count++;
        table->wake(table);
    } else {
        TAILQ_REMOVE(&table->ready, descriptor, link);
        table->ready_count--;
    }
}

static struct weft_descriptor *find(const struct weft_descriptors *table, int number)
{
    return number >= 0 && (size_t)number < table->capacity ? table->slots[number] : NULL;
}

static struct weft_descriptor *find_kind(const struct weft_descriptors *table, int number,
                                         enum kind kind)
{
    struct weft_descriptor *descriptor = find(table, number);
    return descriptor && descriptor->kind == kind ? descriptor : NULL;
}

static int add(struct weft_descriptors *table, enum kind kind)
{
    while (find(table, (int)table->first_free)) {
        table->first_free++;
    }
    WEFT_HEAP_RESERVE(table->heap, table->slots, table->capacity, table->first_free + 1);
    struct weft_descriptor *descriptor = WEFT_HEAP_NEW(table->heap, struct weft_descriptor);
    descriptor->table = table;
    descriptor->kind = kind;
    table->slots[table->first_free] = descriptor;
    return (int)table->first_free++;
}

void weft_descriptors_init(struct weft_descriptors *table, struct weft_heap *heap,
                           void (*wake)(struct weft_descriptors *))
{
    *table = (struct weft_descriptors){.wake = wake, .heap = heap};
    TAILQ_INIT(&table->ready);
}

void weft_descriptors_release(struct weft_descriptors *table)
{
    for (size_t number = 0; number < table->capacity; number++) {
        weft_descriptors_close(table, (int)number);
    }
    weft_heap_free(table->heap, table->slots);
    weft_descriptors_init(table, table->heap, table->wake);
}

void weft_descriptors_pipe(struct weft_descriptors *reader, int *reading,
                           struct weft_descriptors *writer, int *writing)
{
    *reading = add(reader, READ_END);
    *writing = add(writer, WRITE_END);
    reader->slots[*reading]->other_end = writer->slots[*writing];
    writer->slots[*writing]->other_end = reader->slots[*reading];
}

int weft_descriptors_flag(struct weft_descriptors *table)
{
    return add(table, FLAG);
}

int weft_descriptors_console(struct weft_descriptors *table)
{
    return add(table, CONSOLE);
}

void weft_descriptors_set_flag(struct weft_descriptors *table, int number, bool set)
{
    struct weft_descriptor *flag = find_kind(table, number, FLAG);
    if (flag) {
        flag->set = set;
        review(flag);
    }
}

bool weft_descriptors_flag_is_set(const struct weft_descriptors *table, int number)
{
    const struct weft_descriptor *flag = find_kind(table, number, FLAG);
    return flag && flag->set;
}

bool weft_descriptors_is_console(const struct weft_descriptors *table, int number)
{
    return find_kind(table, number, CONSOLE) != NULL;
}

enum weft_status weft_descriptors_watch(struct weft_descriptors *table, struct weft_watch *watch)
{
    struct weft_descriptor *descriptor = find(table, watch->descriptor);
    if (!descriptor) {
        return WEFT_ERR_ARGUMENT;
    }
    WEFT_ASSERT(!descriptor->watch);
    descriptor->watch = watch;
    review(descriptor);
    return WEFT_OK;
}

void weft_descriptors_unwatch(struct weft_descriptors *table, struct weft_watch *watch)
{
    struct weft_descriptor *descriptor = find(table, watch->descriptor);
    if (descriptor && descriptor->watch == watch) {
        descriptor->watch = NULL;
        review(descriptor);
    }
}

unsigned weft_descriptors_dispatch(struct weft_descriptors *table)
{
    /* Rotating the list keeps it valid whatever the callbacks close or unwatch. */
    unsigned called = 0;
    for (size_t due = table->ready_count; called < due && table->ready_count > 0; called++) {
        struct weft_descriptor *descriptor = TAILQ_FIRST(&table->ready);
        TAILQ_REMOVE(&table->ready, descriptor, link);
        TAILQ_INSERT_TAIL(&table->ready, descriptor, link);
        descriptor->watch->ready(descriptor->watch);
    }
    return called;
}

enum weft_status weft_descriptors_read(struct weft_descriptors *table, int number, void *buffer,
                                       size_t capacity, size_t *length)
{
    struct weft_descriptor *end = find_kind(table, number, READ_END);
    if (!end) {
        return WEFT_ERR_ARGUMENT;
    }
    if (!is_ready(end)) {
        return WEFT_ERR_AGAIN;
    }
    *length = WEFT_MIN(capacity, end->length);
    if (*length > 0) {
        memcpy(buffer, end->bytes + end->start, *length);
        end->length -= (uint32_t)*length;
        end->start = end->length > 0 ? end->start + (uint32_t)*length : 0;
        review(end);
        review(end->other_end);
    }
    return WEFT_OK;
}

enum weft_status weft_descriptors_write(struct weft_descriptors *table, int number,
                                        const void *data, size_t length, size_t *written)
{
    struct weft_descriptor *end = find_kind(table, number, WRITE_END);
    if (!end) {
        return WEFT_ERR_ARGUMENT;
    }
    struct weft_descriptor *reader = end->other_end;
    if (!reader) {
        return WEFT_ERR_CLOSED;
    }
    if (!is_ready(end)) {
        return WEFT_ERR_AGAIN;
    }
    *written = WEFT_MIN(length, PIPE_BYTES - reader->length);
    if (*written == 0) {
        return WEFT_OK;
    }
    if (reader->start > PIPE_BYTES) {
        memmove(reader->bytes, reader->bytes + reader->start, reader->length);
        reader->start = 0;
    }
    WEFT_HEAP_RESERVE(table->heap, reader->bytes, reader->capacity,
                      reader->start + reader->length + *written);
    memcpy(reader->bytes + reader->start + reader->length, data, *written);
    reader->length += (uint32_t)*written;
    review(end);
    review(reader);
    return WEFT_OK;
}

void weft_descriptors_close(struct weft_descriptors *table, int number)
{
    struct weft_descriptor *descriptor = find(table, number);
    if (!descriptor) {
        return;
    }
    descriptor->watch = NULL;
    review(descriptor);
    if (descriptor->other_end) {
        descriptor->other_end->other_end = NULL;
        review(descriptor->other_end);
    }
    weft_heap_free(table->heap, descriptor->bytes);
    weft_heap_give(table->heap, descriptor, sizeof *descriptor);
    table->slots[number] = NULL;
    table->first_free = WEFT_MIN(table->first_free, (uint32_t)number);
}
