/*
 * Each changing operation is done in two halves: see daemon/core/plan.h. A request that is prepared
 * and abandoned leaves the space as it was, and a request that is prepared is applied even if no
 * more memory can be had.
 */
#include "daemon/core/inspect/history.h"
#include "daemon/core/queue/task.h"
#include "daemon/core/space_run.h"
#include "daemon/service/request/request.h"
#include "tests/support/suite.h"
#include "tests/unit/memory/faults.h"
#include "tests/unit/memory/snapshot.h"
#include "tests/unit/support/requests.h"
#include "tests/unit/support/rig.h"

#define HOLDS(condition) REQUIRE(condition, "sample %d: %s", sample_number, #condition)

#define STEP(NAME, member, Type, ...)                                                              \
    MESSAGE(Step, step, .op_case = TIMERD__STEP__OP_##NAME,                                        \
            .member = MESSAGE(Type, member, __VA_ARGS__))

enum {
    RUNNING_TASK = 9001,
    DEAD_TASK = 9002,
    NEW_TASK = 9003
};

/* What the space holds before each sample. */
static const Timerd__Request scene[] = {
    CREATE("world", WITH(manual, true)),
    CREATE("zone", TEXT(parent, "world")),
    CREATE("online", TEXT(parent, "world"), WITH(while_held, true), WITH(follow, true)),
    REQUEST(CLOCK_SCALE, clock_scale, ClockScale, TEXT(name, "online"), WITH(for_ns, HOUR)),
    SET("city/wall", WITH(delay, HOUR), TEXT(queue, "build"), TEXT(clock, "zone")),
    SET("city/tax", WITH(period, HOUR), TEXT(queue, "taxes")),
    FIRE("city/tax"),
    SET("city/toll", WITH(period, HOUR), TEXT(queue, "tolls"), TEXT(payload, "old")),
    FIRE("city/toll"),
    SET("city/toll", WITH(period, HOUR), TEXT(queue, "tolls"),
        WITH(if_exists, TIMERD__IF_EXISTS__UPDATE)),
    SET("frozen/lake", WITH(delay, HOUR), TEXT(queue, "build"), WITH(paused, true)),
    REQUEST(PAUSE, pause, Pause, TEXT(name, "frozen/")),
    REQUEST(QUEUE_PAUSE, queue_pause, QueuePause, TEXT(queue, "tolls"), WITH(paused, true)),
    IMPORT(WITH(id, RUNNING_TASK), INTO("work")),
    IMPORT(WITH(id, DEAD_TASK), INTO("graves"), WITH(dead, true)),
    REQUEST(SERVE, serve, Serve, TEXT(queue, "work")),
    CREATE("away/clock", TEXT(parent, "zone")),
    SET("away/tax", WITH(period, HOUR), TEXT(queue, "taxes"), TEXT(clock, "away/clock")),
    FIRE("away/tax"),
    REQUEST(PAUSE, pause, Pause, TEXT(name, "away/")),
    REQUEST(QUEUE_PAUSE, queue_pause, QueuePause, TEXT(queue, "away/mail"), WITH(paused, true)),
    REQUEST(PACK, pack, Pack, TEXT(group, "away/"), TEXT(queue, "moves")),
    REQUEST(SERVE, serve, Serve, TEXT(queue, "moves")),
    CREATE("city/clock", TEXT(parent, "zone")),
    REQUEST(QUEUE_PAUSE, queue_pause, QueuePause, TEXT(queue, "city/mail"), WITH(paused, true)),
};

/* The second step takes a name whose group goes with the first step's timer. */
static Timerd__Step *steps[] = {
    STEP(CANCEL, cancel, Cancel, TEXT(name, "frozen/lake")),
    STEP(SET, set, Set, TEXT(name, "frozen/lake"), WITH(delay, HOUR), TEXT(queue, "new/queue")),
    STEP(CLOCK_CREATE, clock_create, ClockCreate, TEXT(name, "buff"), WITH(follow, true)),
    STEP(CLOCK_SCALE, clock_scale, ClockScale, TEXT(name, "buff"), WITH(for_ns, HOUR)),
    STEP(SET, set, Set, TEXT(name, "new/wall"), WITH(delay, HOUR), TEXT(queue, "build"),
         TEXT(clock, "buff")),
    STEP(CANCEL, cancel, Cancel, TEXT(name, "city/tax")),
    STEP(PUSH, push, Push, TEXT(queue, "taxes"), WITH(report_end, true)),
    STEP(TASK_CANCEL, task_cancel, TaskCancel, WITH(task, RUNNING_TASK)),
};

