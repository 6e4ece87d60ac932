#include "tests/fuzz/harness/wire.h"

#include <errno.h>

#include "client/lib/link/transport.h"

enum {
    SOCKET_FD = 100
};

static bool connected;
static struct buffer incoming;

bool wire_run_daemon(bool deliver)
{
    struct buffer lost = {0};
    bool ran = host_run();

    host_receive(WIRE_CLIENT, deliver ? &incoming : &lost);
    buffer_free(&lost);
    return ran;
}

void wire_forge(struct bytes bytes)
{
    if (connected)
        append_bytes(&incoming, bytes);
}

int64_t system_boottime_ns(void)
{
    return host.now.real_ns;
}

int64_t system_date_ns(void)
{
    return host.now.wall_ns;
}

void system_random(void *bytes, size_t size)
{
    memset(bytes, 7, size);
}

const char *system_program_name(void)
{
    return "fuzz";
}

int transport_connect(const char *path)
{
    (void)path;
    host_connect(WIRE_CLIENT);
    connected = true;
    return SOCKET_FD;
}

void transport_close(int fd)
{
    REQUIRE(connected && fd == SOCKET_FD);
    host_hang_up(WIRE_CLIENT);
    buffer_free(&incoming);
    connected = false;
}

ssize_t transport_send(int fd, const void *bytes, size_t size)
{
    const struct session *session = host.sessions[WIRE_CLIENT];

    REQUIRE(connected && fd == SOCKET_FD);
    if (!session || !session_wants_input(session))
        return session ? -EAGAIN : -EPIPE;
    host_send(WIRE_CLIENT, (struct bytes){bytes, size});
    return (ssize_t)size;
}

ssize_t transport_receive(int fd, void *bytes, size_t size)
{
    REQUIRE(connected && fd == SOCKET_FD);
    if (buffer_size(&incoming) == 0)
        return host.sessions[WIRE_CLIENT] ? -EAGAIN : 0;
    size = size < buffer_size(&incoming) ? size : buffer_size(&incoming);
    memcpy(bytes, buffer_data(&incoming), size);
    buffer_consume(&incoming, size);
    return (ssize_t)size;
}

/* Time passes while the daemon works too, so that a time limit always ends a wait. */
int transport_wait(int fd, bool writing, int64_t until_boottime_ns)
{
    int64_t left_ns = time_subtract(until_boottime_ns, host.now.real_ns);
    bool ran = wire_run_daemon(true);
    bool readable = fd == SOCKET_FD && (buffer_size(&incoming) > 0 || !host.sessions[WIRE_CLIENT]);

    (void)writing;
    if (until_boottime_ns == TIME_NEVER)
        REQUIRE(ran || readable);
    else
        host_pass_time(ran || readable ? time_min(left_ns, 100 * NS_PER_MILLISECOND) : left_ns);
    return host.now.real_ns < until_boottime_ns ? 0 : -ETIMEDOUT;
}
