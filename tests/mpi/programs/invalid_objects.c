/* Invalid arguments to the calls that make, inspect and free objects. For 4 ranks. */
#include "invalid.h"

static MPI_Datatype type;
static MPI_Comm comm;
static MPI_Aint addresses[4];
static char text[MPI_MAX_INFO_VAL + 2];

#define LENGTHS PTR(BAD(ARG, negative, ones))

CASE(datatype_constructors)
{
    REFUSES(MPI_Type_contiguous(COUNT, TYPE, PTR(&type)));
    REFUSES(MPI_Type_vector(COUNT, NATURAL(ARG, 1), 1, TYPE, PTR(&type)));
    REFUSES(MPI_Type_indexed(COUNT, LENGTHS, PTR(zeros), TYPE, PTR(&type)));
    REFUSES(
        MPI_Type_create_hindexed_block(COUNT, NATURAL(ARG, 1), PTR(addresses), TYPE, PTR(&type)));
    REFUSES(
        MPI_Type_create_struct(COUNT, LENGTHS, PTR(addresses), PTR(&(MPI_Datatype){TYPE}), &type));
    REFUSES(MPI_Type_create_resized(TYPE, 0, 1, PTR(&type)));
    REFUSES(MPI_Type_dup(TYPE, PTR(&type)));
    REFUSES(MPI_Type_create_f90_integer(BAD(ARG, 40, 1), PTR(&type)));
    REFUSES(MPI_Type_create_f90_real(BAD(ARG, 99, 1), BAD(ARG, 99999, 1), PTR(&type)));
    FAILS(ARG, MPI_Type_create_f90_complex(MPI_UNDEFINED, MPI_UNDEFINED, &type));
    REFUSES(MPI_Type_match_size(BAD(ARG, 0, BAD(ARG, 9, MPI_TYPECLASS_REAL)), BAD(ARG, 3, 4),
                                PTR(&type)));

    MPI_Datatype huge;
    MPI_Type_vector(INT_MAX, INT_MAX, INT_MAX, MPI_CHAR, &huge);
    MPI_Type_commit(&huge);
    assert(MPI_Type_size(huge, &number) == MPI_SUCCESS && number == MPI_UNDEFINED);
    assert(MPI_Pack_size(1, huge, WORLD, &number) == MPI_SUCCESS && number == MPI_UNDEFINED);
    FAILS(COUNT, MPI_Type_contiguous(4, huge, &type));
    FAILS(COUNT, MPI_Type_create_hvector(4, 1, 0, huge, &type));
    FAILS(COUNT, MPI_Type_create_hvector(4, 1, LONG_MAX, MPI_INT, &type));
    FAILS(COUNT, MPI_Type_indexed(3, ones, zeros, huge, &type));
    FAILS(COUNT, MPI_Send(in, 4, huge, 0, 0, WORLD));
    assert(type == MPI_DATATYPE_NULL);
    MPI_Type_free(&huge);
}

CASE(arrays)
{
#define DIMENSIONS BAD(DIMS, 0, 2)
#define ORDER BAD(ARG, 0, MPI_ORDER_C)
    const int sizes[] = {4, 4};
    const int grid[] = {2, 1};
    REFUSES(MPI_Type_create_subarray(DIMENSIONS, PTR(BAD(ARG, zeros, sizes)), LENGTHS,
                                     PTR(BAD(ARG, negative, BAD(ARG, sizes, zeros))), ORDER, TYPE,
                                     PTR(&type)));
    const int blocks[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
    const int none[] = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_NONE};
    const int runs[] = {2, 1};
    const int empty_runs[] = {2, 0};
    REFUSES(MPI_Type_create_darray(
        2, BAD(RANK, -1, BAD(RANK, 2, 0)), DIMENSIONS, PTR(BAD(ARG, zeros, sizes)),
        PTR(BAD(ARG, zeros, BAD(ARG, none, blocks))),
        PTR(BAD(ARG, ones, BAD(ARG, empty_runs, runs))),
        PTR(BAD(ARG, zeros, BAD(ARG, ones, BAD(ARG, sizes, grid)))), ORDER, TYPE, PTR(&type)));
}

