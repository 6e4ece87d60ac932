#include "tests/unit/support/fleet_rig.h"

#include "daemon/service/relay/relay.h"
#include "tests/unit/support/suites.h"

struct mock_store store;
const struct fleet_peer other = {"other", {"other:7439", {{2}}}};

void answer_query(struct fleet_query *query)
{
    store.asked[query->kind]++;
    query->failed = store.is_away;
    query->space_list.count = 0;
    if (query->kind == FLEET_QUERY_LOOK) {
        query->look = store.row;
    } else if (query->kind == FLEET_QUERY_TAKE) {
        store.take = query->take;
        query->take = (struct take){.epoch = store.lost_takes-- > 0 ? 0 : EPOCH,
                                    .own_tenure = store.row.own_tenure,
                                    .first = 1,
                                    .last = store.batches};
    } else if (query->kind == FLEET_QUERY_WANT) {
        store.row.wanted_ns = query->want_ns;
    } else if (query->kind == FLEET_QUERY_WANTED_LIST && store.wanted) {
        strcpy(query->space_list.entries[query->space_list.count++].name, store.wanted);
    } else if (query->kind == FLEET_QUERY_PUBLISH) {
        store.publication = query->publication;
    } else if (query->kind == FLEET_QUERY_KEY_LIST) {
        ck_assert(buffer_append(&query->keys, &store.key, sizeof store.key));
    }
    fleet_note_query(&service, query);
}

static bool answer_commit(void)
{
    struct commit *commit = store.holds_commits ? NULL : committer_take_commit(&service);

    if (!commit)
        return false;
    if (commit->count > 0)
        store.terms = commit->batches[commit->count - 1].lease;
    commit->outcome = COMMIT_DONE;
    committer_note_outcome(&service, commit);
    return true;
}

void settle(void)
{
    for (bool goes_on = true; goes_on;) {
        run_until_idle();

        struct fleet_query *query = fleet_take_query(&service);

        goes_on = query && query->kind != FLEET_QUERY_FETCH;
        if (query)
            answer_query(query);
        goes_on |= answer_commit();
    }
}

void pass(int64_t ns)
{
    for (int64_t end_ns = now_ns + ns; now_ns < end_ns; settle())
        now_ns += MS(10);
}

void set_port(const char *address)
{
    struct port_identity port = {.key = {{1}}};

    strcpy(port.advertise, address);
    service_set_port(&service, &port);
    settle();
}

static struct moment read_time(void *context)
{
    (void)context;
    return (struct moment){now_ns, now_ns};
}

void fleet_rig_setup(void)
{
    now_ns = 0;
    memset(&store, 0, sizeof store);
    service_init(&service, (struct time_source){.read = read_time}, (struct hash_key){1, 2},
                 (struct process_identity){0});
    ck_assert(fleet_join(&service, &(struct lease_holder){.lease_ns = MS(10000)}, "shared"));
    session_init(&first, &service, (struct principal){0});
    session_init(&second, &service, (struct principal){0});
    set_port("here:7439");
}

struct session *greet(Timerd__Hello hello, uint64_t tenure)
{
    struct session *session = add_session(NULL);
    Timerd__Resumption resumption = TIMERD__RESUMPTION__INIT;

    hello.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&timerd__hello__descriptor);
    PUT(hello, version, PROTOCOL_VERSION);
    PUT(resumption, tenure, tenure);
    hello.resumption = tenure ? &resumption : NULL;
    SEND(session, hello, HELLO, &hello);
    settle();
    return session;
}

struct session *owner(uint64_t tenure)
{
    return greet((Timerd__Hello){0}, tenure);
}

struct session *guest(void)
{
    return greet((Timerd__Hello){.has_guest = true, .guest = true}, 0);
}

struct session *onlooker(bool no_relay)
{
    return greet(
        (Timerd__Hello){
            .has_only_looks = true, .only_looks = true, .has_no_relay = true, .no_relay = no_relay},
        0);
}

int next_status(struct session *session)
{
    struct arena arena = {0};
    struct bytes body;

    if (frame_peek(&session->io.output, &body) != 1)
        return NO_REPLY;

    const Timerd__Reply *reply = frame_unpack(&timerd__reply__descriptor, &arena, body);
    int status = (int)(reply->kind_case == TIMERD__REPLY__KIND_ANSWER ? reply->answer->status
                                                                      : reply->closing->status);

    session_note_sent(session, FRAME_HEADER_BYTES + body.size);
    arena_free(&arena);
    return status;
}

struct session *admitted(struct session *session)
{
    EXPECT(session, STATUS_OK);
    return session;
}

void expect_relay(const struct session *session)
{
    ck_assert_ptr_nonnull(session->relay);
    ck_assert_str_eq(session->relay->address, other.port.address);
    ck_assert(digest_equal(&session->relay->pin, &other.port.key));
}
