/* Building datatypes, and asking about them. */
#include "core/mpi/datatype.h"

#include <limits.h>
#include <stdckdint.h>
#include <string.h>

static void clear_type(struct weft_mpi *mpi, struct weft_mpi_object *object)
{
    struct weft_mpi_type *type = (struct weft_mpi_type *)object;
    for (size_t i = 0; i < type->block_count; i++) {
        weft_mpi_release(mpi, type->blocks[i].type);
    }
    for (int i = 0; i < type->recipe.type_count; i++) {
        weft_mpi_release(mpi, type->recipe.types[i]);
    }
    weft_free(mpi->system, type->recipe.addresses);
    weft_mpi_labels_release(mpi, &type->labels);
}

const struct weft_mpi_class weft_mpi_type_class = {"datatype", "MPI_DATATYPE_NULL", MPI_ERR_TYPE,
                                                   clear_type};

struct weft_mpi_type *weft_mpi_type_begin(struct weft_mpi_call *call, size_t capacity,
                                          size_t repeats, MPI_Aint stride)
{
    struct weft_mpi_type *type = weft_mpi_object_create(
        call, &weft_mpi_type_class, sizeof *type + capacity * sizeof(struct weft_mpi_block));
    if (type) {
        type->blocks = (struct weft_mpi_block *)(type + 1);
        type->repeats = repeats;
        type->stride = stride;
        type->dense = true;
        type->alignment = 1;
    }
    return type;
}

/* MPI-3.1 section 4.1.6: once a part has an explicit bound, only explicit ones count. */
static void widen_bounds(struct weft_mpi_type *type, const struct weft_mpi_type *part, MPI_Aint low,
                         MPI_Aint high)
{
    bool first = type->size == 0;
    if (part->explicit_lb || (!type->explicit_lb && part->size > 0)) {
        bool replaces = part->explicit_lb ? !type->explicit_lb : first;
        type->lb = replaces ? low + part->lb : WEFT_MIN(type->lb, low + part->lb);
    }
    if (part->explicit_ub || (!type->explicit_ub && part->size > 0)) {
        bool replaces = part->explicit_ub ? !type->explicit_ub : first;
        type->ub = replaces ? high + part->ub : WEFT_MAX(type->ub, high + part->ub);
    }
    type->explicit_lb |= part->explicit_lb;
    type->explicit_ub |= part->explicit_ub;
}

static void add_data(struct weft_mpi_type *type, struct weft_mpi_block block, MPI_Aint low,
                     MPI_Aint high)
{
    const struct weft_mpi_type *part = block.type;
    bool first = type->size == 0;
    size_t bytes = block.length * part->size;
    type->dense &= weft_mpi_contiguous(part, block.length) &&
                   (type->repeats == 1 || type->stride == (MPI_Aint)bytes) &&
                   (first || type->true_ub == low + part->true_lb);
    type->true_lb = first ? low + part->true_lb : WEFT_MIN(type->true_lb, low + part->true_lb);
    type->true_ub = first ? high + part->true_ub : WEFT_MAX(type->true_ub, high + part->true_ub);
    type->basic = first || type->basic == part->basic ? part->basic : NULL;
    type->alignment = WEFT_MAX(type->alignment, part->alignment);
    type->size += type->repeats * bytes;
    block.type = weft_mpi_retain(part);
    ((struct weft_mpi_block *)(type + 1))[type->block_count++] = block;
}

void weft_mpi_type_add(struct weft_mpi_call *call, struct weft_mpi_type *type,
                       struct weft_mpi_block block)
{
    if (call->error || block.length == 0 || type->repeats == 0) {
        return;
    }
    MPI_Aint along;
    MPI_Aint across;
    MPI_Aint bytes;
    if (ckd_mul(&along, block.length - 1, weft_mpi_extent(block.type)) ||
        ckd_mul(&across, type->repeats - 1, type->stride) ||
        ckd_mul(&bytes, type->repeats * block.length, block.type->size) ||
        ckd_add(&bytes, bytes, type->size)) {
        weft_mpi_error(call, MPI_ERR_COUNT, "the datatype is too large for an MPI_Aint");
        return;
    }
    MPI_Aint low = block.displacement + WEFT_MIN(along, 0) + WEFT_MIN(across, 0);
    MPI_Aint high = block.displacement + WEFT_MAX(along, 0) + WEFT_MAX(across, 0);
    widen_bounds(type, block.type, low, high);
    if (block.type->size > 0) {
        add_data(type, block, low, high);
    }
}

