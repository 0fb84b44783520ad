/* Has a program built with --coverage write its counters, although it is not ending by exit(). */
#include "sim/hosts/guest/environment.h"
#include "sim/hosts/process/parts.h"

static struct weft_thread *find_helper(const struct weft_process *process)
{
    struct weft_thread *thread;
    TAILQ_FOREACH(thread, &process->threads, link) {
        /* Across a vfork the counters are shared, and so is the thread's own state. */
        if (thread->requesting && thread->channel->request != WEFT_ASK_AWAIT_VFORK &&
            thread->channel->request != WEFT_ASK_ESCAPE) {
            return thread;
        }
    }
    return NULL;
}

static bool collects_coverage(const struct weft_command *command)
{
    char *const *variable = command->envp;
    while (*variable && !weft_starts_with(*variable, "GCOV_PREFIX=")) {
        variable++;
    }
    return *variable != NULL;
}

void weft_process_save_coverage(struct weft_process *process)
{
    struct weft_thread *thread = find_helper(process);
    if (!thread || process->borrowing || !collects_coverage(&process->hosted->command)) {
        return;
    }
    struct weft_mailbox *channel = thread->channel;
    channel->saving_coverage = true;
    while (weft_thread_exchange(thread) && channel->saving_coverage) {
        const char *module = weft_thread_text(thread);
        channel->result =
            (int64_t)weft_module_symbol(*module ? module : process->path, "__gcov_exit");
    }
}
