/* Running the host's tools. Whatever fails here ends the process with a message and status 3. */
#ifndef WEFT_RXE_TOOL_H
#define WEFT_RXE_TOOL_H

#include <sys/types.h>

#include "core/base/bytes.h"
#include "scenarios/format/memory.h"

enum { WEFT_RXE_CANNOT_RUN = 3 };

#define WEFT_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

[[noreturn]] WEFT_PRINTF(1, 2) void weft_rxe_fail(const char *format, ...);

/* The path of a tool, which Debian's `package` provides. The caller frees it. */
char *weft_rxe_find(const char *tool, const char *package);

/* An empty file without a name. Tools inherit it, and can open it as /dev/fd/N. */
int weft_rxe_scratch(void);

/* A whole file, with a zero after it. The caller frees it. `length` may be NULL. */
char *weft_rxe_read(int descriptor, size_t *length);

void weft_rxe_write(int descriptor, struct weft_span bytes);

/* Starts a tool that dies with this process. `streams` become its descriptors 0 to 2. */
pid_t weft_rxe_start(const char *const *words, const int streams[3]);

/* Runs a tool on `input` to its end, and returns a scratch file of its output. */
int weft_rxe_run(const char *package, const char *const *words, struct weft_span input);

#endif
