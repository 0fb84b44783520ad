/* Says what a thread waits for, and how a process ended. */
#include "sim/hosts/process/parts.h"

enum { PAGE_BYTES = 4096 };

bool weft_signal_is_fault(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
           signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

/* "server on n0", with the program that it runs now if that is another. */
static void print_process(const struct weft_process *process, FILE *out)
{
    (void)fprintf(out, "%s", process->name);
    if (process != process->hosted->first && process->path) {
        (void)fprintf(out, " (%s)", basename(process->path));
    }
    (void)fprintf(out, " on n%u", process->node);
}

static void print_io_wait(const struct weft_thread *thread, FILE *out)
{
    const int64_t *args = thread->channel->args;
    char *socket =
        args[1] >= 0 ? weft_socket_describe(thread->process->host, (uint64_t)args[2]) : NULL;
    if (args[1] < 0) {
        (void)fputs("waits for a descriptor to become ready", out);
    } else if (socket) {
        (void)fprintf(out, "waits %s %s", args[3] ? "to send" : "for", socket);
    } else {
        (void)fprintf(out, "waits to %s descriptor %d", args[3] ? "write to" : "read from",
                      (int)args[1]);
    }
    free(socket);
}

/* A thread that polls is as likely to be between two pauses as in one. */
static const char *activity_of(const struct weft_thread *thread)
{
    const struct weft_mailbox *channel = thread->channel;
    if (thread->process->stopped) {
        return "is stopped by a signal";
    }
    if (thread->answered) {
        return "is stalled";
    }
    if (!thread->requesting) {
        return "has not begun";
    }
    switch (channel->request) {
    case WEFT_ASK_DEVICE:
        return channel->call.op == WEFT_CALL_POLL_CQ ? "polls an empty completion queue"
                                                     : "keeps making calls";
    case WEFT_ASK_IDLE:
        return channel->args[1] == WEFT_IDLE_MEMORY  ? "spins on memory that does not change"
               : channel->args[1] == WEFT_IDLE_CLOCK ? "keeps reading the clock"
                                                     : "polls in vain";
    case WEFT_ASK_SLEEP:
        return channel->args[0] == WEFT_NO_DEADLINE ? "waits for a signal" : "sleeps";
    case WEFT_ASK_CHANNEL_AWAIT:
        return "waits for an event";
    case WEFT_ASK_WAIT_ON_WORD:
        return "waits for a lock, a condition or another thread";
    case WEFT_ASK_AWAIT_CHILD:
    case WEFT_ASK_AWAIT_VFORK:
        return "waits for a child";
    case WEFT_ASK_CONNECT:
        return "waits for a listener";
    case WEFT_ASK_ESCAPE:
        return "runs a program that weft cannot control";
    default:
        return "keeps making calls";
    }
}

static void print_site(const struct weft_thread *thread, const char *before, FILE *out)
{
    if (thread->actor->site) {
        char *site = weft_site_describe(thread->actor->site);
        (void)fprintf(out, "%s%s", before, site);
        free(site);
    }
}

void weft_thread_describe(const struct weft_actor *actor, FILE *out)
{
    const struct weft_thread *thread = actor->owner;
    const struct weft_process *process = thread->process;
    (void)fputs("  ", out);
    if (actor != process->inhabitant.actor) {
        (void)fprintf(out, "thread %s of ", strrchr(actor->name, '/') + strlen("/t"));
    }
    print_process(process, out);
    (void)fputc(' ', out);
    if (thread->requesting && thread->channel->request == WEFT_ASK_AWAIT_IO && !process->stopped) {
        print_io_wait(thread, out);
    } else {
        (void)fputs(activity_of(thread), out);
    }
    print_site(thread, " in ", out);
    (void)fputc('\n', out);
    if (process->client && !TAILQ_NEXT(thread, link)) {
        weft_client_describe(process->client, "    ", out);
    }
}

char *weft_thread_backtrace(const struct weft_thread *thread)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = weft_need(open_memstream(&text, &length));
    const siginfo_t *info = &thread->channel->signal;
    /* Other addresses differ from run to run. */
    if (info->si_signo == SIGSEGV && info->si_code == SEGV_MAPERR &&
        (uintptr_t)info->si_addr < PAGE_BYTES) {
        (void)fprintf(out, "\n  it used a null pointer (address %#x)",
                      (unsigned)(uintptr_t)info->si_addr);
    }
    struct weft_frame frames[WEFT_BACKTRACE_FRAMES];
    size_t count = weft_thread_frames(thread, frames);
    for (size_t i = 0; i < count; i++) {
        char *frame = weft_frame_describe(frames[i]);
        (void)fprintf(out, "\n  #%zu %s", i, frame);
        bool outermost = strncmp(frame, "main (", strlen("main (")) == 0;
        free(frame);
        if (outermost) {
            break;
        }
    }
    (void)fclose(out);
    return weft_need(text);
}

char *weft_process_describe_end(const struct weft_process *process)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = weft_need(open_memstream(&text, &length));
    print_process(process, out);
    int signal = process->exit.signal;
    if (!signal) {
        (void)fprintf(out, " exited with status %d", process->exit.code);
    } else if (sigabbrev_np(signal)) {
        (void)fprintf(out, " was killed by SIG%s (%s)", sigabbrev_np(signal), sigdescr_np(signal));
    } else {
        (void)fprintf(out, " was killed by signal %d", signal);
    }
    const struct weft_hosted *hosted = process->hosted;
    if (process == hosted->first && hosted->last_error_length > 0) {
        (void)fprintf(out, "\n  on standard error it said: %.*s", (int)hosted->last_error_length,
                      hosted->last_error);
    }
    const struct weft_thread *thread = process->last_thread;
    if (process->backtrace) {
        (void)fputs(process->backtrace, out);
    } else if (thread && !signal && thread->actor->site && thread->actor->site->frame_count > 1) {
        /* A single frame is the start-up code, to which main has returned. */
        print_site(thread, "\n  it called ", out);
    }
    if (process == hosted->first && hosted->child_crash) {
        (void)fprintf(out, "\nbefore that, %s", hosted->child_crash);
    }
    (void)fclose(out);
    return weft_need(text);
}