void weft_mpi_type_resize(struct weft_mpi_type *type, MPI_Aint lb, MPI_Aint extent)
{
    if (type) {
        type->lb = lb;
        type->ub = lb + extent;
        type->explicit_lb = true;
        type->explicit_ub = true;
    }
}

static void record_recipe(struct weft_mpi_call *call, struct weft_mpi_recipe *recipe,
                          const struct weft_mpi_ingredients *ingredients)
{
    size_t integers = 0;
    for (size_t i = 0; i < WEFT_COUNT_OF(ingredients->integers); i++) {
        integers += (size_t)ingredients->integers[i].count;
    }
    size_t words = (size_t)ingredients->address_count + (size_t)ingredients->type_count;
    recipe->addresses = weft_mpi_alloc(call, words * sizeof(MPI_Aint) + integers * sizeof(int));
    if (!recipe->addresses) {
        return;
    }
    recipe->combiner = ingredients->combiner;
    recipe->types = (const struct weft_mpi_type **)(recipe->addresses + ingredients->address_count);
    recipe->integers = (int *)(recipe->addresses + words);
    for (size_t i = 0; i < WEFT_COUNT_OF(ingredients->integers); i++) {
        for (int k = 0; k < ingredients->integers[i].count; k++) {
            recipe->integers[recipe->integer_count++] = ingredients->integers[i].values[k];
        }
    }
    for (int i = 0; i < ingredients->address_count; i++) {
        recipe->addresses[recipe->address_count++] = ingredients->addresses[i];
    }
    for (int i = 0; i < ingredients->type_count; i++) {
        recipe->types[recipe->type_count++] =
            weft_mpi_retain(weft_mpi_type(call, ingredients->types[i]));
    }
}

int weft_mpi_type_end(struct weft_mpi_call *call, struct weft_mpi_type *type,
                      const struct weft_mpi_ingredients *ingredients, MPI_Datatype *newtype)
{
    if (WEFT_MPI_POINTER(call, newtype)) {
        record_recipe(call, &type->recipe, ingredients);
    }
    if (call->error) {
        weft_mpi_drop(call->mpi, type);
    }
    if (newtype) {
        *newtype = call->error ? MPI_DATATYPE_NULL : type->object.handle;
    }
    return weft_mpi_leave(call);
}

struct weft_mpi_labels *weft_mpi_type_labels(struct weft_mpi_call *call,
                                             const struct weft_mpi_type *type)
{
    struct weft_mpi *mpi = call->mpi;
    if (!type->name) {
        return call->error ? NULL : (struct weft_mpi_labels *)&type->labels;
    }
    if (!mpi->predefined_labels) {
        mpi->predefined_labels =
            weft_mpi_calloc(call, WEFT_MPI_PREDEFINED_TYPES, sizeof *mpi->predefined_labels);
    }
    return call->error ? NULL : &mpi->predefined_labels[type - weft_mpi_predefined_types];
}

WEFT_MPI_DEFINE(Type_commit, MPI_Datatype *datatype)
{
    WEFT_MPI_CALL();
    if (WEFT_MPI_POINTER(call, datatype)) {
        const struct weft_mpi_type *type = weft_mpi_type(call, *datatype);
        if (!type->committed) {
            ((struct weft_mpi_type *)type)->committed = true;
        }
    }
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Type_free, MPI_Datatype *datatype)
{
    WEFT_MPI_CALL();
    if (!WEFT_MPI_POINTER(call, datatype)) {
        return weft_mpi_leave(call);
    }
    const struct weft_mpi_type *type = weft_mpi_type(call, *datatype);
    WEFT_MPI_REQUIRE(call, !type->name && !type->object.permanent, MPI_ERR_TYPE,
                     "a predefined datatype cannot be freed");
    if (!call->error && type->object.holds == 1) {
        weft_mpi_attributes_delete(call, weft_mpi_type_labels(call, type), *datatype);
    }
    if (!call->error) {
        weft_mpi_drop(call->mpi, type);
        *datatype = MPI_DATATYPE_NULL;
    }
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Type_size, MPI_Datatype datatype, int *size)
{
    WEFT_MPI_CALL();
    size_t bytes = weft_mpi_type(call, datatype)->size;
    WEFT_MPI_RESULT(call, size, bytes <= INT_MAX ? (int)bytes : MPI_UNDEFINED);
    return weft_mpi_leave(call);
}

