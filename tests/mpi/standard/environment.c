/* MPI-3.1 chapters 8, 9 and 14, attributes and names, and the conversion of handles. */
#include "check.h"

static int barriers;

/* A profiling layer in the program itself. */
int MPI_Barrier(MPI_Comm comm)
{
    barriers++;
    return PMPI_Barrier(comm);
}

static void profiling(void)
{
    int before = barriers;
    MPI_Barrier(WORLD);
    CHECK(barriers == before + 1 && MPI_Pcontrol(1) == MPI_SUCCESS);
}

static void inquiries(void)
{
    int numbers[2];
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_version(&numbers[0], &numbers[1]);
    CHECK(numbers[0] == MPI_VERSION && numbers[1] == MPI_SUBVERSION);
    MPI_Get_library_version(text, numbers);
    CHECK(numbers[0] > 0 && strlen(text) > 0);
    MPI_Is_thread_main(&numbers[0]);
    MPI_Query_thread(&numbers[1]);
    CHECK(numbers[0] && numbers[1] == MPI_THREAD_FUNNELED);
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    CHECK(parent == MPI_COMM_NULL);
    double start = MPI_Wtime();
    while (MPI_Wtime() < start + 1e-4) {
        CHECK(MPI_Wtick() > 0);
    }

    int *bound;
    MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &bound, numbers);
    CHECK(numbers[0] && *bound >= 32767);
    int *memory;
    MPI_Alloc_mem(2 * LONG_COUNT * sizeof *memory, MPI_INFO_NULL, &memory);
    memset(memory, rank, LONG_COUNT * sizeof *memory);
    MPI_Sendrecv(memory, LONG_COUNT, MPI_INT, next, *bound, memory + LONG_COUNT, LONG_COUNT,
                 MPI_INT, previous, *bound, WORLD, MPI_STATUS_IGNORE);
    CHECK(memory[2 * LONG_COUNT - 1] == previous * 0x01010101);
    CHECK(MPI_Free_mem(memory) == MPI_SUCCESS);
}

static void info_objects(void)
{
    MPI_Info info;
    MPI_Info copy;
    char text[MPI_MAX_INFO_KEY + 1];
    int number;
    int flag;
    MPI_Info_create(&info);
    MPI_Info_set(info, "first", "one");
    MPI_Info_set(info, "second", "two");
    MPI_Info_set(info, "first", "eleven");
    MPI_Info_dup(info, &copy);
    MPI_Info_delete(info, "first");
    MPI_Info_get(info, "first", 9, text, &flag);
    CHECK(!flag);
    MPI_Info_get_nkeys(copy, &number);
    MPI_Info_get_nthkey(copy, 1, text);
    CHECK(number == 2 && strcmp(text, "second") == 0);
    MPI_Info_get_valuelen(copy, "first", &number, &flag);
    CHECK(flag && number == 6);
    MPI_Info_get(copy, "first", 6, text, &flag);
    CHECK(strcmp(text, "eleven") == 0);
    MPI_Info_get(MPI_INFO_ENV, "maxprocs", 9, text, &flag);
    CHECK(!flag || strtol(text, NULL, 10) == size);
    CHECK(MPI_Comm_set_info(WORLD, copy) == MPI_SUCCESS);
    MPI_Info_free(&copy);
    MPI_Comm_get_info(WORLD, &copy);
    MPI_Info_free(&copy);
    MPI_Info_free(&info);
    CHECK(info == MPI_INFO_NULL);
}

static int copy_plus_one(MPI_Comm, int, void *, void *in, void *out, int *flag)
{
    *(char **)out = (char *)in + 1;
    *flag = true;
    return MPI_SUCCESS;
}

static int count_comm_deletion(MPI_Comm comm, int, void *, void *state)
{
    int count;
    ++*(int *)state;
    return MPI_Comm_size(comm, &count);
}

static int count_type_deletion(MPI_Datatype, int, void *, void *state)
{
    ++*(int *)state;
    return MPI_SUCCESS;
}

static void communicator_attributes(void)
{
    char text[] = "ab";
    char *found;
    int flag;
    int deletions = 0;
    int keys[3];
    MPI_Comm copy;
    MPI_Comm_create_keyval(copy_plus_one, count_comm_deletion, &keys[0], &deletions);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &keys[1], NULL);
    MPI_Keyval_create(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keys[2], NULL);
    MPI_Comm_set_attr(WORLD, keys[0], NULL);
    MPI_Comm_set_attr(WORLD, keys[0], text);
    CHECK(deletions == 1);
    MPI_Comm_set_attr(WORLD, keys[1], text);
    MPI_Attr_put(WORLD, keys[2], text);
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_get_attr(copy, keys[0], &found, &flag);
    CHECK(flag && found == text + 1);
    MPI_Comm_get_attr(copy, keys[1], &found, &flag);
    CHECK(!flag);
    MPI_Attr_get(copy, keys[2], &found, &flag);
    CHECK(flag && found == text);
    MPI_Comm_delete_attr(WORLD, keys[0]);
    MPI_Comm_delete_attr(WORLD, keys[1]);
    MPI_Attr_delete(WORLD, keys[2]);
    MPI_Comm_free_keyval(&keys[0]);
    MPI_Comm_free_keyval(&keys[1]);
    MPI_Keyval_free(&keys[2]);
    CHECK(deletions == 2 && keys[0] == MPI_KEYVAL_INVALID);
    MPI_Comm_free(&copy);
    CHECK(deletions == 3);
}

