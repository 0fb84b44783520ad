#include "core/mpi/op.h"

#include <limits.h>
#include <string.h>

/* In the order of their handles. */
enum code { MAX, MIN, SUM, PROD, LAND, LOR, LXOR, BAND, BOR, BXOR, MAXLOC, MINLOC, REPLACE, NO_OP };

#define FORMAT(name) (1U << WEFT_MPI_FORMAT_##name)
#define INTEGERS (FORMAT(SIGNED) | FORMAT(UNSIGNED))
#define OP(id, allowed)                                                                            \
    [id] = {.object = {.handle = MPI_##id},                                                        \
            .name = "MPI_" #id,                                                                    \
            .commutative = id < REPLACE,                                                           \
            .formats = allowed}

/* MPI-3.1 section 5.9.2. The last two are for one-sided communication alone. */
static const struct weft_mpi_op predefined[] = {
    OP(MAX, INTEGERS | FORMAT(REAL)),
    OP(MIN, INTEGERS | FORMAT(REAL)),
    OP(SUM, INTEGERS | FORMAT(REAL) | FORMAT(COMPLEX)),
    OP(PROD, INTEGERS | FORMAT(REAL) | FORMAT(COMPLEX)),
    OP(LAND, INTEGERS | FORMAT(LOGICAL)),
    OP(LOR, INTEGERS | FORMAT(LOGICAL)),
    OP(LXOR, INTEGERS | FORMAT(LOGICAL)),
    OP(BAND, INTEGERS | FORMAT(BYTE)),
    OP(BOR, INTEGERS | FORMAT(BYTE)),
    OP(BXOR, INTEGERS | FORMAT(BYTE)),
    OP(MAXLOC, FORMAT(PAIR)),
    OP(MINLOC, FORMAT(PAIR)),
    OP(REPLACE, 0),
    OP(NO_OP, 0),
};

static const struct weft_mpi_class op_class = {"operation", "MPI_OP_NULL", MPI_ERR_OP, NULL};

/* Packed data need not be aligned, hence the copies, which compilers turn into loads and stores. */
#define EACH(code, expression)                                                                     \
    case code:                                                                                     \
        for (size_t at = 0; at < bytes; at += sizeof a) {                                          \
            memcpy(&a, in + at, sizeof a);                                                         \
            memcpy(&b, inout + at, sizeof b);                                                      \
            b = (typeof(b))(expression);                                                           \
            memcpy(inout + at, &b, sizeof b);                                                      \
        }                                                                                          \
        break;

#define ORDERING EACH(MAX, a > b ? a : b) EACH(MIN, a < b ? a : b)
#define ARITHMETIC EACH(SUM, a + b) EACH(PROD, (a) * (b))
/* Signed integers use these too: the bits are the same, and overflow is then defined. */
#define MODULAR                                                                                    \
    EACH(SUM, a + b)                                                                               \
    EACH(PROD, 1U * a * b)                                                                         \
    EACH(LAND, (a) && (b))                                                                         \
    EACH(LOR, a || b) EACH(LXOR, !a != !b) EACH(BAND, (a) & (b)) EACH(BOR, a | b) EACH(BXOR, a ^ b)

typedef void kernel(enum code code, const char *in, char *inout, size_t bytes);

#define DEFINE_KERNEL(name, c_type, cases)                                                         \
    static void name(enum code code, const char *in, char *inout, size_t bytes)                    \
    {                                                                                              \
        c_type a;                                                                                  \
        c_type b;                                                                                  \
        switch (code) {                                                                            \
            cases default : break;                                                                 \
        }                                                                                          \
    }

DEFINE_KERNEL(on_int8, int8_t, ORDERING)
DEFINE_KERNEL(on_int16, int16_t, ORDERING)
DEFINE_KERNEL(on_int32, int32_t, ORDERING)
DEFINE_KERNEL(on_int64, int64_t, ORDERING)
DEFINE_KERNEL(on_uint8, uint8_t, ORDERING MODULAR)
DEFINE_KERNEL(on_uint16, uint16_t, ORDERING MODULAR)
DEFINE_KERNEL(on_uint32, uint32_t, ORDERING MODULAR)
DEFINE_KERNEL(on_uint64, uint64_t, ORDERING MODULAR)
DEFINE_KERNEL(on_float, float, ORDERING ARITHMETIC)
DEFINE_KERNEL(on_double, double, ORDERING ARITHMETIC)
DEFINE_KERNEL(on_long_double, long double, ORDERING ARITHMETIC)
DEFINE_KERNEL(on_float_complex, float _Complex, ARITHMETIC)
DEFINE_KERNEL(on_double_complex, double _Complex, ARITHMETIC)
DEFINE_KERNEL(on_long_double_complex, long double _Complex, ARITHMETIC)

static kernel *kernel_of(enum code code, const struct weft_mpi_type *type)
{
    static kernel *const signed_kernels[] = {on_int8, on_int16, on_int32, on_int64};
    static kernel *const unsigned_kernels[] = {on_uint8, on_uint16, on_uint32, on_uint64};
    static kernel *const real_kernels[] = {on_float, on_double, on_long_double};
    static kernel *const complex_kernels[] = {on_float_complex, on_double_complex,
                                              on_long_double_complex};
    int log_size = __builtin_ctzl(type->size);
    if (type->format == WEFT_MPI_FORMAT_REAL) {
        return real_kernels[log_size - 2];
    }
    if (type->format == WEFT_MPI_FORMAT_COMPLEX) {
        return complex_kernels[log_size - 3];
    }
    bool sign_matters = type->format == WEFT_MPI_FORMAT_SIGNED && code <= MIN;
    return sign_matters ? signed_kernels[log_size] : unsigned_kernels[log_size];
}

/* Any member of a pair, exactly. */
static long double value_at(const struct weft_mpi_type *type, const char *at)
{
    union {
        short narrow;
        int integer;
        long wide;
        float single;
        double twice;
        long double extended;
    } value;
    memcpy(&value, at, type->size);
    if (type->format == WEFT_MPI_FORMAT_SIGNED) {
        return type->size == sizeof(short) ? value.narrow
               : type->size == sizeof(int) ? value.integer
                                           : value.wide;
    }
    return type->size == sizeof(float)    ? value.single
           : type->size == sizeof(double) ? value.twice
                                          : value.extended;
}

/* MPI-3.1 section 5.9.4: of equal values, the lower index wins. */
static void locate(enum code code, const char *in, const struct weft_mpi_data *pairs)
{
    const struct weft_mpi_block *value = &pairs->type->blocks[0];
    const struct weft_mpi_block *index = &pairs->type->blocks[1];
    char *inout = (char *)pairs->address;
    for (size_t i = 0; i < pairs->count; i++, in += pairs->type->ub, inout += pairs->type->ub) {
        long double theirs = value_at(value->type, in);
        long double ours = value_at(value->type, inout);
        bool better = code == MAXLOC ? theirs > ours : theirs < ours;
        if (better || (theirs == ours && value_at(index->type, in + index->displacement) <
                                             value_at(index->type, inout + index->displacement))) {
            memcpy(inout, in, value->type->size);
            memcpy(inout + index->displacement, in + index->displacement, index->type->size);
        }
    }
}

/* inout = in op inout, for `count` elements laid out as `type` says. */
static void apply(struct weft_mpi *mpi, const struct weft_mpi_op *op, uintptr_t in,
                  const struct weft_mpi_data *inout)
{
    if (op->function) {
        int count = (int)inout->count;
        MPI_Datatype handle = inout->type->object.handle;
        mpi->callback_depth++;
        op->function((void *)in, (void *)inout->address, &count, &handle);
        mpi->callback_depth--;
        return;
    }
    enum code code = (enum code)(op - predefined);
    if (code >= MAXLOC) {
        locate(code, (const char *)in, inout);
    } else {
        kernel_of(code, inout->type)(code, (const char *)in, (char *)inout->address,
                                     weft_mpi_data_bytes(inout));
    }
}

/* The most elements that one call of a function handles, so that the count fits an int. */
enum { BATCH = INT_MAX };

static enum weft_status apply_unpacked(struct weft_mpi *mpi, const struct weft_mpi_op *op,
                                       struct weft_mpi_data data, const char *in, char *inout)
{
    /* A function may treat elements as structs, and so touch padding that is not in the type. */
    MPI_Aint extent = weft_mpi_extent(data.type);
    MPI_Aint along = (MPI_Aint)(data.count - 1) * extent;
    MPI_Aint low = WEFT_MIN(data.type->true_lb, data.type->lb) + WEFT_MIN(along, 0);
    MPI_Aint high = WEFT_MAX(data.type->true_ub, data.type->ub) + WEFT_MAX(along, 0);
    MPI_Aint alignment = alignof(max_align_t);
    low &= -alignment;
    size_t span = (size_t)((high - low + alignment - 1) & -alignment);
    char *room = weft_calloc(mpi->system, 2, span);
    if (!room) {
        return WEFT_ERR_MEMORY;
    }
    size_t bytes = weft_mpi_data_bytes(&data);
    uintptr_t first = (uintptr_t)room - (uintptr_t)low;
    data.address = first;
    weft_mpi_unpack(&data, in, bytes);
    data.address += span;
    weft_mpi_unpack(&data, inout, bytes);
    apply(mpi, op, first, &data);
    weft_mpi_pack(&data, inout);
    weft_free(mpi->system, room);
    return WEFT_OK;
}

enum weft_status weft_mpi_op_apply_packed(struct weft_mpi *mpi, const struct weft_mpi_op *op,
                                          const struct weft_mpi_type *type, const char *in,
                                          char *inout, size_t bytes)
{
    enum weft_status status = WEFT_OK;
    for (size_t done = 0; done < bytes && status == WEFT_OK;) {
        size_t count = WEFT_MIN((bytes - done) / type->size, BATCH);
        struct weft_mpi_data data = {(uintptr_t)(inout + done), count, type};
        if (weft_mpi_contiguous(type, 2) && type->true_lb == 0) {
            apply(mpi, op, (uintptr_t)(in + done), &data);
        } else {
            status = apply_unpacked(mpi, op, data, in + done, inout + done);
        }
        done += count * type->size;
    }
    return status;
}

static const struct weft_mpi_op *find_op(struct weft_mpi_call *call, MPI_Op handle)
{
    uintptr_t index = (uintptr_t)handle - (uintptr_t)MPI_MAX;
    const struct weft_mpi_op *op = index < WEFT_COUNT_OF(predefined)
                                       ? &predefined[index]
                                       : weft_mpi_object_find(call, &op_class, handle);
    return op ? op : predefined;
}

const struct weft_mpi_op *weft_mpi_op(struct weft_mpi_call *call, MPI_Op handle,
                                      const struct weft_mpi_type *type)
{
    const struct weft_mpi_op *op = find_op(call, handle);
    WEFT_MPI_REQUIRE(call, op->function || op->formats >> type->format & 1, MPI_ERR_OP,
                     "%s cannot reduce %s", op->name,
                     type->name ? type->name : "a derived datatype");
    return op;
}

WEFT_MPI_DEFINE(Op_create, MPI_User_function *user_fn, int commute, MPI_Op *op)
{
    WEFT_MPI_CALL();
    if (WEFT_MPI_POINTER(call, user_fn) && WEFT_MPI_POINTER(call, op)) {
        struct weft_mpi_op *made = weft_mpi_object_create(call, &op_class, sizeof *made);
        if (made) {
            made->name = commute ? "a commutative user operation" : "a non-commutative operation";
            made->function = user_fn;
            made->commutative = commute;
            *op = made->object.handle;
        }
    }
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Op_free, MPI_Op *op)
{
    WEFT_MPI_CALL();
    if (WEFT_MPI_POINTER(call, op)) {
        const struct weft_mpi_op *found = find_op(call, *op);
        WEFT_MPI_REQUIRE(call, found->function, MPI_ERR_OP, "%s cannot be freed", found->name);
        weft_mpi_drop(call->mpi, found);
        WEFT_MPI_RESULT(call, op, MPI_OP_NULL);
    }
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Op_commutative, MPI_Op op, int *commute)
{
    WEFT_MPI_CALL();
    bool commutative = find_op(call, op)->commutative;
    WEFT_MPI_RESULT(call, commute, commutative);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Reduce_local, const void *inbuf, void *inoutbuf, int count, MPI_Datatype datatype,
                MPI_Op op)
{
    WEFT_MPI_CALL();
    struct weft_mpi_data in = weft_mpi_data(call, inbuf, count, datatype);
    struct weft_mpi_data inout = weft_mpi_data(call, inoutbuf, count, datatype);
    const struct weft_mpi_op *found = weft_mpi_op(call, op, in.type);
    WEFT_MPI_REQUIRE(call, inbuf != inoutbuf || count == 0, MPI_ERR_BUFFER,
                     "the two buffers are the same");
    if (!call->error && count > 0) {
        apply(call->mpi, found, in.address, &inout);
    }
    return weft_mpi_leave(call);
}
