#include "sim/hosts/fiber/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "sim/hosts/fiber/library_cxx.h"

enum { FIRST_RETRY_NS = 1000, LONGEST_RETRY_NS = 1000000 };

/* Waits by holding, since a watch would let the runtime's callbacks run from within printf. */
static void await_proxy(struct weft_fiber *fiber, uint64_t *pause_ns)
{
    weft_resident_hold(fiber->resident, *pause_ns);
    *pause_ns = WEFT_MIN(2 * *pause_ns, LONGEST_RETRY_NS);
}

static void remember_words(const struct weft_fiber *fiber, const char *data, size_t length)
{
    struct weft_fibers *fibers = fiber->fibers;
    for (size_t i = 0; i < length; i++) {
        if (data[i] != '\n' && (fibers->line_ended || fibers->last_speaker != fiber)) {
            fibers->last_speaker = fiber;
            fibers->last_length = 0;
        }
        fibers->line_ended = data[i] == '\n';
        if (!fibers->line_ended && fibers->last_length < sizeof fibers->last_words) {
            fibers->last_words[fibers->last_length++] = data[i];
        }
    }
}

static ssize_t write_stream(void *cookie, const char *data, size_t length)
{
    const struct weft_stream *stream = cookie;
    struct weft_fiber *fiber = stream->fiber;
    if (fiber != weft_fiber_running) {
        return (ssize_t)length;
    }
    if (stream->real) {
        return write(stream->target, data, length);
    }
    if (stream->descriptor == STDERR_FILENO) {
        remember_words(fiber, data, length);
    }
    struct weft_system *system = weft_resident_system(fiber->resident);
    uint64_t pause_ns = FIRST_RETRY_NS;
    size_t done = 0;
    while (done < length) {
        size_t written = 0;
        enum weft_status status =
            system->ops->write(system, stream->target, data + done, length - done, &written);
        if (status == WEFT_ERR_AGAIN) {
            await_proxy(fiber, &pause_ns);
        } else if (status != WEFT_OK) {
            errno = EPIPE;
            break;
        }
        done += written;
    }
    return (ssize_t)done;
}

static ssize_t read_stream(void *cookie, char *buffer, size_t capacity)
{
    const struct weft_stream *stream = cookie;
    struct weft_fiber *fiber = stream->fiber;
    if (stream->real) {
        return weft_library_read(stream->target, buffer, capacity);
    }
    if (fiber->index == 0 && fiber->fibers->input >= 0) {
        return read(fiber->fibers->input, buffer, capacity);
    }
    struct weft_system *system = weft_resident_system(fiber->resident);
    uint64_t pause_ns = FIRST_RETRY_NS;
    size_t length = 0;
    while (system->ops->read(system, STDIN_FILENO, buffer, capacity, &length) == WEFT_ERR_AGAIN) {
        await_proxy(fiber, &pause_ns);
    }
    return (ssize_t)length;
}

static int close_stream(void *cookie)
{
    ((struct weft_stream *)cookie)->file = NULL;
    return 0;
}

void weft_streams_open(struct weft_fiber *fiber)
{
    static const cookie_io_functions_t functions = {read_stream, write_stream, NULL, close_stream};
    for (int descriptor = 0; descriptor < 3; descriptor++) {
        struct weft_stream *stream = &fiber->streams[descriptor];
        FILE *file = weft_need(fopencookie(stream, descriptor == 0 ? "r" : "w", functions));
        *stream = (struct weft_stream){fiber, file, descriptor, .target = descriptor, .copy = -1};
        fiber->standard[descriptor] = file;
    }
    /* By lines, as on a terminal, so that a rank that is killed has said what it had to say. */
    (void)setvbuf(fiber->standard[STDOUT_FILENO], NULL, _IOLBF, 0);
    (void)setvbuf(fiber->standard[STDERR_FILENO], NULL, _IONBF, 0);
}

static void close_file(void *file)
{
    (void)fclose(file);
}

void weft_streams_flush(struct weft_fiber *fiber)
{
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        if (fiber->streams[descriptor].file) {
            (void)fflush(fiber->streams[descriptor].file);
        }
    }
    for (size_t i = 0; i < fiber->library.owned_count; i++) {
        if (fiber->library.owned[i].release == close_file) {
            (void)fflush(fiber->library.owned[i].thing);
        }
    }
}