CASE(datatype_queries)
{
    MPI_Count counts[2];
    MPI_Datatype predefined = MPI_INT;
    REFUSES(MPI_Type_size(TYPE, PTR(&number)));
    REFUSES(MPI_Type_size_x(TYPE, PTR(counts)));
    REFUSES(MPI_Type_extent(TYPE, PTR(addresses)));
    REFUSES(MPI_Type_lb(TYPE, PTR(addresses)));
    REFUSES(MPI_Type_ub(TYPE, PTR(addresses)));
    REFUSES(MPI_Type_get_extent(TYPE, PTR(addresses), PTR(addresses + 1)));
    REFUSES(MPI_Type_get_true_extent(TYPE, PTR(addresses), PTR(addresses + 1)));
    REFUSES(MPI_Type_get_extent_x(TYPE, PTR(counts), PTR(counts + 1)));
    REFUSES(MPI_Type_get_true_extent_x(TYPE, PTR(counts), PTR(counts + 1)));
    REFUSES(MPI_Type_get_envelope(TYPE, PTR(out), PTR(out), PTR(out), PTR(out)));
    REFUSES(MPI_Get_address(in, PTR(addresses)));
    REFUSES(MPI_Type_commit(PTR(BAD(TYPE, &type, &predefined))));
    REFUSES(MPI_Type_free(PTR(BAD(TYPE, &type, BAD(TYPE, &predefined, &type)))));
    MPI_Type_create_f90_real(17, 1, &type);
    FAILS(TYPE, MPI_Type_free(&type));

    MPI_Type_create_hvector(1, 1, 1, MPI_INT, &type);
    REFUSES(MPI_Type_get_contents(BAD(TYPE, MPI_INT, type), BAD(ARG, 1, 2), BAD(ARG, 0, 1),
                                  BAD(ARG, 0, 1), PTR(out), PTR(addresses), PTR(&predefined)));
    FAILS(TYPE, MPI_Send(in, 1, type, 0, 0, WORLD));
    MPI_Type_free(&type);
}

CASE(packing)
{
#define REPRESENTATION PTR(BAD(UNSUPPORTED_DATAREP, "native", "external32"))
#define ROOM NATURAL(ARG, BAD(TRUNCATE, 3, 4))
    REFUSES(MPI_Pack(BUFFER(in), COUNT, TYPE, PTR(out), ROOM,
                     PTR(&(int){NATURAL(ARG, BAD(TRUNCATE, 5, 0))}), COMM(WORLD)));
    REFUSES(MPI_Unpack(PTR(in), ROOM, PTR(&(int){0}), BUFFER(out), COUNT, TYPE, COMM(WORLD)));
    REFUSES(MPI_Pack_size(COUNT, TYPE, COMM(WORLD), PTR(&number)));
    REFUSES(
        MPI_Pack_external(REPRESENTATION, BUFFER(in), COUNT, TYPE, PTR(out), ROOM, PTR(addresses)));
    REFUSES(MPI_Pack_external_size(REPRESENTATION, COUNT, TYPE, PTR(addresses)));
}

static void ignore(void *, void *, int *, MPI_Datatype *)
{
}

CASE(operations)
{
    MPI_Op op = MPI_SUM;
    REFUSES(MPI_Op_create(PTR(ignore), true, PTR(&op)));
    REFUSES(MPI_Op_commutative(BAD(OP, MPI_OP_NULL, op), PTR(&number)));
    REFUSES(MPI_Op_free(PTR(BAD(OP, &op, &(MPI_Op){MPI_OP_NULL}))));
}

#define GROUP(group) BAD(GROUP, MPI_GROUP_NULL, group)

CASE(groups)
{
    MPI_Group all;
    MPI_Group made = MPI_GROUP_NULL;
    MPI_Comm_group(WORLD, &all);
    REFUSES(MPI_Group_size(GROUP(all), PTR(&number)));
    REFUSES(MPI_Group_rank(GROUP(all), PTR(&number)));
    REFUSES(MPI_Group_compare(GROUP(all), GROUP(all), PTR(&number)));
    REFUSES(MPI_Group_translate_ranks(GROUP(all), NATURAL(ARG, 2), PTR(BAD(RANK, negative, steps)),
                                      GROUP(all), PTR(out)));
    REFUSES(MPI_Group_union(GROUP(all), GROUP(all), PTR(&made)));
    REFUSES(MPI_Group_difference(GROUP(all), GROUP(all), PTR(&made)));
    REFUSES(MPI_Group_incl(GROUP(all), NATURAL(ARG, 2), PTR(BAD(RANK, ones, steps)), PTR(&made)));
    REFUSES(MPI_Group_excl(GROUP(all), NATURAL(ARG, 2), PTR(BAD(RANK, ones, steps)), PTR(&made)));
    REFUSES(MPI_Group_range_incl(
        all, 1, (int[][3]){{0, BAD(RANK, size, 1), BAD(ARG, 0, BAD(ARG, -1, 1))}}, PTR(&made)));
    REFUSES(MPI_Group_free(PTR(BAD(GROUP, &made, &all))));
    MPI_Group_free(&all);
}

