#include "scenarios/explore/interrupt.h"

#include <signal.h>
#include <sys/mman.h>

#include "scenarios/format/memory.h"

/* Shared, so that a signal sent to weft alone reaches its forks too. */
static volatile sig_atomic_t *interrupted;

static void on_interrupt(int signal)
{
    *interrupted = signal;
}

void weft_catch_interrupts(void)
{
    void *page =
        mmap(NULL, sizeof *interrupted, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    interrupted = weft_need(page == MAP_FAILED ? NULL : page);
    struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool weft_interrupted(void)
{
    return interrupted && *interrupted != 0;
}
