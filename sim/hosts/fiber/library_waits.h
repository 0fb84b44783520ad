/* Waits on locks and the like, in simulated time. */
#ifndef WEFT_FIBER_LIBRARY_WAITS_H
#define WEFT_FIBER_LIBRARY_WAITS_H

#include <pthread.h>

/* As pthread_cond_wait, but that a running rank waits in simulated time. */
int weft_library_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex);

/* As syscall, but that a running rank's futex waits in simulated time. */
long weft_library_syscall(long number, long first, long second, long third, long fourth, long fifth,
                          long sixth);

#endif
