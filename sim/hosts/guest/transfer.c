/* Reading and writing, in all their forms. */
#include <sys/socket.h>
#include <sys/uio.h>

#include "sim/hosts/guest/guest.h"

/* Reads that find a file's end before the reader is taken to be waiting for it to grow. */
enum { PATIENT_READS = 1000 };

struct transfer {
    struct guest_file file;
    bool writing;
    bool socket_call;
    int flags;
    struct msghdr message;
    struct iovec single;
};

static size_t length_of(const struct msghdr *message)
{
    size_t length = 0;
    for (size_t i = 0; i < message->msg_iovlen; i++) {
        length += message->msg_iov[i].iov_len;
    }
    return length;
}

/* Copies between the program's buffers and a flat one, and returns how much fitted. */
static size_t copy(const struct transfer *transfer, char *flat, size_t length)
{
    size_t done = 0;
    for (size_t i = 0; i < transfer->message.msg_iovlen && done < length; i++) {
        const struct iovec *part = &transfer->message.msg_iov[i];
        size_t bytes = WEFT_MIN(part->iov_len, length - done);
        memcpy(transfer->writing ? flat + done : part->iov_base,
               transfer->writing ? part->iov_base : flat + done, bytes);
        done += bytes;
    }
    return done;
}

static long move_datagram(struct transfer *transfer)
{
    static struct {
        struct weft_ip_endpoint endpoint;
        char data[WEFT_MAX_DATAGRAM];
    } packet;
    struct msghdr *message = &transfer->message;
    int descriptor = transfer->file.descriptor;
    if (!transfer->writing) {
        long result = REAL(recvfrom, descriptor, &packet, sizeof packet,
                           MSG_DONTWAIT | (transfer->flags & MSG_PEEK), 0, 0);
        if (result < (long)sizeof packet.endpoint) {
            return WEFT_MIN(result, 0);
        }
        size_t length = (size_t)result - sizeof packet.endpoint;
        size_t copied = copy(transfer, packet.data, length);
        guest_put_endpoint(packet.endpoint, message->msg_name, &message->msg_namelen);
        message->msg_flags = copied < length ? MSG_TRUNC : 0;
        message->msg_controllen = 0;
        return (long)(transfer->flags & MSG_TRUNC ? length : copied);
    }
    packet.endpoint = (struct weft_ip_endpoint){0};
    long result = message->msg_name ? guest_get_endpoint(message->msg_name, message->msg_namelen,
                                                         &packet.endpoint)
                  : GUEST_ASK(SOCKET_NAME, transfer->file.inode, true) < 0 ? -EDESTADDRREQ
                                                                           : 0;
    if (result < 0 || length_of(message) > sizeof packet.data) {
        return result < 0 ? result : -EMSGSIZE;
    }
    size_t length = copy(transfer, packet.data, sizeof packet.data);
    result = REAL(sendto, descriptor, &packet, sizeof packet.endpoint + length, MSG_DONTWAIT, 0, 0);
    return result < 0 ? result : (long)length;
}

static long move_netlink(struct transfer *transfer)
{
    struct msghdr *message = &transfer->message;
    struct msghdr nameless = {.msg_iov = message->msg_iov, .msg_iovlen = message->msg_iovlen};
    long result = guest_real(
        transfer->writing ? SYS_sendmsg : SYS_recvmsg,
        (long[6]){transfer->file.descriptor, (long)&nameless, transfer->flags | MSG_DONTWAIT});
    if (result >= 0 && !transfer->writing) {
        guest_put_netlink_address(0, message->msg_name, &message->msg_namelen);
        message->msg_flags = nameless.msg_flags;
        message->msg_controllen = 0;
    }
    return result;
}

static long read_notifier(struct transfer *transfer)
{
    if (transfer->writing || length_of(&transfer->message) < sizeof(uint64_t)) {
        return -EINVAL;
    }
    char token;
    long result = REAL(recvfrom, transfer->file.descriptor, &token, 1, MSG_DONTWAIT, 0, 0);
    if (result > 0) {
        result = GUEST_ASK(NOTIFIER_READ, transfer->file.inode);
    }
    return result > 0 ? (long)copy(transfer, guest_self.channel->text, (size_t)result) : result;
}

