/*
 * The clients of the ledger tests (see tests/support/python/ledger.py). Each appends what it sees
 * to a file, which is its database.
 *
 *     crash_player ROLE NAME FILE FIRST CROWD REST [guest]
 *
 *     game       plays from action FIRST on, under once keys
 *     zone       is a game that also keeps noting when it is served
 *     survivor   plays without keys, and with ephemeral timers too
 *     worker     completes the tasks of the others
 *
 * A game cancels CROWD timers at once now and then, and prints a byte before it does. It rests for
 * REST milliseconds after every few actions. It finishes its round when its input ends. A player
 * whose link is down for good exits with the link's status. The space is $TIMERD_SPACE.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <timerd.h>
#include <unistd.h>

enum {
    WINDOW = 6,
    ROUNDS_PER_CROWD = 4,
    PLAYERS = 3,
};

#define PROBE_EVERY_NS TIMERD_MILLIS(40)

/* The actions of a round, in order. */
enum {
    BUILD,
    SPEED_UP, /* three times */
    OPEN_LOT = SPEED_UP + 3,
    WAIT_FOR_BID,
    BID,
    REWARD, /* three times */
    END_OF_DAY = REWARD + 3,
    DISBAND,
    ACTIONS,
};

static const char *self;
static int file;
static long crowd;
static timerd_ns rest_ns;
static unsigned unanswered;
static unsigned open_timers;

/*
 * A zone's probes need no store, and so show a daemon that serves a space without a lease. They do
 * not wait for each other, so a daemon that thaws finds fresh ones.
 */
static struct {
    bool is_wanted;
    timerd_ns sent_ns;
} probe;

static timerd_ns now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return TIMERD_SECONDS(now.tv_sec) + now.tv_nsec;
}

/* One write a line, so that a kill leaves whole lines. */
__attribute__((format(printf, 1, 2))) static void record(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vdprintf(file, format, arguments);
    va_end(arguments);
}

__attribute__((format(printf, 1, 2))) static const char *text(const char *format, ...)
{
    static char texts[8][96];
    static unsigned next;
    char *result = texts[next++ % 8];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(result, sizeof *texts, format, arguments);
    va_end(arguments);
    return result;
}

static void on_error(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td;
    (void)data;
    record("error %s\n", answer->message);
}

static void on_status(timerd *td, const timerd_status_row *row, void *data)
{
    (void)td;
    (void)data;
    record("daemon %" PRIu32 "\n", row->pid);
}

static void on_link(timerd *td, const timerd_link *link, void *data)
{
    (void)data;
    if (link->up) {
        record("up %" PRIu64 "\n", link->client_id);
        timerd_then(td, timerd_show_status(td, on_status, NULL), NULL, NULL);
        return;
    }
    record("down %u %" PRId64 " %s\n", unanswered, now_ns(), link->message);
    if (link->for_good)
        exit((int)link->status);
}

static void on_answer(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td;
    unanswered--;
    record("answer %" PRIuPTR " %d %" PRIu64 " %" PRId64 " %" PRIu64 "\n", (uintptr_t)data,
           answer->status, answer->id, answer->left, answer->count);
}

static void on_fire(timerd *td, const timerd_fire *fire, void *data)
{
    (void)td;
    (void)data;
    record("fire %s %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", fire->name, fire->id, fire->n,
           fire->missed);
}

static void on_end(timerd *td, const timerd_timer_end *end, void *data)
{
    (void)td;
    (void)data;
    open_timers--;
    if (end->reason != TIMERD_END_FIRED)
        record("error %s ended for reason %d\n", end->name, end->reason);
}

static void on_probed(timerd *td, const timerd_answer *answer, void *data)
{
    if (answer->status == TIMERD_OK)
        record("served %" PRId64 " %" PRId64 "\n", (timerd_ns)(intptr_t)data, now_ns());
    else
        on_error(td, answer, data);
}

static void run(timerd *td, timerd_ns timeout)
{
    if (probe.is_wanted && now_ns() >= probe.sent_ns + PROBE_EVERY_NS) {
        probe.sent_ns = now_ns();
        timerd_then(td, timerd_set(td, "probe", TIMERD_TIMER(.in = TIMERD_DAYS(9))), on_probed,
                    (void *)(intptr_t)probe.sent_ns);
    }
    timerd_run(td, probe.is_wanted && timeout > PROBE_EVERY_NS ? PROBE_EVERY_NS : timeout);
}

static void await_answers(timerd *td, unsigned at_most)
{
    while (unanswered > at_most)
        run(td, TIMERD_FOREVER);
}

static void rest(timerd *td)
{
    timerd_ns end = now_ns() + rest_ns;

    for (timerd_ns left = rest_ns; left > 0; left = end - now_ns())
        run(td, left);
}

/* Setting them again is harmless, as long as the cancel has not been sent. */
static void gather_crowd(timerd *td)
{
    static const char banner[200] = "banner";

    for (long i = 0; i < crowd; i++)
        timerd_set(td, text("%s/crowd/%ld", self, i),
                   TIMERD_TIMER(.in = TIMERD_DAYS(9), .queue = "never", .bytes = banner,
                                .bytes_size = sizeof banner));
    timerd_sync(td, TIMERD_FOREVER);
}

