/*
 * The life of the connection: greeting the daemon, losing it, and trying again.
 *
 * The normal path, through the states of enum link_state:
 * 1. GREETING. The socket is connected, and a Hello is sent. The first Hello is request 1 of the
 *    outbox, and the application's requests follow it without waiting.
 * 2. UP. The Welcome has come. on_link is told, once the state of any default clock has come too.
 * 3. BROKEN. The stream has ended, or the daemon has sent a Closing. The replies that were read
 *    before that are still handled.
 * 4. WAITING. on_link is told, and the handle's ephemeral tasks end as lost. Its timers, clocks and
 *    unanswered requests are kept. It tries to connect after 5 ms, and doubles that up to 250 ms.
 * 5. GREETING again. This Hello says how far the earlier connections got, so that the daemon can
 *    tell which requests it has already applied. Nothing else is sent until the Welcome.
 * 6. UP again. restore.c gives the daemon back what the handle had, and then the outbox goes on.
 *
 * The ways in which it fails:
 * - No daemon is listening at timerd_open. With patience, the handle starts in BROKEN; without, the
 *   open fails. Any other error of the first connect fails the open.
 * - The daemon refuses a Hello, or closes the connection, with TIMERD_UNAVAILABLE or TIMERD_LIMIT.
 *   The handle goes on trying. on_link hears of the outage once, and once of a refusal during it.
 * - The new connection breaks too, or either side has no memory for the restore. The next
 *   connection starts the restore afresh.
 * - The daemon gives any other status, or sends nonsense, or the patience runs out. The link is
 *   then down for good. In ENDING, every open request completes as TIMERD_UNKNOWN, and every timer
 *   and task ends. DOWN follows.
 */
#include "client/lib/loop/loop.h"

#include <stdio.h>

#include "client/lib/link/link.h"
#include "client/lib/mirror/clocks.h"
#include "client/lib/mirror/tasks.h"
#include "client/lib/mirror/timers.h"
#include "common/socket_path.h"

#define BACKOFF_MIN_NS INT64_C(5000000)
#define BACKOFF_MAX_NS INT64_C(250000000)

/* The Hello borrows the names in the handle. */
static Timerd__Hello make_hello(const timerd *td)
{
    Timerd__Hello hello = TIMERD__HELLO__INIT;

    PUT(hello, version, PROTOCOL_VERSION);
    PUT_BYTES(hello, space, bytes_of(td->space));
    PUT_BYTES(hello, name, bytes_of(td->name));
    PUT(hello, answers_probes, true);
    PUT(hello, finishes_listings, true);
    PUT_NONZERO(hello, only_looks, td->only_looks);
    PUT_NONZERO(hello, guest, td->guest);
    PUT_NONZERO(hello, no_relay, td->no_relay);
    PUT_NONZERO(hello, no_upstream, td->no_upstream);
    /* A handle that will not come back needs no answers kept for it. */
    if (td->link.patience_ns > 0)
        PUT(hello, session, td->reconnect.session);
    return hello;
}

/* Buffers the Hello of any connection but the first. Returns false without memory. */
static bool greet_again(timerd *td)
{
    const struct reconnect *restore = &td->reconnect;
    Timerd__Hello hello = make_hello(td);
    Timerd__Resumption resumption = TIMERD__RESUMPTION__INIT;

    PUT(resumption, attempt, restore->breaks);
    PUT(resumption, sent_through, restore->sent_through);
    PUT(resumption, away_ns, system_boottime_ns() - restore->last_send_ns);
    if (td->link.is_remote)
        PUT(resumption, sent_real_ns,
            time_add(restore->last_send_ns, clocks_find(td, CLOCK_ID_REAL)->time.anchor));
    PUT_NONZERO(resumption, store_id, td->link.store_id);
    PUT_NONZERO(resumption, client_id, td->link.client_id);
    PUT_NONZERO(resumption, tenure, td->link.tenure);
    PUT_NONZERO(resumption, move_seq, restore->move_seq);
    PUT_NONZERO(resumption, moved, restore->moved);
    hello.resumption = &resumption;
    return outbox_submit_restoring(td, RESTORE_HELLO, 0, REQUEST(HELLO, hello, &hello));
}

int reconnect_open(timerd *td, const char *path, int64_t patience_ns)
{
    struct link *link = &td->link;

    if (path && socket_path_is_url(path))
        return -EPROTONOSUPPORT;
    if (path && (!*path || strlen(path) >= sizeof link->path))
        return *path ? -ENAMETOOLONG : -EINVAL;
    snprintf(link->path, sizeof link->path, "%s", path ? path : "");
    link->patience_ns = patience_ns;

    Timerd__Hello hello = make_hello(td);
    timerd_request greeting = outbox_submit_internal(td, REQUEST(HELLO, hello, &hello));
    int error = greeting < 0 ? (int)greeting : following_ask_for_default(td);

    if (error == 0)
        error = link_connect(link);

    bool absent = error == -ENOENT || error == -ECONNREFUSED || error == -EAGAIN;

    if (error < 0 && (!absent || patience_ns <= 0))
        return error;
    td->reconnect.last_send_ns = system_boottime_ns();
    if (absent)
        link_break(td, TIMERD_UNAVAILABLE, "no daemon is listening");
    link_send_requests(td);
    return 0;
}

static void drop_input(timerd *td)
{
    buffer_consume(&td->link.input, buffer_size(&td->link.input));
    lease_renewal_free(td);
}