static void lead_to(struct weft_stream *stream, bool real, int target)
{
    if (stream->real && stream->target != target) {
        close(stream->target);
    }
    stream->real = real;
    stream->target = target;
}

void weft_streams_make_real(struct weft_fiber *fiber)
{
    for (int descriptor = 0; descriptor < 3; descriptor++) {
        dup2(fiber->streams[descriptor].target, descriptor);
        lead_to(&fiber->streams[descriptor], true, descriptor);
    }
}

void weft_streams_close(struct weft_fiber *fiber)
{
    for (int descriptor = 3; descriptor-- > 0;) {
        if (fiber->streams[descriptor].file) {
            (void)fclose(fiber->streams[descriptor].file);
        }
        lead_to(&fiber->streams[descriptor], false, descriptor);
    }
}

static struct weft_stream *stream_numbered(int descriptor)
{
    return descriptor >= 0 && descriptor < 3 ? &weft_fiber_running->streams[descriptor] : NULL;
}

static struct weft_stream *stream_of(const FILE *file)
{
    for (int descriptor = 0; descriptor < 3; descriptor++) {
        if (file == weft_fiber_running->streams[descriptor].file) {
            return stream_numbered(descriptor);
        }
    }
    return NULL;
}

static ssize_t rank_write(int descriptor, const void *data, size_t length)
{
    struct weft_stream *stream = stream_numbered(descriptor);
    return stream ? write_stream(stream, data, length) : write(descriptor, data, length);
}
WEFT_SUBSTITUTE(write, rank_write);

static ssize_t rank_writev(int descriptor, const struct iovec *pieces, int count)
{
    if (!stream_numbered(descriptor)) {
        return writev(descriptor, pieces, count);
    }
    ssize_t total = 0;
    for (int i = 0; i < count; i++) {
        total += rank_write(descriptor, pieces[i].iov_base, pieces[i].iov_len);
    }
    return total;
}
WEFT_SUBSTITUTE(writev, rank_writev);

WEFT_PRINTF(2, 0) static int rank_vdprintf(int descriptor, const char *format, va_list arguments)
{
    char *text = weft_string_vformat(format, arguments);
    ssize_t written = rank_write(descriptor, text, strlen(text));
    free(text);
    return (int)written;
}
WEFT_SUBSTITUTE(vdprintf, rank_vdprintf);

WEFT_PRINTF(2, 3) static int rank_dprintf(int descriptor, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int written = rank_vdprintf(descriptor, format, arguments);
    va_end(arguments);
    return written;
}
WEFT_SUBSTITUTE(dprintf, rank_dprintf);

static ssize_t rank_read(int descriptor, void *buffer, size_t capacity)
{
    return descriptor == STDIN_FILENO ? read_stream(stream_numbered(descriptor), buffer, capacity)
                                      : weft_library_read(descriptor, buffer, capacity);
}
WEFT_SUBSTITUTE(read, rank_read);

/* The number of the resident's descriptor of which this is a copy, or -1. */
static int original_of(int descriptor)
{
    for (int original = 0; original < 3 && descriptor >= 0; original++) {
        if (stream_numbered(original)->copy == descriptor) {
            return original;
        }
    }
    return -1;
}

static int rank_close(int descriptor)
{
    struct weft_stream *copied = stream_numbered(original_of(descriptor));
    if (copied) {
        copied->copy = -1;
    }
    return stream_numbered(descriptor) ? 0 : close(descriptor);
}
WEFT_SUBSTITUTE(close, rank_close);

static int rank_dup(int descriptor)
{
    const struct weft_stream *stream = stream_numbered(descriptor);
    int copy = dup(stream ? stream->target : descriptor);
    if (stream && !stream->real) {
        stream_numbered(stream->target)->copy = copy;
    }
    return copy;
}
WEFT_SUBSTITUTE(dup, rank_dup);

/* The real descriptors 0 to 2 carry every rank's output and the report, so they stay as they are.
 */
