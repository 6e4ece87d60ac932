/* What each kind of client in the crowd does. */
#include <inttypes.h>
#include <stdio.h>

#include "tests/long/soak/crowd.h"
#include "tests/long/soak/ledger.h"

#define HOUR_NS MS(3600000)

#define REQUEST(field, FIELD, message)                                                             \
    ((Timerd__Request){.base = PROTOBUF_C_MESSAGE_INIT(&timerd__request__descriptor),              \
                       .op_case = TIMERD__REQUEST__OP_##FIELD,                                     \
                       .field = (message)})

/* A request's seq is its entry in the ledger and its purpose, so an answer explains itself. */
enum purpose {
    MUST_SUCCEED,
    MAKES_PROMISE,
    CANCELS,
    REPORTS,
    PURPOSES,
};

static const char filler[16 << 10];

/* The text is lent until the next call but one. */
static struct bytes numbered(const char *stem, uint64_t number)
{
    static char texts[2][64];
    static unsigned turn;
    char *text = texts[turn++ % 2];

    snprintf(text, sizeof *texts, "%s%" PRIu64, stem, number);
    return bytes_of(text);
}

static void append(struct buffer *buffer, uint64_t seq, Timerd__Request request)
{
    PUT(request, seq, seq);
    if (frame_write(buffer, &request.base) < 0)
        give_up("out of memory");
}

static void ask_about(struct member *member, uint64_t entry, enum purpose purpose,
                      Timerd__Request request)
{
    if (member->unanswered++ == 0)
        PUT(request, acknowledged, member->last_seq);
    member->last_seq = entry * PURPOSES + purpose;
    append(&member->output, member->last_seq, request);
}

static void ask(struct member *member, Timerd__Request request)
{
    ask_about(member, ledger_open_entry(), MUST_SUCCEED, request);
}

static void send_bytes(struct member *member, struct bytes bytes)
{
    char *room = (char *)buffer_reserve(&member->output, bytes.size);

    if (!room)
        give_up("out of memory");
    bytes_copy(room, bytes);
    buffer_commit(&member->output, bytes.size);
}

static void greet_in(struct member *member, struct bytes space)
{
    Timerd__Hello hello = TIMERD__HELLO__INIT;

    PUT(hello, version, PROTOCOL_VERSION);
    PUT_BYTES(hello, space, space);
    PUT_BYTES(hello, name, bytes_of(member->role->name));
    /* The daemon keeps answers for it, as for the library, until they are acknowledged. */
    if (member->role->hear)
        PUT(hello, session, ledger_open_entry());
    ask(member, REQUEST(hello, HELLO, &hello));
}

static void greet(struct member *member)
{
    greet_in(member, numbered("zone-", member->number % ZONES));
}

void say_goodbye(struct member *member)
{
    Timerd__Ping ping = TIMERD__PING__INIT;

    PUT(ping, goodbye, true);
    ask(member, REQUEST(ping, PING, &ping));
}

static void create_clock(struct member *member, bool manual, int64_t speed)
{
    Timerd__ClockCreate create = TIMERD__CLOCK_CREATE__INIT;

    PUT_BYTES(create, name, bytes_of("own"));
    PUT(create, ephemeral, true);
    PUT(create, manual, manual);
    PUT(create, scale, speed * 1000000);
    ask(member, REQUEST(clock_create, CLOCK_CREATE, &create));
}

static void set_beat(struct member *member, const char *clock, int64_t period, size_t payload_size)
{
    Timerd__Set set = TIMERD__SET__INIT;

    PUT_BYTES(set, name, bytes_of("beat"));
    PUT_BYTES(set, clock, bytes_of(clock));
    PUT(set, period, period);
    PUT(set, missed, member->number % 2 ? TIMERD__MISSED__MERGE : TIMERD__MISSED__ALL);
    PUT_BYTES(set, payload, ((struct bytes){filler, payload_size}));
    ask(member, REQUEST(set, SET, &set));
}

static void watch(struct member *member, Timerd__Watch__Subject subject, const char *name)
{
    Timerd__Watch message = TIMERD__WATCH__INIT;

    PUT(message, subject, subject);
    PUT_BYTES(message, name, bytes_of(name));
    ask(member, REQUEST(watch, WATCH, &message));
}

/* ---- Replies -------------------------------------------------------------------------------- */

static void hear_answer(struct member *member, const Timerd__Answer *answer)
{
    uint64_t entry = answer->seq / PURPOSES;
    enum purpose purpose = answer->seq % PURPOSES;
    bool ok = answer->status == TIMERD__STATUS__OK;
    bool too_late =
        answer->status == TIMERD__STATUS__TOO_LATE || answer->status == TIMERD__STATUS__NOT_FOUND;

    if (member->unanswered-- == 0)
        give_up("a %s got an answer too many", member->role->name);
    if (purpose == MAKES_PROMISE && ok)
        ledger_note(entry, FACT_PROMISED);
    else if (purpose == CANCELS && (ok || too_late))
        ledger_note(entry, ok && answer->in_flight == 0 ? FACT_WITHDRAWN : FACT_CANCEL_FAILED);
    else if (!ok && !(purpose == REPORTS && answer->status == TIMERD__STATUS__LEASE_LOST))
        give_up("a %s was refused: %s", member->role->name, answer->message);
}

