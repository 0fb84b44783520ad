/* Reading and writing statuses, which hold a length in packed bytes. */
#include <limits.h>
#include <string.h>

#include "core/mpi/data.h"

static bool check_status(struct weft_mpi_call *call, const void *status)
{
    WEFT_MPI_REQUIRE(call, status && status != MPI_STATUS_IGNORE, MPI_ERR_ARG,
                     "the status is NULL or MPI_STATUS_IGNORE");
    return !call->error;
}

static int as_int(MPI_Count count)
{
    return count <= INT_MAX ? (int)count : MPI_UNDEFINED;
}

WEFT_MPI_DEFINE(Get_count, const MPI_Status *status, MPI_Datatype datatype, int *count)
{
    WEFT_MPI_CALL();
    MPI_Count size = (MPI_Count)weft_mpi_type(call, datatype)->size;
    if (check_status(call, status) && WEFT_MPI_POINTER(call, count)) {
        MPI_Count bytes = status->weft_bytes;
        *count = bytes == 0                       ? 0
                 : size == 0 || bytes % size != 0 ? MPI_UNDEFINED
                                                  : as_int(bytes / size);
    }
    return weft_mpi_leave(call);
}

/* Goes through one element of a type until either limit is reached. */
struct counting {
    struct weft_mpi_walk walk;
    size_t limit;
    size_t elements;
    size_t bytes;
};

static void count_piece(struct weft_mpi_walk *walk, char *, size_t bytes,
                        const struct weft_mpi_type *basic)
{
    struct counting *counting = (struct counting *)walk;
    size_t elements = WEFT_MIN(bytes / basic->size, counting->limit - counting->elements);
    counting->elements += elements;
    counting->bytes += elements * basic->size;
}

static struct counting count_within(const struct weft_mpi_type *type, size_t bytes, size_t elements)
{
    struct counting counting = {{WEFT_MPI_BY_KIND, bytes, count_piece}, elements, 0, 0};
    weft_mpi_walk(&counting.walk, &(struct weft_mpi_data){0, 1, type});
    return counting;
}

static MPI_Count elements_in(struct weft_mpi_call *call, const MPI_Status *status,
                             MPI_Datatype datatype)
{
    const struct weft_mpi_type *type = weft_mpi_type(call, datatype);
    if (!check_status(call, status) || type->size == 0) {
        return 0;
    }
    size_t bytes = (size_t)status->weft_bytes;
    struct counting rest = count_within(type, bytes % type->size, SIZE_MAX);
    size_t each = count_within(type, SIZE_MAX, SIZE_MAX).elements;
    return rest.bytes == bytes % type->size ? (MPI_Count)(bytes / type->size * each + rest.elements)
                                            : MPI_UNDEFINED;
}

WEFT_MPI_DEFINE(Get_elements, const MPI_Status *status, MPI_Datatype datatype, int *count)
{
    WEFT_MPI_CALL();
    WEFT_MPI_RESULT(call, count, as_int(elements_in(call, status, datatype)));
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Get_elements_x, const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count)
{
    WEFT_MPI_CALL();
    WEFT_MPI_RESULT(call, count, elements_in(call, status, datatype));
    return weft_mpi_leave(call);
}

static int set_elements(struct weft_mpi_call *call, MPI_Status *status, MPI_Datatype datatype,
                        MPI_Count count)
{
    const struct weft_mpi_type *type = weft_mpi_type(call, datatype);
    if (check_status(call, status) && WEFT_MPI_NATURAL(call, MPI_ERR_COUNT, count)) {
        size_t each = WEFT_MAX(count_within(type, SIZE_MAX, SIZE_MAX).elements, 1);
        size_t bytes = (size_t)count / each * type->size +
                       count_within(type, SIZE_MAX, (size_t)count % each).bytes;
        status->weft_bytes = (MPI_Count)bytes;
    }
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Status_set_elements, MPI_Status *status, MPI_Datatype datatype, int count)
{
    WEFT_MPI_CALL();
    return set_elements(call, status, datatype, count);
}

WEFT_MPI_DEFINE(Status_set_elements_x, MPI_Status *status, MPI_Datatype datatype, MPI_Count count)
{
    WEFT_MPI_CALL();
    return set_elements(call, status, datatype, count);
}

WEFT_MPI_DEFINE(Test_cancelled, const MPI_Status *status, int *flag)
{
    WEFT_MPI_CALL();
    check_status(call, status);
    WEFT_MPI_RESULT(call, flag, status->weft_cancelled);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Status_set_cancelled, MPI_Status *status, int flag)
{
    WEFT_MPI_CALL();
    if (check_status(call, status)) {
        status->weft_cancelled = flag != 0;
    }
    return weft_mpi_leave(call);
}

static_assert(sizeof(MPI_Status) == MPI_F_STATUS_SIZE * sizeof(MPI_Fint), "one layout serves both");

static int convert(struct weft_mpi_call *call, const void *from, void *to)
{
    if (check_status(call, from) && check_status(call, to)) {
        memcpy(to, from, sizeof(MPI_Status));
    }
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Status_c2f, const MPI_Status *c_status, MPI_Fint *f_status)
{
    WEFT_MPI_CALL();
    return convert(call, c_status, f_status);
}

WEFT_MPI_DEFINE(Status_f2c, const MPI_Fint *f_status, MPI_Status *c_status)
{
    WEFT_MPI_CALL();
    return convert(call, f_status, c_status);
}
