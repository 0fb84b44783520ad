#include "core/base/handles.h"

#include "core/base/assert.h"

struct weft_handle_slot {
    void *object;
    uint32_t generation;
    uint32_t next_free;
};

static enum weft_status grow(struct weft_handles *handles, struct weft_system *system)
{
    size_t capacity = handles->capacity ? 2 * (size_t)handles->capacity : 4;
    struct weft_handle_slot *slots =
        capacity > UINT32_MAX
            ? NULL
            : system->ops->resize(system, handles->slots, capacity * sizeof *slots);
    if (!slots) {
        return WEFT_ERR_MEMORY;
    }
    handles->slots = slots;
    handles->capacity = (uint32_t)capacity;
    return WEFT_OK;
}

enum weft_status weft_handles_add(struct weft_handles *handles, struct weft_system *system,
                                  void *object, uint64_t *handle)
{
    WEFT_ASSERT(object);
    if (handles->first_free == 0) {
        if (handles->used == handles->capacity && grow(handles, system) != WEFT_OK) {
            return WEFT_ERR_MEMORY;
        }
        handles->slots[handles->used] = (struct weft_handle_slot){0};
        handles->first_free = ++handles->used;
    }
    struct weft_handle_slot *slot = &handles->slots[handles->first_free - 1];
    *handle = (uint64_t)slot->generation << 32 | handles->first_free;
    handles->first_free = slot->next_free;
    handles->live++;
    slot->object = object;
    return WEFT_OK;
}

void *weft_handles_find(const struct weft_handles *handles, uint64_t handle)
{
    uint32_t index = (uint32_t)handle - 1;
    if (index >= handles->used || handles->slots[index].generation != handle >> 32) {
        return NULL;
    }
    return handles->slots[index].object;
}

void weft_handles_remove(struct weft_handles *handles, uint64_t handle)
{
    WEFT_ASSERT(weft_handles_find(handles, handle));
    struct weft_handle_slot *slot = &handles->slots[(uint32_t)handle - 1];
    slot->object = NULL;
    slot->generation++;
    slot->next_free = handles->first_free;
    handles->first_free = (uint32_t)handle;
    handles->live--;
}

void *weft_handles_at(const struct weft_handles *handles, uint32_t index)
{
    WEFT_ASSERT(index < handles->used);
    return handles->slots[index].object;
}

void weft_handles_release(struct weft_handles *handles, struct weft_system *system)
{
    weft_free(system, handles->slots);
    *handles = (struct weft_handles){0};
}
