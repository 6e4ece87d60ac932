#include "tests/unit/core/random_requests.h"

#include "daemon/core/clock/clock.h"

#define PICK(dice, array) ((array)[roll(dice, COUNT_OF(array))])

static const char *const timers[] = {"a/1", "a/2", "a/b/1", "a/b/2", "a/b/300", "c/1", "c/2", "d"};
static const char *const groups[] = {"/", "a/", "a/b/", "c/"};
static const char *const clocks[] = {"m", "n", "x", "g/y", "g/z", "real", "wall"};
static const char *const queues[] = {"q/1", "q/2", "r"};
static const char *const routes[] = {"q/1", "q/", "r", "/"};
static const char *const scopes[] = {NULL, NULL, NULL, "all", "all", "game", "other"};

static uint32_t roll(struct dice *dice, uint32_t bound)
{
    return random_below(&dice->state, bound);
}

static bool one_in(struct dice *dice, uint32_t n)
{
    return roll(dice, n) == 0;
}

static int64_t some_time(struct dice *dice)
{
    return (int64_t)roll(dice, 40) * 50 * NS_PER_MILLISECOND;
}

static struct target some_target(struct dice *dice, const char *name)
{
    return (struct target){.name = bytes_of(name), .client = bytes_of(PICK(dice, scopes))};
}

static struct target some_clock(struct dice *dice)
{
    return some_target(dice, PICK(dice, clocks));
}

/* A few seconds either side of the date, which is also where dated clocks start. */
static int64_t some_date(struct dice *dice)
{
    return world.now.wall_ns + 4 * some_time(dice) - SECONDS(3);
}

static void make_dated(struct dice *dice, struct set_request *request)
{
    static const char *const crons[] = {"* * * * * *", "*/3 * * * * *", "@hourly"};
    static const char *const zones[] = {NULL, "America/New_York", "Nowhere"};

    if (request->has_period && one_in(dice, 2)) {
        request->has_period = false;
        request->period = 0;
        request->cron = bytes_of(PICK(dice, crons));
        request->tz = bytes_of(PICK(dice, zones));
    }
    if (one_in(dice, 2))
        request->clock = bytes_of(NULL);
    request->has_at_ns = !request->cron.data || one_in(dice, 4);
    request->at_ns = request->has_at_ns ? some_date(dice) : 0;
    request->has_delay = !request->has_at_ns && one_in(dice, 4);
    if (request->has_period && one_in(dice, 4)) {
        request->has_period = false;
        request->period = 0;
        request->has_every_days = true;
        request->every_days = 1 + roll(dice, 2);
    }
    request->has_until_ns = one_in(dice, 4);
    request->until_ns = request->has_until_ns ? some_date(dice) + some_time(dice) : 0;
}

static struct set_request some_timer(struct dice *dice)
{
    struct set_request request = {.has_delay = true};

    request.name = bytes_of(PICK(dice, timers));
    request.clock = bytes_of(PICK(dice, clocks));
    request.queue = bytes_of(one_in(dice, 3) ? PICK(dice, queues) : NULL);
    request.frames = one_in(dice, 5);
    request.delay = request.frames ? roll(dice, 4) : some_time(dice);
    request.has_period = one_in(dice, 2);
    if (request.has_period)
        request.period = request.frames ? 1 + roll(dice, 3) : SECONDS(1) / 4 + some_time(dice);
    request.has_count = request.has_period && !one_in(dice, 4);
    request.count = request.has_count ? 1 + roll(dice, 5) : 0;
    request.priority = (int32_t)roll(dice, 3) - 1;
    request.missed = roll(dice, 4);
    request.if_exists = roll(dice, 4);
    request.paused = one_in(dice, 10);
    request.has_spread_ns = one_in(dice, 8);
    request.spread_ns = request.has_spread_ns ? some_time(dice) / 2 : 0;
    if (one_in(dice, 3))
        make_dated(dice, &request);
    return request;
}

static void send_tagged(struct dice *dice, struct actor *actor, struct set_request request)
{
    request.tag = ++dice->last_tag;
    REQUIRE(request.tag < TAGS_MAX);
    SEND(actor, timer_set, &request);
    if (actor->result.tracked)
        dice->note_tracked(actor, request.tag);
}

static void set(struct dice *dice, struct actor *actor)
{
    struct set_request request = some_timer(dice);
    /* A crowd makes the operations that meet it take several slices. */
    unsigned crowd = one_in(dice, 12) ? 700 : 0;
    const char *group = groups[1 + roll(dice, 3)];

    send_tagged(dice, actor, request);
    for (unsigned i = 0; i < crowd; i++) {
        request.name = bytes_of(numbered(group, i));
        send_tagged(dice, actor, request);
    }
}

