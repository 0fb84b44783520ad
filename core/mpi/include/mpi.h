/*
 * The C bindings of MPI-3.1. One-sided communication, file I/O, dynamic processes and the tools
 * interface link, but fail when called.
 *
 * A handle is a number in the guise of a pointer. Predefined ones are constants.
 */
#ifndef WEFT_MPI_H
#define WEFT_MPI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEFT_MPI 1
#define MPI_VERSION 3
#define MPI_SUBVERSION 1

typedef ptrdiff_t MPI_Aint;
typedef long long MPI_Offset;
typedef long long MPI_Count;
typedef int MPI_Fint;

typedef struct weft_mpi_comm_handle *MPI_Comm;
typedef struct weft_mpi_datatype_handle *MPI_Datatype;
typedef struct weft_mpi_errhandler_handle *MPI_Errhandler;
typedef struct weft_mpi_file_handle *MPI_File;
typedef struct weft_mpi_group_handle *MPI_Group;
typedef struct weft_mpi_info_handle *MPI_Info;
typedef struct weft_mpi_message_handle *MPI_Message;
typedef struct weft_mpi_op_handle *MPI_Op;
typedef struct weft_mpi_request_handle *MPI_Request;
typedef struct weft_mpi_win_handle *MPI_Win;

typedef struct MPI_Status {
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
    int weft_cancelled;
    MPI_Count weft_bytes;
} MPI_Status;

typedef void MPI_User_function(void *in, void *inout, int *count, MPI_Datatype *type);
typedef void MPI_Comm_errhandler_function(MPI_Comm *comm, int *code, ...);
typedef int MPI_Comm_copy_attr_function(MPI_Comm comm, int keyval, void *state, void *in, void *out,
                                        int *flag);
typedef int MPI_Comm_delete_attr_function(MPI_Comm comm, int keyval, void *value, void *state);
typedef int MPI_Type_copy_attr_function(MPI_Datatype type, int keyval, void *state, void *in,
                                        void *out, int *flag);
typedef int MPI_Type_delete_attr_function(MPI_Datatype type, int keyval, void *value, void *state);
typedef int MPI_Grequest_query_function(void *state, MPI_Status *status);
typedef int MPI_Grequest_free_function(void *state);
typedef int MPI_Grequest_cancel_function(void *state, int complete);
typedef MPI_Comm_errhandler_function MPI_Comm_errhandler_fn, MPI_Handler_function;
typedef MPI_Comm_copy_attr_function MPI_Copy_function;
typedef MPI_Comm_delete_attr_function MPI_Delete_function;

#include "mpi-constants.h"

/* Each function has a profiling name too. */
#define WEFT_MPI_FUNCTION(result, name, parameters)                                                \
    result MPI_##name parameters;                                                                  \
    result PMPI_##name parameters;
#include "mpi-functions.h"

#include "mpi-omitted-types.h"
#define WEFT_MPI_OMITTED(name, parameters) WEFT_MPI_FUNCTION(int, name, parameters)
#include "mpi-omitted.h"
#undef WEFT_MPI_OMITTED
#undef WEFT_MPI_FUNCTION

MPI_Comm_copy_attr_function MPI_COMM_NULL_COPY_FN, MPI_COMM_DUP_FN;
MPI_Comm_delete_attr_function MPI_COMM_NULL_DELETE_FN;
MPI_Type_copy_attr_function MPI_TYPE_NULL_COPY_FN, MPI_TYPE_DUP_FN;
MPI_Type_delete_attr_function MPI_TYPE_NULL_DELETE_FN;
#define MPI_NULL_COPY_FN MPI_COMM_NULL_COPY_FN
#define MPI_DUP_FN MPI_COMM_DUP_FN
#define MPI_NULL_DELETE_FN MPI_COMM_NULL_DELETE_FN

#ifdef __cplusplus
}
#endif

#endif
