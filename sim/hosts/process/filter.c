/* Keeps virtual addresses off real networks, even for a program that escapes all other control. */
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "sim/hosts/process/parts.h"

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define DENY(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))
/* Each of these guards the one instruction that follows. */
#define IF_EQUAL(value) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1)
#define UNLESS_EQUAL(value) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 1, 0)
#define IF_AT_LEAST(value) BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, value, 0, 1)

/* A constant program, since it is installed between vfork and exec, where nothing may allocate. */
bool weft_filter_install(void)
{
    static struct sock_filter rules[] = {
        /* The 32-bit interfaces have other numbers for the same calls. */
        LOAD(arch),
        UNLESS_EQUAL(AUDIT_ARCH_X86_64),
        DENY(ENOSYS),
        LOAD(nr),
        IF_AT_LEAST(__X32_SYSCALL_BIT),
        DENY(ENOSYS),
        /* A ring can open sockets too. */
        IF_EQUAL(SYS_io_uring_setup),
        DENY(ENOSYS),
        /* A process that left its group would outlive weft. */
        IF_EQUAL(SYS_setsid),
        DENY(EPERM),
        IF_EQUAL(SYS_setpgid),
        DENY(EPERM),
        UNLESS_EQUAL(SYS_socket),
        ALLOW,
        LOAD(args[0]),
        IF_EQUAL(AF_UNIX),
        ALLOW,
        DENY(EAFNOSUPPORT),
    };
    struct sock_fprog program = {WEFT_COUNT_OF(rules), rules};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                   &program) == 0;
}