static void datatype_attributes_and_names(void)
{
    int deletions = 0;
    int keys[2];
    int flag;
    void *found;
    MPI_Datatype copy;
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, count_type_deletion, &keys[0], &deletions);
    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &keys[1], NULL);
    MPI_Type_set_attr(MPI_INT, keys[0], &flag);
    MPI_Type_set_attr(MPI_INT, keys[1], &flag);
    MPI_Type_dup(MPI_INT, &copy);
    MPI_Type_get_attr(copy, keys[0], &found, &flag);
    CHECK(flag && found == &flag);
    MPI_Type_get_attr(copy, keys[1], &found, &flag);
    CHECK(!flag);

    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Type_set_name(copy, "cell");
    MPI_Type_get_name(copy, name, &length);
    CHECK(length == 4 && strcmp(name, "cell") == 0);
    MPI_Comm_get_name(MPI_COMM_SELF, name, &length);
    CHECK(strcmp(name, "MPI_COMM_SELF") == 0);
    MPI_Comm_set_name(WORLD, "all");
    MPI_Comm_get_name(WORLD, name, &length);
    CHECK(length == 3 && strcmp(name, "all") == 0);

    MPI_Type_free(&copy);
    for (int i = 0; i < 2; i++) {
        MPI_Type_delete_attr(MPI_INT, keys[i]);
        MPI_Type_free_keyval(&keys[i]);
    }
    CHECK(deletions == 2);
}

static int handled;
static MPI_Comm handled_comm;

static void note_error(MPI_Comm *comm, int *code, ...)
{
    handled = class_of(*code);
    handled_comm = *comm;
}

