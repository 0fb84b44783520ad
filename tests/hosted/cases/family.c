/* Processes, pipes and files. */
#include <spawn.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "tests/hosted/cases/case.h"

enum { FLOOD_BYTES = 1 << 20 };

static int ends[2];
static char flood[FLOOD_BYTES];

static void write_flood(void)
{
    CHECK(write(ends[1], flood, sizeof flood) == sizeof flood);
    _exit(7);
}

CASE(pipes)
{
    CHECK(pipe(ends) == 0);
    pid_t child = in_child(write_flood);
    CHECK(child != getpid() && waitpid(child, NULL, WNOHANG) == 0);
    close(ends[1]);
    size_t total = 0;
    for (ssize_t length; (length = read(ends[0], flood, sizeof flood)) > 0;) {
        total += (size_t)length;
    }
    CHECK(total == sizeof flood && status_of(child) == W_EXITCODE(7, 0));
    FAILS_WITH(wait(NULL), ECHILD);
}

static void write_late(void)
{
    CHECK(sleep(1) == 0 && pwritev2(ends[1], &(struct iovec){flood, 3}, 1, -1, 0) == 3);
}

CASE(offsets)
{
    CHECK(pipe(ends) == 0);
    pid_t child = in_child(write_late);
    FAILS_WITH(pread(ends[0], flood, 1, 0), ESPIPE);
    CHECK(preadv2(ends[0], &(struct iovec){flood, 8}, 1, -1, 0) == 3 && status_of(child) == 0);
}

static void write_to_nobody(void)
{
    CHECK(pipe(ends) == 0 && close(ends[0]) == 0);
    CHECK(write(ends[1], "x", 1) < 0);
}

CASE(broken_pipes)
{
    CHECK(status_of(in_child(write_to_nobody)) == SIGPIPE);
    (void)signal(SIGPIPE, SIG_IGN);
    CHECK(status_of(in_child(write_to_nobody)) == 0);
}

CASE(spawning)
{
    pid_t child;
    char missing[] = "/no/such/program";
    char *argv[] = {missing, NULL};
    CHECK(posix_spawn(&child, missing, NULL, NULL, argv, environ) == ENOENT);
    int64_t start_ns = now_ns();
    CHECK(system("env -i /bin/sleep 50; exit 3") == W_EXITCODE(3, 0)); // NOLINT(cert-env33-c)
    CHECK(took(start_ns, 50000 * MS));
    FILE *output = popen("echo $PPID | cat", "r"); // NOLINT(cert-env33-c)
    char line[32];
    CHECK(fgets(line, sizeof line, output) && strtol(line, NULL, 10) == getpid());
    CHECK(pclose(output) == 0);
    child = vfork();
    if (child == 0) {
        closefrom(3);
        execlp("true", "true", NULL);
        _exit(1);
    }
    siginfo_t info;
    CHECK(waitid(P_PID, (id_t)child, &info, WEXITED) == 0);
    CHECK(info.si_pid == child && info.si_code == CLD_EXITED && info.si_status == 0);
}

static void lead_a_group(void)
{
    CHECK(setsid() == getpid() && getpgid(0) == getpid());
    if (fork() != 0) {
        CHECK(write(ends[1], "x", 1) == 1);
    }
    pause();
}

CASE(groups)
{
    char byte;
    CHECK(pipe(ends) == 0);
    pid_t leader = in_child(lead_a_group);
    close(ends[1]);
    CHECK(read(ends[0], &byte, 1) == 1 && kill(-leader, SIGKILL) == 0);
    CHECK(read(ends[0], &byte, 1) == 0 && status_of(leader) == SIGKILL);
    FAILS_WITH(kill(leader, 0), ESRCH);
}

static void die_with_parent(void)
{
    CHECK(prctl(PR_SET_PDEATHSIG, SIGTERM) == 0);
    pause();
}

static void leave_an_orphan(void)
{
    in_child(die_with_parent);
    sleep(1);
}

CASE(orphans)
{
    CHECK(pipe(ends) == 0 && status_of(in_child(leave_an_orphan)) == 0);
    close(ends[1]);
    CHECK(read(ends[0], flood, 1) == 0);
}

static void write_named_pipe(void)
{
    sleep(1);
    CHECK(write(open("fifo", O_WRONLY), "x", 1) == 1);
    sleep(1);
    CHECK(flock(open("flag", O_CREAT | O_RDWR, 0600), LOCK_EX) == 0);
    sleep(1);
}

CASE(files_between_processes)
{
    const char *folder = getenv("WEFT_TMP");
    CHECK(folder && chdir(folder) == 0 && mkfifo("fifo", 0600) == 0);
    int64_t start_ns = now_ns();
    pid_t child = in_child(write_named_pipe);
    CHECK(read(open("fifo", O_RDONLY), flood, 2) == 1);
    while (access("flag", F_OK) < 0) {
    }
    CHECK(flock(open("flag", O_RDWR), LOCK_EX) == 0 && took(start_ns, 3000 * MS));
    CHECK(status_of(child) == 0);
}

static void sleep_long(void)
{
    sleep(300);
}

/* Tells the test which real processes there are, and then takes real time for ever. */
CASE(linger)
{
    char real_pid[32] = {0};
    for (int generation = 0; generation < 3 && fork() == 0; generation++) {
        setsid();
    }
    CHECK(readlink("/proc/self", real_pid, sizeof real_pid - 1) > 0);
    printf("%s\n", real_pid);
    (void)fflush(stdout);
    sleep(1);
    for (volatile uint64_t state = 1; getppid() != 1; state = state * 3 + 1) {
        for (int i = 0; i < 1000000000; i++) {
            state = state * 3 + 1;
        }
    }
}

CASE(leave_a_daemon)
{
    printf("%d\n", in_child(sleep_long));
}