static void hear_fire(struct member *member, const Timerd__Fire *fire)
{
    member->periods += 1 + fire->missed;
    if (fire->n != member->periods)
        give_up("the fires and missed periods of a %s do not add up", member->role->name);
    if (fire->now_ns < fire->due_ns)
        give_up("the timer of a %s fired early", member->role->name);
}

/* A task's payload is its entry, which comes back to the accountant as the result. */
static void hear_start(struct member *member, const Timerd__Start *start)
{
    Timerd__Report report = TIMERD__REPORT__INIT;

    if (member->leaving)
        return;
    PUT(report, task, start->task);
    PUT(report, fence, start->fence);
    PUT(report, verdict, TIMERD__REPORT__VERDICT__DONE);
    PUT(report, result, start->payload);
    ask_about(member, ledger_open_entry(), REPORTS, REQUEST(report, REPORT, &report));
}

static void hear_end(const Timerd__End *end)
{
    uint64_t entry = 0;

    if (end->result.len == sizeof entry)
        memcpy(&entry, end->result.data, sizeof entry);
    if (end->outcome == TIMERD__END__OUTCOME__DONE)
        ledger_note(entry, FACT_DONE);
}

static void hear(struct member *member, const Timerd__Reply *reply)
{
    if (reply->kind_case == TIMERD__REPLY__KIND_ANSWER)
        hear_answer(member, reply->answer);
    else if (reply->kind_case == TIMERD__REPLY__KIND_FIRE)
        hear_fire(member, reply->fire);
    else if (reply->kind_case == TIMERD__REPLY__KIND_START)
        hear_start(member, reply->start);
    else if (reply->kind_case == TIMERD__REPLY__KIND_END)
        hear_end(reply->end);
    else if (reply->kind_case == TIMERD__REPLY__KIND_OVERRUN)
        give_up("a %s has lost events", member->role->name);
}

/* ---- Those who keep the ledger -------------------------------------------------------------- */

static void arrive_as_accountant(struct member *member)
{
    Timerd__QueueSettings settings = TIMERD__QUEUE_SETTINGS__INIT;
    Timerd__QueueSet set = TIMERD__QUEUE_SET__INIT;

    greet(member);
    watch(member, TIMERD__WATCH__SUBJECT__QUEUES, "work/");
    PUT(settings, lease_ns, MS(2000));
    PUT(settings, attempts, 0);
    PUT(settings, backoff_ns, MS(10));
    PUT(settings, backoff_max_ns, MS(100));
    PUT_BYTES(set, queue, bytes_of("work/"));
    set.settings = &settings;
    ask(member, REQUEST(queue_set, QUEUE_SET, &set));
}

static void arrive_as_worker(struct member *member)
{
    Timerd__Serve serve = TIMERD__SERVE__INIT;

    greet(member);
    PUT_BYTES(serve, queue, bytes_of("work/"));
    ask(member, REQUEST(serve, SERVE, &serve));
}

static void arrive_as_game(struct member *member)
{
    greet(member);
    create_clock(member, false, 2);
    set_beat(member, "own", MS(500), 16);
}

static void push_task(struct member *member, uint64_t entry)
{
    Timerd__Push push = TIMERD__PUSH__INIT;

    PUT_BYTES(push, queue, numbered("work/", member->number));
    PUT_BYTES(push, payload, ((struct bytes){(const char *)&entry, sizeof entry}));
    ask_about(member, entry, MAKES_PROMISE, REQUEST(push, PUSH, &push));
}

static void set_durable_timer(struct member *member, uint64_t entry)
{
    Timerd__Set set = TIMERD__SET__INIT;

    PUT_BYTES(set, name, numbered("build/", entry));
    PUT_BYTES(set, queue, numbered("work/", member->number));
    PUT_BYTES(set, payload, ((struct bytes){(const char *)&entry, sizeof entry}));
    PUT(set, delay, MS(random_below(2000)));
    ask_about(member, entry, MAKES_PROMISE, REQUEST(set, SET, &set));
    member->cancelable = entry;
}

/* Its cancels come about when the timer is due, so some win and some lose. */
static void act_as_game(struct member *member)
{
    Timerd__Cancel cancel = TIMERD__CANCEL__INIT;

    if (member->cancelable && random_below(2)) {
        PUT_BYTES(cancel, name, numbered("build/", member->cancelable));
        ledger_note(member->cancelable, FACT_CANCEL_SENT);
        ask_about(member, member->cancelable, CANCELS, REQUEST(cancel, CANCEL, &cancel));
    }
    member->cancelable = 0;
    (random_below(2) ? push_task : set_durable_timer)(member, ledger_open_entry());
}

/* ---- Those who make trouble ----------------------------------------------------------------- */

