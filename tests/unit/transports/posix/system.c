#include "transports/posix/system.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "core/base/loop.h"
#include "tests/unit/test.h"
#include "transports/posix/process.h"

static struct weft_posix posix;
static struct weft_system *const host = &posix.system;
static unsigned calls;

static void count_once(struct weft_watch *watch)
{
    calls++;
    host->ops->unwatch(host, watch);
}

static void await(int descriptor)
{
    struct weft_watch watch = {descriptor, false, count_once};
    CHECK_OK(host->ops->watch(host, &watch));
    host->ops->wait(host, WEFT_NEVER);
    CHECK_EQUAL(host->ops->dispatch(host), 1);
}

static struct weft_child start_shell(const char *script)
{
    struct weft_child child;
    char *const *words = (char *const *)(const char *const[]){"sh", "-c", script, NULL};
    CHECK_OK(
        weft_posix_start(&(struct weft_posix_command){words, .orphan_signal = SIGKILL}, &child));
    return child;
}

WEFT_TEST(posix, pipes_never_block)
{
    weft_posix_init(&posix);
    signal(SIGPIPE, SIG_IGN);
    static char bytes[1 << 21];
    int ends[2];
    size_t length;
    CHECK_OK(host->ops->pipe(host, ends));
    CHECK_STATUS(host->ops->read(host, ends[0], bytes, 1, &length), WEFT_ERR_AGAIN);
    CHECK_OK(host->ops->write(host, ends[1], bytes, sizeof bytes, &length));
    CHECK(length > 0 && length < sizeof bytes);
    CHECK_STATUS(host->ops->write(host, ends[1], bytes, 1, &length), WEFT_ERR_AGAIN);
    host->ops->close(host, ends[0]);
    CHECK_STATUS(host->ops->write(host, ends[1], bytes, 1, &length), WEFT_ERR_CLOSED);
    weft_posix_release(&posix);
}

static struct weft_watch watches[20];

static void remove_all(struct weft_watch *)
{
    calls++;
    for (size_t i = 0; i < WEFT_COUNT_OF(watches); i++) {
        host->ops->unwatch(host, &watches[i]);
    }
}

WEFT_TEST(posix, a_removed_watch_is_not_called_though_it_was_ready)
{
    weft_posix_init(&posix);
    for (size_t i = 0; i < WEFT_COUNT_OF(watches); i++) {
        int ends[2];
        CHECK_OK(host->ops->pipe(host, ends));
        watches[i] = (struct weft_watch){ends[1], true, remove_all};
        CHECK_OK(host->ops->watch(host, &watches[i]));
    }
    host->ops->dispatch(host);
    CHECK_EQUAL(calls, 1);
    uint64_t deadline_ns = weft_now_ns(host) + 1000000;
    host->ops->wait(host, deadline_ns);
    CHECK(weft_now_ns(host) >= deadline_ns);
    weft_posix_release(&posix);
}

WEFT_TEST(posix, a_child_has_its_streams_and_status)
{
    weft_posix_init(&posix);
    struct weft_child child = start_shell("read word; echo $word >&2; exit 7");
    char bytes[8] = {0};
    size_t length;
    CHECK_OK(host->ops->write(host, child.streams[0], "hi\n", 3, &length));
    await(child.exit_descriptor);
    CHECK_EQUAL(host->ops->reap(host, &child).code, 7);
    CHECK_OK(host->ops->read(host, child.streams[2], bytes, sizeof bytes, &length));
    CHECK_TEXT(bytes, "hi\n");
    weft_posix_release(&posix);
}

WEFT_TEST(posix, descendants_end_with_a_child)
{
    weft_posix_init(&posix);
    struct weft_child child = start_shell("(trap '' TERM; echo >&2; exec sleep 100) & wait");
    await(child.streams[2]);
    host->ops->signal(host, &child, SIGTERM);
    await(child.exit_descriptor);
    CHECK_EQUAL(host->ops->reap(host, &child).signal, SIGTERM);
    /* The end of this stream shows that nobody holds it. */
    await(child.streams[1]);
    weft_posix_release(&posix);
}

WEFT_TEST(posix, a_missing_command_is_an_error_not_a_child)
{
    struct weft_child child;
    char *const *words = (char *const *)(const char *const[]){"/no/such/program", NULL};
    CHECK_STATUS(weft_posix_start(&(struct weft_posix_command){words}, &child), WEFT_ERR_NOT_FOUND);
    CHECK_EQUAL(errno, ENOENT);
}
