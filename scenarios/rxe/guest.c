#include "scenarios/rxe/guest.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenarios/format/shell.h"
#include "scenarios/rxe/archive.h"
#include "scenarios/rxe/kernel.h"

static const char init_script[] = {
#embed "init.sh" suffix(, 0)
};

/* The host's ends of what the guest writes. */
struct outputs {
    int streams[2][2]; /* Pipes: the command's standard output and error. */
    int status;
    int console;
};

static void add_command(int archive, const char *work, char **command)
{
    char *text;
    size_t length;
    FILE *out = weft_need(open_memstream(&text, &length));
    char *rdma = weft_rxe_find("rdma", "iproute2");
    weft_shell_write(out, "work=", work);
    weft_shell_write(out, "\nrdma=", rdma);
    fputs("\nset --", out);
    for (char **variable = environ; *variable; variable++) {
        if (strchr(*variable, '=')) {
            weft_shell_write(out, " ", *variable);
        }
    }
    /* The shell keeps env from taking a command with '=' in its name for a variable. */
    fputs(" TMPDIR=/tmp /bin/sh -c 'exec \"$@\"' 'weft rxe'", out);
    for (; *command; command++) {
        weft_shell_write(out, " ", *command);
    }
    fclose(out);
    weft_archive_add_file(archive, "command", (struct weft_span){text, length});
    free(rdma);
    free(text);
}

static void add_busybox(int archive)
{
    char *path = weft_rxe_find("busybox", "busybox-static");
    int file = open(path, O_RDONLY);
    size_t length;
    char *bytes = weft_rxe_read(file, &length);
    enum { HEADER_BYTES = 4096 };
    if (memmem(bytes, WEFT_MIN(length, HEADER_BYTES), "/ld-linux", strlen("/ld-linux"))) {
        weft_rxe_fail("%s needs shared libraries\nhelp: install the package busybox-static", path);
    }
    weft_archive_add_folder(archive, "bin");
    weft_archive_add_file(archive, "bin/busybox", (struct weft_span){bytes, length});
    close(file);
    free(bytes);
    free(path);
}

static void add_modules(int archive, int modules)
{
    size_t length;
    char *bytes = weft_rxe_read(modules, &length);
    weft_rxe_write(archive, (struct weft_span){bytes, length});
    free(bytes);
}

/* In QEMU's options a comma is written twice. */
static char *share_option(const char *work)
{
    char *escaped = weft_string_format("%s%s", work, work);
    char *end = escaped;
    for (; *work; work++) {
        *end++ = *work;
        if (*work == ',') {
            *end++ = ',';
        }
    }
    *end = '\0';
    char *option =
        weft_string_format("local,id=work,security_model=none,multidevs=remap,path=%s", escaped);
    free(escaped);
    return option;
}

/* With norandmaps, code keeps its address in each process, and QEMU its translation. */
static const char kernel_options[] =
    "console=ttyS0 loglevel=4 panic=-1 mitigations=off cryptomgr.notests no_timer_check "
    "norandmaps";

#define NUMBERED(format, number) weft_arena_format(arena, format, number)
#define PORT(name, descriptor)                                                                     \
    "-chardev", NUMBERED("file,id=" name ",path=/dev/fd/%d", descriptor), "-device",               \
        ("virtserialport,chardev=" name ",name=" name)