CASE(communicators)
{
    MPI_Group all;
    MPI_Group group;
    MPI_Info info;
    MPI_Request request;
    MPI_Comm_group(WORLD, &all);
    REFUSES(MPI_Comm_size(COMM(WORLD), PTR(&number)));
    REFUSES(MPI_Comm_rank(COMM(WORLD), PTR(&number)));
    REFUSES(MPI_Comm_test_inter(COMM(WORLD), PTR(&number)));
    REFUSES(MPI_Comm_group(COMM(WORLD), PTR(&group)));
    REFUSES(MPI_Comm_compare(COMM(WORLD), COMM(WORLD), PTR(&number)));
    REFUSES(MPI_Comm_get_info(COMM(WORLD), PTR(&info)));
    REFUSES(MPI_Comm_get_parent(PTR(&comm)));
    REFUSES(MPI_Comm_free(PTR(&(MPI_Comm){COMM(BAD(COMM, WORLD, comm))})));
    REFUSES(MPI_Comm_dup_with_info(COMM(WORLD), INFO(MPI_INFO_NULL), PTR(&comm)));
    REFUSES(MPI_Comm_idup(COMM(WORLD), PTR(&comm), PTR(&request)));
    REFUSES(MPI_Comm_split(COMM(WORLD), NATURAL(ARG, 0), 0, PTR(&comm)));
    REFUSES(MPI_Comm_split_type(COMM(WORLD), BAD(ARG, 9, MPI_UNDEFINED), 0, INFO(MPI_INFO_NULL),
                                PTR(&comm)));
    REFUSES(MPI_Comm_create(COMM(WORLD), GROUP(all), PTR(&comm)));
    REFUSES(MPI_Comm_create_group(COMM(WORLD), GROUP(all), TAG, PTR(&comm)));
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    FAILS(GROUP, MPI_Comm_create(MPI_COMM_SELF, all, &comm));
    FAILS(COMM, MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, rank, 0, &comm));
    REFUSES(MPI_Intercomm_create(MPI_COMM_SELF, BAD(RANK, 1, 0), COMM(WORLD), RANK(RANK), TAG,
                                 PTR(&comm)));

    MPI_Comm pair;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, rank ^ 1, 0, &pair);
    REFUSES(MPI_Comm_remote_size(BAD(COMM, WORLD, pair), PTR(&number)));
    REFUSES(MPI_Comm_remote_group(BAD(COMM, WORLD, pair), PTR(&group)));
    REFUSES(MPI_Intercomm_merge(BAD(COMM, WORLD, pair), 0, PTR(&comm)));
    FAILS(RANK, MPI_Send(in, 1, MPI_INT, 1, 0, pair));
    FAILS(COMM, MPI_Scan(in, out, 1, MPI_INT, MPI_SUM, pair));
    FAILS(COMM, MPI_Cart_create(pair, 1, ones, ones, false, &comm));
    FAILS(BUFFER, MPI_Allgather(MPI_IN_PLACE, 1, MPI_INT, out, 1, MPI_INT, pair));
    MPI_Comm_free(&pair);
    MPI_Group_free(&all);
}

/* The state says whether to fail. */
static int copy(MPI_Comm owner, int key, void *state, void *value, void *copied, int *flag)
{
    return *(int *)state ? MPI_ERR_IO : MPI_COMM_DUP_FN(owner, key, state, value, copied, flag);
}

static int delete(MPI_Comm, int, void *, void *state)
{
    number++;
    return *(int *)state ? MPI_ERR_IO : MPI_SUCCESS;
}

