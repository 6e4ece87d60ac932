/*
 * Greetings from every kind of peer, into a real service that is alone or in a fleet. A model that
 * shares no code with the daemon works out the most that each peer may get.
 */
#include "daemon/service/session.h"
#include "proto/frame.h"
#include "tests/fuzz/harness/host.h"
#include "tests/fuzz/harness/script.h"

const ProtobufCMessageDescriptor *const script_type = &fuzz__greetings__descriptor;

enum {
    CALLERS = 4,
    GAME_UID = 7,
    SUPPORT_GID = 8,
    DAEMON_UID = 9,
    PUSH_SEQ = 2,
};

/* The secrets are "a", "b" and "c". The space "b" is served by another daemon. */
#define WRITER                                                                                     \
    "[token writer]\nsha256 = ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb\n"
#define READER                                                                                     \
    "[token reader]\nsha256 = 3e23e8160039594a33894f6564e1b1348bbd7a0088d42c4acb73eeaed59c009d\n"
#define OTHER                                                                                      \
    "[token other]\nsha256 = 2e7d2c03a9507ae265ecf5b5356885a53393a2029d241394997265a1a25aefc6\n"
#define SPACE_ALL "[space all]\nusers = *\ntokens = other\n"

static const char *const rules[] = {
    WRITER READER OTHER SPACE_ALL
    "[space [ab]]\nusers = 7\nread_groups = 8\ntokens = writer\nread_tokens = reader\n",
    WRITER OTHER SPACE_ALL "[space [ab]]\nread_users = 7\nread_tokens = writer\n",
};

static const struct digest fleet_key = {{1}};

static const struct principal peers[] = {
    [FUZZ__GREETING__PEER__WITHOUT_KEY] = {.address = "peer"},
    [FUZZ__GREETING__PEER__WITH_OWN_KEY] = {.address = "peer", .has_key = true, .key = {{2}}},
    [FUZZ__GREETING__PEER__WITH_FLEET_KEY] = {.address = "peer", .has_key = true, .key = {{1}}},
    [FUZZ__GREETING__PEER__ROOT] = {PRINCIPAL_UNIX},
    [FUZZ__GREETING__PEER__DAEMONS_USER] = {PRINCIPAL_UNIX, .user = {DAEMON_UID, 1}},
    [FUZZ__GREETING__PEER__GAME] = {PRINCIPAL_UNIX, .user = {GAME_UID, 1}},
    [FUZZ__GREETING__PEER__SUPPORT] = {PRINCIPAL_UNIX,
                                       .user = {1, 1, 1, (const uint32_t[]){SUPPORT_GID}}},
    [FUZZ__GREETING__PEER__UNKNOWN_USER] = {PRINCIPAL_UNIX,
                                            .user = {UNIX_ID_UNKNOWN, UNIX_ID_UNKNOWN}},
};

struct caller {
    bool is_connected;
    struct session session;
    const struct principal *peer;
    enum access most[COUNT_OF(rules)];
    bool is_privileged;
    bool has_seen_reload;
};

static struct play {
    struct service service;
    int64_t now_ns;
    bool in_fleet;
    bool store_is_away;
    size_t rules; /* which are in force */
    struct config configs[COUNT_OF(rules)];
    struct caller callers[CALLERS];
    struct arena arena;
} play;

/* ---- The model ------------------------------------------------------------------------------ */

static bool is(struct bytes text, const char *word)
{
    return bytes_equal(text, bytes_of(word));
}

static enum access model_token(struct bytes secret, struct bytes space, size_t edition)
{
    if (!is(space, "a") && !is(space, "b"))
        return is(space, "all") && is(secret, "c") ? ACCESS_WRITE : ACCESS_NONE;
    if (is(secret, "a"))
        return edition == 0 ? ACCESS_WRITE : ACCESS_READ;
    return is(secret, "b") && edition == 0 ? ACCESS_READ : ACCESS_NONE;
}

static enum access model_user(struct credentials user, struct bytes space, size_t edition)
{
    bool is_support = user.gid == SUPPORT_GID;

    for (size_t i = 0; i < user.group_count; i++)
        is_support |= user.groups[i] == SUPPORT_GID;
    if (!is(space, "a") && !is(space, "b"))
        return ACCESS_WRITE;
    if (user.uid == GAME_UID)
        return edition == 0 ? ACCESS_WRITE : ACCESS_READ;
    return is_support && edition == 0 ? ACCESS_READ : ACCESS_NONE;
}

static struct bytes secret_of_hash(struct bytes hash)
{
    static const char secrets[] = "abc";
    struct digest digest;

    for (const char *secret = secrets; *secret; secret++) {
        REQUIRE(token_hash((struct bytes){secret, 1}, &digest));
        if (bytes_equal(hash, (struct bytes){(const char *)digest.bytes, sizeof digest.bytes}))
            return (struct bytes){secret, 1};
    }
    return bytes_of("");
}