static timerd_request act(timerd *td, uintptr_t round, uintptr_t action)
{
    const char *build = text("%s/build/%" PRIuPTR, self, round);
    const char *lot = text("%s/lot/%" PRIuPTR, self, round);
    const char *queue = text("work/%s/city", self);

    if (action == BUILD)
        return timerd_set(td, build,
                          TIMERD_TIMER(.clock = self, .in = TIMERD_HOURS(8), .queue = queue));
    if (action < OPEN_LOT)
        return timerd_shift(td, build, TIMERD_SHIFT(.by = -TIMERD_MINUTES(15)));
    if (action == OPEN_LOT)
        return timerd_set(td, lot,
                          TIMERD_TIMER(.clock = self, .in = TIMERD_MINUTES(1), .queue = queue));
    if (action == WAIT_FOR_BID)
        return timerd_clock_advance(td, self, TIMERD_SECONDS(50), NULL);
    if (action == BID)
        return timerd_shift(td, lot, TIMERD_SHIFT(.at_least = TIMERD_SECONDS(30)));
    if (action < END_OF_DAY)
        return timerd_push(td, text("work/%s/player-%" PRIuPTR, self, round % PLAYERS),
                           TIMERD_PUSH(.payload = text("%" PRIuPTR, round * ACTIONS + action)));
    if (action == END_OF_DAY)
        return timerd_clock_advance(td, self, TIMERD_DAYS(1) - TIMERD_SECONDS(50), NULL);
    return timerd_cancel(td, text("%s/crowd/", self), NULL);
}

static void set_own_timer(timerd *td, uintptr_t round)
{
    open_timers++;
    timerd_set(td, text("own/%" PRIuPTR, round),
               TIMERD_TIMER(.every = TIMERD_MILLIS(1 + (int64_t)(round % 97)), .count = 3,
                            .on_fire = on_fire, .on_end = on_end));
}

static bool input_has_ended(void)
{
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) > 0;
}

static void play(timerd *td, uintptr_t first, bool survives)
{
    uintptr_t number = first;

    timerd_clock_create(td, self, TIMERD_DURABLE, TIMERD_CLOCK(.manual = true));
    /* Past what an earlier life may have sent, before it ends. */
    for (; number % ACTIONS != 0 || number <= first + WINDOW || !input_has_ended(); number++) {
        uintptr_t round = number / ACTIONS;
        uintptr_t action = number % ACTIONS;

        if (number % WINDOW == 0)
            rest(td);
        await_answers(td, WINDOW - 1);
        if (action == REWARD && round % ROUNDS_PER_CROWD == 0)
            gather_crowd(td);
        if (action == DISBAND && round % ROUNDS_PER_CROWD == 0) {
            await_answers(td, 0);
            putchar('c');
            fflush(stdout);
        }
        if (action == BUILD && survives)
            set_own_timer(td, round);
        if (!survives)
            timerd_once(td, text("%s-%" PRIuPTR, self, number), 0);
        unanswered++;
        if (timerd_then(td, act(td, round, action), on_answer, (void *)number) < 0)
            record("error %s\n", timerd_last_error(td));
    }
    while (unanswered > 0 || open_timers > 0)
        timerd_run(td, TIMERD_FOREVER);
    record("finished %" PRIuPTR "\n", number / ACTIONS);
}

static void on_reported(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td;
    if (answer->status == TIMERD_OK)
        record("done %" PRIuPTR "\n", (uintptr_t)data);
}

static void on_task(timerd *td, const timerd_task *task, void *data)
{
    const timerd_fire *fire = task->fire ? task->fire : &(timerd_fire){0};

    (void)data;
    record("start %" PRIu64 " %s %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRId64 " %s\n",
           task->token.fence, task->queue, task->token.task, fire->id, fire->n, fire->due,
           task->fire ? fire->name : (const char *)task->payload);
    timerd_then(td, timerd_done(td, task->token, NULL, 0), on_reported,
                (void *)(uintptr_t)task->token.fence);
}

int main(int argc, char **argv)
{
    timerd *td;

    if (argc < 7 || timerd_open(&td, TIMERD_OPTIONS(.space = getenv("TIMERD_SPACE"),
                                                    .name = argv[2], .guest = argc > 7,
                                                    .on_error = on_error, .on_link = on_link)) < 0)
        return 2;
    self = argv[2];
    crowd = strtol(argv[5], NULL, 10);
    rest_ns = TIMERD_MILLIS(strtol(argv[6], NULL, 10));
    probe.is_wanted = strcmp(argv[1], "zone") == 0;
    file = open(argv[3], O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (strcmp(argv[1], "worker") == 0) {
        timerd_serve(td, "work/", NULL, on_task, NULL);
        while (timerd_run(td, TIMERD_FOREVER) == 0)
            continue;
    } else {
        play(td, strtoul(argv[4], NULL, 10), strcmp(argv[1], "survivor") == 0);
    }
    return timerd_close(td);
}
