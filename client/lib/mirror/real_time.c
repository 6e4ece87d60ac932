#include "client/lib/mirror/real_time.h"

#include "client/lib/link/link.h"
#include "client/lib/link/outbox.h"
#include "client/lib/mirror/clocks.h"

/*
 * The daemon read `real_ns` at some boot time from `sent_ns` to `received_ns`. An earlier estimate
 * that agrees with that is kept, so that deadlines do not wander. A new one takes the start of the
 * span, as the daemon reads a request at once, while a game may read the answer a frame later.
 */
static int64_t estimate(int64_t earlier, int64_t real_ns, int64_t sent_ns, int64_t received_ns)
{
    int64_t most = time_subtract(real_ns, sent_ns);

    return earlier >= time_subtract(real_ns, received_ns) && earlier <= most ? earlier : most;
}

/* A greeting may have waited for the daemon to start, so a second round trip is more exact. */
static void measure(timerd *td)
{
    Timerd__List list = TIMERD__LIST__INIT;

    PUT(list, subject, TIMERD__LIST__SUBJECT__CLOCKS);
    PUT_BYTES(list, name, bytes_of("real"));
    td->clocks.measured_from_ns = system_boottime_ns();
    td->clocks.measurement = outbox_submit_internal(td, REQUEST(LIST, list, &list));
    link_send_requests(td);
}

void real_time_on_welcome(timerd *td, const Timerd__Welcome *welcome)
{
    const struct link *link = &td->link;
    struct mirrored_clock *real = clocks_find(td, CLOCK_ID_REAL);
    int64_t received_ns = link->unread_since_ns;
    bool shares_clock =
        welcome->boottime_ns >= link->connected_ns && welcome->boottime_ns <= received_ns;
    int64_t ahead = shares_clock ? time_subtract(welcome->real_ns, welcome->boottime_ns)
                                 : estimate(real->time.anchor, welcome->real_ns, link->connected_ns,
                                            received_ns);

    /* What is on "real" goes on by this process's boot clock, whatever the daemon calls the time.
     */
    real->shift.time_ns = time_add(real->shift.time_ns, time_subtract(ahead, real->time.anchor));
    real->time.anchor = ahead;
    if (!shares_clock && welcome->has_boottime_ns)
        measure(td);
}

void real_time_on_measurement(timerd *td, const Timerd__Answer *answer)
{
    struct mirrored_clock *real = clocks_find(td, CLOCK_ID_REAL);

    if (answer->seq == (uint64_t)td->clocks.measurement && answer->page &&
        answer->page->n_clocks == 1)
        real->time.anchor = estimate(real->time.anchor, answer->page->clocks[0]->now_ns,
                                     td->clocks.measured_from_ns, system_boottime_ns());
}