static pid_t boot(const struct weft_rxe_guest *guest, const char *work, const struct outputs *out)
{
    char *qemu = weft_rxe_find("qemu-system-x86_64", "qemu-system-x86");
    int initrd = weft_rxe_scratch();
    add_busybox(initrd);
    add_command(initrd, work, guest->command);
    weft_archive_add_file(initrd, "init", (struct weft_span){init_script, strlen(init_script)});
    struct weft_rxe_kernel kernel = weft_rxe_kernel_open(guest->kernel_package);
    add_modules(initrd, kernel.modules);
    char *share = share_option(work);
    struct weft_arena *arena = weft_arena_create();
    /* clang-format off */
    const char *const *words = WEFT_WORDS(
        qemu, "-accel", "tcg", "-cpu", "Nehalem",
        "-smp", NUMBERED("%u", guest->processors), "-m", NUMBERED("%u", guest->memory_mib),
        "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
        "-kernel", NUMBERED("/dev/fd/%d", kernel.image), "-initrd", NUMBERED("/dev/fd/%d", initrd),
        "-append", kernel_options,
        "-serial", NUMBERED("file:/dev/fd/%d", out->console),
        "-fsdev", "local,id=host,security_model=none,multidevs=remap,readonly=on,path=/",
        "-device", "virtio-9p-pci,fsdev=host,mount_tag=host",
        "-fsdev", share, "-device", "virtio-9p-pci,fsdev=work,mount_tag=work",
        "-device", "virtio-serial-pci",
        PORT("out", out->streams[0][1]), PORT("err", out->streams[1][1]),
        PORT("status", out->status));
    /* clang-format on */
    pid_t child = weft_rxe_start(
        words, (int[]){open("/dev/null", O_RDONLY | O_CLOEXEC), STDERR_FILENO, STDERR_FILENO});
    close(out->streams[0][1]);
    close(out->streams[1][1]);
    close(initrd);
    weft_arena_destroy(arena);
    free(share);
    free(qemu);
    return child;
}

/* Copies both streams to their ends. Returns false if time ran out first. */
static bool pass_output(const struct outputs *out, unsigned timeout_s)
{
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = timeout_s}, NULL);
    struct pollfd watched[] = {
        {out->streams[0][0], POLLIN, 0}, {out->streams[1][0], POLLIN, 0}, {timer, POLLIN, 0}};
    while ((watched[0].fd >= 0 || watched[1].fd >= 0) && !watched[2].revents) {
        poll(watched, WEFT_COUNT_OF(watched), -1);
        for (int i = 0; i < 2; i++) {
            char bytes[1 << 16];
            ssize_t length = watched[i].revents ? read(watched[i].fd, bytes, sizeof bytes) : -1;
            if (length > 0) {
                weft_rxe_write(STDOUT_FILENO + i, (struct weft_span){bytes, (size_t)length});
            } else if (length == 0) {
                watched[i].fd = -1;
            }
        }
    }
    return !watched[2].revents;
}

static int exit_status(const struct weft_rxe_guest *guest, const struct outputs *out)
{
    char *reported = weft_rxe_read(out->status, NULL);
    char *end;
    int status = (int)strtol(reported, &end, 10);
    bool complete = end != reported;
    free(reported);
    if (!complete) {
        weft_rxe_fail("the guest stopped before the command ended; its console:\n%s",
                      guest->log ? guest->log : weft_rxe_read(out->console, NULL));
    }
    return status;
}

int weft_rxe_guest_run(const struct weft_rxe_guest *guest)
{
    char work[PATH_MAX];
    if (!getcwd(work, sizeof work) || strcmp(work, "/") == 0) {
        weft_rxe_fail("the guest cannot share this folder\nhelp: run it from a folder below /");
    }
    struct outputs out = {.status = weft_rxe_scratch()};
    out.console = guest->log ? open(guest->log, O_RDWR | O_CREAT, 0644) : weft_rxe_scratch();
    if (out.console < 0 || pipe(out.streams[0]) != 0 || pipe(out.streams[1]) != 0) {
        weft_rxe_fail("cannot open %s: %s", out.console < 0 ? guest->log : "a pipe",
                      strerror(errno));
    }
    pid_t qemu = boot(guest, work, &out);
    if (!pass_output(&out, guest->timeout_s)) {
        weft_rxe_fail("the command did not end within %u s", guest->timeout_s);
    }
    waitpid(qemu, NULL, 0);
    return exit_status(guest, &out);
}
