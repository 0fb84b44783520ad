/* Passes the turn between a thread and the simulator. */
#include <fcntl.h>
#include <link.h>
#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "sim/hosts/guest/guest.h"

enum { POLLS_BEFORE_SLEEP = 2000, SAVING_PATIENCE_S = 10 };

static void await_turn(struct weft_mailbox *channel)
{
    atomic_store(&channel->vigil, WEFT_VIGIL_ASLEEP);
    while (atomic_load(&channel->turn) != WEFT_TURN_GUEST) {
        REAL(futex, &channel->turn, FUTEX_WAIT, WEFT_TURN_SIMULATOR, 0);
    }
}

void guest_attach(uint32_t slot)
{
    struct weft_mailbox *channel = weft_slot(guest_area, slot);
    await_turn(channel);
    guest_self.slot = slot;
    guest_self.channel = channel;
    guest_self.process = weft_slot(guest_area, channel->process_slot);
    guest_self.spin = (struct guest_spin){0};
    channel->stirred = true;
    guest_busy();
    if (guest_self.process->debuggable) {
        REAL(prctl, PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    }
}

static void keep_vigil(struct weft_mailbox *channel)
{
    for (int i = 0; i < POLLS_BEFORE_SLEEP && atomic_load(&channel->turn) != WEFT_TURN_GUEST &&
                    atomic_load(&channel->vigil) == WEFT_VIGIL_POLLING;
         i++) {
        __builtin_ia32_pause();
    }
    uint32_t vigil = atomic_exchange(&channel->vigil, WEFT_VIGIL_ASLEEP);
    if (vigil >= WEFT_VIGIL_RELAY) {
        struct weft_mailbox *next = weft_slot(guest_area, vigil - WEFT_VIGIL_RELAY);
        REAL(futex, &next->turn, FUTEX_WAKE, 1);
    }
}

static void pass_turn(struct weft_mailbox *channel)
{
    /* A bit for each place, set if another thread ran next last time. Yielding is then in vain. */
    static uint64_t overtaken[16];
    uint64_t *word = &overtaken[(channel->chain >> 1) % WEFT_COUNT_OF(overtaken)];
    uint64_t bit = UINT64_C(1) << ((channel->chain >> 8) + channel->request) % 64;
    bool polls = channel->manner == WEFT_BY_POLLING;
    bool yields = channel->manner == WEFT_BY_YIELDING && !(*word & bit);
    atomic_store_explicit(&channel->vigil, polls ? WEFT_VIGIL_POLLING : WEFT_VIGIL_AWAKE,
                          memory_order_relaxed);
    atomic_store(&channel->turn, WEFT_TURN_SIMULATOR);
    if (!atomic_load(&channel->watched)) {
        REAL(futex, &channel->turn, FUTEX_WAKE, 1);
    }
    if (polls) {
        keep_vigil(channel);
    } else if (yields) {
        REAL(sched_yield, 0);
    }
    await_turn(channel);
    *word = channel->overtaken ? *word | bit : *word & ~bit;
}

/* Counters that exit() has already written are not written again. */
static void save_coverage(struct weft_mailbox *channel)
{
    /* The run is over for this process, so the kernel serves it directly. It may hold any lock. */
    guest_self.channel = NULL;
    REAL(prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, 0);
    REAL(alarm, SAVING_PATIENCE_S);
    for (const struct link_map *module = _r_debug.r_map; module; module = module->l_next) {
        weft_append(channel->text, module->l_name);
        pass_turn(channel);
        if (channel->result) {
            ((void (*)(void))(module->l_addr + (uintptr_t)channel->result))();
        }
    }
    REAL(alarm, 0);
    channel->saving_coverage = false;
    pass_turn(channel);
}

long guest_request(enum weft_ask request, const long args[6])
{
    struct weft_mailbox *channel = guest_self.channel;
    guest_spin_suspend();
    channel->request = request;
    for (size_t i = 0; i < WEFT_COUNT_OF(channel->args); i++) {
        channel->args[i] = args[i];
    }
    pass_turn(channel);
    if (channel->saving_coverage) {
        save_coverage(channel);
        return 0;
    }
    /* After vfork the child has used this thread's state, which the caller is about to restore. */
    if (request != WEFT_ASK_AWAIT_VFORK) {
        guest_spin_resume();
    }
    return channel->result;
}

long guest_receive_descriptor(long result, bool close_on_exec, bool nonblocking)
{
    if (result < 0) {
        return result;
    }
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct msghdr message = {.msg_control = control, .msg_controllen = sizeof control};
    result = REAL(recvmsg, guest_reserved + WEFT_RESERVED_COURIER, &message,
                  MSG_DONTWAIT | (close_on_exec ? MSG_CMSG_CLOEXEC : 0));
    if (result < 0 || (message.msg_flags & MSG_CTRUNC)) {
        return -EMFILE;
    }
    int descriptor;
    memcpy(&descriptor, CMSG_DATA((struct cmsghdr *)control), sizeof descriptor);
    if (nonblocking) {
        REAL(fcntl, descriptor, F_SETFL, O_NONBLOCK);
    }
    return descriptor;
}

bool guest_put_text(const char *text)
{
    size_t bytes = strlen(text) + 1;
    if (bytes > sizeof guest_self.channel->text) {
        return false;
    }
    memcpy(guest_self.channel->text, text, bytes);
    return true;
}

void guest_inexact(const char *what, const char *detail)
{
    weft_append(weft_append(weft_append(guest_self.channel->text, what), " "), detail);
    GUEST_ASK(INEXACT, 0);
}