static void change_timer(struct dice *dice, struct actor *actor)
{
    struct target target = some_target(dice, PICK(dice, timers));
    struct shift_request shift = {target, .has_by = true, .by = some_time(dice) - SECONDS(1)};
    bool flag = one_in(dice, 2);
    uint32_t kind = roll(dice, 5);

    if (flag)
        shift = (struct shift_request){target, .has_by_share = true, .min = some_time(dice),
                                       .by_share = (int64_t)roll(dice, 2000000) - SCALE_ONE};
    if (kind == 0)
        SEND(actor, timer_cancel, CANCEL(target, .keep_fired = flag));
    else if (kind == 1)
        SEND(actor, timer_pause, PAUSE(target));
    else if (kind == 2)
        SEND(actor, timer_resume, target);
    else if (kind == 3)
        SEND(actor, timer_fire_now, target, flag);
    else
        SEND(actor, timer_shift, &shift);
}

static void change_group(struct dice *dice, struct actor *actor)
{
    struct target target = some_target(dice, PICK(dice, groups));
    bool narrow = one_in(dice, 3);
    bool flag = one_in(dice, 2);
    struct shift_request shift = {target, .has_by = true, .by = some_time(dice) - SECONDS(2),
                                  .dated = flag};
    uint32_t kind = roll(dice, 10);

    if (kind == 0)
        SEND(actor, timer_cancel, CANCEL(target, .has_min_priority = narrow, .keep_fired = flag));
    else if (kind == 1)
        SEND(actor, timer_cancel, CANCEL(target, ON("x"), .dry_run = flag));
    else if (kind == 2)
        SEND(actor, timer_pause, PAUSE(target, .has_min_priority = narrow, .ephemeral = flag));
    else if (kind < 5)
        SEND(actor, timer_shift, &shift);
    else
        SEND(actor, timer_resume, target);
}

static void create_clock(struct dice *dice, struct actor *actor)
{
    struct clock_create_request request = {.scale = SCALE_ONE};

    request.name = bytes_of(PICK(dice, clocks));
    request.manual = request.name.data[0] == 'm' || request.name.data[0] == 'n';
    request.parent = bytes_of(request.manual ? NULL : PICK(dice, clocks));
    request.ephemeral = one_in(dice, 3);
    request.has_fps = one_in(dice, 3);
    request.while_held = one_in(dice, 5);
    request.fps = request.has_fps ? 3 : 0;
    request.follow = one_in(dice, 2);
    request.dated = request.has_start_ns = one_in(dice, 2);
    request.start_ns = request.dated ? some_date(dice) : 0;
    SEND(actor, clock_create, &request);
}

static void change_clock(struct dice *dice, struct actor *actor)
{
    static const int64_t scales[] = {0, 333333, SCALE_ONE, 2500000};
    struct target target = some_clock(dice);
    int64_t scale = PICK(dice, scales);
    bool flag = one_in(dice, 4);
    int64_t for_ns = SECONDS(roll(dice, 4));
    uint32_t kind = roll(dice, 9);

    if (kind == 0 && one_in(dice, 3))
        target.name = bytes_of(one_in(dice, 4) ? "/" : "g/");
    if (kind == 0)
        SEND(actor, clock_remove, target, !flag);
    else if (kind == 1)
        SEND(actor, clock_scale, target, scale);
    else if (kind < 4)
        SEND(actor, clock_scale_for, target, scale, for_ns);
    else if (kind < 6)
        SEND(actor, clock_hold, target.name, !flag);
    else
        SEND(actor, clock_pause, target, flag);
}

static void move_clock(struct dice *dice, struct actor *actor)
{
    static const enum advance_mode modes[] = {ADVANCE_WALK, ADVANCE_WALK, ADVANCE_JUMP,
                                              ADVANCE_STEP, ADVANCE_SETTLE};
    struct target target = some_clock(dice);
    int64_t amount = some_time(dice);

    if (one_in(dice, 2))
        SEND(actor, clock_tick, target, amount, 1 + roll(dice, 3));
    else
        SEND(actor, clock_advance, target, amount, PICK(dice, modes));
}

static void push(struct dice *dice, struct actor *actor)
{
    struct push_request request = {INTO(PICK(dice, queues))};

    request.kind = roll(dice, 4);
    request.priority = (int32_t)roll(dice, 3) - 1;
    request.ephemeral = one_in(dice, 3);
    request.report_end = true;
    if (request.kind == TASK_SLEEP) {
        request.clock = bytes_of(PICK(dice, clocks));
        request.sleep_ns = some_time(dice);
    }
    for (unsigned count = one_in(dice, 40) ? 600 : 1; count > 0; count--) {
        request.tag = ++dice->last_tag;
        REQUIRE(request.tag < TAGS_MAX);
        task_push(begin_request(actor), &request, &actor->result);
        if (actor->result.tracked)
            dice->note_tracked(actor, request.tag);
        end_request(actor);
    }
}