/* Moves what it can without blocking, after the first `done` bytes. */
static long attempt(struct transfer *transfer, size_t done)
{
    int descriptor = transfer->file.descriptor;
    switch (transfer->file.role) {
    case WEFT_ROLE_UNCONNECTED:
        return transfer->writing ? -EPIPE : -ENOTCONN;
    case WEFT_ROLE_DATAGRAM:
        return move_datagram(transfer);
    case WEFT_ROLE_NOTIFIER:
        return read_notifier(transfer);
    case WEFT_ROLE_NETLINK:
        return move_netlink(transfer);
    case WEFT_ROLE_STREAM:
        transfer->message.msg_name = NULL;
        transfer->message.msg_namelen = 0;
        break;
    case WEFT_ROLE_NONE:
        break;
    }
    struct msghdr *message = &transfer->message;
    struct iovec rest;
    struct msghdr remainder = {.msg_iov = &rest, .msg_iovlen = 1};
    if (done > 0) {
        const struct iovec *part = message->msg_iov;
        while (done >= part->iov_len) {
            done -= part++->iov_len;
        }
        rest = (struct iovec){(char *)part->iov_base + done, part->iov_len - done};
        message = &remainder;
    }
    if (transfer->socket_call) {
        return guest_real(transfer->writing ? SYS_sendmsg : SYS_recvmsg,
                          (long[6]){descriptor, (long)message, transfer->flags | MSG_DONTWAIT});
    }
    return guest_try(descriptor, transfer->writing ? SYS_writev : SYS_readv,
                     (long[6]){descriptor, (long)message->msg_iov, (long)message->msg_iovlen});
}

