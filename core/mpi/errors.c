#include "core/mpi/errors.h"

#include <stdio.h>
#include <string.h>

#include "core/mpi/comm.h"

#define CLASS(name, phrase) [name] = #name ": " phrase
static const char *const class_texts[] = {
    CLASS(MPI_SUCCESS, "no error"),
    CLASS(MPI_ERR_BUFFER, "invalid buffer"),
    CLASS(MPI_ERR_COUNT, "invalid count"),
    CLASS(MPI_ERR_TYPE, "invalid datatype"),
    CLASS(MPI_ERR_TAG, "invalid tag"),
    CLASS(MPI_ERR_COMM, "invalid communicator"),
    CLASS(MPI_ERR_RANK, "invalid rank"),
    CLASS(MPI_ERR_REQUEST, "invalid request"),
    CLASS(MPI_ERR_ROOT, "invalid root"),
    CLASS(MPI_ERR_GROUP, "invalid group"),
    CLASS(MPI_ERR_OP, "invalid operation"),
    CLASS(MPI_ERR_TOPOLOGY, "invalid topology"),
    CLASS(MPI_ERR_DIMS, "invalid dimensions"),
    CLASS(MPI_ERR_ARG, "invalid argument"),
    CLASS(MPI_ERR_UNKNOWN, "unknown error"),
    CLASS(MPI_ERR_TRUNCATE, "message truncated"),
    CLASS(MPI_ERR_OTHER, "other error"),
    CLASS(MPI_ERR_INTERN, "failure in the runtime"),
    CLASS(MPI_ERR_IN_STATUS, "the error is in a status"),
    CLASS(MPI_ERR_PENDING, "request still pending"),
    CLASS(MPI_ERR_KEYVAL, "invalid attribute key"),
    CLASS(MPI_ERR_NO_MEM, "out of memory"),
    CLASS(MPI_ERR_BASE, "invalid base address"),
    CLASS(MPI_ERR_INFO_KEY, "invalid info key"),
    CLASS(MPI_ERR_INFO_VALUE, "invalid info value"),
    CLASS(MPI_ERR_INFO_NOKEY, "no such info key"),
    CLASS(MPI_ERR_SPAWN, "could not spawn"),
    CLASS(MPI_ERR_PORT, "invalid port"),
    CLASS(MPI_ERR_SERVICE, "invalid service"),
    CLASS(MPI_ERR_NAME, "no such service"),
    CLASS(MPI_ERR_WIN, "invalid window"),
    CLASS(MPI_ERR_SIZE, "invalid size"),
    CLASS(MPI_ERR_DISP, "invalid displacement"),
    CLASS(MPI_ERR_INFO, "invalid info object"),
    CLASS(MPI_ERR_LOCKTYPE, "invalid lock type"),
    CLASS(MPI_ERR_ASSERT, "invalid assertion"),
    CLASS(MPI_ERR_RMA_CONFLICT, "conflicting accesses"),
    CLASS(MPI_ERR_RMA_SYNC, "wrong synchronisation"),
    CLASS(MPI_ERR_RMA_RANGE, "outside the window"),
    CLASS(MPI_ERR_RMA_ATTACH, "cannot attach"),
    CLASS(MPI_ERR_RMA_SHARED, "cannot share"),
    CLASS(MPI_ERR_RMA_FLAVOR, "wrong kind of window"),
    CLASS(MPI_ERR_FILE, "invalid file"),
    CLASS(MPI_ERR_NOT_SAME, "arguments differ between ranks"),
    CLASS(MPI_ERR_AMODE, "invalid access mode"),
    CLASS(MPI_ERR_UNSUPPORTED_DATAREP, "unsupported representation"),
    CLASS(MPI_ERR_UNSUPPORTED_OPERATION, "unsupported operation"),
    CLASS(MPI_ERR_NO_SUCH_FILE, "no such file"),
    CLASS(MPI_ERR_FILE_EXISTS, "the file exists"),
    CLASS(MPI_ERR_BAD_FILE, "invalid file name"),
    CLASS(MPI_ERR_ACCESS, "permission denied"),
    CLASS(MPI_ERR_NO_SPACE, "no space left"),
    CLASS(MPI_ERR_QUOTA, "quota exceeded"),
    CLASS(MPI_ERR_READ_ONLY, "the file is read-only"),
    CLASS(MPI_ERR_FILE_IN_USE, "the file is in use"),
    CLASS(MPI_ERR_DUP_DATAREP, "representation already defined"),
    CLASS(MPI_ERR_CONVERSION, "conversion failed"),
    CLASS(MPI_ERR_IO, "input or output failed"),
};

