/* Substitutes for the functions that keep state from one call to the next. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "core/base/random.h"
#include "sim/hosts/fiber/fiber.h"

struct weft_generators {
    struct random_data random;
    char table[128]; /* The C library's own size, so that a rank draws what a process would. */
    struct drand48_data rand48;
    struct weft_random entropy;
    struct weft_random names; /* Apart, since how many it gives depends on what files exist. */
};

static struct weft_generators *generators(void)
{
    struct weft_fiber *fiber = weft_fiber_running;
    if (!fiber->library.generators) {
        struct weft_generators *made = WEFT_LIBRARY_STATE(generators);
        initstate_r(1, made->table, sizeof made->table, &made->random);
        made->entropy.seed = fiber->index;
        made->names.seed = ~(uint64_t)fiber->index;
    }
    return fiber->library.generators;
}

static long rank_random(void)
{
    int32_t number;
    random_r(&generators()->random, &number);
    return number;
}
WEFT_SUBSTITUTE(random, rank_random);

static int rank_rand(void)
{
    return (int)rank_random();
}
WEFT_SUBSTITUTE(rand, rank_rand);

static void rank_srandom(unsigned seed)
{
    srandom_r(seed, &generators()->random);
}
WEFT_SUBSTITUTE(srandom, rank_srandom);
WEFT_SUBSTITUTE(srand, rank_srandom);

/* Each returns the table that was in use, which starts one word before the generator's state. */
static char *rank_initstate(unsigned seed, char *table, size_t bytes)
{
    struct random_data *random = &generators()->random;
    char *previous = (char *)(random->state - 1);
    return initstate_r(seed, table, bytes, random) == 0 ? previous : NULL;
}
WEFT_SUBSTITUTE(initstate, rank_initstate);

static char *rank_setstate(char *table)
{
    struct random_data *random = &generators()->random;
    char *previous = (char *)(random->state - 1);
    return setstate_r(table, random) == 0 ? previous : NULL;
}
WEFT_SUBSTITUTE(setstate, rank_setstate);

#define DRAW_48(name, type)                                                                        \
    static type rank_##name(void)                                                                  \
    {                                                                                              \
        type number;                                                                               \
        name##_r(&generators()->rand48, &number);                                                  \
        return number;                                                                             \
    }                                                                                              \
    WEFT_SUBSTITUTE(name, rank_##name)

DRAW_48(drand48, double);
DRAW_48(lrand48, long);
DRAW_48(mrand48, long);

static void rank_srand48(long seed)
{
    srand48_r(seed, &generators()->rand48);
}
WEFT_SUBSTITUTE(srand48, rank_srand48);

static unsigned short *rank_seed48(unsigned short seed[3])
{
    seed48_r(seed, &generators()->rand48);
    return generators()->rand48.__old_x;
}
WEFT_SUBSTITUTE(seed48, rank_seed48);

/* The system's entropy would make a run unrepeatable. */
static unsigned draw_entropy(void)
{
    return (unsigned)weft_random_next(&generators()->entropy);
}
WEFT_SUBSTITUTE_SYMBOL(arc4random, draw_entropy);
WEFT_SUBSTITUTE_SYMBOL(_ZNSt13random_device9_M_getvalEv, draw_entropy);

static ssize_t rank_getrandom(void *buffer, size_t length, unsigned)
{
    for (size_t i = 0; i < length; i++) {
        ((unsigned char *)buffer)[i] = (unsigned char)draw_entropy();
    }
    return (ssize_t)length;
}
WEFT_SUBSTITUTE(getrandom, rank_getrandom);

static int rank_getentropy(void *buffer, size_t length)
{
    rank_getrandom(buffer, length, 0);
    return 0;
}
WEFT_SUBSTITUTE(getentropy, rank_getentropy);
WEFT_SUBSTITUTE_SYMBOL(arc4random_buf, rank_getentropy);

static uint32_t rank_arc4random_uniform(uint32_t limit)
{
    return limit ? (uint32_t)(weft_random_next(&generators()->entropy) % limit) : 0;
}
WEFT_SUBSTITUTE_SYMBOL(arc4random_uniform, rank_arc4random_uniform);

/* The device numbers are those of random(4). */
static bool gives_entropy(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISCHR(status.st_mode) &&
           (status.st_rdev == makedev(1, 8) || status.st_rdev == makedev(1, 9));
}

ssize_t weft_library_read(int descriptor, void *buffer, size_t capacity)
{
    return gives_entropy(descriptor) ? rank_getrandom(buffer, capacity, 0)
                                     : read(descriptor, buffer, capacity);
}

static ssize_t read_entropy(void *, char *buffer, size_t capacity)
{
    return rank_getrandom(buffer, capacity, 0);
}

FILE *weft_library_replace_entropy(FILE *file)
{
    if (!file || !gives_entropy(fileno(file))) {
        return file;
    }
    (void)fclose(file);
    return fopencookie(NULL, "r", (cookie_io_functions_t){.read = read_entropy});
}

/* Makes a file with those flags, or with O_DIRECTORY a folder, as mkostemps(3) describes. */
static int rank_mkostemps(char *pattern, int suffix_length, int flags)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789";
    enum { VARIED = 6 };
    ptrdiff_t start = (ptrdiff_t)strlen(pattern) - suffix_length - VARIED;
    if (suffix_length < 0 || start < 0 || strspn(pattern + start, "X") < VARIED) {
        return weft_library_fail_with(EINVAL);
    }
    int result;
    do {
        for (int i = 0; i < VARIED; i++) {
            pattern[start + i] =
                letters[weft_random_below(&generators()->names, sizeof letters - 1)];
        }
        result = flags == O_DIRECTORY
                     ? mkdir(pattern, 0700)
                     : open(pattern, (flags & ~O_ACCMODE) | O_RDWR | O_CREAT | O_EXCL, 0600);
    } while (result < 0 && errno == EEXIST);
    return result;
}
WEFT_SUBSTITUTE(mkostemps, rank_mkostemps);
WEFT_SUBSTITUTE(mkostemps64, rank_mkostemps);

