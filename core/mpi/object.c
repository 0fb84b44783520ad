#include "core/mpi/object.h"

#include <string.h>

#include "core/base/assert.h"
#include "core/mpi/process.h"

static uint64_t table_handle(const void *handle)
{
    return (uintptr_t)handle - WEFT_MPI_FIRST_HANDLE;
}

void *weft_mpi_object_create(struct weft_mpi_call *call, const struct weft_mpi_class *class,
                             size_t bytes)
{
    struct weft_mpi *mpi = call->mpi;
    struct weft_mpi_object *object = weft_mpi_alloc(call, bytes);
    if (!object) {
        return NULL;
    }
    uint64_t handle;
    if (weft_handles_add(&mpi->objects, mpi->system, object, &handle) != WEFT_OK) {
        weft_mpi_error_status(call, WEFT_ERR_MEMORY);
        weft_free(mpi->system, object);
        return NULL;
    }
    memset(object, 0, bytes);
    *object =
        (struct weft_mpi_object){class, (void *)(handle + WEFT_MPI_FIRST_HANDLE), 1, 1, false};
    return object;
}

void *weft_mpi_object_find(struct weft_mpi_call *call, const struct weft_mpi_class *class,
                           const void *handle)
{
    struct weft_mpi *mpi = call->mpi;
    struct weft_mpi_object *object = weft_handles_find(&mpi->objects, table_handle(handle));
    /* A callback may be handed an object that the program has freed but MPI still uses. */
    if (object && object->class == class && (object->holds > 0 || mpi->callback_depth > 0)) {
        return object;
    }
    if (handle) {
        weft_mpi_error(call, class->error, "the %s is not valid: it was freed, or never made",
                       class->noun);
    } else {
        weft_mpi_error(call, class->error, "the %s is %s", class->noun, class->null_name);
    }
    return NULL;
}

/* NULL for what is not counted. */
static struct weft_mpi_object *counted(const void *pointer)
{
    struct weft_mpi_object *object = (struct weft_mpi_object *)pointer;
    return object && object->references > 0 ? object : NULL;
}

void *weft_mpi_retain(const void *object)
{
    if (counted(object)) {
        counted(object)->references++;
    }
    return (void *)object;
}

void weft_mpi_release(struct weft_mpi *mpi, const void *object)
{
    struct weft_mpi_object *header = counted(object);
    if (!header || --header->references > 0) {
        return;
    }
    if (header->class->clear) {
        header->class->clear(mpi, header);
    }
    weft_handles_remove(&mpi->objects, table_handle(header->handle));
    weft_free(mpi->system, header);
}

void *weft_mpi_hold(const void *object)
{
    if (counted(weft_mpi_retain(object))) {
        counted(object)->holds++;
    }
    return ((const struct weft_mpi_object *)object)->handle;
}

void weft_mpi_drop(struct weft_mpi *mpi, const void *object)
{
    if (counted(object) && counted(object)->holds > 0) {
        counted(object)->holds--;
        weft_mpi_release(mpi, object);
    }
}

void *weft_mpi_keep_private(void *object)
{
    if (counted(object)) {
        counted(object)->holds--;
    }
    return object;
}

/* Drops all that the program holds of one class, from `index` on, and says how many there were. */
static unsigned drop_class(struct weft_mpi *mpi, const struct weft_mpi_class *class, uint32_t index)
{
    unsigned leaked = 0;
    for (; index < mpi->objects.used; index++) {
        struct weft_mpi_object *object = weft_handles_at(&mpi->objects, index);
        if (object && object->class == class && object->holds > 0) {
            leaked += !object->permanent;
            object->references -= object->holds - 1;
            object->holds = 0;
            weft_mpi_release(mpi, object);
        }
    }
    return leaked;
}

void weft_mpi_objects_drop(struct weft_mpi *mpi)
{
    for (uint32_t index = 0; index < mpi->objects.used; index++) {
        const struct weft_mpi_object *object = weft_handles_at(&mpi->objects, index);
        if (!object || object->holds == 0) {
            continue;
        }
        const struct weft_mpi_class *class = object->class;
        unsigned leaked = drop_class(mpi, class, index);
        if (mpi->referee && leaked > 0) {
            mpi->referee->leaked(mpi->referee, class->noun, leaked);
        }
    }
}

void weft_mpi_objects_finish(struct weft_mpi *mpi)
{
    WEFT_ASSERT(mpi->objects.live == 0);
    weft_handles_release(&mpi->objects, mpi->system);
}

/* The low half of a handle names its slot, which is enough to find the rest. */
void *weft_mpi_handle_of(const struct weft_mpi *mpi, int integer)
{
    const struct weft_handles *objects = &mpi->objects;
    uint32_t index = (uint32_t)table_handle((void *)(intptr_t)integer) - 1;
    struct weft_mpi_object *object = index < objects->used ? weft_handles_at(objects, index) : NULL;
    return object ? object->handle : (void *)(intptr_t)integer;
}

#define DEFINE_CONVERSIONS(name, type)                                                             \
    WEFT_MPI_DEFINE_AS(MPI_Fint, name##_c2f, type handle)                                          \
    {                                                                                              \
        return (MPI_Fint)(uintptr_t)handle;                                                        \
    }                                                                                              \
    WEFT_MPI_DEFINE_AS(type, name##_f2c, MPI_Fint integer)                                         \
    {                                                                                              \
        return weft_mpi_handle_of(weft_mpi_current(), integer);                                    \
    }

DEFINE_CONVERSIONS(Comm, MPI_Comm)
DEFINE_CONVERSIONS(Errhandler, MPI_Errhandler)
DEFINE_CONVERSIONS(File, MPI_File)
DEFINE_CONVERSIONS(Group, MPI_Group)
DEFINE_CONVERSIONS(Info, MPI_Info)
DEFINE_CONVERSIONS(Message, MPI_Message)
DEFINE_CONVERSIONS(Op, MPI_Op)
DEFINE_CONVERSIONS(Request, MPI_Request)
DEFINE_CONVERSIONS(Type, MPI_Datatype)
DEFINE_CONVERSIONS(Win, MPI_Win)
