/* Three daemons with ports on one PostgreSQL: what a relay costs, and how long a move takes. */
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/bench/cluster.h"
#include "tests/bench/timerd_client.h"

enum {
    HOSTS = 3,
    /* A wait depends on when polls and retries fall, so a sample is the longest of several. */
    MOVES = 6,
    ROUND_TRIPS = 500,
    ROUND_TRIP_TURNS = 10,
};

static size_t space_timers(void)
{
    return settings.timers / 10;
}

static double longer_wait(double seconds, int64_t start_ns)
{
    double waited = (double)(now_ns() - start_ns) / 1e9;

    return waited > seconds ? waited : seconds;
}

static timerd *connect_operator(const struct server *host)
{
    timerd *td;

    VERIFY(timerd_open(&td, TIMERD_OPTIONS(.socket = host->socket, .only_looks = true,
                                           .no_relay = true)) == 0);
    return td;
}

static void start_host(struct server *host, int index, const struct cluster *cluster)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int reservation = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    char text[TEXT_BYTES];

    /* The daemon can listen on a port that is only bound, and nobody else is given it meanwhile. */
    VERIFY(setsockopt(reservation, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
    VERIFY(bind(reservation, (struct sockaddr *)&address, size) == 0);
    VERIFY(getsockname(reservation, (struct sockaddr *)&address, &size) == 0);
    snprintf(text, sizeof text, "host-%d", index);
    server_prepare_named(host, text);
    snprintf(text, sizeof text, "127.0.0.1:%d", ntohs(address.sin_port));

    char key[2 * TEXT_BYTES];

    snprintf(key, sizeof key, "TIMERD_TLS_KEY=%s/tls.key", host->data);
    server_start(host,
                 (const char *[]){settings.daemon, "--socket", host->socket, "--store",
                                  cluster->url, "--listen", text, NULL},
                 key);

    timerd *td = connect_operator(host);

    daemon_status(td);
    timerd_close(td);
    close(reservation);
}

static timerd *connect_guest(const struct server *host)
{
    timerd *td;

    VERIFY(timerd_open(&td, TIMERD_OPTIONS(.socket = host->socket, .guest = true)) == 0);
    VERIFY(daemon_status(td).timers >= space_timers());
    return td;
}

static void drain(const struct server *host, bool undo)
{
    timerd *td = connect_operator(host);

    await_ok(td, timerd_drain(td, undo));
    timerd_close(td);
}

static double time_round_trips(timerd *td)
{
    int64_t start = now_ns();

    for (int i = 0; i < ROUND_TRIPS; i++)
        round_trip(td);
    return (double)(now_ns() - start);
}

/* The two take turns, so that a slow moment of the machine hits both. */
static void measure_relay(timerd *owner, const struct server *other_host)
{
    timerd *guest = connect_guest(other_host);
    double direct_ns = 0;
    double relayed_ns = 0;

    VERIFY(daemon_status(guest).pid == daemon_status(owner).pid);
    for (int turn = 0; turn < ROUND_TRIP_TURNS; turn++) {
        direct_ns += time_round_trips(owner);
        relayed_ns += time_round_trips(guest);
    }
    report("relay_latency", TIMERD, relayed_ns / 1e3 / (ROUND_TRIPS * ROUND_TRIP_TURNS));
    report("relay_ratio", TIMERD, relayed_ns / direct_ns);
    timerd_close(guest);
}

/* The wait lasts until the owner's first answer, and so includes loading the space. */
static timerd *measure_owner_wait(timerd *owner, const struct server hosts[HOSTS])
{
    double longest = 0;

    for (int move = 0; move < MOVES; move++) {
        await_ok(owner, timerd_space_release(owner));
        timerd_close(owner);

        timerd *support = connect_guest(&hosts[1]);

        VERIFY(daemon_status(support).pid == (uint32_t)hosts[1].pid);
        timerd_close(support);
        usleep((useconds_t)move * 37000);

        int64_t start = now_ns();

        owner = daemon_connect(&hosts[0]);
        longest = longer_wait(longest, start);
    }
    report("owner_wait", TIMERD, longest);
    return owner;
}

static void count_answer(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td;
    VERIFY(answer->status == TIMERD_OK);
    ++*(int *)data;
}

/* Has every guest set a durable timer, all at once, and waits for the answers. */
static void serve_guests(timerd *guests[HOSTS])
{
    struct pollfd fds[HOSTS];
    int answered = 0;

    for (int i = 0; i < HOSTS; i++) {
        timerd_then(guests[i], set_timer(guests[i], 0, &(struct load){.durable = true}),
                    count_answer, &answered);
        fds[i] = (struct pollfd){.fd = timerd_fd(guests[i]), .events = POLLIN};
    }
    while (answered < HOSTS) {
        VERIFY(poll(fds, HOSTS, 60000) > 0);
        for (int i = 0; i < HOSTS; i++)
            VERIFY(timerd_dispatch(guests[i], 64) >= 0);
    }
}

/* The wait lasts from the request to drain until the guests of all three hosts have an answer. */
static void measure_drain_wait(const struct server hosts[HOSTS])
{
    timerd *guests[HOSTS];
    double longest = 0;

    for (int i = 0; i < HOSTS; i++)
        guests[i] = connect_guest(&hosts[i]);
    for (int move = 0; move < MOVES; move++) {
        uint32_t pid = daemon_status(guests[0]).pid;
        const struct server *holder = hosts;

        while ((uint32_t)holder->pid != pid)
            VERIFY(++holder < hosts + HOSTS);

        int64_t start = now_ns();

        drain(holder, false);
        serve_guests(guests);
        longest = longer_wait(longest, start);
        VERIFY(daemon_status(guests[0]).pid != pid);
        drain(holder, true);
    }
    report("drain_wait", TIMERD, longest);
    for (int i = 0; i < HOSTS; i++)
        timerd_close(guests[i]);
}

void measure_fleet(void)
{
    struct cluster cluster;
    struct server hosts[HOSTS];

    cluster_start(&cluster);
    for (int i = 0; i < HOSTS; i++)
        start_host(&hosts[i], i, &cluster);

    timerd *owner = daemon_connect(&hosts[0]);

    pipeline(owner, set_timer, 0, space_timers(), &(struct load){.durable = true});
    measure_relay(owner, &hosts[1]);
    owner = measure_owner_wait(owner, hosts);
    measure_drain_wait(hosts);
    timerd_close(owner);
    for (int i = 0; i < HOSTS; i++)
        server_kill(&hosts[i]);
    cluster_stop(&cluster);
}
