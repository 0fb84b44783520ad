/* What must act for each rank alone, although all of them share the simulator's process. */
#include "cases.h"

#include <argp.h>
#include <assert.h>
#include <err.h>
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <getopt.h>
#include <pthread.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { LONG_COUNT = 100000 };

static int small[8];
static int large[LONG_COUNT];
static int preset = 5;
static thread_local int per_thread = 7;
static int constructed;

/* The C library has a function of this name. */
int step = 11;

__attribute__((constructor)) static void construct(void)
{
    constructed++;
}

CASE(globals)
{
    preset += rank;
    per_thread += rank;
    step += rank;
    errno = rank + 1;
    MPI_Barrier(WORLD);
    assert(preset == 5 + rank && per_thread == 7 + rank && step == 11 + rank && constructed == 1);

    /* A rank's large buffer is read and written while other ranks' globals are in place. */
    MPI_Request requests[4];
    int next = (rank + 1) % size;
    int previous = (rank + size - 1) % size;
    small[0] = large[0] = large[LONG_COUNT / 2 - 1] = rank;
    MPI_Irecv(small + 4, 4, MPI_INT, previous, 0, WORLD, &requests[0]);
    MPI_Irecv(large + LONG_COUNT / 2, LONG_COUNT / 2, MPI_INT, previous, 1, WORLD, &requests[1]);
    MPI_Isend(small, 4, MPI_INT, next, 0, WORLD, &requests[2]);
    MPI_Isend(large, LONG_COUNT / 2, MPI_INT, next, 1, WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    assert(small[4] == previous && large[LONG_COUNT / 2] == previous);
    assert(large[LONG_COUNT - 1] == previous && large[0] == rank);
}

/* Ranks take turns between calls, and must each see what a process alone would. */
CASE(library_state)
{
    char text[] = "a b c";
    char name[16];
    int first = rand(); /* NOLINT(cert-msc30-c): it is what is being tested. */
    srand48(rank);
    (void)strtok(text, " ");
    (void)snprintf(name, sizeof name, "%d", rank);
    setenv("MINE", name, 1);
    unsetenv("HOME");
    assert(chdir(rank % 2 ? "/" : "/usr") == 0);
    MPI_Barrier(WORLD);
    struct drand48_data expected;
    long number;
    srand48_r(rank, &expected);
    lrand48_r(&expected, &number);
    srandom(1);
    assert(first == random() && lrand48() == number && strcmp(strtok(NULL, " "), "b") == 0);
    assert(strcmp(getenv("MINE"), name) == 0 && !getenv("HOME"));
    assert(strcmp(getcwd(name, sizeof name), rank % 2 ? "/" : "/usr") == 0);
    gethostname(name, sizeof name);
    printf("%s", name);
    for (int option; (option = getopt_long(argument_count, arguments, "abn:", NULL, NULL)) != -1;) {
        printf(" %c%s", option, optarg ? optarg : "");
        MPI_Barrier(WORLD);
    }
    printf(" %s\n", arguments[optind]);
}

CASE(clocks)
{
    struct timeval before;
    struct timeval after;
    double start = MPI_Wtime();
    time_t date = time(NULL);
    gettimeofday(&before, NULL);
    if (rank == 0) {
        sleep(100);
        usleep(500000);
        nanosleep(&(struct timespec){0, 500000000}, NULL);
    }
    MPI_Barrier(WORLD);
    gettimeofday(&after, NULL);
    assert(after.tv_sec - before.tv_sec == 101 && time(NULL) == date + 101);
    assert(MPI_Wtime() - start > 100.9 && MPI_Wtime() - start < 101.1);
    for (clock_t until = clock() + CLOCKS_PER_SEC / 100; clock() < until;) {
        MPI_Barrier(MPI_COMM_SELF);
    }
}

CASE(polling)
{
    MPI_Request request;
    MPI_Ibarrier(WORLD, &request);
    if (rank == 0) {
        sleep(1);
    }
    for (int done = 0; !done;) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    assert(MPI_Wtime() > 1 && MPI_Wtime() < 1.1);
}

static void say_goodbye(void)
{
    printf("goodbye from %d", rank);
}

CASE(exits)
{
    (void)atexit(say_goodbye);
    MPI_Finalize();
    if (rank == 1) {
        _exit(0);
    }
    sleep((unsigned)rank);
    exit(0);
}

CASE(streams)
{
    char line[32];
    printf("%d read %s", rank, fgets(line, sizeof line, stdin) ? line : "nothing\n");
    assert(write(fileno(stderr), "raw\n", 4) == 4);
    for (int i = 0; rank == 1 && i < 20000; i++) {
        printf("line %d\n", i);
    }
    if (rank == 0) {
        assert(freopen("redirected", "w", stdout));
        printf("into the file");
    }
}

CASE(redirects)
{
    int saved = dup(STDOUT_FILENO);
    if (rank == 1) {
        int file = creat("captured", 0600);
        assert(dup2(file, STDOUT_FILENO) == STDOUT_FILENO && close(file) == 0);
    } else if (rank == 2) {
        assert(dup2(STDERR_FILENO, STDOUT_FILENO) == STDOUT_FILENO);
    }
    MPI_Barrier(WORLD);
    printf("during %d\n", rank);
    MPI_Barrier(WORLD);
    assert(dup2(saved, STDOUT_FILENO) == STDOUT_FILENO && close(saved) == 0);
    printf("after %d\n", rank);
}

CASE(forks)
{
    int ends[2];
    assert(pipe(ends) == 0);
    if (fork() == 0) {
        dup2(ends[1], STDOUT_FILENO);
        assert(usleep(1) == 0 && time(NULL) == time(NULL));
        printf("child\n");
        exit(0);
    }
    char heard[8] = "";
    assert(wait(NULL) > 0 && close(ends[1]) == 0 && read(ends[0], heard, sizeof heard) == 6);
    printf("heard %s", heard);
}

CASE(entropy)
{
    unsigned long drawn[3];
    assert(fread(drawn, sizeof *drawn, 1, fopen("/dev/urandom", "r")) == 1);
    assert(read(open("/dev/random", O_RDONLY), drawn + 1, sizeof *drawn) == sizeof *drawn);
    assert(getentropy(drawn + 2, sizeof *drawn) == 0);
    printf("%lx %lx %lx\n", drawn[0], drawn[1], drawn[2]);
}

CASE(dates)
{
    time_t when = (time_t)(rank * 400 + 100) * 86400;
    const char *text = ctime(&when);
    const struct tm *fields = gmtime(&when);
    MPI_Barrier(WORLD);
    assert(fields->tm_year == 70 + rank && text[23] == '0' + rank);
}

CASE(complains)
{
    if (rank == 1) {
        error(0, ENOENT, "first %d", 1);
        errx(4, "second %d", 2);
    }
}

static int recurse(volatile int depth)
{
    volatile char frame[512] = {0};
    return depth < 0 ? 0 : recurse(depth + 1) + frame[0];
}

static void *idle(void *argument)
{
    return argument;
}

CASE(ends)
{
    const char *how = arguments[1];
    if (rank == 1) {
        printf("last words\n");
        if (strcmp(how, "overflow") == 0) {
            recurse(0);
        } else if (strcmp(how, "null") == 0) {
            *(volatile int *)arguments[2] = 1;
        } else if (strcmp(how, "unmapped") == 0) {
            MPI_Send(&rank, 1, MPI_INT, 1, 0, WORLD);
            MPI_Send(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, MPI_INT, 1, 0,
                     WORLD);
        } else if (strcmp(how, "raise") == 0) {
            (void)raise(SIGTERM);
        } else if (strcmp(how, "MPI_Abort") == 0) {
            MPI_Abort(WORLD, 7);
        } else if (strcmp(how, "thread") == 0) {
            pthread_create(&(pthread_t){0}, NULL, idle, NULL);
        }
        assert(strcmp(how, "assert") != 0);
        exit(strcmp(how, "exit") == 0 ? 3 : 0);
    }
    MPI_Barrier(WORLD);
}

CASE(leaks)
{
    MPI_Datatype type;
    MPI_Type_contiguous(2, MPI_INT, &type);
}

/* Fails only if the broadcast waits for everybody. */
CASE(relies_on_early_return)
{
    if (rank == 1) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Bcast(small, 1, MPI_INT, 0, WORLD);
    if (rank == 0) {
        MPI_Request request;
        MPI_Isend(NULL, 0, MPI_INT, 1, 0, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

CASE(temporary_files)
{
    char file[] = "file-XXXXXX.txt";
    char folder[] = "folder-XXXXXX";
    char malformed[] = "XXXXX";
    assert(close(mkstemps(file, 4)) == 0 && mkdtemp(folder) == folder);
    assert(mkstemp(malformed) == -1 && errno == EINVAL);
    printf("%s %s\n", file, folder);
    MPI_Barrier(WORLD);
    assert(unlink(file) == 0 && rmdir(folder) == 0);
}

CASE(thread_keys)
{
    pthread_key_t key;
    for (int i = 0; i < 100; i++) {
        assert(pthread_key_create(&key, NULL) == 0 && pthread_setspecific(key, &key) == 0);
    }
    MPI_Barrier(WORLD);
    assert(pthread_getspecific(key) == &key && pthread_key_delete(key) == 0);
}

CASE(sleeps_long)
{
    for (int i = 0; rank == 0 && i < strtol(arguments[1], NULL, 10); i++) {
        sleep((unsigned)strtol(arguments[2], NULL, 10));
    }
    MPI_Barrier(WORLD);
}

CASE(sleeps_between_polls)
{
    for (int found = rank; !found; sleep(1)) {
        MPI_Iprobe(1, 0, WORLD, &found, MPI_STATUS_IGNORE);
    }
}

CASE(other_ways_to_print)
{
    char path[256] = "";
    struct utsname names;
    assert(readlink("/proc/self/exe", path, sizeof path - 1) > 0 && uname(&names) == 0);
    dprintf(STDOUT_FILENO, "%s ", basename(path));
    assert(writev(STDOUT_FILENO, &(struct iovec){names.nodename, 2}, 1) == 2);
    FILE *files[] = {fdopen(STDOUT_FILENO, "w"), fopen("/dev/stdout", "w")};
    assert(fputs(" a", files[0]) >= 0 && fclose(files[0]) == 0);
    assert(fputs(" b\n", files[1]) >= 0 && fclose(files[1]) == 0);
    assert(fputs("never closed", fdopen(creat(names.nodename, 0600), "w")) >= 0);
}

CASE(own_random_tables)
{
    static alignas(int) char table[128];
    char *usual = initstate((unsigned)rank + 2, table, sizeof table);
    long first = random();
    MPI_Barrier(WORLD);
    assert(setstate(usual) == table);
    srandom((unsigned)rank + 2);
    assert(random() == first);
}

CASE(argp_exits)
{
    MPI_Finalize();
    argp_parse(&(struct argp){0}, argument_count, arguments, 0, NULL, NULL);
}

/* Fails once enough runs have shared a process. */
CASE(litters)
{
    if (strcmp(arguments[1], "memory") == 0) {
        /* Holding 300 MiB once stands for a few MiB kept in each of many runs. */
        struct rusage usage;
        assert(syscall(SYS_getrusage, RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss < 256 << 10);
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
        assert(mmap(NULL, 300 << 20, PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_FAILED);
    } else {
        assert(open("/dev/null", O_RDONLY) < 32);
    }
}

CASE(greets)
{
    printf("%s %s of %d\n", getenv("GREETING"), arguments[1], size);
}

/* Each rank adds one to a count in a file, and sleeps while it holds the lock. */
CASE(locks)
{
    int file = open(arguments[2], O_RDWR | O_CREAT, 0600);
    struct flock whole = {.l_type = F_WRLCK};
    assert((strcmp(arguments[1], "flock") == 0   ? flock(file, LOCK_EX)
            : strcmp(arguments[1], "lockf") == 0 ? lockf(file, F_LOCK, 0)
                                                 : fcntl(file, F_SETLKW, &whole)) == 0);
    char count = '0';
    assert(pread(file, &count, 1, 0) >= 0 && usleep(100) == 0);
    count++;
    assert(pwrite(file, &count, 1, 0) == 1 && close(file) == 0);
}

CASE(times_each_step)
{
    for (int i = 0; i < 4000000; i++) {
        assert(MPI_Wtime() >= 0);
    }
}

CASE(fails_on_input)
{
    char line[16];
    assert(rank != 0 || !fgets(line, sizeof line, stdin) || strcmp(line, "fail\n") != 0);
}

CASE(fails_on_variable)
{
    assert(!getenv("MODE") || strcmp(getenv("MODE"), "a: b") != 0);
}
