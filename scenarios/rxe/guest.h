/* Runs one command in a throw-away QEMU guest that has a Soft-RoCE device and no network card. */
#ifndef WEFT_RXE_GUEST_H
#define WEFT_RXE_GUEST_H

#include <stdint.h>

struct weft_rxe_guest {
    char **command;
    char *kernel_package; /* An absolute path, or NULL. */
    const char *log;      /* A file for the kernel's messages, or NULL. */
    unsigned processors;
    unsigned memory_mib;
    unsigned timeout_s; /* 0 is none. */
};

/* Passes on the command's output, and returns its exit status. */
int weft_rxe_guest_run(const struct weft_rxe_guest *guest);

#endif