static int rank_mkstemps(char *pattern, int suffix_length)
{
    return rank_mkostemps(pattern, suffix_length, 0);
}
WEFT_SUBSTITUTE(mkstemps, rank_mkstemps);
WEFT_SUBSTITUTE(mkstemps64, rank_mkstemps);

static int rank_mkostemp(char *pattern, int flags)
{
    return rank_mkostemps(pattern, 0, flags);
}
WEFT_SUBSTITUTE(mkostemp, rank_mkostemp);
WEFT_SUBSTITUTE(mkostemp64, rank_mkostemp);

static int rank_mkstemp(char *pattern)
{
    return rank_mkostemps(pattern, 0, 0);
}
WEFT_SUBSTITUTE(mkstemp, rank_mkstemp);
WEFT_SUBSTITUTE(mkstemp64, rank_mkstemp);

static char *rank_mkdtemp(char *pattern)
{
    return rank_mkostemps(pattern, 0, O_DIRECTORY) == 0 ? pattern : NULL;
}
WEFT_SUBSTITUTE(mkdtemp, rank_mkdtemp);

struct weft_calendar {
    struct tm fields;
    char text[26]; /* What ctime_r and asctime_r need. */
};

static struct weft_calendar *calendar(void)
{
    return WEFT_LIBRARY_STATE(calendar);
}

static struct tm *rank_gmtime(const time_t *time)
{
    return gmtime_r(time, &calendar()->fields);
}
WEFT_SUBSTITUTE(gmtime, rank_gmtime);

static struct tm *rank_localtime(const time_t *time)
{
    tzset();
    return localtime_r(time, &calendar()->fields);
}
WEFT_SUBSTITUTE(localtime, rank_localtime);

static char *rank_asctime(const struct tm *fields)
{
    return fields ? asctime_r(fields, calendar()->text) : NULL;
}
WEFT_SUBSTITUTE(asctime, rank_asctime);

static char *rank_ctime(const time_t *time)
{
    return rank_asctime(rank_localtime(time));
}
WEFT_SUBSTITUTE(ctime, rank_ctime);

static char *rank_strtok(char *text, const char *separators)
{
    return strtok_r(text, separators, &weft_fiber_running->library.token_rest);
}
WEFT_SUBSTITUTE(strtok, rank_strtok);

/* One call of any of the getopt functions. */
struct option_scan {
    enum { SHORT, POSIX, LONG, LONG_ONLY } form;
    int argc;
    char *const *argv;
    const char *letters;
    const struct option *options;
    int *index;
};

int __posix_getopt(int argc, char *const *argv, const char *letters);

static int scan_once(const struct option_scan *scan)
{
    if (scan->form < LONG) {
        return (scan->form == POSIX ? __posix_getopt : getopt)(scan->argc, scan->argv,
                                                               scan->letters);
    }
    return (scan->form == LONG ? getopt_long : getopt_long_only)(
        scan->argc, scan->argv, scan->letters, scan->options, scan->index);
}

/*
 * The C library hides part of getopt's state. When a rank's scan has been interrupted by another's,
 * that part is rebuilt by scanning again, silently, as far as the rank had got.
 */
static int next_option(struct option_scan scan)
{
    static const struct weft_library *last_scanner;
    struct weft_library *library = &weft_fiber_running->library;
    weft_library_mirror(true);
    library->options_read = optind == 0 ? 0 : library->options_read;
    if (library != last_scanner || library->options_read == 0) {
        int wanted_index = optind;
        int wanted_errors = opterr;
        struct option_scan nothing = scan;
        nothing.argc = 1;
        optind = opterr = 0;
        scan_once(&nothing);
        for (int i = 0; i < library->options_read; i++) {
            scan_once(&scan);
        }
        optind = wanted_index;
        opterr = wanted_errors;
    }
    last_scanner = library;
    int option = scan_once(&scan);
    library->options_read = option == -1 ? 0 : library->options_read + 1;
    weft_library_mirror(false);
    return option;
}

static int rank_getopt(int argc, char *const *argv, const char *letters)
{
    return next_option((struct option_scan){SHORT, argc, argv, letters, NULL, NULL});
}
WEFT_SUBSTITUTE(getopt, rank_getopt);

static int rank_posix_getopt(int argc, char *const *argv, const char *letters)
{
    return next_option((struct option_scan){POSIX, argc, argv, letters, NULL, NULL});
}
WEFT_SUBSTITUTE(__posix_getopt, rank_posix_getopt);

static int rank_getopt_long(int argc, char *const *argv, const char *letters,
                            const struct option *options, int *index)
{
    return next_option((struct option_scan){LONG, argc, argv, letters, options, index});
}
WEFT_SUBSTITUTE(getopt_long, rank_getopt_long);

static int rank_getopt_long_only(int argc, char *const *argv, const char *letters,
                                 const struct option *options, int *index)
{
    return next_option((struct option_scan){LONG_ONLY, argc, argv, letters, options, index});
}
WEFT_SUBSTITUTE(getopt_long_only, rank_getopt_long_only);
