/*
 * What MPI needs from whatever runs the program, beyond core/job/host.h: a process on real verbs,
 * or a fiber in the simulator.
 */
#ifndef WEFT_MPI_HOST_H
#define WEFT_MPI_HOST_H

#include "core/base/text.h"

/* If set, a shell command that runs "$@" as a job, which a program then becomes as it starts. */
#define WEFT_MPI_LAUNCH_VARIABLE "WEFT_MPI_LAUNCH"

struct weft_loop;
struct weft_mpi;

/* A call in the user's program. */
struct weft_mpi_place {
    const char *function; /* "MPI_Send" */
    const void *address;  /* Where it returns to. */
};

struct weft_mpi_place_text {
    char text[256];
};

/* What every rank must agree on in one collective call. A field that does not apply is zero. */
struct weft_mpi_terms {
    struct weft_mpi_place place;
    int rank; /* In MPI_COMM_WORLD. */
    int root;
    const char *op;
    uint64_t bytes;
    uint32_t signature;
    uint64_t arguments; /* A hash of any others. */
    bool synchronise;   /* The first rank's answer to WEFT_FREEDOM_SYNCHRONISE. */
};

/* The messages sent to one rank that it has not received, and where the latest came from. */
struct weft_mpi_inbox {
    int32_t unreceived;
    int32_t sender;
    int32_t tag;
    uint8_t place;
};

/*
 * What only a host that holds all the ranks can offer. Where there is one, MPI looks for the kinds
 * of misuse that cost time to find or that no single rank can see.
 */
struct weft_mpi_referee {
    /*
     * Notes that one of `size` ranks has entered a communicator's collective call of that number.
     * Returns what the first to enter it said, or NULL to that first, whose terms are kept and
     * whose `synchronise` is filled in. The result is valid until the next call.
     */
    const struct weft_mpi_terms *(*meet)(struct weft_mpi_referee *referee, uint32_t context,
                                         uint32_t number, int size, struct weft_mpi_terms *terms);
    /* Numbers a place from 1, so that a message can say where it was sent; 0 if there are too
     * many. */
    uint8_t (*number_place)(struct weft_mpi_referee *referee, struct weft_mpi_place place);
    struct weft_mpi_place (*numbered_place)(struct weft_mpi_referee *referee, uint8_t number);
    /* A rank finalized without freeing `count` objects of a kind, such as "datatype". */
    void (*leaked)(struct weft_mpi_referee *referee, const char *noun, unsigned count);
    /* A rank has posted a receive into the very buffer of another that is under way. */
    void (*shared_buffer)(struct weft_mpi_referee *referee, struct weft_mpi_place place);
    struct weft_mpi_inbox *inboxes; /* By rank. */
    uint32_t ready_sends;           /* How many the job has started. */
    /* How many more bytes of large buffers may be watched whole. After that they are sampled. */
    uint64_t watch_budget;
};

struct weft_mpi_host {
    /*
     * A call that communicates is about to take effect. Returns how long to put that off, while
     * earlier calls carry on. Tests and probes are `polling`.
     */
    uint64_t (*approach)(struct weft_mpi *mpi, const struct weft_mpi_place *place, bool polling);
    /* The same, before a call whose outcome depends on which messages have arrived by then. */
    uint64_t (*linger)(struct weft_mpi *mpi);
    /* A test or probe has found nothing. The host may let time pass. */
    void (*idle)(struct weft_mpi *mpi);
    uint64_t (*read_clock_ns)(struct weft_mpi *mpi);
    /* "MPI_Send (ring.c:12)", or just the function's name. */
    struct weft_mpi_place_text (*describe)(struct weft_mpi *mpi, struct weft_mpi_place place);
    /* Ends the job with that exit status, and does not return. */
    void (*fail)(struct weft_mpi *mpi, enum weft_failure_kind kind, int status,
                 const char *message);
    bool (*on_main_thread)(void);
    /* Fills in the node's name. */
    void (*name_node)(struct weft_mpi *mpi, char *name, size_t capacity);
};

/* The host defines this: the rank that is running. */
struct weft_mpi *weft_mpi_current(void);

/* Appends a line for what the rank waits on in MPI, if anything. */
void weft_mpi_describe(struct weft_mpi *mpi, struct weft_text *text);

/* A rank of MPI_COMM_WORLD that this one waits for, or -1. */
int weft_mpi_awaited_rank(struct weft_mpi *mpi);

#endif
