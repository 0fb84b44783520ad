/*
 * Bug: producers report idle once MPI_Send returns, though their tasks may still be in flight.
 * Exposed when: the consumer matches rank 0's stop message ahead of a producer's task, because
 * the task is delayed or because both are waiting after a stall.
 * Failure: abort with "stopped with a task in flight".
 */
#include "race.h"

enum { TAG_TASK, TAG_IDLE, TAG_STOP };
enum { CONSUMER = 3, PRODUCERS = 2, TASKS_EACH = 2 };

static void detect_termination(void)
{
    for (int producer = 1; producer <= PRODUCERS; producer++) {
        MPI_Recv(NULL, 0, MPI_INT, producer, TAG_IDLE, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Send(NULL, 0, MPI_INT, CONSUMER, TAG_STOP, MPI_COMM_WORLD);
}

static void produce(int rank, bool fixed)
{
    for (int task = 0; task < TASKS_EACH; task++) {
        if (fixed) {
            MPI_Ssend(&task, 1, MPI_INT, CONSUMER, TAG_TASK, MPI_COMM_WORLD);
        } else {
            MPI_Send(&task, 1, MPI_INT, CONSUMER, TAG_TASK, MPI_COMM_WORLD);
        }
    }
    /* Looking for more work usually gives the tasks time to arrive. */
    round_trips(rank, 1, 2, 5);
    MPI_Send(NULL, 0, MPI_INT, 0, TAG_IDLE, MPI_COMM_WORLD);
}

static void consume(void)
{
    int done = 0;
    for (;;) {
        int task;
        MPI_Status status;
        MPI_Recv(&task, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        if (status.MPI_TAG == TAG_STOP) {
            break;
        }
        done++;
    }
    check(done == PRODUCERS * TASKS_EACH, "stopped with a task in flight");
}

int main(int argc, char **argv)
{
    int rank;
    bool fixed = race_init(argc, argv, &rank);
    if (rank == 0) {
        detect_termination();
    } else if (rank == CONSUMER) {
        consume();
    } else {
        produce(rank, fixed);
    }
    MPI_Finalize();
    return 0;
}
