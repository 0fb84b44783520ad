/* Takes control of a new program image, before any of its own code has run. */
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "sim/hosts/guest/guest.h"

thread_local struct guest_thread guest_self;
void *guest_area;
int guest_reserved;

static uint32_t field_of(const char *digits)
{
    uint32_t number = 0;
    for (int i = 0; i < WEFT_GUEST_DIGITS && digits[i]; i++) {
        number = number * 10 + (uint32_t)(digits[i] - '0');
    }
    return number;
}

[[noreturn]] static void give_up(const char *message)
{
    REAL(write, 2, message, strlen(message));
    REAL(exit_group, 127);
    unreachable();
}

/* The library is linked with -z initfirst, so this precedes the C library's own constructors. */
__attribute__((constructor)) static void take_control(int, char **, char **variables)
{
    while (*variables && !weft_starts_with(*variables, WEFT_GUEST_VARIABLE)) {
        variables++;
    }
    if (!*variables) {
        return;
    }
    const char *value = *variables + strlen(WEFT_GUEST_VARIABLE);
    guest_reserved = (int)field_of(value);
    long area = REAL(mmap, 0, WEFT_AREA_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
                     guest_reserved + WEFT_RESERVED_AREA, 0);
    if (area < 0) {
        give_up("weft: cannot map the memory shared with the simulator\n");
    }
    if (*(const uint64_t *)area != WEFT_AREA_STAMP) {
        give_up(
            "weft: libweft-guest.so and weft-sim are from different builds; install weft again\n");
    }
    guest_area = (void *)area;
    REAL(madvise, area, WEFT_AREA_BYTES, MADV_DONTDUMP);
    REAL(prctl, PR_GET_TID_ADDRESS, &guest_self.cleared_at_exit);

    guest_traps_install();
    guest_faults_install();
    guest_spin_install();
    guest_attach(field_of(value + WEFT_GUEST_DIGITS));
    guest_signal_stack_create();
    guest_signals_reset();
    GUEST_ASK(HELLO, 0);
    if (!guest_clocks_install()) {
        guest_inexact("reads the real clock, because the kernel forbids changing its", "vDSO");
    }
    guest_intercept();
}
