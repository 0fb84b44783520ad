/* One resident's virtual descriptors: pipes, flags and the console. Private to sim/hosts. */
#ifndef WEFT_DESCRIPTORS_H
#define WEFT_DESCRIPTORS_H

#include "core/base/list.h"
#include "sim/engine/heap.h"

struct weft_descriptors {
    /* Called when a watched descriptor becomes ready. */
    void (*wake)(struct weft_descriptors *table);
    struct weft_descriptor **slots;
    struct weft_heap *heap;
    uint32_t capacity;
    uint32_t first_free; /* No slot before it is free. */
    size_t ready_count;
    TAILQ_HEAD(, weft_descriptor) ready; /* Those that are watched and ready. */
};

void weft_descriptors_init(struct weft_descriptors *table, struct weft_heap *heap,
                           void (*wake)(struct weft_descriptors *));

/* Closes them all. */
void weft_descriptors_release(struct weft_descriptors *table);

/* Each of these takes the lowest free number. */
void weft_descriptors_pipe(struct weft_descriptors *reader, int *reading,
                           struct weft_descriptors *writer, int *writing);
/* A flag carries nothing, and is ready while it is set. */
int weft_descriptors_flag(struct weft_descriptors *table);
/* A console is always ready, and its owner does the reading and writing. */
int weft_descriptors_console(struct weft_descriptors *table);

/* These do nothing, or answer false, for a number that is not such a descriptor. */
void weft_descriptors_set_flag(struct weft_descriptors *table, int number, bool set);
bool weft_descriptors_flag_is_set(const struct weft_descriptors *table, int number);
bool weft_descriptors_is_console(const struct weft_descriptors *table, int number);

/* As the system's operations of the same names. A bad number gives WEFT_ERR_ARGUMENT. */
enum weft_status weft_descriptors_watch(struct weft_descriptors *table, struct weft_watch *watch);
void weft_descriptors_unwatch(struct weft_descriptors *table, struct weft_watch *watch);
unsigned weft_descriptors_dispatch(struct weft_descriptors *table);
enum weft_status weft_descriptors_read(struct weft_descriptors *table, int number, void *buffer,
                                       size_t capacity, size_t *length);
enum weft_status weft_descriptors_write(struct weft_descriptors *table, int number,
                                        const void *data, size_t length, size_t *written);
void weft_descriptors_close(struct weft_descriptors *table, int number);

#endif