/* Each of these changes something. A report gets its fence when the scene has been played. */
static const Timerd__Request samples[] = {
    SET("hero/buff/haste", WITH(delay, HOUR), TEXT(clock, "zone")),
    SET("new/group/timer", WITH(delay, HOUR), TEXT(queue, "new/queue"), TEXT(payload, "stone")),
    SET("city/fair", TEXT(cron, "@daily"), TEXT(tz, "Asia/Tokyo"), TEXT(queue, "build")),
    SET("city/tax", WITH(delay, HOUR), TEXT(queue, "build")),
    SET("ruin", WITH(delay, HOUR), TEXT(queue, "build"),
        .past = MESSAGE(TimerPast, timer_past, WITH(id, 20000))),
    REQUEST(CANCEL, cancel, Cancel, TEXT(name, "city/tax")),
    REQUEST(CANCEL, cancel, Cancel, TEXT(name, "city/")),
    REQUEST(SHIFT, shift, Shift, TEXT(name, "city/wall"), WITH(by, HOUR)),
    REQUEST(SHIFT, shift, Shift, TEXT(name, "city/wall"), WITH(by_share, -10000)),
    REQUEST(SHIFT, shift, Shift, TEXT(name, "city/"), WITH(by, HOUR)),
    REQUEST(PAUSE, pause, Pause, TEXT(name, "city/wall")),
    REQUEST(PAUSE, pause, Pause, TEXT(name, "city/")),
    REQUEST(PAUSE, pause, Pause, TEXT(name, "city/"), WITH(ephemeral, true)),
    REQUEST(PAUSE, pause, Pause, TEXT(name, "frozen/"), WITH(min_priority, 5)),
    REQUEST(RESUME, resume, Resume, TEXT(name, "frozen/lake")),
    REQUEST(RESUME, resume, Resume, TEXT(name, "frozen/")),
    FIRE("city/wall"), /* it becomes a new task */
    FIRE("city/tax"),  /* it is merged into a task */
    FIRE("city/toll"), /* it is merged into a task, whose payload changes */
    CREATE("zone/east", TEXT(parent, "zone"), WITH(follow, true)),
    CREATE("hero", WITH(ephemeral, true)),
    CREATE("night", WITH(freeze, true)),
    CREATE("play", WITH(while_held, true)),
    CREATE("buffed", .past = MESSAGE(ClockPast, clock_past, WITH(scale_left_ns, HOUR))),
    REQUEST(CLOCK_SCALE, clock_scale, ClockScale, TEXT(name, "zone"), WITH(for_ns, HOUR)),
    REQUEST(CLOCK_SCALE, clock_scale, ClockScale, TEXT(name, "online"), WITH(for_ns, 5)),
    REQUEST(CLOCK_SCALE, clock_scale, ClockScale, TEXT(name, "online")),
    REQUEST(CLOCK_HOLD, clock_hold, ClockHold, TEXT(name, "online"), WITH(held, true)),
    REQUEST(CLOCK_SCALE, clock_scale, ClockScale, TEXT(name, "zone"), WITH(scale, 5)),
    REQUEST(CLOCK_PAUSE, clock_pause, ClockPause, TEXT(name, "zone"), WITH(paused, true)),
    REQUEST(CLOCK_REMOVE, clock_remove, ClockRemove, TEXT(name, "world"), WITH(force, true)),
    REQUEST(CLOCK_REMOVE, clock_remove, ClockRemove, TEXT(name, "/"), WITH(force, true)),
    REQUEST(CLOCK_TICK, clock_tick, ClockTick, TEXT(name, "world"), WITH(dt_ns, HOUR)),
    REQUEST(CLOCK_ADVANCE, clock_advance, ClockAdvance, TEXT(name, "world"), WITH(by_ns, HOUR),
            WITH(mode, TIMERD__CLOCK_ADVANCE__MODE__JUMP)),
    PUSH("new/queue", TEXT(payload, "wood"), WITH(report_end, true)),
    PUSH("nap", WITH(kind, TIMERD__TASK_KIND__SLEEP), WITH(sleep_ns, HOUR), TEXT(clock, "zone")),
    IMPORT(WITH(id, NEW_TASK), INTO("lost"), TEXT(reason, "rust"), TEXT(timer, "gone/timer"),
           .fire = MESSAGE(Fire, fire, WITH(id, 30000), WITH(n, 1))),
    REQUEST(REPORT, report, Report, WITH(task, RUNNING_TASK),
            WITH(verdict, TIMERD__REPORT__VERDICT__DONE)),
    REQUEST(REPORT, report, Report, WITH(task, RUNNING_TASK),
            WITH(verdict, TIMERD__REPORT__VERDICT__FAILED)),
    REQUEST(TASK_CANCEL, task_cancel, TaskCancel, WITH(task, RUNNING_TASK)),
    REQUEST(TASK_RETRY, task_retry, TaskRetry, WITH(task, DEAD_TASK)),
    REQUEST(QUEUE_SET, queue_set, QueueSet, TEXT(queue, "new/queue"),
            .settings = MESSAGE(QueueSettings, queue_settings, WITH(attempts, 3),
                                TEXT(lease_clock, "zone"))),
    REQUEST(QUEUE_PAUSE, queue_pause, QueuePause, TEXT(queue, "work"), WITH(paused, true)),
    REQUEST(QUEUE_PAUSE, queue_pause, QueuePause, TEXT(queue, "tolls"), WITH(paused, false)),
    REQUEST(QUEUE_CLEAR, queue_clear, QueueClear, TEXT(queue, "taxes")),
    REQUEST(QUEUE_SET, queue_set, QueueSet, TEXT(queue, "new/queue"),
            .settings =
                MESSAGE(QueueSettings, queue_settings, WITH(rate, 3), TEXT(lease_clock, "zone"))),
    REQUEST(REPORT, report, Report, WITH(task, RUNNING_TASK),
            WITH(verdict, TIMERD__REPORT__VERDICT__RELEASE), WITH(after_ns, HOUR)),
    {.op_case = TIMERD__REQUEST__OP_QUEUE_RETRY,
     .queue_retry = MESSAGE(DeadTasks, dead_tasks, TEXT(queue, "graves"))},
    {.op_case = TIMERD__REQUEST__OP_QUEUE_CLEAR_DEAD,
     .queue_clear_dead = MESSAGE(DeadTasks, dead_tasks, TEXT(queue, "/"))},
    REQUEST(PACK, pack, Pack, TEXT(group, "city/"), TEXT(queue, "new/queue")),
    REQUEST(PACK, pack, Pack, TEXT(group, "frozen/"), TEXT(queue, "moves")),
    REQUEST(UNPACK, unpack, Unpack, ),
    REQUEST(PUT_BACK, put_back, PutBack, ),
    REQUEST(TRANSACTION, transaction, Transaction, .n_steps = sizeof steps / sizeof(void *),
            .steps = steps),
    REQUEST(REMOVE_SPACE, remove_space, RemoveSpace, ),
};