void reconnect_start_over(timerd *td, const char *message)
{
    drop_input(td);
    link_break(td, TIMERD_UNAVAILABLE, message);
}

void reconnect_abandon(timerd *td, const char *message)
{
    drop_input(td);
    link_end(td, message);
}

static void plan_retry(struct link *link, int64_t now)
{
    link->backoff_ns = time_min(time_max(2 * link->backoff_ns, BACKOFF_MIN_NS), BACKOFF_MAX_NS);
    link->retry_ns = time_min(now + link->backoff_ns, link->give_up_ns);
}

/* Whether the path stands for one open file, so that no other daemon can ever listen there. */
static bool names_a_descriptor(const char *path)
{
    static const char folder[] = "/proc/self/fd/";

    return strncmp(path, folder, strlen(folder)) == 0 && !strchr(path + strlen(folder), '/');
}

static void reconnect_if_due(timerd *td)
{
    struct link *link = &td->link;
    int64_t now = system_boottime_ns();

    if (now < link->retry_ns)
        return;

    int error = link_connect(link);

    if (error == 0) {
        if (!greet_again(td))
            link_break(td, TIMERD_UNAVAILABLE, "out of memory");
    } else if (error == -ECONNREFUSED && names_a_descriptor(link->path)) {
        link_end(td, "the socket has closed for good");
    } else if (now >= link->give_up_ns) {
        link_end(td, link->message);
    } else {
        plan_retry(link, now);
    }
}

void reconnect_and_send(timerd *td)
{
    if (td->link.state == LINK_WAITING && !handle_is_inherited(td))
        reconnect_if_due(td);
    time_sync_measure_if_due(td);
    if (td->reconnect.in_progress && link_has_socket(td))
        restore_send_portion(td);
    link_send_requests(td);
}

void reconnect_on_welcome(timerd *td, const Timerd__Answer *answer, struct delivery *delivery)
{
    const Timerd__Welcome *welcome = answer->welcome;
    struct link *link = &td->link;
    struct slot *first_hello = outbox_find(&td->outbox, 1);

    if (answer->status != TIMERD__STATUS__OK || !welcome) {
        link->for_good |= answer->status == TIMERD__STATUS__OK;
        link->refused = true;
        link->refusal_eta_ns = answer->eta_ns;
        link_break(td, (timerd_status)answer->status, text_of(answer->message));
        return;
    }
    if (first_hello)
        outbox_mark_answered(&td->outbox, first_hello);
    link->client_id = welcome->client_id;
    link->store_id = welcome->store_id;
    link->tenure = welcome->tenure;
    link->is_remote = welcome->has_wall_ns;
    link->reported_down = link->reported_refusal = false;
    if (link->state == LINK_GREETING) {
        link->state = LINK_UP;
        if (td->reconnect.in_progress)
            restore_begin(td);
    }
    time_sync_on_welcome(td, welcome);
    link->owes_up = true;
    reconnect_report_up(td, delivery);
}

void reconnect_report_up(timerd *td, struct delivery *delivery)
{
    struct link *link = &td->link;

    if (!link->owes_up || following_awaits_default(td))
        return;
    link->owes_up = false;
    delivery->link = (timerd_link){
        .up = true, .client_id = link->client_id, .message = "", .remote = link->is_remote};
    if (!td->closing)
        DELIVER(delivery, LINK, link, td->on_link, td->data);
}

static void wait_to_reconnect(timerd *td)
{
    struct link *link = &td->link;
    int64_t now = system_boottime_ns();

    if (!link->reported_down) {
        link->give_up_ns = time_add(now, link->patience_ns);
        link->backoff_ns = 0;
        td->reconnect.broke_ns = now;
    }
    link->state = LINK_WAITING;
    plan_retry(link, now);
    drop_input(td);
    restore_reset(td);
    tasks_lose_ephemeral(td);
    /* The mirror forgets durable pauses at a break (see pauses.c), which may free held fires. */
    held_fires_review_group(td, bytes_of("/"));
}

void reconnect_on_break(timerd *td, struct delivery *delivery)
{
    struct link *link = &td->link;

    clocks_on_break(td);
    link->owes_up = false;
    link->for_good |= link->reported_down && system_boottime_ns() >= link->give_up_ns;
    if (link->for_good)
        link->state = LINK_ENDING;
    else
        wait_to_reconnect(td);
    delivery->link = (timerd_link){.for_good = link->for_good,
                                   .refused = link->refused,
                                   .status = link->status,
                                   .message = link->message,
                                   .eta = link->refused ? link->refusal_eta_ns : 0};
    if (!td->closing &&
        (link->for_good || !link->reported_down || (link->refused && !link->reported_refusal)))
        DELIVER(delivery, LINK, link, td->on_link, td->data);
    link->reported_down = true;
    link->reported_refusal |= link->refused;
}

void reconnect_say_goodbye(timerd *td)
{
    Timerd__Ping ping = TIMERD__PING__INIT;

    PUT(ping, goodbye, true);
    if (td->link.state != LINK_UP || td->link.patience_ns <= 0 || link_has_unsent(td) ||
        !outbox_submit_restoring(td, RESTORE_GOODBYE, 0, REQUEST(PING, ping, &ping)))
        return;
    transport_send(td->link.fd, buffer_data(&td->reconnect.bytes),
                   buffer_size(&td->reconnect.bytes));
}