static void error_handlers(void)
{
    MPI_Errhandler handler;
    MPI_Comm parent;
    MPI_Comm child;
    MPI_Comm_get_errhandler(WORLD, &handler);
    CHECK(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
    MPI_Comm_create_errhandler(note_error, &handler);
    MPI_Comm_dup(WORLD, &parent);
    MPI_Comm_set_errhandler(parent, handler);
    MPI_Errhandler_free(&handler);
    MPI_Comm_dup(parent, &child);
    CHECK_CLASS(MPI_Send(&rank, 1, MPI_INT, size, 0, child), MPI_ERR_RANK);
    CHECK(handled == MPI_ERR_RANK && handled_comm == child);

    int class;
    int code;
    int length;
    char text[MPI_MAX_ERROR_STRING];
    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_string(code, "ran dry");
    MPI_Error_string(code, text, &length);
    CHECK(strcmp(text, "ran dry") == 0 && class > MPI_ERR_LASTCODE);
    CHECK(MPI_Comm_call_errhandler(parent, code) == MPI_SUCCESS && handled == class);
    MPI_Error_string(MPI_ERR_TAG, text, &length);
    CHECK(length > 0 && length == (int)strlen(text));
#ifdef WEFT_MPI
    /* Open MPI has dropped these, as MPI-3.0 allows. */
    MPI_Errhandler found;
    MPI_Errhandler_create(note_error, &handler);
    MPI_Errhandler_set(child, handler);
    MPI_Errhandler_get(child, &found);
    CHECK(found == handler);
    MPI_Errhandler_free(&found);
    MPI_Errhandler_free(&handler);
#endif
    MPI_Comm_free(&parent);
    MPI_Comm_free(&child);
}

static void truncation(void)
{
    int two[2] = {1, 2};
    int one[2] = {0, 0};
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Isend(two, 2, MPI_INT, next, 0, WORLD, &requests[0]);
    CHECK_CLASS(MPI_Recv(one, 1, MPI_INT, previous, 0, WORLD, statuses), MPI_ERR_TRUNCATE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
#ifdef WEFT_MPI
    /* Open MPI 4.1 can hang in MPI_Waitall when a request has failed before the call. */
    MPI_Isend(two, 2, MPI_INT, next, 1, WORLD, &requests[0]);
    MPI_Irecv(one, 1, MPI_INT, previous, 1, WORLD, &requests[1]);
    int code = MPI_Waitall(2, requests, statuses);
    CHECK_CLASS(code, MPI_ERR_IN_STATUS);
    CHECK(statuses[0].MPI_ERROR == MPI_SUCCESS && one[1] == 0);
    CHECK_CLASS(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
#endif
}

static void error_classes(void)
{
    int value = 0;
    int other;
    MPI_Datatype type;
    MPI_Comm comm = WORLD;
    MPI_Group group;
    MPI_Group part;
    MPI_Info info;
    MPI_Op op = MPI_SUM;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Send(&value, -1, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Send(&value, 1, MPI_DATATYPE_NULL, 0, 0, WORLD), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Send(&value, 1, MPI_INT, 0, -5, WORLD), MPI_ERR_TAG);
    CHECK_CLASS(MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_NULL), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Send(NULL, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Recv(&value, 1, MPI_INT, size, 0, WORLD, MPI_STATUS_IGNORE), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Bcast(&value, 1, MPI_INT, size, WORLD), MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Allreduce(&value, &other, 1, MPI_INT, MPI_OP_NULL, WORLD), MPI_ERR_OP);
    CHECK_CLASS(MPI_Allreduce(&value, &other, 1, MPI_FLOAT, MPI_BAND, WORLD), MPI_ERR_OP);
    CHECK_CLASS(MPI_Op_free(&op), MPI_ERR_OP);
    CHECK_CLASS(MPI_Comm_free(&comm), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Cancel(&request), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Cartdim_get(WORLD, &value), MPI_ERR_TOPOLOGY);
    CHECK_CLASS(MPI_Dims_create(7, 2, (int[]){2, 0}), MPI_ERR_DIMS);
    CHECK_CLASS(MPI_Comm_size(WORLD, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Group_size(MPI_GROUP_NULL, &value), MPI_ERR_GROUP);
    CHECK_CLASS(MPI_Comm_get_attr(WORLD, MPI_KEYVAL_INVALID, &group, &value), MPI_ERR_KEYVAL);
    CHECK_CLASS(MPI_Type_contiguous(-1, MPI_INT, &type), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Pack(&value, 1, MPI_INT, &other, 2, &(int){0}, WORLD), MPI_ERR_TRUNCATE);
    MPI_Type_contiguous(1, MPI_INT, &type);
    CHECK_CLASS(MPI_Send(&value, 1, type, 0, 0, WORLD), MPI_ERR_TYPE);
    MPI_Type_free(&type);
    MPI_Comm_group(WORLD, &group);
    CHECK_CLASS(MPI_Group_incl(group, 1, &size, &part), MPI_ERR_RANK);
    MPI_Group_free(&group);
    MPI_Info_create(&info);
    CHECK_CLASS(MPI_Info_delete(info, "absent"), MPI_ERR_INFO_NOKEY);
    CHECK_CLASS(MPI_Info_set(info, "", "x"), MPI_ERR_INFO_KEY);
    MPI_Info_free(&info);
    truncation();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

static void handles_as_integers(void)
{
    MPI_Datatype type = spaced_int();
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv(NULL, 0, MPI_INT, rank, 3, WORLD, &request);
    CHECK(MPI_Request_f2c(MPI_Request_c2f(request)) == request);
    CHECK(MPI_Type_f2c(MPI_Type_c2f(type)) == type);
    CHECK(MPI_Comm_f2c(MPI_Comm_c2f(WORLD)) == WORLD);
    CHECK(MPI_Op_f2c(MPI_Op_c2f(MPI_MIN)) == MPI_MIN);
    CHECK(MPI_Group_f2c(MPI_Group_c2f(MPI_GROUP_EMPTY)) == MPI_GROUP_EMPTY);
    CHECK(MPI_Info_f2c(MPI_Info_c2f(MPI_INFO_NULL)) == MPI_INFO_NULL);
    CHECK(MPI_Errhandler_f2c(MPI_Errhandler_c2f(MPI_ERRORS_RETURN)) == MPI_ERRORS_RETURN);
    CHECK(MPI_Message_f2c(MPI_Message_c2f(MPI_MESSAGE_NULL)) == MPI_MESSAGE_NULL);
    CHECK(MPI_Win_f2c(MPI_Win_c2f(MPI_WIN_NULL)) == MPI_WIN_NULL);
    CHECK(MPI_File_f2c(MPI_File_c2f(MPI_FILE_NULL)) == MPI_FILE_NULL);
    MPI_Send(NULL, 0, MPI_INT, rank, 3, WORLD);
    MPI_Wait(&request, &status);
    MPI_Fint fortran[sizeof status / sizeof(MPI_Fint)];
    MPI_Status back;
    MPI_Status_c2f(&status, fortran);
    MPI_Status_f2c(fortran, &back);
    CHECK(back.MPI_SOURCE == rank && back.MPI_TAG == 3);
    MPI_Type_free(&type);
}

int main(int argc, char **argv)
{
    static void (*const tests[])(void) = {profiling,
                                          inquiries,
                                          info_objects,
                                          communicator_attributes,
                                          datatype_attributes_and_names,
                                          error_handlers,
                                          error_classes,
                                          handles_as_integers};
    int flag;
    int deletions = 0;
    int key;
    MPI_Initialized(&flag);
    CHECK(!flag);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &flag);
    CHECK(flag == MPI_THREAD_FUNNELED);
    run_tests(tests, COUNT_OF(tests));

    /* MPI-3.1 section 8.7.1: these are deleted while MPI still works. */
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, count_comm_deletion, &key, &deletions);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
    MPI_Finalize();
    MPI_Finalized(&flag);
    return flag && deletions == 1 ? 0 : 1;
}
