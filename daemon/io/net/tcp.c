#include "daemon/io/net/tcp.h"

#include <limits.h>
#include <linux/tcp.h> /* the C library's struct tcp_info lacks the newer members */
#include <netinet/in.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#ifndef TCP_RTO_MAX_MS
#define TCP_RTO_MAX_MS 44 /* since Linux 6.15 */
#endif

enum {
    /* A host that is alive is heard this often, and one that misses the probes is gone. */
    KEEPALIVE_IDLE_SECONDS = 5,
    KEEPALIVE_GAP_SECONDS = 2,
    KEEPALIVE_PROBES = 5,
    SILENCE_MS = 14000, /* which the next check sees a second later, on average */
    /* The kernel would take megabytes, and so hide a slow reader from the service. */
    UNSENT_BYTES_MAX = 128 << 10,
    STATE_CLOSE = 7, /* TCP_CLOSE, whose header conflicts with linux/tcp.h */
};

static void set_option(int fd, int level, int option, int value)
{
    setsockopt(fd, level, option, &value, sizeof value);
}

void tcp_prepare(int fd)
{
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, UNSENT_BYTES_MAX);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_GAP_SECONDS);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    /* Otherwise the probes of a closed window get to be two minutes apart. */
    set_option(fd, IPPROTO_TCP, TCP_RTO_MAX_MS, KEEPALIVE_IDLE_SECONDS * 1000);
}

enum tcp_health tcp_check(int fd)
{
    struct tcp_info info = {0};

    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) < 0)
        return TCP_IS_IDLE;
    if (info.tcpi_state == STATE_CLOSE)
        return TCP_IS_CLOSED;
    if (info.tcpi_unacked == 0 && info.tcpi_notsent_bytes == 0)
        return TCP_IS_IDLE;
    /* A peer that has closed its window speaks only when it is probed. */
    if (info.tcpi_snd_wnd == 0 && info.tcpi_probes < 2)
        return TCP_IS_SENDING;
    return MIN(info.tcpi_last_ack_recv, info.tcpi_last_data_recv) >= SILENCE_MS ? TCP_IS_SILENT
                                                                                : TCP_IS_SENDING;
}

void tcp_close(int fd)
{
    if (fd < 0)
        return;
    /* Closing with unread input would reset the connection. MSG_TRUNC discards that input. */
    recv(fd, NULL, INT_MAX, MSG_TRUNC | MSG_DONTWAIT);
    close(fd);
}