/* Defines a function that returns one or two things about a type. */
#define DEFINE_QUERY(name, result_type, value)                                                     \
    WEFT_MPI_DEFINE(name, MPI_Datatype datatype, result_type *result)                              \
    {                                                                                              \
        WEFT_MPI_CALL();                                                                           \
        const struct weft_mpi_type *type = weft_mpi_type(call, datatype);                          \
        WEFT_MPI_RESULT(call, result, (result_type)(value));                                       \
        return weft_mpi_leave(call);                                                               \
    }
#define DEFINE_EXTENT_QUERY(name, result_type, low, high)                                          \
    WEFT_MPI_DEFINE(name, MPI_Datatype datatype, result_type *lb, result_type *extent)             \
    {                                                                                              \
        WEFT_MPI_CALL();                                                                           \
        const struct weft_mpi_type *type = weft_mpi_type(call, datatype);                          \
        WEFT_MPI_RESULT(call, lb, type->low);                                                      \
        WEFT_MPI_RESULT(call, extent, type->high - type->low);                                     \
        return weft_mpi_leave(call);                                                               \
    }

DEFINE_QUERY(Type_size_x, MPI_Count, type->size)
DEFINE_QUERY(Type_extent, MPI_Aint, weft_mpi_extent(type))
DEFINE_QUERY(Type_lb, MPI_Aint, type->lb)
DEFINE_QUERY(Type_ub, MPI_Aint, type->ub)
DEFINE_EXTENT_QUERY(Type_get_extent, MPI_Aint, lb, ub)
DEFINE_EXTENT_QUERY(Type_get_extent_x, MPI_Count, lb, ub)
DEFINE_EXTENT_QUERY(Type_get_true_extent, MPI_Aint, true_lb, true_ub)
DEFINE_EXTENT_QUERY(Type_get_true_extent_x, MPI_Count, true_lb, true_ub)

WEFT_MPI_DEFINE(Type_get_envelope, MPI_Datatype datatype, int *num_integers, int *num_addresses,
                int *num_datatypes, int *combiner)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_recipe *recipe = &weft_mpi_type(call, datatype)->recipe;
    WEFT_MPI_RESULT(call, num_integers, recipe->integer_count);
    WEFT_MPI_RESULT(call, num_addresses, recipe->address_count);
    WEFT_MPI_RESULT(call, num_datatypes, recipe->type_count);
    WEFT_MPI_RESULT(call, combiner, recipe->combiner);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Type_get_contents, MPI_Datatype datatype, int max_integers, int max_addresses,
                int max_datatypes, int *integers, MPI_Aint *addresses, MPI_Datatype *datatypes)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_recipe *recipe = &weft_mpi_type(call, datatype)->recipe;
    WEFT_MPI_REQUIRE(call, recipe->combiner != MPI_COMBINER_NAMED, MPI_ERR_TYPE,
                     "a named datatype has no contents");
    WEFT_MPI_REQUIRE(call,
                     max_integers >= recipe->integer_count &&
                         max_addresses >= recipe->address_count &&
                         max_datatypes >= recipe->type_count,
                     MPI_ERR_ARG, "the arrays are shorter than MPI_Type_get_envelope asks");
    if (WEFT_MPI_ARRAY(call, integers, recipe->integer_count) &&
        WEFT_MPI_ARRAY(call, addresses, recipe->address_count) &&
        WEFT_MPI_ARRAY(call, datatypes, recipe->type_count)) {
        for (int i = 0; i < recipe->integer_count; i++) {
            integers[i] = recipe->integers[i];
        }
        for (int i = 0; i < recipe->address_count; i++) {
            addresses[i] = recipe->addresses[i];
        }
        for (int i = 0; i < recipe->type_count; i++) {
            datatypes[i] = weft_mpi_hold(recipe->types[i]);
        }
    }
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Get_address, const void *location, MPI_Aint *address)
{
    WEFT_MPI_ANYTIME();
    WEFT_MPI_RESULT(call, address, (MPI_Aint)location);
    return weft_mpi_leave(call);
}

WEFT_MPI_SYNONYM(Address, Get_address);

WEFT_MPI_DEFINE_AS(MPI_Aint, Aint_add, MPI_Aint base, MPI_Aint displacement)
{
    return (MPI_Aint)((uintptr_t)base + (uintptr_t)displacement);
}

WEFT_MPI_DEFINE_AS(MPI_Aint, Aint_diff, MPI_Aint first, MPI_Aint second)
{
    return (MPI_Aint)((uintptr_t)first - (uintptr_t)second);
}
