#include "tests/unit/support/world.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/calendar/zone.h"
#include "daemon/core/client.h"
#include "daemon/core/inspect/history.h"
#include "daemon/core/space.h"
#include "daemon/core/space_run.h"
#include "daemon/core/timer/date_change.h"

enum {
    PASS_STEPS = 256,
    PASSES_MAX = 1000000, /* more means that the space spins */
};

struct world world;
struct actor game, other, admin;

static void narrate(const struct event *event, char *out, size_t size)
{
    static const char *const reasons[] = {"",     "cancelled", "missed", "clock_removed",
                                          "lost", "replaced"};
    static const char *const outcomes[] = {"", "done", "dead", "cancelled"};
    char name[NAME_SIZE];

    if (event->type == EVENT_FIRE)
        snprintf(out, size, "fire %s; ", event->fire.name.data);
    else if (event->type == EVENT_GONE)
        snprintf(out, size, "gone %s %s; ", event->gone.name.data, reasons[event->gone.reason]);
    else if (event->type == EVENT_TIMER_STATE)
        snprintf(out, size, "state %s; ", name_entry_path(&event->timer_state->entry, name).data);
    else if (event->type == EVENT_GROUP_STATE)
        snprintf(out, size, "%s %s; ", event->group_state.paused ? "paused" : "resumed",
                 name_entry_path(&event->group_state.flag->entry, name).data);
    else if (event->type == EVENT_START)
        snprintf(out, size, "start %.*s; ", BYTES_ARG(task_payload(event->start)));
    else if (event->type == EVENT_REVOKED)
        snprintf(out, size, "revoked %.*s; ", BYTES_ARG(task_payload(event->revoked.task)));
    else if (event->type == EVENT_END)
        snprintf(out, size, "%s %.*s; ", outcomes[event->end.outcome],
                 BYTES_ARG(task_payload(event->end.task)));
    else if (event->type == EVENT_DRAINED)
        snprintf(out, size, "drained; ");
    else if (event->type == EVENT_OVERRUN)
        snprintf(out, size, "overrun %" PRIu64 "; ", event->overrun);
}

static void hear(struct client *client, const struct event *event)
{
    struct actor *actor = client->context;
    size_t told = strlen(actor->story);

    REQUIRE(actor->client == client);
    if (world.observer)
        world.observer(actor, event);
    actor->heard[event->type]++;
    narrate(event, actor->story + told, sizeof actor->story - told);
    if (event->type == EVENT_ANSWER) {
        REQUIRE(!actor->answered);
        actor->result = *event->answer;
        actor->answered = true;
    } else if (event->type == EVENT_START) {
        actor->token.task = event->start->alarm.id;
        actor->token.fence = event->start->fence;
    } else if (event->type == EVENT_FIRE) {
        actor->fire = *event->fire.fire;
        if (actor->fires_until_slow > 0 && --actor->fires_until_slow == 0)
            client->backlog = BACKLOG_SLOW;
    }
}

void world_setup(void)
{
    world = (struct world){
        .core = {.hash_key = {1, 2},
                 .next_id = 1000,
                 .cron_cache.zones.load = zone_load_and_spell,
                 .emit = hear},
        .now = {.wall_ns = SECONDS(1800000000)},
    };
    world.space = space_new(&world.core, world.now);
    join(&game, "game");
    join(&other, "other");
    join(&admin, "admin");
}

void world_teardown(void)
{
    world.observer = NULL;
    list_for_each(client, &world.space->clients.all, struct client, link)
        client_leave(client);
    space_free(world.space);
    history_free(world.core.history);
    REQUIRE(!world.core.cron_cache.zones.first);
}

void join(struct actor *actor, const char *name)
{
    *actor = (struct actor){.client = client_join(world.space, bytes_of(name), actor)};
}

void leave(struct actor *actor)
{
    client_leave(actor->client);
    actor->client = NULL;
}

void elapse(int64_t ns)
{
    world.now.real_ns += ns;
    world.now.wall_ns += ns;
    space_set_time(world.space, world.now);
}

void step_date(int64_t to_ns)
{
    struct moment before = world.now;

    world.now.wall_ns = to_ns;
    space_set_time(world.space, world.now);
    if (date_was_reset(before, world.now))
        date_change_review_all(world.space, true);
}

void run_pass(void)
{
    space_run(world.space, PASS_STEPS);
}

void run_until_idle(void)
{
    for (int passes = 0; space_next_run(world.space) <= world.now.real_ns; passes++) {
        REQUIRE(passes < PASSES_MAX);
        run_pass();
    }
}

struct client *begin_request(struct actor *actor)
{
    REQUIRE(!actor->client->job);
    result_init(&actor->result);
    actor->answered = false;
    return actor->client;
}

bool end_request(struct actor *actor)
{
    if (space_conclude(actor->client, &actor->result))
        actor->answered = true;
    return actor->answered;
}

struct answer await_answer(struct actor *actor)
{
    for (int passes = 0; !actor->answered; passes++) {
        REQUIRE(passes < PASSES_MAX && space_next_run(world.space) <= world.now.real_ns);
        run_pass();
    }
    return actor->result.answer;
}

const char *numbered(const char *prefix, unsigned number)
{
    static char name[NAME_SIZE];

    snprintf(name, sizeof name, "%s%u", prefix, number);
    return name;
}

void set_many(struct actor *actor, const struct set_request *request)
{
    struct set_request each = *request;

    for (unsigned i = 0; i < MANY; i++) {
        each.name = bytes_of(numbered(request->name.data, i));
        DO(actor, timer_set, &each);
    }
}

void push_many(struct actor *actor, const struct push_request *request)
{
    for (unsigned i = 0; i < MANY; i++)
        DO(actor, task_push, request);
}

void set_concurrency(const char *queue, int64_t concurrency)
{
    struct queue_set_request request = {INTO(queue)};

    for (int i = 0; i < SETTINGS; i++)
        request.value[i] = i == SETTING_CONCURRENCY ? concurrency : SETTING_UNSET;
    DO(&admin, queue_set, &request);
}

struct answer report(struct actor *actor, enum verdict verdict)
{
    struct report_request request = actor->token;

    request.verdict = verdict;
    return ASK(actor, task_report, &request);
}

struct timer *look_up(struct actor *actor, const char *name)
{
    struct result ignored;

    result_init(&ignored);
    return timer_resolve(actor->client, NAMED(name), &ignored);
}

unsigned count_rows(struct actor *actor, enum list_subject subject, struct target target)
{
    struct result result;
    unsigned rows = 0;

    result_init(&result);

    struct listing *listing = listing_open(
        actor->client, &(struct list_request){.subject = subject, .target = target}, &result);

    REQUIRE(listing);
    for (void *row; listing_step(listing, &row);)
        rows += row != NULL;
    listing_close(listing);
    return rows;
}