static enum access model_relayed(const Timerd__Relayed *who, struct bytes space, size_t edition)
{
    struct credentials user = {who->uid, who->gid, who->n_groups, who->groups};
    enum access access =
        who->has_token_sha256
            ? model_token(secret_of_hash(GET_BYTES(*who, token_sha256)), space, edition)
        : who->privileged ? ACCESS_WRITE
                          : model_user(user, space, edition);

    return access == ACCESS_WRITE && !who->may_write ? ACCESS_READ : access;
}

static void model(struct caller *caller, const Timerd__Hello *hello)
{
    const struct principal *peer = caller->peer;
    struct bytes space = GET_BYTES(*hello, space);
    bool is_of_fleet = play.in_fleet && peer == &peers[FUZZ__GREETING__PEER__WITH_FLEET_KEY];
    bool is_user = peer->kind == PRINCIPAL_UNIX && !hello->has_token && !hello->relayed;

    caller->is_privileged = is_user && (peer->user.uid == 0 || peer->user.uid == DAEMON_UID);
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (hello->relayed)
            caller->most[i] = is_of_fleet ? model_relayed(hello->relayed, space, i) : ACCESS_NONE;
        else if (hello->has_token)
            caller->most[i] = model_token(GET_BYTES(*hello, token), space, i);
        else if (is_user)
            caller->most[i] =
                caller->is_privileged ? ACCESS_WRITE : model_user(peer->user, space, i);
    }
}

/* ---- The checks ----------------------------------------------------------------------------- */

/* The first message in the buffer, or NULL. */
static const void *first_message(const struct buffer *buffer,
                                 const ProtobufCMessageDescriptor *type)
{
    struct bytes body;

    return frame_peek(buffer, &body) > 0 ? frame_unpack(type, &play.arena, body) : NULL;
}

/* The daemon that serves the space is told no secret, and no more than is true. */
static void check_vouching(const struct caller *caller)
{
    const struct session *session = &caller->session;
    const Timerd__Request *request =
        first_message(&session->relay->output, &timerd__request__descriptor);
    const Timerd__Relayed *who = request->hello->relayed;

    REQUIRE(!session->principal.is_relayed && !request->hello->has_token);
    REQUIRE(is(GET_BYTES(*request->hello, space), "b"));
    REQUIRE(!!who->may_write == (session->access == ACCESS_WRITE));
    REQUIRE(!!who->privileged == caller->is_privileged);
    REQUIRE(who->has_token_sha256 ||
            (caller->peer->kind == PRINCIPAL_UNIX && who->uid == caller->peer->user.uid));
}

static void check_replies(struct caller *caller)
{
    struct buffer *output = &caller->session.io.output;
    struct bytes body;

    while (frame_peek(output, &body) > 0) {
        const Timerd__Reply *reply = first_message(output, &timerd__reply__descriptor);

        /* The first rules give each peer at least as much as the second. */
        if (reply && reply->kind_case == TIMERD__REPLY__KIND_ANSWER) {
            const Timerd__Answer *answer = reply->answer;

            REQUIRE(!answer->message || !name_check_reason(bytes_of(answer->message)));
            REQUIRE(answer->status != TIMERD__STATUS__OK ||
                    caller->most[0] >= (answer->id ? ACCESS_WRITE : ACCESS_READ));
        }
        session_note_sent(&caller->session, FRAME_HEADER_BYTES + body.size);
    }
}

static void check(struct caller *caller)
{
    const struct session *session = &caller->session;
    enum access most = caller->most[play.rules];

    check_replies(caller);
    if (session->closing)
        return;
    REQUIRE(session->access <= most);
    if (!session->client && !relay_is_running(session->relay))
        return;
    REQUIRE(session->access != ACCESS_NONE && (session->access == most || caller->has_seen_reload));
    REQUIRE(access_is_privileged(session) == caller->is_privileged);
    REQUIRE(!session->principal.is_relayed || access_count_readable(session) <= 1);
    if (session->relay)
        check_vouching(caller);
}

/* ---- The daemon and its store --------------------------------------------------------------- */

static struct moment read_time(void *context)
{
    (void)context;
    return (struct moment){play.now_ns, play.now_ns};
}

static void answer(struct fleet_query *query)
{
    const struct live_key live = {fleet_key, 10 * NS_PER_SECOND};

    query->failed = play.store_is_away;
    strcpy(query->message, "the store is away");
    query->space_list.count = 0;
    if (query->kind == FLEET_QUERY_LOOK && strcmp(query->space, "b") == 0)
        query->look =
            (struct look){1, 1, .is_held = true, .holder = {"holder", {"holder:1", fleet_key}}};
    else if (query->kind == FLEET_QUERY_TAKE)
        query->take = (struct take){.epoch = 1, .first = 1};
    else if (query->kind == FLEET_QUERY_KEY_LIST && !query->failed)
        append_bytes(&query->keys, (struct bytes){(const char *)&live, sizeof live});
    fleet_note_query(&play.service, query);
}

