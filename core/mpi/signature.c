#include "core/mpi/signature.h"

#include "core/base/random.h"

enum { MIXED = 1 << (WEFT_MPI_SIGNATURE_BITS - 1) };

/*
 * A sequence of bytes, each standing for the basic type that it belongs to. Its hash is a
 * polynomial, so that of a long array follows from one element's, however either was built.
 */
struct sequence {
    uint64_t hash;
    uint64_t shift; /* What joining it multiplies the hash before it by. */
    uint32_t kind;  /* Its one basic type's signature, or MIXED; 0 if it is empty. */
    bool untyped;
};

static const struct sequence empty = {.shift = 1};

static struct sequence join(struct sequence a, struct sequence b)
{
    bool mixed = a.kind != 0 && b.kind != 0 && a.kind != b.kind;
    return (struct sequence){a.hash * b.shift + b.hash, a.shift * b.shift,
                             mixed ? MIXED : a.kind | b.kind, a.untyped || b.untyped};
}

static struct sequence repeat(struct sequence part, size_t times)
{
    struct sequence whole = empty;
    for (; times > 0; times /= 2, part = join(part, part)) {
        whole = times % 2 ? join(whole, part) : whole;
    }
    return whole;
}

static uint32_t basic_signature(const struct weft_mpi_type *basic)
{
    bool untyped = basic->object.handle == MPI_BYTE || basic->object.handle == MPI_PACKED;
    return untyped ? 0 : (uint32_t)(basic - weft_mpi_predefined_types);
}

static struct sequence of_array(const struct weft_mpi_type *type, size_t bytes);

/* The first `bytes` of a type's blocks, taken once. */
static struct sequence of_blocks(const struct weft_mpi_type *type, size_t bytes)
{
    struct sequence whole = empty;
    for (const struct weft_mpi_block *block = type->blocks; bytes > 0; block++) {
        size_t taken = WEFT_MIN(bytes, block->length * block->type->size);
        whole = join(whole, of_array(block->type, taken));
        bytes -= taken;
    }
    return whole;
}

static struct sequence of_array(const struct weft_mpi_type *type, size_t bytes)
{
    if (bytes == 0) {
        return empty;
    }
    if (type->basic) {
        uint32_t kind = basic_signature(type->basic);
        return repeat((struct sequence){kind, WEFT_GOLDEN_RATIO, kind, kind == 0}, bytes);
    }
    size_t period = type->size / type->repeats;
    struct sequence whole =
        bytes < period ? empty : repeat(of_blocks(type, period), bytes / period);
    return join(whole, of_blocks(type, bytes % period));
}

uint32_t weft_mpi_signature(const struct weft_mpi_type *type, size_t bytes)
{
    if (bytes == 0 || type->size == 0) {
        return 0;
    }
    if (type->basic) {
        return basic_signature(type->basic);
    }
    struct sequence sequence = of_array(type, bytes);
    if (sequence.untyped || sequence.kind != MIXED) {
        return sequence.untyped ? 0 : sequence.kind;
    }
    return MIXED | (uint32_t)(weft_mix(0, sequence.hash) % MIXED);
}

const char *weft_mpi_signature_name(uint32_t signature)
{
    return signature < WEFT_MPI_PREDEFINED_TYPES ? weft_mpi_predefined_types[signature].name
                                                 : "a mixture of types";
}
