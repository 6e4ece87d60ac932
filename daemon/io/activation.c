#include "daemon/io/activation.h"

#include <event2/util.h>
#include <sys/socket.h>

#include "common/socket_path.h"
#include "daemon/io/environment.h"
#include "daemon/service/log.h"

enum {
    PASSED_FD = 3
};

/* A process is passed one socket, as it is one environment. */
static int passed_fd = -1;
static struct sockaddr_un passed_address;

static bool has_option(int fd, int option, int wanted)
{
    int value;

    return getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){sizeof value}) == 0 &&
           value == wanted;
}

/* One without a path would have no permissions to keep strangers out. */
static bool listens_on_path(int fd, struct sockaddr_un *address)
{
    return has_option(fd, SO_DOMAIN, AF_UNIX) && has_option(fd, SO_TYPE, SOCK_STREAM) &&
           has_option(fd, SO_ACCEPTCONN, 1) &&
           getsockname(fd, (struct sockaddr *)address, &(socklen_t){sizeof *address - 1}) == 0 &&
           address->sun_path[0];
}

bool activation_take_socket(void)
{
    uint64_t count = environment_names_us("LISTEN_PID") ? environment_number("LISTEN_FDS") : 0;

    if (count == 0)
        return true;
    if (count > 1 || !listens_on_path(PASSED_FD, &passed_address) ||
        evutil_make_socket_nonblocking(PASSED_FD) < 0 ||
        evutil_make_socket_closeonexec(PASSED_FD) < 0) {
        log_error("the service manager must pass one listening Unix socket: "
                  "give the socket unit one ListenStream=PATH, and Accept=no");
        return false;
    }
    passed_fd = PASSED_FD;
    return true;
}

const char *activation_path(void)
{
    return passed_fd >= 0 ? passed_address.sun_path : NULL;
}

int activation_socket(void)
{
    return passed_fd;
}