/* A Hello may need the keys, a look, a take and a commit, with a turn after each. */
static void run(int turns)
{
    for (service_turn(&play.service); turns > 0; turns--) {
        struct fleet_query *query = play.in_fleet ? fleet_take_query(&play.service) : NULL;

        if (query)
            answer(query);

        struct commit *commit = play.in_fleet ? committer_take_commit(&play.service) : NULL;

        if (commit) {
            commit->outcome = COMMIT_DONE;
            committer_note_outcome(&play.service, commit);
        }
        play.now_ns += 30 * NS_PER_MILLISECOND;
        service_turn(&play.service);
    }
}

static void start(bool in_fleet)
{
    const struct lease_holder holder = {.name = "self", .lease_ns = 10 * NS_PER_SECOND};
    struct result result;

    play = (struct play){.now_ns = NS_PER_SECOND, .in_fleet = in_fleet};
    service_init(&play.service, (struct time_source){.read = read_time}, (struct hash_key){1, 2},
                 (struct process_identity){.uid = DAEMON_UID});
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        REQUIRE(config_parse("rules", bytes_of(rules[i]), &play.configs[i], &result));
    service_configure(&play.service, &play.configs[0]);
    service_set_port(&play.service, &(struct port_identity){"self:1", "self:1", {{3}}});
    REQUIRE(!in_fleet || fleet_join(&play.service, &holder, "shared"));
}

/* ---- The steps ------------------------------------------------------------------------------ */

static void hang_up(struct caller *caller)
{
    if (caller->is_connected)
        session_free(&caller->session);
    *caller = (struct caller){0};
}

static void write_hello(struct buffer *input, Timerd__Hello hello)
{
    Timerd__Request request = TIMERD__REQUEST__INIT;
    Timerd__Relayed relayed;
    struct digest hash;

    if (hello.relayed && hello.relayed->token_sha256.len == 1) {
        relayed = *hello.relayed;
        REQUIRE(token_hash(GET_BYTES(relayed, token_sha256), &hash));
        relayed.token_sha256 = (ProtobufCBinaryData){sizeof hash.bytes, hash.bytes};
        hello.relayed = &relayed;
    }
    request.op_case = TIMERD__REQUEST__OP_HELLO;
    request.hello = &hello;
    REQUIRE(frame_write(input, &request.base) == 0);
}

/* A push follows the greeting at once, as from a client that does not wait for its welcome. */
static void call(struct caller *caller, const Fuzz__Greeting *step)
{
    struct buffer *input = &caller->session.io.input;
    Timerd__Request request = TIMERD__REQUEST__INIT;
    Timerd__Push push = TIMERD__PUSH__INIT;
    uint32_t size = (uint32_t)step->raw.len;

    hang_up(caller);
    caller->is_connected = true;
    caller->peer = &peers[(unsigned)step->peer % COUNT_OF(peers)];
    session_init(&caller->session, &play.service, *caller->peer);
    if (step->what_case == FUZZ__GREETING__WHAT_HELLO) {
        write_hello(input, *step->hello);
    } else {
        append_bytes(input, (struct bytes){(const char *)&size, sizeof size});
        append_bytes(input, frame_bytes(true, step->raw));
    }

    const Timerd__Request *first = first_message(input, &timerd__request__descriptor);

    if (first && first->op_case == TIMERD__REQUEST__OP_HELLO)
        model(caller, first->hello);
    PUT_BYTES(push, queue, bytes_of("q"));
    PUT(request, seq, PUSH_SEQ);
    request.op_case = TIMERD__REQUEST__OP_PUSH;
    request.push = &push;
    REQUIRE(frame_write(input, &request.base) == 0);
    session_wake(&caller->session);
}

static void take_step(const Fuzz__Greeting *step)
{
    struct caller *caller = &play.callers[step->caller % CALLERS];

    if (step->what_case == FUZZ__GREETING__WHAT_HELLO ||
        step->what_case == FUZZ__GREETING__WHAT_RAW) {
        call(caller, step);
    } else if (step->event == FUZZ__GREETING__EVENT__RELOAD) {
        play.rules = 1 - play.rules;
        service_configure(&play.service, &play.configs[play.rules]);
        for (caller = play.callers; caller < play.callers + CALLERS; caller++)
            caller->has_seen_reload = true;
    } else if (step->event == FUZZ__GREETING__EVENT__TOGGLE_STORE) {
        play.store_is_away = !play.store_is_away;
    } else if (step->event == FUZZ__GREETING__EVENT__PASS_SECONDS) {
        play.now_ns += 4 * NS_PER_SECOND;
    } else {
        hang_up(caller);
    }
    run((int)(step->turns % 16));
}

void script_play(const void *script)
{
    const Fuzz__Greetings *greetings = script;

    start(greetings->in_fleet);
    for (size_t i = 0; i < greetings->n_steps; i++) {
        take_step(greetings->steps[i]);
        for (struct caller *caller = play.callers; caller < play.callers + CALLERS; caller++) {
            if (caller->is_connected)
                check(caller);
        }
        arena_reset(&play.arena);
    }
    for (size_t i = 0; i < CALLERS; i++)
        hang_up(&play.callers[i]);
    service_free(&play.service);
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        config_free(&play.configs[i]);
    arena_free(&play.arena);
}
