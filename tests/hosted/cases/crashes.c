/* Ways to go wrong. */
#include <sys/inotify.h>
#include <sys/syscall.h>

#include "tests/hosted/cases/case.h"

static void store(volatile int *place)
{
    *place = 1; // NOLINT(clang-analyzer-core.NullDereference)
}

CASE(null_pointer)
{
    static int *volatile nowhere;
    store(nowhere);
    puts("survived");
}

CASE(aborts)
{
    abort();
}

static int descend(const volatile char *above)
{
    volatile char frame[256] = {*above};
    return frame[0] ? descend(frame) + frame[1] : 0;
}

CASE(stack_overflow)
{
    exit(descend("x"));
}

CASE(heap_overflow)
{
    int *volatile block = malloc(4 * sizeof(int));
    store(block + 4);
    free(block);
}

CASE(leak)
{
    for (int i = 0; i < 100; i++) {
        store(malloc(sizeof(int)));
    }
}

CASE(watch_files)
{
    CHECK(inotify_add_watch(inotify_init(), ".", IN_CREATE) >= 0);
}

CASE(set_up_a_ring)
{
    char parameters[128] = {0};
    if (syscall(SYS_io_uring_setup, 1, parameters) < 0) {
        perror("io_uring_setup");
        exit(1);
    }
}
