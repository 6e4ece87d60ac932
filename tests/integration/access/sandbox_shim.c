/*
 * Preloaded into a daemon, so that its sockets behave as under gVisor: SO_PEERGROUPS is unknown.
 * With SHIM_OWN_CREDENTIALS set, SO_PEERCRED describes the caller, as in some of its versions.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma GCC visibility push(default)

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
int getsockopt(int fd, int level, int option, void *value, socklen_t *size)
{
    if (level == SOL_SOCKET && option == SO_PEERGROUPS) {
        errno = ENOPROTOOPT;
        return -1;
    }
    if (level == SOL_SOCKET && option == SO_PEERCRED && getenv("SHIM_OWN_CREDENTIALS")) {
        *(struct ucred *)value = (struct ucred){getpid(), geteuid(), getegid()};
        return 0;
    }
    return (int)syscall(SYS_getsockopt, fd, level, option, value, size);
}

#pragma GCC visibility pop
