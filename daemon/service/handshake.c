/*
 * A session's first request, the Hello: it joins a space, and may take up where an earlier
 * connection of the same client left off.
 *
 * The normal path:
 * 1. The Hello's version, names and required features are checked.
 * 2. The principal is settled, and its rights to the space are checked (access.h), as are the
 *    limits on clients and spaces.
 * 3. The space is found or made. In a fleet, this daemon must first hold the space's lease, so the
 *    Hello may have to wait. It is then handled again from step 1. If another daemon is to serve
 *    the session, the Hello is passed on instead (relay/relay.h), and that daemon answers it.
 * 4. The session gets a client in the core. A Hello with a session id also gets the reply cache of
 *    that id, from which resent requests are answered. An older connection with that id is ended.
 * 5. The answer carries a Welcome.
 *
 * The ways in which it fails:
 * - Any step can refuse. The answer then says why, and the session is closed.
 * - A client resumes, but its reply cache is gone, because the client was away too long or this is
 *   another store. It is let in, and its resent requests are answered with UNKNOWN.
 * - The Hello was held up on its way, and its client has connected again since. It is refused, and
 *   the newer connection stays.
 * - No Hello comes in time, and the session is dropped (session_timeout.c).
 */
#include <assert.h>

#include "daemon/core/durable/reply_cache.h"
#include "daemon/service/access.h"
#include "daemon/service/fleet/lease.h"
#include "daemon/service/health.h"
#include "daemon/service/reply/reply.h"
#include "daemon/service/session.h"

static char *features[] = {"timers", "clocks",    "queues",      "once",
                           "resend", "calendars", "transactions"};

static bool has_feature(struct bytes name)
{
    size_t count = sizeof features / sizeof *features;

    while (count > 0 && !bytes_equal(name, bytes_of(features[count - 1])))
        count--;
    return count > 0;
}

static bool check_hello(const Timerd__Hello *hello, struct result *result)
{
    const char *space_fault = hello->has_space ? name_check_space(GET_BYTES(*hello, space)) : NULL;
    const char *name_fault = hello->has_name ? name_check_client(GET_BYTES(*hello, name)) : NULL;

    if (hello->version < 1)
        return REFUSE(result, STATUS_UNSUPPORTED, "the greeting needs a version, from 1");
    if (space_fault)
        return REFUSE(result, STATUS_INVALID, "the space's name %s", space_fault);
    if (name_fault)
        return REFUSE(result, STATUS_INVALID, "the client's name %s", name_fault);
    for (size_t i = 0; i < hello->n_require; i++) {
        struct bytes feature = frame_bytes(true, hello->require[i]);

        if (!check_name(result, "a feature's name", feature))
            return false;
        if (!has_feature(feature))
            return REFUSE(result, STATUS_UNSUPPORTED, "this daemon lacks the feature '%.*s'",
                          BYTES_ARG(feature));
    }
    return true;
}

/*
 * For a client that resumes and has no reply cache. That means that none of its requests was
 * applied, unless its cache may have been dropped since. The client's own count of its time away is
 * never less than the daemon's if they are on one host. Another host's boot clock may have stood
 * still, as in a virtual machine that was suspended, so then the space's clock counts too.
 */
static bool can_tell_what_was_applied(const struct session *session, const Timerd__Resumption *last)
{
    const struct service *service = session->service;
    int64_t now_ns = session->space_host->space->now.real_ns;
    int64_t away_ns = time_max(
        last->away_ns, last->has_sent_real_ns ? time_subtract(now_ns, last->sent_real_ns) : 0);

    if (last->has_store_id && last->store_id != service->committer.meta.store_id)
        return false;
    /* The space's row, which says what has been forgotten, may have been deleted since. */
    if (fleet_is_joined(&service->fleet) && away_ns >= EMPTY_ROW_KEEP_NS)
        return false;
    return away_ns < REPLY_CACHE_KEEP_NS || last->client_id > service->core.forgotten_id;
}

/* Gives the client the reply cache of its session id, and ends the connection that had it. */
static bool open_reply_cache(struct session *session, const Timerd__Hello *hello,
                             struct result *result)
{
    const Timerd__Resumption *last = hello->resumption;
    struct space *space = session->space_host->space;
    struct reply_cache *reply_cache = reply_cache_find(space, hello->session);
    struct session *rival =
        reply_cache && reply_cache->client ? reply_cache->client->context : NULL;

    if (last) {
        session->attempt = last->attempt;
        if (!reply_cache && !can_tell_what_was_applied(session, last))
            session->request.unknown_before = last->sent_through + 1;
        session->request.cut_move_seq = last->move_seq;
        session->request.cut_move_done = last->moved;
    }
    if (rival && rival->attempt > session->attempt)
        return REFUSE(result, STATUS_UNAVAILABLE, "this client has connected again since");
    if (rival)
        session_abandon(rival);
    reply_cache = reply_cache_get(space, hello->session);
    if (reply_cache)
        reply_cache_attach(reply_cache, session->client);
    return reply_cache || REFUSE_NO_MEMORY(result);
}

