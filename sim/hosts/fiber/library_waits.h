/* Waits on locks and the like, in simulated time. */
#ifndef WEFT_FIBER_LIBRARY_WAITS_H
#define WEFT_FIBER_LIBRARY_WAITS_H

/* As syscall, but that a running rank's futex waits in simulated time. */
long weft_library_syscall(long number, long first, long second, long third, long fourth, long fifth,
                          long sixth);

#endif
