/*
 * Finds how far the daemon's clocks "real" and "wall" are ahead of this host's boot time and date,
 * so that the handle can read them, and the clocks below them, without a round trip.
 *
 * A daemon that has this process's boot clock gives the exact amount in its Welcome. Otherwise the
 * daemon is on another host, or in another time namespace:
 * 1. The Welcome gives a rough amount. It is no more than that, because the Hello may have waited
 *    for a relay or for the space to load, and the application may read the Welcome late.
 * 2. A Ping reads the clocks at once, which is exact to within its round trip. A restore waits for
 *    it, so that the handle's timers keep the time that they had left.
 * 3. The Ping is repeated for as long as the link is up, since the hosts' clocks drift apart, and
 *    either host may be suspended or have its date set.
 *
 * If the daemon refuses the Ping, the handle keeps the amount that it has, and asks no more.
 */
#include "client/lib/mirror/clocks.h"

#include "client/lib/link/link.h"

/*
 * The wait between measurements is the age of the connection, within these bounds. The first ones
 * come quickly, because they may be delayed behind the many requests of a program's start.
 */
#define INTERVAL_MIN_NS (NS_PER_SECOND / 4)
#define INTERVAL_MAX_NS (10 * NS_PER_SECOND)

/* The least and the most by which a clock of the daemon's can be ahead of one of ours. */
struct bounds {
    int64_t least;
    int64_t most;
};

/* The bounds, if the daemon took `reading` while our clock went from `sent_ns` to `received_ns`. */
static struct bounds bounds_of(int64_t reading, int64_t sent_ns, int64_t received_ns)
{
    return (struct bounds){time_subtract(reading, received_ns), time_subtract(reading, sent_ns)};
}

/* An earlier amount that is within the bounds is kept, so that deadlines do not wander. */
static int64_t keep_or(int64_t earlier, struct bounds bounds, int64_t guess)
{
    return earlier >= bounds.least && earlier <= bounds.most ? earlier : guess;
}

/* The bounds for "wall". The two times are boot times. */
static struct bounds bounds_of_date(int64_t wall_ns, int64_t sent_ns, int64_t received_ns)
{
    int64_t date_less_boottime_ns = system_date_ns() - system_boottime_ns();

    return bounds_of(time_subtract(wall_ns, date_less_boottime_ns), sent_ns, received_ns);
}

/*
 * Changes the amount of "real" while the daemon has none of the handle's timers. They go on by this
 * process's boot time, whatever the daemon's readings are.
 */
static void rebase_real(timerd *td, int64_t ahead_ns)
{
    struct mirrored_clock *real = clocks_find(td, CLOCK_ID_REAL);

    real->shift.time_ns = time_add(real->shift.time_ns, time_subtract(ahead_ns, real->time.anchor));
    real->time.anchor = ahead_ns;
}

static void plan_measurement(timerd *td, int64_t now)
{
    int64_t age = now - td->link.connected_ns;

    td->link.measure_ns = now + time_min(time_max(age, INTERVAL_MIN_NS), INTERVAL_MAX_NS);
}

static void measure(timerd *td)
{
    Timerd__Ping ping = TIMERD__PING__INIT;
    Timerd__Request *request = REQUEST(PING, ping, &ping);
    timerd_request made;

    PUT(ping, read_clocks, true);
    td->time_sync.sent_ns = system_boottime_ns();
    if (td->reconnect.awaits_time) {
        if (!outbox_submit_restoring(td, RESTORE_TIME, 0, request))
            link_break(td, TIMERD_UNAVAILABLE, "out of memory");
    } else if ((made = outbox_submit_internal(td, request)) < 0) {
        plan_measurement(td, td->time_sync.sent_ns);
    } else {
        td->time_sync.request = (uint64_t)made;
        td->link.measure_ns = TIME_NEVER;
        link_send_requests(td);
    }
}

void time_sync_on_welcome(timerd *td, const Timerd__Welcome *welcome)
{
    struct time_sync *sync = &td->time_sync;
    struct mirrored_clock *wall = clocks_find(td, CLOCK_ID_WALL);
    int64_t sent_ns = td->link.connected_ns;
    int64_t received_ns = td->link.unread_since_ns;
    struct bounds real = bounds_of(welcome->real_ns, sent_ns, received_ns);

    sync->request = 0;
    td->link.measure_ns = TIME_NEVER;
    td->reconnect.awaits_time = false;
    if (td->link.is_remote) {
        struct bounds date = bounds_of_date(welcome->wall_ns, sent_ns, received_ns);

        wall->time.anchor = keep_or(wall->time.anchor, date, date.least);
    } else if (welcome->boottime_ns >= sent_ns && welcome->boottime_ns <= received_ns) {
        wall->time.anchor = 0;
        sync->ahead_ns = time_subtract(welcome->real_ns, welcome->boottime_ns);
        rebase_real(td, sync->ahead_ns);
        return;
    }
    rebase_real(td, keep_or(sync->ahead_ns, real, real.least));
    /* A Ping whose answer is read late must not bring back an amount that is known to be wrong. */
    sync->ahead_ns = keep_or(sync->ahead_ns, real, INT64_MIN);
    if (welcome->has_boottime_ns && td->link.state == LINK_UP) {
        td->reconnect.awaits_time = td->reconnect.in_progress;
        measure(td);
    }
}

void time_sync_measure_if_due(timerd *td)
{
    if (td->link.state == LINK_UP && td->link.measure_ns != TIME_NEVER &&
        !td->transaction.is_open && system_boottime_ns() >= td->link.measure_ns)
        measure(td);
}

void time_sync_on_answer(timerd *td, const Timerd__Answer *answer)
{
    struct time_sync *sync = &td->time_sync;
    struct mirrored_clock *wall = clocks_find(td, CLOCK_ID_WALL);
    int64_t now = system_boottime_ns();
    struct bounds real = bounds_of(answer->real_ns, sync->sent_ns, now);
    struct bounds date = bounds_of_date(answer->wall_ns, sync->sent_ns, now);
    bool precedes_restore = td->reconnect.awaits_time;

    td->reconnect.awaits_time = false;
    if (!answer->has_real_ns)
        return;
    /* The daemon reads a request at once, while a game may read the answer a frame later. */
    sync->ahead_ns = keep_or(sync->ahead_ns, real, real.most);
    wall->time.anchor = keep_or(wall->time.anchor, date, date.most);
    if (precedes_restore)
        rebase_real(td, sync->ahead_ns);
    else
        clocks_find(td, CLOCK_ID_REAL)->time.anchor = sync->ahead_ns;
    plan_measurement(td, now);
}