static void work(struct dice *dice, struct actor *actor)
{
    struct report_request request = actor->token;
    struct bytes route = bytes_of(PICK(dice, routes));
    uint32_t kind = roll(dice, 8);

    request.verdict = VERDICT_DONE + roll(dice, 5);
    request.after_ns = request.verdict == VERDICT_RELEASE && one_in(dice, 2) ? some_time(dice) : 0;
    if (kind == 0)
        SEND(actor, task_cancel_by_id, request.task, bytes_of("no"));
    else if (kind == 1)
        SEND(actor, task_retry, request.task);
    else if (kind == 2)
        SEND(actor, worker_serve, route, roll(dice, 4), 0);
    else
        SEND(actor, task_report, &request);
}

static void configure_queue(struct dice *dice, struct actor *actor)
{
    struct queue_set_request request = {INTO(PICK(dice, routes))};

    request.value[SETTING_CONCURRENCY] = 1 + roll(dice, 3);
    request.value[SETTING_LEASE] = SECONDS(1) + some_time(dice);
    request.value[SETTING_ATTEMPTS] = 1 + roll(dice, 3);
    request.value[SETTING_BACKOFF] = SECONDS(roll(dice, 2));
    request.value[SETTING_BACKOFF_MAX] = SETTING_UNSET;
    request.value[SETTING_ON_DEAD] = one_in(dice, 10);
    request.lease_clock = bytes_of(PICK(dice, clocks));
    request.has_rate = one_in(dice, 2);
    if (request.has_rate && one_in(dice, 2))
        request.rate = (struct rate_limit){1 + roll(dice, 400), SECONDS(1 + roll(dice, 3))};
    SEND(actor, queue_set, &request);
}

static void change_queue(struct dice *dice, struct actor *actor)
{
    struct bytes route = bytes_of(PICK(dice, routes));
    struct watch_request request = {.name = route, .subject = roll(dice, 2)};
    struct dead_tasks_request dead = {.queue = route, .limit = roll(dice, 3)};
    uint32_t kind = roll(dice, 5);

    dead.forgets = one_in(dice, 2);
    dead.dry_run = one_in(dice, 4);
    request.stop = one_in(dice, 3);
    if (kind == 0)
        SEND(actor, queue_clear, route, bytes_of(NULL));
    else if (kind == 1)
        SEND(actor, queue_pause, route, one_in(dice, 6));
    else if (kind == 2)
        SEND(actor, watch, &request);
    else if (kind == 3)
        SEND(actor, dead_tasks, &dead);
    else
        configure_queue(dice, actor);
}

void send_random_request(struct dice *dice, struct actor *actor)
{
    static void (*const kinds[])(struct dice *, struct actor *) = {
        set,        set,        set,  change_timer, change_group, create_clock, change_clock,
        move_clock, move_clock, push, work,         work,         change_queue,
    };

    PICK(dice, kinds)(dice, actor);
}

struct list_request random_listing(struct dice *dice, const struct actor *actor)
{
    struct list_request request = {.subject = LIST_TIMERS + roll(dice, LIST_FORECAST)};
    bool by_task = one_in(dice, 3) && actor->token.task;

    if (request.subject == LIST_TIMERS || request.subject == LIST_CLOCKS)
        request.target = OF("all", "/");
    else if ((request.subject == LIST_CAUSES || request.subject == LIST_HISTORY) && by_task)
        request.task = actor->token.task;
    else if (request.subject == LIST_CAUSES)
        request.target = OF("all", one_in(dice, 2) ? PICK(dice, timers) : PICK(dice, queues));
    else if (request.subject == LIST_HISTORY)
        request.target = NAMED(one_in(dice, 2) ? PICK(dice, timers) : PICK(dice, groups));
    if (request.subject == LIST_TASKS) {
        request.task_state = (int)roll(dice, TASK_DEAD + 1);
        request.has_limit = one_in(dice, 2);
        request.limit = 1 + roll(dice, 200);
    }
    if (request.subject == LIST_HISTORY) {
        request.has_limit = one_in(dice, 2);
        request.limit = 1 + roll(dice, 200);
        request.has_since = one_in(dice, 2);
        request.since_ns = some_time(dice);
    }
    return request;
}

void step_date_at_random(struct dice *dice)
{
    static const int64_t steps[] = {SECONDS(-4 * 3600), SECONDS(-5), SECONDS(5), SECONDS(60)};

    step_date(world.now.wall_ns + PICK(dice, steps));
}
