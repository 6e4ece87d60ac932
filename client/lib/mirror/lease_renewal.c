/*
 * Keeps alive the leases of tasks that have been read from the socket but not yet given to the
 * application. A lease runs from the moment when the daemon sends the Start, and an application may
 * take only a few events at a time, or be slow with the tasks ahead. Once the application has a
 * task, renewing is its own job.
 */
#include "client/lib/mirror/tasks.h"

#include "client/lib/link/link.h"
#include "client/lib/mirror/clocks.h"

#define POLL_INTERVAL_NS INT64_C(2000000)

enum {
    READ_AHEAD_BYTES = 4 << 20,
    RENEWALS_PER_LEASE = 3,
    START_FIELD_KEY = 4 << 3 | 2, /* the first byte of a Reply that is a Start */
};

/* A Start that is still in the link's input. Its times are boot times. */
struct waiting_start {
    struct list link;
    timerd_token token;
    int64_t lease_ns;
    int64_t end_ns; /* of the lease; TIME_NEVER if the daemon did not say */
    int64_t renew_ns;
};

/* Converts the end of a lease from the clock "real" to boot time. */
static int64_t end_of_lease(const timerd *td, const Timerd__Start *start)
{
    return start->has_lease_end_ns
               ? time_subtract(start->lease_end_ns, clocks_find(td, CLOCK_ID_REAL)->time.anchor)
               : TIME_NEVER;
}

/* The time at which a third of the lease has passed. */
static int64_t time_to_renew(int64_t end_ns, int64_t lease_ns)
{
    return time_subtract(end_ns, lease_ns - lease_ns / RENEWALS_PER_LEASE);
}

void lease_renewal_free(timerd *td)
{
    list_for_each(start, &td->renewals.undispatched, struct waiting_start, link)
        free(start);
    list_init(&td->renewals.undispatched);
    td->renewals.scanned = 0;
}

void lease_renewal_note_taken(timerd *td, size_t size, const Timerd__Reply *reply)
{
    struct renewals *renewals = &td->renewals;
    struct waiting_start *first = list_first(&renewals->undispatched, struct waiting_start, link);

    renewals->scanned -= size < renewals->scanned ? size : renewals->scanned;
    if (reply->kind_case != TIMERD__REPLY__KIND_START)
        return;
    renewals->lease_end_ns = end_of_lease(td, reply->start);
    if (first && reply->start->fence == first->token.fence) {
        renewals->lease_end_ns = first->end_ns;
        list_remove(&first->link);
        free(first);
    }
}

bool lease_renewal_check_start(timerd *td, const Timerd__Start *start)
{
    timerd_token token = {start->task, start->fence};
    int64_t now = system_boottime_ns();

    /* A daemon that has restarted has started the lease afresh, and would wait for its end. */
    if (now >= td->renewals.lease_end_ns) {
        tasks_report(td, token, TIMERD__REPORT__VERDICT__RELEASE);
        return false;
    }
    if (td->renewals.lease_end_ns != TIME_NEVER &&
        now >= time_to_renew(td->renewals.lease_end_ns, start->lease_ns)) {
        tasks_report(td, token, TIMERD__REPORT__VERDICT__RENEW);
        link_send_requests(td);
    }
    return true;
}

static bool note_start(timerd *td, struct bytes body)
{
    const Timerd__Reply *reply = frame_unpack(&timerd__reply__descriptor, &td->scratch, body);
    struct waiting_start *start =
        reply && reply->kind_case == TIMERD__REPLY__KIND_START ? malloc(sizeof *start) : NULL;

    if (!start)
        return false;
    start->token = (timerd_token){reply->start->task, reply->start->fence};
    start->lease_ns = reply->start->lease_ns;
    start->end_ns = end_of_lease(td, reply->start);
    start->renew_ns =
        time_to_renew(time_min(start->end_ns, time_add(td->link.unread_since_ns, start->lease_ns)),
                      start->lease_ns);
    list_append(&td->renewals.undispatched, &start->link);
    td->renewals.next_renewal_ns = time_min(td->renewals.next_renewal_ns, start->renew_ns);
    return true;
}

/* Notes the Starts among the replies that have been read since the last scan. */
static void scan_input(timerd *td)
{
    struct buffer rest = td->link.input;
    struct bytes body;

    rest.start += td->renewals.scanned;
    while (frame_take(&rest, &body)) {
        if (body.size > 0 && body.data[0] == START_FIELD_KEY && !note_start(td, body))
            return;
        td->renewals.scanned += FRAME_HEADER_BYTES + body.size;
    }
}

static void renew_what_is_due(timerd *td, int64_t now)
{
    td->renewals.next_renewal_ns = TIME_NEVER;
    list_for_each(start, &td->renewals.undispatched, struct waiting_start, link) {
        if (start->renew_ns <= now) {
            int64_t end_ns = time_add(now, start->lease_ns);

            start->renew_ns = time_to_renew(end_ns, start->lease_ns);
            if (now < start->end_ns &&
                tasks_report(td, start->token, TIMERD__REPORT__VERDICT__RENEW) > 0)
                start->end_ns = time_max(start->end_ns, end_ns);
        }
        td->renewals.next_renewal_ns = time_min(td->renewals.next_renewal_ns, start->renew_ns);
    }
}

void lease_renewal_poll(timerd *td)
{
    bool takes_tasks =
        td->subscriptions.by_subject[SUBJECT_SERVE].count > 0 || !list_is_empty(&td->tasks.pushes);

    if (!takes_tasks || !link_has_socket(td) ||
        frame_peek(&td->link.input, &(struct bytes){0}) <= 0)
        return;

    int64_t now = system_boottime_ns();

    if (now - time_max(td->renewals.polled_ns, td->link.unread_since_ns) < POLL_INTERVAL_NS)
        return;
    td->renewals.polled_ns = now;
    if (buffer_size(&td->link.input) < READ_AHEAD_BYTES)
        link_receive(td);
    scan_input(td);
    if (td->renewals.next_renewal_ns <= now)
        renew_what_is_due(td, now);
    link_send_requests(td);
}