static struct bytes name_of(const Timerd__Hello *hello)
{
    return hello->has_name ? GET_BYTES(*hello, name) : bytes_of("unnamed");
}

static bool is_operator(const Timerd__Hello *hello)
{
    return bytes_equal(name_of(hello), bytes_of("timerctl"));
}

/* Step 4. */
static bool enter(struct session *session, struct space_host *host, const Timerd__Hello *hello,
                  struct result *result)
{
    session_enter_space_host(session, host);
    space_host_set_time(session->space_host, service_now(session->service));
    session->client = client_join(session->space_host->space, name_of(hello), session);
    if (!session->client)
        return REFUSE_NO_MEMORY(result);
    client_set_identity(session->client, access_identity(session));
    session->service->client_count++;
    session->client->is_operator = is_operator(hello);
    session->client->answers_probes = hello->answers_probes;
    /* A read-only session has no answers to keep, and may not end another client's session. */
    return !hello->session || session->is_read_only || open_reply_cache(session, hello, result);
}

/*
 * Step 3. Returns the space host to enter. Otherwise the session has a relay, or `result` has a
 * refusal or STATUS_WAIT, or there was no memory.
 */
static struct space_host *find_space_host(struct session *session, const Timerd__Hello *hello,
                                          struct bytes space, struct result *result)
{
    struct service *service = session->service;

    if (service->relays.upstream.name && hello->no_upstream && hello->only_looks) {
        if (health_is_known(service))
            return space_host_new_stand_in(service, space);
        result->answer.status = STATUS_WAIT;
        return NULL;
    }
    if (service->relays.upstream.name) {
        (void)relay_open_upstream(session);
        return NULL;
    }
    return fleet_is_joined(&service->fleet) ? fleet_find_space_host(session, hello, space, result)
                                            : space_host_get(service, space);
}

/* Steps 2 to 4. Returns false with a refusal, or with STATUS_WAIT. */
static bool join(struct session *session, const Timerd__Hello *hello, struct result *result)
{
    struct bytes space = hello->has_space ? GET_BYTES(*hello, space) : bytes_of("default");
    int64_t interval_ns = hello->heartbeat_ms * NS_PER_MILLISECOND;

    if (!access_identify(session, hello, result) ||
        !access_check(session, space, is_operator(hello), result))
        return false;
    session->only_looks = hello->only_looks;
    session->reply.finishes_listings = hello->finishes_listings;
    session->is_read_only = session->only_looks || session->access < ACCESS_WRITE;
    session->is_guest = hello->guest;
    session->is_confined = hello->own_space_only || access_must_confine(session);
    if (hello->heartbeats && !heartbeat_start(&session->heartbeat, session, interval_ns))
        return REFUSE_NO_MEMORY(result);

    struct space_host *host =
        session->relay ? NULL : find_space_host(session, hello, space, result);

    if (host)
        return enter(session, host, hello, result);
    if (session->relay)
        return relay_greet(session->relay, hello, result);
    return result->answer.status == STATUS_OK && REFUSE_NO_MEMORY(result);
}

bool handshake_handle(struct session *session, const Timerd__Request *request)
{
    Timerd__Welcome welcome = TIMERD__WELCOME__INIT;
    struct result result = {0};
    bool joined = false;

    assert(!session->client);
    session->request.seq = request->seq;
    if (request->op_case != TIMERD__REQUEST__OP_HELLO)
        result_refuse(&result, STATUS_INVALID, "the first request must be a Hello");
    else
        joined = check_hello(request->hello, &result) && join(session, request->hello, &result);
    if (result.answer.status == STATUS_WAIT)
        return false;
    lease_forget_hello(session);
    if (!joined) {
        reply_answer(session, request->seq, &result, (struct attachments){0});
        session_close(session);
        return true;
    }
    if (session->relay)
        return true;
    PUT(welcome, version, PROTOCOL_VERSION);
    PUT(welcome, client_id, session->client->id);
    welcome.daemon_version = PACKAGE_VERSION;
    welcome.features = features;
    welcome.n_features = sizeof features / sizeof *features;
    PUT(welcome, real_ns, session->space_host->space->now.real_ns);
    PUT(welcome, boottime_ns, space_host_boottime(session->space_host));
    if (session->principal.address[0])
        PUT(welcome, wall_ns, session->space_host->space->now.wall_ns);
    PUT(welcome, store_id, session->service->committer.meta.store_id);
    if (session->fleet.is_owner)
        PUT(welcome, tenure, session->space_host->lease->tenure);
    reply_answer(session, request->seq, &result, (struct attachments){.welcome = &welcome});
    return true;
}