static const struct handler *const handlers[] = {
#define OPERATION(NAME, member, ...) [TIMERD__REQUEST__OP_##NAME] = &member##_handler,
#include "proto/operations.def"
#undef OPERATION
};

static int sample_number;
static struct session *session; /* the only client of its space */
static size_t records;

static void count_record(void *context, enum change_type type, const void *object)
{
    (void)context, (void)type, (void)object;
    records++;
}

static void setup(void)
{
    rig_setup();
    service.core.pool =
        NULL; /* so that each object is an allocation, which is counted and can fail */
    service.core.history = history_new(0);
    session = add_session("plans");
    for (size_t i = 0; i < sizeof scene / sizeof *scene; i++)
        send_request(session, scene[i]);
    run_until_idle();
    ck_assert_uint_eq(read_all(session).answers, sizeof scene / sizeof *scene);
}

/* What has left the core: replies, records and history. Prepare must add to none of them. */
static size_t count_told(void)
{
    struct history_walk walk;
    struct history_place place;
    size_t told = buffer_size(&session->io.output) + records;

    history_walk_start(&walk, service.core.history, INT64_MIN);
    while (history_walk_next(&walk, service.core.history, &place))
        told++;
    return told;
}

/* All rows of the space's listings, and then its counts, which the quotas go by. */
static void describe_space(struct text *text)
{
    const struct space *space = session->client->space;

    snapshot_take(text, &service, false);
    for (size_t i = 0; i < sizeof space->totals; i++)
        text_add(text, "%x.", ((const unsigned char *)&space->totals)[i]);
    text_add(text, "\n%zu queues, %zu in flight, %d jobs, heartbeat %d, next run %lld\n",
             space->queues.by_name.count, (size_t)space->timers.in_flight.count,
             !list_is_empty(&space->jobs.all), clocks_need_heartbeat(space),
             (long long)space_next_run(space));
}

/* Gives an unpack or a put-back the task of the scene's pack. */
static void refer_to_move(const Timerd__Request *request)
{
    const struct queue *moves =
        name_tree_find(&session->client->space->queues.by_name, bytes_of("moves"));
    const struct task *task = list_first(&moves->tasks, struct task, queue_link);

    arena_reset(&service.request_arena);
    if (request->op_case == TIMERD__REQUEST__OP_UNPACK)
        PUT_BYTES(*request->unpack, payload, task_payload(task));
    if (request->op_case == TIMERD__REQUEST__OP_PUT_BACK) {
        PUT(*request->put_back, task, task->alarm.id);
        PUT(*request->put_back, fence, task->fence);
    }
}

