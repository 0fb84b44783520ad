/* Linked statically, so that only the seccomp filter stands between it and the real network. */
#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

int main(void)
{
    static const int families[] = {AF_INET, AF_INET6, AF_PACKET, AF_NETLINK};
    for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
        if (socket(families[i], SOCK_DGRAM, 0) >= 0 || errno != EAFNOSUPPORT) {
            return 1;
        }
    }
    if (socket(AF_UNIX, SOCK_STREAM, 0) < 0 || setsid() >= 0) {
        return 2;
    }
    /* Long enough for the simulator to look in on it meanwhile. */
    usleep(100000);
    puts("no real sockets");
    return 0;
}
