/* The functions that weft leaves out. They exist so that programs which mention them still link. */
#include "core/mpi/process.h"

/* No error handler applies: a program that ignored the code would go on with unset results. */
#define WEFT_MPI_OMITTED(name, parameters)                                                         \
    WEFT_MPI_DEFINE(name, WITHOUT_PARENTHESES parameters)                                          \
    {                                                                                              \
        WEFT_MPI_ANYTIME();                                                                        \
        weft_mpi_misuse(call, "this function is not supported: weft has no one-sided "             \
                              "communication, file I/O, dynamic processes or tools interface");    \
    }
#define WITHOUT_PARENTHESES(...) __VA_ARGS__

#pragma GCC diagnostic ignored "-Wunused-parameter"
#ifdef __clang__
#pragma clang diagnostic ignored "-Wc2x-extensions" /* The parameters have no names. */
#endif
#include "core/mpi/include/mpi-omitted.h"