static void try_to_prepare(const Timerd__Request *request, struct plan *plan, struct result *result)
{
    struct call call = {.session = session,
                        .client = session->client,
                        .request = request,
                        .operation = operation_of(request->op_case),
                        .target = operation_target(request),
                        .result = result};

    if (request->op_case == TIMERD__REQUEST__OP_REPORT)
        PUT(*request->report, fence, task_find(call.client->space, RUNNING_TASK)->fence);
    refer_to_move(request);
    result_init(result);
    plan_init(plan, call.client);
    handlers[request->op_case]->prepare(&call, plan);
}

static void prepare(const Timerd__Request *request, struct plan *plan, struct result *result)
{
    try_to_prepare(request, plan, result);
    REQUIRE(plan->apply, "sample %d changes nothing: %s", sample_number, result->message);
}

START_TEST(an_abandoned_request_leaves_the_space_as_it_was)
{
    static struct text before;
    static struct text after;
    size_t told = count_told();
    int64_t held[2];
    struct result result;
    struct plan plan;

    sample_number = _i;
    describe_space(&before);
    session->client->space->changes.record = count_record;
    /* The first round may leave a table or a cache larger. The second must keep no memory. */
    for (int round = 0; round < 2; round++) {
        prepare(&samples[_i], &plan, &result);
        plan_abandon(&plan);
        held[round] = faults.unfreed;
    }
    session->client->space->changes.record = NULL;
    describe_space(&after);
    HOLDS(count_told() == told);
    HOLDS(held[1] == held[0]);
    REQUIRE(!text_surplus(&after, &before), "sample %d has left: %s", _i,
            text_surplus(&after, &before));
    HOLDS(!text_surplus(&before, &after));
}
END_TEST

START_TEST(a_request_that_finds_no_memory_says_so_and_leaves_the_space_as_it_was)
{
    static struct text before;
    static struct text after;
    struct result result;
    struct plan plan;

    sample_number = _i;
    describe_space(&before);
    for (uint64_t nth = 1; nth == 1 || faults.struck; nth++) {
        faults_plan(FAULT_ONCE, nth);
        faults_expose(true);
        try_to_prepare(&samples[_i], &plan, &result);
        faults_expose(false);
        HOLDS(plan.apply || result.no_memory);
        plan_abandon(&plan);
        describe_space(&after);
        HOLDS(!text_surplus(&after, &before) && !text_surplus(&before, &after));
    }
}
END_TEST

START_TEST(a_prepared_request_is_applied_without_memory)
{
    static struct text before;
    static struct text after;
    struct result result;
    struct plan plan;

    sample_number = _i;
    describe_space(&before);
    prepare(&samples[_i], &plan, &result);
    faults = (struct faults){.kind = FAULT_TOTAL, .exposed = true, .struck = true};
    plan_apply(&plan, &result);
    faults_expose(false);
    HOLDS(result.answer.status == STATUS_OK);
    step_answers_release(result.steps);
    describe_space(&after);
    HOLDS(text_surplus(&after, &before) || text_surplus(&before, &after));
}
END_TEST

START_TEST(each_changing_operation_has_a_sample)
{
    for (size_t op = 0; op < sizeof handlers / sizeof(void *); op++) {
        bool has_sample = false;

        for (size_t i = 0; i < sizeof samples / sizeof *samples; i++)
            has_sample |= samples[i].op_case == op;
        if (handlers[op]) {
            REQUIRE(has_sample == (handlers[op]->prepare != NULL), "operation %zu needs a sample",
                    op);
            REQUIRE(has_sample != (handlers[op]->handle != NULL), "operation %zu needs one handler",
                    op);
        }
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("plans");
    TCase *tests = tcase_create("plans");
    int count = sizeof samples / sizeof *samples;

    tcase_add_checked_fixture(tests, setup, rig_teardown);
    tcase_add_loop_test(tests, an_abandoned_request_leaves_the_space_as_it_was, 0, count);
    tcase_add_loop_test(tests, a_prepared_request_is_applied_without_memory, 0, count);
    tcase_add_loop_test(
        tests, a_request_that_finds_no_memory_says_so_and_leaves_the_space_as_it_was, 0, count);
    tcase_add_test(tests, each_changing_operation_has_a_sample);
    suite_add_tcase(suite, tests);
    return suite;
}
