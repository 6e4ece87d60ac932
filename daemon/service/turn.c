/*
 * One turn of the daemon's loop: service_turn and service_next_turn.
 *
 * A turn handles the requests of the heavy sessions and then of the light ones. Then it gives a
 * pass to the spaces that have a backlog, and to those that are due. Each of these four parts is
 * limited both by a count and by time, so that no client or space can make the others wait for
 * long. What a turn has no time for goes first in the next one.
 */
#include "daemon/core/client.h"
#include "daemon/service/fleet/lease.h"
#include "daemon/service/reply/reply.h"
#include "daemon/service/request/request.h"
#include "daemon/service/session.h"

/* The budget of a turn. Each limit stands for some hundreds of microseconds of work. */
enum {
    REQUESTS_PER_TURN = 1024,
    REQUESTS_PER_SESSION = 256,
    REQUESTS_NS = 500000,    /* for the heavy sessions, and again for the light ones */
    SLICE_NS = 400000,       /* for the requests of one session */
    LIGHT_REQUESTS_MAX = 16, /* a session that has more in one turn becomes heavy */
    DUE_PASSES_PER_TURN = 64,
    BACKLOG_PASSES_PER_TURN = 8,
    PASSES_NS = 500000,  /* for the backlogged spaces, and again for the due ones */
    SLABS_PER_TURN = 32, /* empty slabs of the pool that go back to the system */
};

/* Anybody on the network may send a Hello, and a long one can take milliseconds to unpack. */
enum {
    STRANGERS_HELLO_BYTES_MAX = 4 << 10
};

/* Whether the session's next request must wait for an earlier one, or for its space. */
static bool is_busy(const struct session *session)
{
    return session->waiting || session->awaits_store || (session->client && session->client->job) ||
           (session->space_host && !space_host_is_running(session->space_host));
}

/* Handles the first request in the input. Returns false if there is no whole request. */
static bool handle_next(struct session *session)
{
    struct bytes body;
    int found = frame_peek(&session->io.input, &body);
    size_t unsent = session_unsent_bytes(session);

    if (found >= 0 && session->principal.kind == PRINCIPAL_NOBODY &&
        (found ? body.size : buffer_size(&session->io.input)) > STRANGERS_HELLO_BYTES_MAX) {
        reply_and_close(session, STATUS_LIMIT, "the greeting is longer than 4 KiB");
        return false;
    }
    /* No limit counts a client before its Hello, so it gets less room. */
    if (found < 0)
        reply_and_close(session, STATUS_LIMIT, "a message is longer than 1 MiB");
    else if (found == 0 && !session->client && buffer_size(&session->io.input) >= INPUT_BYTES)
        reply_and_close(session, STATUS_LIMIT, "the greeting is longer than 64 KiB");
    if (found <= 0)
        return false;
    if (request_handle(session, body))
        buffer_consume(&session->io.input, FRAME_HEADER_BYTES + body.size);
    else
        session->waiting = true;
    heartbeat_take_signals(session);
    session->io.requested_bytes += session_unsent_bytes(session) - unsent;
    if (session->client && session->client->timers.count > session->io.most_timers)
        session->io.most_timers = session->client->timers.count;
    return true;
}

/*
 * Handles at most REQUESTS_PER_SESSION requests, and fewer if they are slow. Returns how many. A
 * session that has more to do is woken again.
 */
static int handle_requests(struct session *session)
{
    int64_t start_ns = service_now(session->service).real_ns;
    int64_t spent_ns = 0;
    int handled = 0;

    heartbeat_take_signals(session);
    while (!session->closing && !is_busy(session) && !relay_is_running(session->relay) &&
           session->io.requested_bytes < REQUESTED_BYTES_MAX) {
        if (session->client && session->request.prefetched-- <= 0)
            session->request.prefetched = prefetch_requests(session->client, session->io.input) - 1;
        if (!handle_next(session))
            break;
        /* Each request reads the time as it starts, so the clock need not be read again here. */
        if (session->space_host)
            spent_ns = space_host_boottime(session->space_host) - start_ns;
        if (++handled == REQUESTS_PER_SESSION || spent_ns >= SLICE_NS) {
            session->is_heavy = true;
            list_remove(&session->runnable_link);
            if (session_has_request(session))
                session_wake(session);
            return handled;
        }
    }
    session->is_heavy = handled > LIGHT_REQUESTS_MAX;
    return handled;
}

/*
 * Gives a session its share of the turn. Returns how many requests it handled, or how many frames
 * it relayed.
 */