CASE(attributes)
{
    int failing[] = {false, true};
    int keys[2];
    int type_key;
    void *value;
    REFUSES(MPI_Comm_create_keyval(copy, delete, PTR(keys), NULL));
    MPI_Comm_create_keyval(copy, delete, &keys[0], &failing[0]);
    MPI_Comm_create_keyval(copy, delete, &keys[1], &failing[1]);
    MPI_Type_create_keyval(NULL, NULL, &type_key, NULL);
#define KEY(good, other) BAD(KEYVAL, MPI_KEYVAL_INVALID, BAD(KEYVAL, other, good))
    REFUSES(MPI_Comm_set_attr(COMM(WORLD), KEY(keys[0], MPI_TAG_UB), NULL));
    REFUSES(MPI_Comm_get_attr(COMM(WORLD), KEY(keys[0], type_key), PTR(&value), PTR(out)));
    REFUSES(MPI_Comm_get_attr(COMM(WORLD), MPI_TAG_UB, PTR(&value), PTR(out)));
    REFUSES(MPI_Type_get_attr(TYPE, KEY(type_key, MPI_TAG_UB), PTR(&value), PTR(out)));
    REFUSES(MPI_Comm_free_keyval(PTR(&(int){KEY(keys[0], type_key)})));
    REFUSES(MPI_Comm_set_name(COMM(WORLD), PTR("name")));
    REFUSES(MPI_Type_get_name(TYPE, PTR(text), PTR(out)));

    /* A copy that fails deletes those made before it, and a deletion that fails deletes nothing. */
    MPI_Comm_set_attr(WORLD, keys[0], NULL);
    MPI_Comm_set_attr(WORLD, keys[1], NULL);
    FAILS(IO, MPI_Comm_dup(WORLD, &comm));
    assert(comm == MPI_COMM_NULL && number == 1);
    FAILS(IO, MPI_Comm_delete_attr(WORLD, keys[1]));
    FAILS(IO, MPI_Finalize());
    failing[1] = false;
    assert(MPI_Comm_get_attr(WORLD, keys[1], &value, out) == MPI_SUCCESS && out[0]);
    for (int i = 0; i < 2; i++) {
        MPI_Comm_delete_attr(WORLD, keys[i]);
        MPI_Comm_free_keyval(&keys[i]);
    }
    MPI_Type_set_attr(MPI_INT, type_key, NULL);
    MPI_Type_dup(MPI_INT, &type);
    assert(MPI_Type_get_attr(type, type_key, &value, out) == MPI_SUCCESS && !out[0]);
    MPI_Type_free(&type);
    MPI_Type_free_keyval(&type_key);
}

CASE(info_objects)
{
    MPI_Info info;
    MPI_Info other = MPI_INFO_NULL;
    const char *long_text = memset(text, 'x', sizeof text - 1);
#define INFO_KEY BAD(INFO_KEY, NULL, BAD(INFO_KEY, "", BAD(INFO_KEY, long_text, "key")))
    REFUSES(MPI_Info_create(PTR(&info)));
    MPI_Info_create(&info);
    FAILS(INFO_NOKEY, MPI_Info_delete(info, "key"));
    REFUSES(
        MPI_Info_set(INFO(info), INFO_KEY, BAD(INFO_VALUE, NULL, BAD(INFO_VALUE, long_text, ""))));
    MPI_Info_set(info, "key", "value");
    REFUSES(MPI_Info_delete(INFO(info), INFO_KEY));
    REFUSES(MPI_Info_get(INFO(info), INFO_KEY, NATURAL(ARG, 1), PTR((char *)out), PTR(&number)));
    REFUSES(MPI_Info_get_valuelen(INFO(info), INFO_KEY, PTR(out), PTR(&number)));
    REFUSES(MPI_Info_get_nkeys(INFO(info), PTR(&number)));
    REFUSES(MPI_Info_get_nthkey(INFO(info), BAD(ARG, 1, NATURAL(ARG, 0)), PTR(text)));
    REFUSES(MPI_Info_dup(INFO(info), PTR(&other)));
    REFUSES(MPI_Info_free(PTR(BAD(INFO, &other, &info))));
    MPI_Info_free(&info);
}

#define TOPOLOGY COMM(BAD(TOPOLOGY, WORLD, comm))

