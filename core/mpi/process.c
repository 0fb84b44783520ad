#include "core/mpi/process.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/base/assert.h"
#include "core/mpi/request.h"

struct weft_mpi_call *weft_mpi_begin(struct weft_mpi_call *call, const char *function,
                                     const void *address)
{
    call->mpi = weft_mpi_current();
    call->place = (struct weft_mpi_place){function, address};
    call->error = MPI_SUCCESS;
    call->nonblocking = false;
    call->comm = NULL;
    call->awaited_count = 0;
    return call;
}

struct weft_mpi_call *weft_mpi_enter(struct weft_mpi_call *call, const char *function,
                                     const void *address)
{
    enum weft_mpi_phase phase = weft_mpi_begin(call, function, address)->mpi->phase;
    if (WEFT_UNLIKELY(phase != WEFT_MPI_RUNNING)) {
        weft_mpi_misuse(call, "called %s",
                        phase == WEFT_MPI_UNBORN ? "before MPI_Init" : "after MPI_Finalize");
    }
    return call;
}

struct weft_mpi_call *weft_mpi_approach(struct weft_mpi_call *call, const char *function,
                                        const void *address)
{
    struct weft_mpi *mpi = weft_mpi_enter(call, function, address)->mpi;
    weft_mpi_delay(call, mpi->host->approach(mpi, &call->place, false));
    return call;
}

struct weft_mpi_call *weft_mpi_approach_polling(struct weft_mpi_call *call, const char *function,
                                                const void *address)
{
    struct weft_mpi *mpi = weft_mpi_enter(call, function, address)->mpi;
    weft_mpi_delay(call, mpi->host->approach(mpi, &call->place, true));
    return call;
}

void weft_mpi_error(struct weft_mpi_call *call, int error, const char *format, ...)
{
    if (call->error) {
        return;
    }
    call->error = error;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(call->message, sizeof call->message, format, arguments);
    va_end(arguments);
}

void weft_mpi_error_status(struct weft_mpi_call *call, enum weft_status status)
{
    if (status != WEFT_OK) {
        weft_mpi_error(call, status == WEFT_ERR_MEMORY ? MPI_ERR_NO_MEM : MPI_ERR_INTERN, "%s",
                       weft_status_text(status));
    }
}

void weft_mpi_misuse(struct weft_mpi_call *call, const char *format, ...)
{
    struct weft_mpi *mpi = call->mpi;
    char message[1024];
    int length = snprintf(message, sizeof message, "%s: ", WEFT_MPI_WHERE(mpi, call->place));
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message + length, sizeof message - (size_t)length, format, arguments);
    va_end(arguments);
    mpi->host->fail(mpi, WEFT_FAILURE_MISUSE, 1, message);
    weft_assert_fail("the host's fail does not return", __FILE__, __LINE__);
}

static void *need(struct weft_mpi_call *call, void *memory)
{
    weft_mpi_error_status(call, memory ? WEFT_OK : WEFT_ERR_MEMORY);
    return memory;
}

void *weft_mpi_calloc(struct weft_mpi_call *call, size_t count, size_t size)
{
    return call->error ? NULL : need(call, weft_calloc(call->mpi->system, count + !count, size));
}

void *weft_mpi_alloc(struct weft_mpi_call *call, size_t bytes)
{
    return call->error ? NULL : need(call, weft_alloc(call->mpi->system, bytes + !bytes));
}

void weft_mpi_return_text(struct weft_mpi_call *call, char *name, int *resultlen, size_t capacity,
                          const char *text)
{
    if (WEFT_MPI_POINTER(call, name) && WEFT_MPI_POINTER(call, resultlen)) {
        (void)snprintf(name, capacity, "%s", text);
        *resultlen = (int)strlen(name);
    }
}