/* Added classes and codes share one numbering, from just past MPI_ERR_LASTCODE. */
struct added_code {
    int class;
    char *text;
};

struct weft_mpi_codes {
    int count;
    struct added_code added[];
};

static const struct weft_mpi_class errhandler_class = {"error handler", "MPI_ERRHANDLER_NULL",
                                                       MPI_ERR_ARG, NULL};
const struct weft_mpi_errhandler weft_mpi_errors_are_fatal = {
    .object = {.handle = MPI_ERRORS_ARE_FATAL}};
static const struct weft_mpi_errhandler errors_return = {.object = {.handle = MPI_ERRORS_RETURN}};

static struct added_code *added_code(const struct weft_mpi *mpi, int code)
{
    bool added =
        mpi->codes && code > MPI_ERR_LASTCODE && code <= MPI_ERR_LASTCODE + mpi->codes->count;
    return added ? &mpi->codes->added[code - MPI_ERR_LASTCODE - 1] : NULL;
}

static const char *text_of(const struct weft_mpi *mpi, int code)
{
    const struct added_code *added = added_code(mpi, code);
    if (added) {
        return added->text ? added->text : "";
    }
    return (size_t)code < WEFT_COUNT_OF(class_texts) ? class_texts[code] : "unknown error code";
}

static const struct weft_mpi_comm *erring_comm(const struct weft_mpi_call *call)
{
    return call->comm ? call->comm : call->mpi->world;
}

bool weft_mpi_errors_fatal(const struct weft_mpi_call *call)
{
    return !erring_comm(call) || erring_comm(call)->errhandler == &weft_mpi_errors_are_fatal;
}

[[noreturn]] static void end_job(struct weft_mpi_call *call)
{
    struct weft_mpi *mpi = call->mpi;
    const char *text = text_of(mpi, call->error);
    if (call->error == MPI_ERR_NO_MEM || call->error == MPI_ERR_INTERN) {
        /* The program is not to blame. */
        char message[1024];
        (void)snprintf(message, sizeof message, "%s failed: %s", WEFT_MPI_WHERE(mpi, call->place),
                       call->message);
        mpi->host->fail(mpi, WEFT_FAILURE_EXIT, 1, message);
    }
    weft_mpi_misuse(call, "%s [%.*s]", call->message, (int)strcspn(text, ":"), text);
}

int weft_mpi_raise(struct weft_mpi_call *call)
{
    if (weft_mpi_errors_fatal(call)) {
        end_job(call);
    }
    const struct weft_mpi_comm *comm = erring_comm(call);
    if (comm->errhandler->function) {
        MPI_Comm handle = comm->object.handle;
        int code = call->error;
        call->mpi->callback_depth++;
        comm->errhandler->function(&handle, &code);
        call->mpi->callback_depth--;
    }
    return call->error;
}

static const struct weft_mpi_errhandler *find_errhandler(struct weft_mpi_call *call,
                                                         MPI_Errhandler handle)
{
    if (handle == MPI_ERRORS_ARE_FATAL || handle == MPI_ERRORS_RETURN) {
        return handle == MPI_ERRORS_RETURN ? &errors_return : &weft_mpi_errors_are_fatal;
    }
    return weft_mpi_object_find(call, &errhandler_class, handle);
}

WEFT_MPI_DEFINE(Comm_create_errhandler, MPI_Comm_errhandler_function *function,
                MPI_Errhandler *errhandler)
{
    WEFT_MPI_CALL();
    if (WEFT_MPI_POINTER(call, function) && WEFT_MPI_POINTER(call, errhandler)) {
        struct weft_mpi_errhandler *made =
            weft_mpi_object_create(call, &errhandler_class, sizeof *made);
        if (made) {
            made->function = function;
            *errhandler = made->object.handle;
        }
    }
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Comm_set_errhandler, MPI_Comm handle, MPI_Errhandler errhandler)
{
    WEFT_MPI_CALL();
    struct weft_mpi_comm *comm = weft_mpi_comm(call, handle);
    const struct weft_mpi_errhandler *chosen = find_errhandler(call, errhandler);
    if (!call->error) {
        weft_mpi_retain(chosen);
        weft_mpi_release(call->mpi, comm->errhandler);
        comm->errhandler = chosen;
    }
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Comm_get_errhandler, MPI_Comm handle, MPI_Errhandler *errhandler)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_comm *comm = weft_mpi_comm(call, handle);
    WEFT_MPI_RESULT(call, errhandler, weft_mpi_hold(comm->errhandler));
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Comm_call_errhandler, MPI_Comm handle, int errorcode)
{
    WEFT_MPI_CALL();
    weft_mpi_comm(call, handle);
    if (call->error) {
        return weft_mpi_leave(call);
    }
    weft_mpi_error(call, errorcode, "the program raised error %d", errorcode);
    weft_mpi_raise(call);
    return MPI_SUCCESS;
}