CASE(grids)
{
    const int sizes[] = {2, 2};
    const int too_many[] = {2, 3};
#define GRID NATURAL(DIMS, 2), PTR(BAD(DIMS, zeros, BAD(ARG, too_many, sizes))), PTR(zeros)
    REFUSES(MPI_Dims_create(BAD(ARG, 0, 6), NATURAL(DIMS, BAD(DIMS, 0, 2)),
                            PTR(((int[]){NATURAL(DIMS, BAD(DIMS, 4, 0)), 0}))));
    REFUSES(MPI_Cart_map(COMM(WORLD), GRID, PTR(&number)));
    REFUSES(MPI_Cart_create(COMM(WORLD), GRID, false, PTR(&comm)));
    REFUSES(MPI_Topo_test(COMM(WORLD), PTR(&number)));
    MPI_Cart_create(WORLD, 2, sizes, zeros, false, &comm);
    REFUSES(MPI_Cartdim_get(TOPOLOGY, PTR(&number)));
    REFUSES(MPI_Cart_get(TOPOLOGY, BAD(ARG, 1, 2), PTR(out), PTR(out), PTR(out)));
    REFUSES(MPI_Cart_coords(TOPOLOGY, RANK(RANK), BAD(ARG, 1, 2), PTR(out)));
    REFUSES(MPI_Cart_rank(TOPOLOGY, PTR(BAD(ARG, negative, BAD(ARG, sizes, zeros))), PTR(&number)));
    REFUSES(MPI_Cart_shift(TOPOLOGY, NATURAL(DIMS, BAD(DIMS, 2, 0)), 1, PTR(out), PTR(out)));
    REFUSES(MPI_Cart_sub(TOPOLOGY, PTR(ones), PTR(&(MPI_Comm){0})));
    FAILS(TOPOLOGY, MPI_Graphdims_get(comm, out, out));
    MPI_Comm_free(&comm);
}

CASE(graphs)
{
    const int beyond[] = {4, 4, 4};
#define GRAPH                                                                                      \
    NATURAL(ARG, BAD(ARG, 5, 4)), PTR(BAD(ARG, negative, steps)),                                  \
        PTR(BAD(RANK, negative, BAD(RANK, beyond, zeros)))
    REFUSES(MPI_Graph_map(COMM(WORLD), GRAPH, PTR(&number)));
    REFUSES(MPI_Graph_create(COMM(WORLD), GRAPH, false, PTR(&comm)));
    MPI_Graph_create(WORLD, 4, steps, zeros, false, &comm);
    REFUSES(MPI_Graphdims_get(TOPOLOGY, PTR(out), PTR(out)));
    REFUSES(MPI_Graph_get(TOPOLOGY, NATURAL(ARG, 4), NATURAL(ARG, 3), PTR(out), PTR(out)));
    REFUSES(MPI_Graph_neighbors_count(TOPOLOGY, RANK(RANK), PTR(&number)));
    REFUSES(MPI_Graph_neighbors(TOPOLOGY, BAD(RANK, 4, 1), NATURAL(ARG, 1), PTR(out)));
    MPI_Comm_free(&comm);

#define RANKS PTR(BAD(RANK, beyond, zeros))
#define WEIGHTS PTR(BAD(ARG, negative, BAD(ARG, MPI_WEIGHTS_EMPTY, ones)))
    REFUSES(MPI_Dist_graph_create_adjacent(COMM(WORLD), NATURAL(ARG, 1), RANKS, WEIGHTS,
                                           NATURAL(ARG, 1), RANKS, WEIGHTS, INFO(MPI_INFO_NULL),
                                           false, PTR(&comm)));
    REFUSES(MPI_Dist_graph_create(COMM(WORLD), NATURAL(ARG, 1), RANKS, LENGTHS, RANKS, WEIGHTS,
                                  INFO(MPI_INFO_NULL), false, PTR(&comm)));
    MPI_Dist_graph_create(WORLD, 1, &rank, ones, &rank, ones, MPI_INFO_NULL, false, &comm);
    REFUSES(MPI_Dist_graph_neighbors_count(TOPOLOGY, PTR(out), PTR(out), PTR(out)));
    REFUSES(MPI_Dist_graph_neighbors(TOPOLOGY, NATURAL(ARG, 1), PTR(out), PTR(out), NATURAL(ARG, 1),
                                     PTR(out), PTR(out)));
    MPI_Comm_free(&comm);
}