static int run_session(struct session *session)
{
    int handled = handle_requests(session);
    bool took_a_message = handled > 0;

    if (relay_is_running(session->relay)) {
        handled += relay_run(session->relay, &took_a_message);
        session->is_heavy = handled > LIGHT_REQUESTS_MAX;
    } else if (session->io.input_ended && !session_has_request(session) &&
               (session->io.write_closed || !is_busy(session))) {
        session->closing = true;
    }
    if (session->client && handled > 0)
        clients_clear_departed(session->client->space, handled);
    if (session->closing)
        session_leave_space(session);
    if (session->space_host)
        space_host_reschedule(session->space_host);
    heartbeat_tend_session(session, took_a_message);
    session_timeout_update(session, took_a_message);
    list_append_once(&session->service->changed, &session->io.changed_link);
    return handled;
}

static void run_sessions(struct service *service, struct list *runnable)
{
    if (list_is_empty(runnable))
        return;

    int64_t end_ns = service_now(service).real_ns + REQUESTS_NS;
    int budget = REQUESTS_PER_TURN;
    struct list turn;

    list_init(&turn);
    list_append_all(&turn, runnable);
    do {
        struct session *session = list_first(&turn, struct session, runnable_link);

        list_remove(&session->runnable_link);
        budget -= run_session(session) + 1;
    } while (budget > 0 && !list_is_empty(&turn) && service_now(service).real_ns < end_ns);
    /* The sessions that were not reached go first in the next turn. */
    list_append_all(&turn, runnable);
    list_append_all(runnable, &turn);
}

static void run_pass(struct service *service, struct space_host *host, struct moment now)
{
    space_host_set_time(host, now);
    if (space_host_run_pass(host))
        list_append(&service->backlogged, &host->backlog_link);
    lease_note_use(host->lease);
    space_host_reschedule(host);
}

static void run_backlogged_spaces(struct service *service)
{
    if (list_is_empty(&service->backlogged))
        return;

    struct moment now = service_now(service);
    int64_t end_ns = now.real_ns + PASSES_NS;
    struct list turn;

    list_init(&turn);
    list_append_all(&turn, &service->backlogged);
    for (int i = 0; i < BACKLOG_PASSES_PER_TURN && !list_is_empty(&turn) && now.real_ns < end_ns;
         i++) {
        struct space_host *host = list_first(&turn, struct space_host, backlog_link);

        list_remove(&host->backlog_link);
        run_pass(service, host, now);
        now = service_now(service);
    }
    list_append_all(&turn, &service->backlogged);
    list_append_all(&service->backlogged, &turn);
}

/*
 * A space that falls due meanwhile waits for the next turn, or a fast clock would never let this
 * turn end.
 */
static void run_due_spaces(struct service *service)
{
    if (heap_first_key(&service->schedule) == TIME_NEVER)
        return;

    struct moment now = service_now(service);
    int64_t start_ns = now.real_ns;

    for (int passes = 0; passes < DUE_PASSES_PER_TURN && now.real_ns < start_ns + PASSES_NS &&
                         heap_first_key(&service->schedule) <= start_ns;) {
        struct space_host *host =
            container_of(heap_first(&service->schedule), struct space_host, alarm);

        if (list_is_linked(&host->backlog_link)) {
            heap_move(&service->schedule, &host->alarm, TIME_NEVER);
            continue;
        }
        run_pass(service, host, now);
        now = service_now(service);
        passes++;
    }
}

void service_turn(struct service *service)
{
    low_memory_turn(service);
    fleet_turn(service);
    heartbeats_wake_due(service);
    /* Heavy ones first, or a light session that turns out to be heavy would get a second slice. */
    run_sessions(service, &service->heavy);
    run_sessions(service, &service->light);
    service_tend_zones(service);
    run_backlogged_spaces(service);
    run_due_spaces(service);
    session_timeouts_enforce(service);
    pool_give_back(&service->pool, SLABS_PER_TURN);
}

int64_t service_next_turn(const struct service *service)
{
    if (service_has_requests(service) || !list_is_empty(&service->backlogged) ||
        pool_has_surplus(&service->pool))
        return INT64_MIN;

    int64_t next_ns = time_min(heap_first_key(&service->schedule), fleet_next_turn(service));

    next_ns = time_min(next_ns, committer_next_commit(&service->committer));
    next_ns = time_min(next_ns, heap_first_key(&service->relays.beats));
    return time_min(next_ns,
                    time_min(session_timeouts_next(service), service_next_zone_reload(service)));
}