WEFT_MPI_DEFINE(Errhandler_free, MPI_Errhandler *errhandler)
{
    WEFT_MPI_CALL();
    if (WEFT_MPI_POINTER(call, errhandler)) {
        weft_mpi_drop(call->mpi, find_errhandler(call, *errhandler));
        WEFT_MPI_RESULT(call, errhandler, MPI_ERRHANDLER_NULL);
    }
    return weft_mpi_leave(call);
}

static void check_code(struct weft_mpi_call *call, int code)
{
    WEFT_MPI_REQUIRE(call, (code >= 0 && code <= MPI_ERR_LASTCODE) || added_code(call->mpi, code),
                     MPI_ERR_ARG, "%d is not an error code", code);
}

WEFT_MPI_DEFINE(Error_class, int errorcode, int *errorclass)
{
    WEFT_MPI_ANYTIME();
    check_code(call, errorcode);
    const struct added_code *added = added_code(call->mpi, errorcode);
    WEFT_MPI_RESULT(call, errorclass, added ? added->class : errorcode);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Error_string, int errorcode, char *string, int *resultlen)
{
    WEFT_MPI_ANYTIME();
    check_code(call, errorcode);
    weft_mpi_return_text(call, string, resultlen, MPI_MAX_ERROR_STRING,
                         text_of(call->mpi, errorcode));
    return weft_mpi_leave(call);
}

/* A `class` of MPI_UNDEFINED makes the new code a class of its own. */
static int add_code(struct weft_mpi_call *call, int class)
{
    struct weft_mpi *mpi = call->mpi;
    int count = mpi->codes ? mpi->codes->count + 1 : 1;
    struct weft_mpi_codes *codes = mpi->system->ops->resize(
        mpi->system, mpi->codes, sizeof *codes + (size_t)count * sizeof codes->added[0]);
    if (!codes) {
        weft_mpi_error_status(call, WEFT_ERR_MEMORY);
        return MPI_UNDEFINED;
    }
    int code = MPI_ERR_LASTCODE + count;
    codes->count = count;
    codes->added[count - 1] = (struct added_code){.class = class == MPI_UNDEFINED ? code : class};
    mpi->codes = codes;
    mpi->builtin_attributes[MPI_LASTUSEDCODE] = code;
    return code;
}

WEFT_MPI_DEFINE(Add_error_class, int *errorclass)
{
    WEFT_MPI_CALL();
    WEFT_MPI_RESULT(call, errorclass, add_code(call, MPI_UNDEFINED));
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Add_error_code, int errorclass, int *errorcode)
{
    WEFT_MPI_CALL();
    check_code(call, errorclass);
    WEFT_MPI_RESULT(call, errorcode, add_code(call, errorclass));
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Add_error_string, int errorcode, const char *string)
{
    WEFT_MPI_CALL();
    struct added_code *added = added_code(call->mpi, errorcode);
    WEFT_MPI_REQUIRE(call, added, MPI_ERR_ARG, "the program did not add the code %d", errorcode);
    if (WEFT_MPI_POINTER(call, string)) {
        size_t length = strlen(string);
        WEFT_MPI_REQUIRE(call, length < MPI_MAX_ERROR_STRING, MPI_ERR_ARG,
                         "the string is longer than MPI_MAX_ERROR_STRING");
        char *copy = weft_mpi_alloc(call, length + 1);
        if (copy) {
            weft_free(call->mpi->system, added->text);
            added->text = memcpy(copy, string, length + 1);
        }
    }
    return weft_mpi_leave(call);
}

void weft_mpi_codes_finish(struct weft_mpi *mpi)
{
    for (int i = 0; mpi->codes && i < mpi->codes->count; i++) {
        weft_free(mpi->system, mpi->codes->added[i].text);
    }
    weft_free(mpi->system, mpi->codes);
    mpi->codes = NULL;
}

WEFT_MPI_SYNONYM(Errhandler_create, Comm_create_errhandler);
WEFT_MPI_SYNONYM(Errhandler_set, Comm_set_errhandler);
WEFT_MPI_SYNONYM(Errhandler_get, Comm_get_errhandler);
