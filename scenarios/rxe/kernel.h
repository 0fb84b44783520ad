/* The guest's kernel: Debian's own package, fetched once, cut down and kept in the user's cache. */
#ifndef WEFT_RXE_KERNEL_H
#define WEFT_RXE_KERNEL_H

/* Open files that tools inherit. */
struct weft_rxe_kernel {
    int image;   /* Uncompressed, because unpacking under emulation is slow. */
    int modules; /* An archive of /modules, whose names sort in the order to load them. */
};

/* `package` is a .deb file, or NULL for the one that apt offers. */
struct weft_rxe_kernel weft_rxe_kernel_open(const char *package);

#endif