static void arrive_as_wanderer(struct member *member)
{
    greet_in(member, numbered("brief-", ledger_open_entry()));
    set_beat(member, "real", MS(100), 0);
}

static void arrive_as_sleeper(struct member *member)
{
    greet(member);
    set_beat(member, "real", MS(5), 2000);
}

static void arrive_as_lister(struct member *member)
{
    Timerd__List list = TIMERD__LIST__INIT;

    greet(member);
    set_beat(member, "real", HOUR_NS, sizeof filler);
    PUT(list, subject, TIMERD__LIST__SUBJECT__TIMERS);
    PUT_BYTES(list, client, bytes_of("all"));
    append(&member->flood, 1, REQUEST(list, LIST, &list));
}

static void arrive_as_watcher(struct member *member)
{
    greet(member);
    watch(member, TIMERD__WATCH__SUBJECT__HISTORY, "/");
}

/* Sets so many timers and cancels their group, over and over. */
static void prepare_flood(struct member *member, unsigned timers, const char *queue)
{
    Timerd__Set set = TIMERD__SET__INIT;
    Timerd__Cancel cancel = TIMERD__CANCEL__INIT;

    greet(member);
    PUT(set, delay, HOUR_NS);
    PUT_BYTES(set, queue, bytes_of(queue));
    for (unsigned i = 0; i < timers; i++) {
        PUT_BYTES(set, name, numbered(queue ? "stored/" : "flood/", i));
        append(&member->flood, 1, REQUEST(set, SET, &set));
    }
    PUT_BYTES(cancel, name, bytes_of(queue ? "stored/" : "flood/"));
    append(&member->flood, 1, REQUEST(cancel, CANCEL, &cancel));
}

static void arrive_as_flooder(struct member *member)
{
    prepare_flood(member, 5000, NULL);
}

static void arrive_as_durable_flooder(struct member *member)
{
    prepare_flood(member, 5000, "unserved");
}

static void arrive_as_hoarder(struct member *member)
{
    prepare_flood(member, 50000, NULL);
}

static void arrive_as_runaway(struct member *member)
{
    greet(member);
    create_clock(member, false, 1000000);
    set_beat(member, "own", MS(1), 0);
}

static void arrive_as_advancer(struct member *member)
{
    Timerd__ClockAdvance advance = TIMERD__CLOCK_ADVANCE__INIT;

    greet(member);
    create_clock(member, true, 1);
    set_beat(member, "own", MS(1), 0);
    PUT_BYTES(advance, name, bytes_of("own"));
    PUT(advance, by_ns, HOUR_NS * 24 * 365 * 100);
    ask(member, REQUEST(clock_advance, CLOCK_ADVANCE, &advance));
}

static void arrive_as_dribbler(struct member *member)
{
    greet(member);
    send_bytes(member, (struct bytes){"\0\0\1\0", FRAME_HEADER_BYTES});
}

static void act_as_dribbler(struct member *member)
{
    send_bytes(member, bytes_of("x"));
}

static void arrive_as_babbler(struct member *member)
{
    send_bytes(member, bytes_of("this is not the protocol\n"));
}

/* clang-format off */
const struct role roles[] = {
    /* First, so that they watch before any task is done. */
    {"accountant", ZONES, .settles_up = true, .arrive = arrive_as_accountant, .hear = hear},
    {"worker", 64, 20000, .stall_percent = 20, .crash_percent = 30, .settles_up = true,
     .arrive = arrive_as_worker, .hear = hear},
    {"game", 700, 20000, 1000, .stall_percent = 10, .crash_percent = 10, .arrive = arrive_as_game,
     .act = act_as_game, .hear = hear},
    {"wanderer", 60, 2000, .crash_percent = 50, .arrive = arrive_as_wanderer, .hear = hear},
    {"sleeper", 80, 20000, .stall_percent = 100, .crash_percent = 30, .arrive = arrive_as_sleeper,
     .hear = hear},
    {"lister", 8, 10000, .crash_percent = 100, .never_reads = true, .arrive = arrive_as_lister},
    {"watcher", 8, 10000, .crash_percent = 100, .never_reads = true, .arrive = arrive_as_watcher},
    {"flooder", 12, 10000, .stall_percent = 30, .crash_percent = 20, .arrive = arrive_as_flooder},
    {"durable-flooder", 2, 10000, .crash_percent = 20, .arrive = arrive_as_durable_flooder},
    {"hoarder", 2, 5000, .crash_percent = 20, .arrive = arrive_as_hoarder},
    {"runaway", 4, 10000, .stall_percent = 30, .crash_percent = 100, .arrive = arrive_as_runaway},
    {"advancer", 4, 10000, .stall_percent = 30, .crash_percent = 100, .arrive = arrive_as_advancer},
    {"mute", 22, 40000, .is_dropped = true},
    {"dribbler", 22, 160000, 1000, .is_dropped = true, .arrive = arrive_as_dribbler,
     .act = act_as_dribbler},
    {"babbler", 4, 20000, .is_dropped = true, .arrive = arrive_as_babbler},
    {0},
};
/* clang-format on */