static int rank_dup2(int from, int to)
{
    const struct weft_stream *source = stream_numbered(from);
    struct weft_stream *stream = stream_numbered(to);
    int target = source ? source->target : from;
    if (!stream || (stream->real && stream->target == to)) {
        return dup2(target, to);
    }
    int original = source && !source->real ? target : original_of(from);
    target = original >= 0 ? original : fcntl(target, F_DUPFD_CLOEXEC, 3);
    if (target < 0) {
        return -1;
    }
    lead_to(stream, original < 0, target);
    return to;
}
WEFT_SUBSTITUTE(dup2, rank_dup2);

static int rank_isatty(int descriptor)
{
    errno = ENOTTY;
    return !stream_numbered(descriptor) && isatty(descriptor);
}
WEFT_SUBSTITUTE(isatty, rank_isatty);

static int rank_fileno(FILE *file)
{
    return stream_of(file) ? stream_of(file)->descriptor : fileno(file);
}
WEFT_SUBSTITUTE(fileno, rank_fileno);

static int rank_fflush(FILE *file)
{
    if (file) {
        return fflush(file);
    }
    weft_streams_flush(weft_fiber_running);
    return 0;
}
WEFT_SUBSTITUTE(fflush, rank_fflush);

/* A process flushes and closes its files as it ends. `file` may be NULL. */
static FILE *own_file(FILE *file)
{
    return file ? weft_library_own(weft_fiber_running, file, close_file) : NULL;
}

static FILE *rank_fdopen(int descriptor, const char *mode)
{
    return stream_numbered(descriptor) ? stream_numbered(descriptor)->file
                                       : own_file(fdopen(descriptor, mode));
}
WEFT_SUBSTITUTE(fdopen, rank_fdopen);

static FILE *rank_fopen(const char *path, const char *mode)
{
    static const char *const standard_paths[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    for (int descriptor = 0; path && descriptor < 3; descriptor++) {
        if (strcmp(path, standard_paths[descriptor]) == 0) {
            return rank_fdopen(descriptor, mode);
        }
    }
    return own_file(weft_library_replace_entropy(fopen(path, mode)));
}
WEFT_SUBSTITUTE(fopen, rank_fopen);
WEFT_SUBSTITUTE(fopen64, rank_fopen);

static int rank_fclose(FILE *file)
{
    if (stream_of(file)) {
        return fflush(file);
    }
    weft_library_disown(weft_fiber_running, file, close_file);
    return fclose(file);
}
WEFT_SUBSTITUTE(fclose, rank_fclose);

/* The C library cannot reopen a stream that has no descriptor, so a new one takes its name. */
static FILE *rank_freopen(const char *path, const char *mode, FILE *file)
{
    const struct weft_stream *stream = stream_of(file);
    if (!stream) {
        FILE *reopened = freopen(path, mode, file);
        weft_library_disown(weft_fiber_running, reopened ? NULL : file, close_file);
        return reopened;
    }
    (void)fflush(file);
    FILE *opened = path ? rank_fopen(path, mode) : file;
    if (opened) {
        weft_library_mirror(true);
        *(FILE * *[]){&stdin, &stdout, &stderr}[stream->descriptor] = opened;
        weft_library_mirror(false);
    }
    if (weft_fiber_running->globals.image->needs & WEFT_NEEDS_CXX) {
        weft_cxx_connect_streams();
    }
    return opened;
}
WEFT_SUBSTITUTE(freopen, rank_freopen);
WEFT_SUBSTITUTE(freopen64, rank_freopen);

/* A buffer of the program's may be swapped out, or gone, by the time the stream is closed. */
static int rank_setvbuf(FILE *file, char *, int mode, size_t size)
{
    return setvbuf(file, NULL, mode, size);
}
WEFT_SUBSTITUTE(setvbuf, rank_setvbuf);

static void rank_setbuf(FILE *file, char *buffer)
{
    (void)setvbuf(file, NULL, buffer ? _IOFBF : _IONBF, BUFSIZ);
}
WEFT_SUBSTITUTE(setbuf, rank_setbuf);

/* The C library's own would write straight to descriptor 2. */
static void rank_perror(const char *prefix)
{
    bool named = prefix && *prefix;
    fprintf(stderr, "%s%s%s\n", named ? prefix : "", named ? ": " : "", strerror(errno));
}
WEFT_SUBSTITUTE(perror, rank_perror);
