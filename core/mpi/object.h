/* What lies behind a handle: counted objects, in one table for each rank. */
#ifndef WEFT_MPI_OBJECT_H
#define WEFT_MPI_OBJECT_H

#include <stddef.h>
#include <stdint.h>

struct weft_mpi;
struct weft_mpi_call;
struct weft_mpi_object;

/* Handles below this are predefined. */
enum { WEFT_MPI_FIRST_HANDLE = 0x1000 };

struct weft_mpi_class {
    const char *noun; /* "datatype" */
    const char *null_name;
    int error; /* The class of error for a bad handle. */
    /* Optional: releases what the object holds, but not the object. */
    void (*clear)(struct weft_mpi *mpi, struct weft_mpi_object *object);
};

/* The first field of each kind of object. */
struct weft_mpi_object {
    const struct weft_mpi_class *class;
    void *handle;
    uint32_t references; /* 0 in a predefined object, which may be constant and is not counted. */
    uint32_t holds;      /* How many of those are handles that the program has yet to free. */
    bool permanent;      /* The program is not expected to free it. */
};

/* A zeroed object that the program holds once, or NULL and an error. */
void *weft_mpi_object_create(struct weft_mpi_call *call, const struct weft_mpi_class *class,
                             size_t bytes);

/* The object behind a handle that is not predefined, or NULL and an error. */
void *weft_mpi_object_find(struct weft_mpi_call *call, const struct weft_mpi_class *class,
                           const void *handle);

/* The handle that an integer stands for, as Fortran handles and attribute keys do. */
void *weft_mpi_handle_of(const struct weft_mpi *mpi, int integer);

/* References of MPI's own. `object` may be NULL. Retaining returns it. */
void *weft_mpi_retain(const void *object);
void weft_mpi_release(struct weft_mpi *mpi, const void *object);

/* The program's references. Holding returns the handle. */
void *weft_mpi_hold(const void *object);
void weft_mpi_drop(struct weft_mpi *mpi, const void *object);

/* Turns the hold on a new object, which may be NULL, into a reference of MPI's own. */
void *weft_mpi_keep_private(void *object);

/* Drops every hold, and warns of those that the program leaked. */
void weft_mpi_objects_drop(struct weft_mpi *mpi);

/* Frees the table, which must be empty. */
void weft_mpi_objects_finish(struct weft_mpi *mpi);

#endif
