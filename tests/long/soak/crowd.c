/* crowd SOCKET SECONDS: has the members come and go, and then prints its figures as JSON. */
#include "tests/long/soak/crowd.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "common/socket_path.h"
#include "tests/long/soak/ledger.h"

#define ROUND_NS MS(5)
#define LAST_TIMERS_NS MS(5000) /* for those whose answer nobody heard */
#define SETTLING_NS_MAX MS(60000)

enum {
    MEMBERS = 1000,
    READ_BYTES = 64 << 10,
};

static struct member members[MEMBERS];
static struct sockaddr_un address;
static int epoll_fd;
static int64_t now_ns;
static int64_t end_ns;

static struct {
    uint64_t visits;
    uint64_t crashes;
    uint64_t stalls;
    uint64_t drops;
} totals;

void give_up(const char *format, ...)
{
    va_list arguments;

    fputs("crowd: ", stderr);
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

uint32_t random_below(uint32_t bound)
{
    static unsigned short state[3] = {1};

    return (uint32_t)nrand48(state) % bound;
}

static void read_clock(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    now_ns = now.tv_sec * MS(1000) + now.tv_nsec;
}

static bool is_stalled(const struct member *member)
{
    return member->role->never_reads ||
           (now_ns >= member->stall_from_ns && now_ns < member->stall_until_ns && now_ns < end_ns);
}

static void update_interest(struct member *member)
{
    bool writes = buffer_size(&member->output) > 0 || buffer_size(&member->flood) > 0;
    struct epoll_event event = {(is_stalled(member) ? 0 : EPOLLIN) | (writes ? EPOLLOUT : 0),
                                {.ptr = member}};

    if (member->fd >= 0 && event.events != member->interest)
        epoll_ctl(epoll_fd, EPOLL_CTL_MOD, member->fd, &event);
    member->interest = event.events;
}

static void arrive(struct member *member)
{
    const struct role *role = member->role;
    uint32_t life_ms = role->life_ms / 2 + random_below(role->life_ms / 2 + 1);

    member->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (member->fd < 0 || connect(member->fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        epoll_ctl(epoll_fd, EPOLL_CTL_ADD, member->fd, &(struct epoll_event){.data.ptr = member}) <
            0)
        give_up("a %s cannot connect: %s", role->name, strerror(errno));
    totals.visits++;
    member->interest = 0;
    member->leave_ns = life_ms ? now_ns + MS(life_ms) : INT64_MAX;
    if (random_below(100) < role->stall_percent) {
        member->stall_from_ns = now_ns + MS(random_below(life_ms / 10));
        member->stall_until_ns = now_ns + MS(life_ms * 9 / 10);
        totals.stalls++;
    }
    if (role->arrive)
        role->arrive(member);
}

static void depart(struct member *member)
{
    close(member->fd);
    buffer_free(&member->input);
    buffer_free(&member->output);
    buffer_free(&member->flood);
    *member = (struct member){.role = member->role,
                              .number = member->number,
                              .fd = -1,
                              .next_ns = now_ns + MS(random_below(100))};
}

static void begin_leaving(struct member *member)
{
    const struct role *role = member->role;

    if (role->is_dropped && now_ns >= member->leave_ns)
        give_up("the daemon has not dropped a %s", role->name);
    if (role->is_dropped || random_below(100) < role->crash_percent) {
        totals.crashes += !role->is_dropped;
        depart(member);
        return;
    }
    member->leaving = true;
    if (role->hear) {
        say_goodbye(member);
    } else {
        buffer_free(&member->flood);
        buffer_free(&member->output);
        shutdown(member->fd, SHUT_WR);
    }
}

static void note_end_of_input(struct member *member)
{
    if (!member->leaving && !member->role->is_dropped)
        give_up("the daemon has dropped a %s", member->role->name);
    if (member->role->hear && member->unanswered > 0)
        give_up("a %s is owed %" PRIu64 " answers", member->role->name, member->unanswered);
    totals.drops += member->role->is_dropped;
    depart(member);
}

static void send_output(struct member *member)
{
    struct buffer *output = &member->output;
    size_t flood_size = buffer_size(&member->flood);

    if (buffer_size(output) == 0) {
        uint8_t *room = buffer_reserve(output, flood_size);

        if (!room)
            give_up("out of memory");
        memcpy(room, buffer_data(&member->flood), flood_size);
        buffer_commit(output, flood_size);
    }

    ssize_t sent = send(member->fd, buffer_data(output), buffer_size(output), MSG_NOSIGNAL);

    if (sent > 0)
        buffer_consume(output, (size_t)sent);
    if (member->leaving && buffer_size(output) == 0)
        shutdown(member->fd, SHUT_WR);
}

static void receive(struct member *member)
{
    static struct arena arena;
    uint8_t *room = buffer_reserve(&member->input, READ_BYTES);
    ssize_t size = room ? recv(member->fd, room, READ_BYTES, 0) : 0;

    if (size == 0 || (size < 0 && errno != EAGAIN))
        note_end_of_input(member);
    if (size <= 0 || !member->role->hear)
        return;
    buffer_commit(&member->input, (size_t)size);
    for (struct bytes body; frame_peek(&member->input, &body) > 0;) {
        const Timerd__Reply *reply = frame_unpack(&timerd__reply__descriptor, &arena, body);

        if (!reply)
            give_up("a %s got a reply that cannot be decoded", member->role->name);
        member->role->hear(member, reply);
        buffer_consume(&member->input, FRAME_HEADER_BYTES + body.size);
    }
}

static void follow_schedule(struct member *member)
{
    const struct role *role = member->role;
    bool is_wanted = now_ns < end_ns || role->settles_up;

    if (member->fd < 0) {
        if (is_wanted && now_ns >= member->next_ns)
            arrive(member);
    } else if (!member->leaving && (now_ns >= member->leave_ns || !is_wanted)) {
        begin_leaving(member);
    } else if (!member->leaving && role->act && now_ns >= member->next_ns) {
        member->next_ns = now_ns + MS(role->act_ms / 2 + random_below(role->act_ms));
        role->act(member);
    }
    update_interest(member);
}

static void run_round(void)
{
    static struct epoll_event events[MEMBERS];
    int64_t next_ns = now_ns + ROUND_NS;

    for (int i = 0; i < MEMBERS; i++)
        follow_schedule(&members[i]);
    do {
        int count = epoll_wait(epoll_fd, events, MEMBERS, ROUND_NS / MS(1));

        for (int i = 0; i < count; i++) {
            struct member *member = events[i].data.ptr;

            if (events[i].events & EPOLLOUT)
                send_output(member);
            if (events[i].events & (EPOLLIN | EPOLLHUP))
                receive(member);
            update_interest(member);
        }
        read_clock();
    } while (now_ns < next_ns);
}

static void run_until(int64_t time_ns)
{
    while (now_ns < time_ns)
        run_round();
}

/* Arrivals are spread, so that the members do not all leave together either. */
static void cast_members(void)
{
    size_t count = 0;

    for (const struct role *role = roles; role->name; role++) {
        for (unsigned number = 0; number < role->count; number++) {
            int64_t delay_ns = role == roles ? 0 : MS(1000 + random_below(3000));

            if (count == MEMBERS)
                give_up("the roles have more than %d members", MEMBERS);
            members[count++] = (struct member){
                .role = role, .number = number, .fd = -1, .next_ns = now_ns + delay_ns};
        }
    }
    if (count < MEMBERS)
        give_up("the roles have fewer than %d members", MEMBERS);
}

static void print_figures(void)
{
    struct balance balance = ledger_balance();

    printf("{\"visits\": %" PRIu64 ", \"crashes\": %" PRIu64 ", \"stalls\": %" PRIu64
           ", \"drops\": %" PRIu64 ", \"promised\": %" PRIu64 ", \"done\": %" PRIu64
           ", \"withdrawn\": %" PRIu64 ", \"unheard\": %" PRIu64 ", \"owed\": %" PRIu64
           ", \"wrong\": %" PRIu64 "}\n",
           totals.visits, totals.crashes, totals.stalls, totals.drops, balance.promised,
           balance.done, balance.withdrawn, balance.unheard, balance.owed, balance.wrong);
}

int main(int argc, char **argv)
{
    if (argc != 3 || socket_path_to_address(argv[1], &address) < 0)
        give_up("usage: crowd SOCKET SECONDS");
    epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    read_clock();
    end_ns = now_ns + MS(1000 * strtol(argv[2], NULL, 10));
    cast_members();
    run_until(end_ns + LAST_TIMERS_NS);
    while (ledger_balance().owed > 0 && now_ns < end_ns + SETTLING_NS_MAX)
        run_until(now_ns + MS(1000));
    print_figures();
    return EXIT_SUCCESS;
}