static bool wants_all(const struct transfer *transfer)
{
    if (transfer->writing) {
        return true;
    }
    int type = 0;
    return (transfer->flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
           REAL(getsockopt, transfer->file.descriptor, SOL_SOCKET, SO_TYPE, &type,
                &(socklen_t){sizeof type}) == 0 &&
           type == SOCK_STREAM;
}

static void note_moved(const struct transfer *transfer)
{
    if (transfer->file.kind == GUEST_FILE_OUTPUT) {
        /* What a program prints may hold addresses, so it must not affect the schedule. */
        GUEST_ASK(FLUSH, 0);
        return;
    }
    guest_touch(&transfer->file);
    guest_busy();
    if (transfer->file.role != WEFT_ROLE_NETLINK && transfer->writing) {
        guest_self.channel->touched |= WEFT_TOUCHED_PROGRESS;
    }
}

static long perform(struct transfer *transfer)
{
    const struct guest_file *file = &transfer->file;
    if (file->kind != GUEST_FILE_OUTPUT) {
        guest_sync(guest_poll_identity(transfer->writing ? SYS_write : SYS_read, file->descriptor));
    }
    size_t done = 0;
    int64_t deadline_ns = 0;
    long result;
    do {
        result = attempt(transfer, done);
        if (result == -EAGAIN) {
            result = guest_await(file, transfer->writing, !(transfer->flags & MSG_DONTWAIT),
                                 &deadline_ns);
        } else if (result >= 0) {
            note_moved(transfer);
            done += (size_t)result;
            if (result == 0 || done >= length_of(&transfer->message) || !wants_all(transfer)) {
                break;
            }
        }
    } while (result >= 0);
    if (result == -EPIPE && !(transfer->flags & MSG_NOSIGNAL)) {
        guest_raise(SIGPIPE);
    }
    if (done > 0 && transfer->writing && file->kind != GUEST_FILE_OUTPUT &&
        guest_self.process->explored) {
        GUEST_ASK(LINGER, 0);
    }
    return done > 0 ? (long)done : result;
}

static void describe(struct transfer *transfer, const struct guest_trap *trap)
{
    const long *args = trap->args;
    transfer->single = (struct iovec){(void *)args[1], (size_t)args[2]};
    transfer->message = (struct msghdr){.msg_iov = &transfer->single, .msg_iovlen = 1};
    switch (trap->number) {
    case SYS_readv:
    case SYS_writev:
        transfer->message =
            (struct msghdr){.msg_iov = (void *)args[1], .msg_iovlen = (unsigned)args[2]};
        break;
    case SYS_recvmsg:
    case SYS_sendmsg:
        transfer->message = *(const struct msghdr *)args[1];
        transfer->flags = (int)args[2];
        transfer->socket_call = true;
        break;
    case SYS_recvfrom:
    case SYS_sendto:
        transfer->message.msg_name = (void *)args[4];
        if (args[4]) {
            transfer->message.msg_namelen =
                transfer->writing ? (socklen_t)args[5] : *(const socklen_t *)args[5];
        }
        transfer->flags = (int)args[3];
        transfer->socket_call = true;
        break;
    default:
        break;
    }
}

static long pass_plain(const struct guest_trap *trap, bool writing)
{
    long result = guest_pass(trap);
    if (writing || result > 0) {
        guest_self.lookups_failed = 0;
    } else if (++guest_self.lookups_failed > PATIENT_READS) {
        guest_idle(guest_poll_identity(SYS_read, trap->args[0]), GUEST_TRAPPED);
    }
    return result;
}

static long transfer_call(struct guest_trap *trap)
{
    long number = trap->number;
    struct transfer transfer = {
        .file = guest_file_of(trap->args[0]),
        .writing = number == SYS_write || number == SYS_writev || number == SYS_sendto ||
                   number == SYS_sendmsg,
    };
    bool random = transfer.file.kind == GUEST_FILE_RANDOM;
    if (transfer.file.kind == GUEST_FILE_PLAIN || (random && transfer.writing)) {
        return pass_plain(trap, transfer.writing);
    }
    describe(&transfer, trap);
    if (random) {
        for (size_t i = 0; i < transfer.message.msg_iovlen; i++) {
            guest_random_fill(transfer.message.msg_iov[i].iov_base,
                              transfer.message.msg_iov[i].iov_len);
        }
        return (long)length_of(&transfer.message);
    }
    long result = perform(&transfer);
    if (result >= 0 && number == SYS_recvmsg) {
        struct msghdr *message = (void *)trap->args[1];
        message->msg_namelen = transfer.message.msg_namelen;
        message->msg_controllen = transfer.message.msg_controllen;
        message->msg_flags = transfer.message.msg_flags;
    } else if (result >= 0 && number == SYS_recvfrom && trap->args[4]) {
        *(socklen_t *)trap->args[5] = transfer.message.msg_namelen;
    }
    return result;
}

GUEST_HANDLES(read, transfer_call);
GUEST_HANDLES(readv, transfer_call);
GUEST_HANDLES(recvfrom, transfer_call);
GUEST_HANDLES(recvmsg, transfer_call);
GUEST_HANDLES(write, transfer_call);
GUEST_HANDLES(writev, transfer_call);
GUEST_HANDLES(sendto, transfer_call);
GUEST_HANDLES(sendmsg, transfer_call);

/* Only a device ignores an offset. An offset of -1 asks for none. */
static long transfer_at(struct guest_trap *trap)
{
    long number = trap->number;
    bool streams = (number == SYS_preadv2 || number == SYS_pwritev2) && trap->args[3] == -1;
    enum guest_file_kind kind = guest_file_of(trap->args[0]).kind;
    if (kind == GUEST_FILE_PLAIN || (!streams && kind != GUEST_FILE_RANDOM)) {
        return guest_pass(trap);
    }
    if (streams && trap->args[5]) {
        return -EOPNOTSUPP;
    }
    trap->number = number == SYS_pread64    ? SYS_read
                   : number == SYS_pwritev2 ? SYS_writev
                                            : SYS_readv;
    long result = transfer_call(trap);
    trap->number = number;
    return result;
}

GUEST_HANDLES(pread64, transfer_at);
GUEST_HANDLES(preadv, transfer_at);
GUEST_HANDLES(preadv2, transfer_at);
GUEST_HANDLES(pwritev2, transfer_at);

/* Callers must allow for fewer messages than they asked for. */
static long transfer_first(struct guest_trap *trap)
{
    struct mmsghdr *first = (void *)trap->args[1];
    if ((unsigned)trap->args[2] == 0) {
        return 0;
    }
    long result = transfer_call(&(struct guest_trap){
        trap->number == SYS_sendmmsg ? SYS_sendmsg : SYS_recvmsg,
        {trap->args[0], (long)&first->msg_hdr, trap->args[3] & ~(long)MSG_WAITFORONE},
        trap->context});
    if (result < 0) {
        return result;
    }
    first->msg_len = (unsigned)result;
    return 1;
}

GUEST_HANDLES(sendmmsg, transfer_first);
GUEST_HANDLES(recvmmsg, transfer_first);

static long try_sendfile(const struct guest_file *file, const struct guest_trap *trap)
{
    return guest_try(file->descriptor, trap->number, trap->args);
}

static long send_file(struct guest_trap *trap)
{
    struct guest_file file = guest_file_of(trap->args[0]);
    if (guest_file_of(trap->args[1]).kind != GUEST_FILE_PLAIN || file.kind == GUEST_FILE_OUTPUT) {
        return -EINVAL;
    }
    return file.kind == GUEST_FILE_PLAIN ? guest_pass(trap)
                                         : guest_persist(&file, true, trap, try_sendfile);
}

GUEST_HANDLES(sendfile, send_file);

/* As for files that cannot be spliced; callers then read and write. */
static long refuse_splice(struct guest_trap *)
{
    return -EINVAL;
}

GUEST_HANDLES(splice, refuse_splice);
