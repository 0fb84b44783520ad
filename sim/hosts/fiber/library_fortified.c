/* With _FORTIFY_SOURCE, a program calls these in place of functions that have substitutes. */
#include <poll.h>
#include <stdarg.h>
#include <unistd.h>

#include "sim/hosts/fiber/library.h"

[[noreturn]] void __chk_fail(void);

static void *look_up_once(void **function, const char *name)
{
    return *function ? *function : (*function = weft_library_substitute(name, &(unsigned){}));
}

#define SUBSTITUTE_FOR(name)                                                                       \
    __extension__({                                                                                \
        static void *function;                                                                     \
        (typeof(name) *)look_up_once(&function, #name);                                            \
    })

/* `room` is the size of the buffer, as far as the compiler knew it. */
static size_t checked(size_t wanted, size_t room)
{
    if (wanted > room) {
        __chk_fail();
    }
    return wanted;
}

static ssize_t fortified_read(int descriptor, void *buffer, size_t capacity, size_t room)
{
    return SUBSTITUTE_FOR(read)(descriptor, buffer, checked(capacity, room));
}
WEFT_SUBSTITUTE_SYMBOL(__read_chk, fortified_read);

static ssize_t fortified_readlink(const char *path, char *target, size_t capacity, size_t room)
{
    return SUBSTITUTE_FOR(readlink)(path, target, checked(capacity, room));
}
WEFT_SUBSTITUTE_SYMBOL(__readlink_chk, fortified_readlink);

static int fortified_gethostname(char *name, size_t capacity, size_t room)
{
    return SUBSTITUTE_FOR(gethostname)(name, checked(capacity, room));
}
WEFT_SUBSTITUTE_SYMBOL(__gethostname_chk, fortified_gethostname);

static int fortified_poll(struct pollfd *descriptors, nfds_t count, int timeout_ms, size_t room)
{
    return SUBSTITUTE_FOR(poll)(descriptors, checked(count, room / sizeof *descriptors),
                                timeout_ms);
}
WEFT_SUBSTITUTE_SYMBOL(__poll_chk, fortified_poll);

WEFT_PRINTF(3, 0)
static int fortified_vdprintf(int descriptor, int, const char *format, va_list arguments)
{
    return SUBSTITUTE_FOR(vdprintf)(descriptor, format, arguments);
}
WEFT_SUBSTITUTE_SYMBOL(__vdprintf_chk, fortified_vdprintf);

WEFT_PRINTF(3, 4) static int fortified_dprintf(int descriptor, int level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments);
    int written = fortified_vdprintf(descriptor, level, format, arguments);
    va_end(arguments);
    return written;
}
WEFT_SUBSTITUTE_SYMBOL(__dprintf_chk, fortified_dprintf);
