/* A replay takes what a request would be refused for, unless the core cannot work with it. */
#include "daemon/core/queue/queue_settings.h"
#include "daemon/core/space.h"
#include "daemon/core/space_run.h"
#include "daemon/store/replay.h"
#include "proto/frame.h"
#include "tests/unit/support/suites.h"

#define GIVEN(field, value) .has_##field = true, .field = (value)
#define TEXT(field, text) .has_##field = true, .field = {sizeof(text) - 1, (uint8_t *)(text)}

static struct core core;
static struct space *space;
static char too_long[(64 << 10) + 2];

static void emit_nothing(struct client *client, const struct event *event)
{
    (void)client, (void)event;
}

/* Replays a batch of one record into a new space. Returns whether it was taken. */
static bool loads(Stored__Record record)
{
    struct buffer body = {0};

    core = (struct core){.next_id = 1000, .emit = emit_nothing};
    space = space_new(&core, (struct moment){0});
    record.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&stored__record__descriptor);
    ck_assert(frame_write(&body, &record.base) == 0 && encode_mark(&body, &(struct mark){0}));

    struct replay *replay = replay_new(space);
    bool is_whole =
        !replay_batch(replay, (struct bytes){(char *)buffer_data(&body), buffer_size(&body)}) &&
        !replay_finish(replay);

    replay_free(replay);
    buffer_free(&body);
    return is_whole;
}

/* The timer is due at once, on the real clock. */
static bool timer_loads(Stored__Timer timer)
{
    timer.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&stored__timer__descriptor);
    PUT(timer, id, 7);
    PUT(timer, clock, CLOCK_ID_REAL);
    if (!timer.has_name)
        PUT_BYTES(timer, name, bytes_of("t"));
    if (!timer.has_queue)
        PUT_BYTES(timer, queue, bytes_of("q"));
    return loads((Stored__Record){.kind_case = STORED__RECORD__KIND_TIMER, .timer = &timer});
}

static const Stored__Timer against_the_rules[] = {
    {GIVEN(period, 1000)},                         /* under a millisecond */
    {GIVEN(delayed, false)},                       /* neither a first deadline nor a period */
    {GIVEN(delayed, true), GIVEN(count, 5)},       /* a count without a period */
    {GIVEN(delayed, true), TEXT(tz, "UTC")},       /* a zone without cron */
    {GIVEN(delayed, true), GIVEN(grace_ns, 5)},    /* a grace without skipping */
    {GIVEN(period, 1000), GIVEN(spread_ns, 5000)}, /* a spread longer than the period */
    {GIVEN(delayed, true), GIVEN(missed, MISSED_SKIP), GIVEN(grace_ns, INT64_MAX)},
};

START_TEST(a_timer_that_a_request_could_not_set_loads_and_fires)
{
    ck_assert(timer_loads(against_the_rules[_i]));
    space_set_time(space, (struct moment){.real_ns = NS_PER_SECOND});
    space_run(space, 100);
    ck_assert_uint_eq(space->totals.durable_tasks, 1);
    space_free(space);
}
END_TEST

static const Stored__Timer unworkable[] = {
    {GIVEN(period, 0)},
    {GIVEN(period, -1)},
    {GIVEN(period, INT64_MAX)},
    {GIVEN(period, 1000), GIVEN(count, UINT64_MAX)},
    {GIVEN(period, 1000), GIVEN(count, 2), GIVEN(n, 2)},
    {GIVEN(frames, true)}, /* on a clock that has none */
    {GIVEN(dated, true)},  /* on a clock that does not tell the date */
    {GIVEN(missed, 99)},
    {GIVEN(period, 1000), GIVEN(spread_ns, -1)},
    {GIVEN(period, 1000), GIVEN(until_ns, 5)}, /* on a clock that does not tell the date */
    {TEXT(name, "a//b")},
    {TEXT(queue, "q/")},
    {TEXT(payload, too_long)},
};

START_TEST(a_timer_that_the_core_cannot_work_with_is_refused)
{
    ck_assert(!timer_loads(unworkable[_i]));
    space_free(space);
}
END_TEST

static const struct {
    int64_t value;
    uint32_t which;
    bool loads;
} settings[] = {
    {2000000, SETTING_CONCURRENCY, true},
    {1000, SETTING_LEASE, true},
    {0, SETTING_LEASE, false},
    {-5, SETTING_BACKOFF, false},
    {INT64_MAX, SETTING_BACKOFF_MAX, false},
    {INT64_C(1) << 32, SETTING_ATTEMPTS, false},
    {9, SETTING_ON_DEAD, false},
};

START_TEST(a_queue_setting_loads_unless_the_core_cannot_work_with_it)
{
    Stored__Rule__Setting setting = STORED__RULE__SETTING__INIT;
    Stored__Rule rule = STORED__RULE__INIT;

    PUT(setting, which, settings[_i].which);
    PUT(setting, value, settings[_i].value);
    PUT_BYTES(rule, name, bytes_of("q"));
    rule.settings = &(Stored__Rule__Setting *){&setting};
    rule.n_settings = 1;
    ck_assert_int_eq(loads((Stored__Record){.kind_case = STORED__RECORD__KIND_RULE, .rule = &rule}),
                     settings[_i].loads);
    if (settings[_i].loads)
        ck_assert_int_eq(queue_settings_resolve(space, bytes_of("q")).value[setting.which],
                         setting.value);
    space_free(space);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("replay");
    TCase *tests = tcase_create("replay");

    tcase_add_loop_test(tests, a_timer_that_a_request_could_not_set_loads_and_fires, 0,
                        sizeof against_the_rules / sizeof *against_the_rules);
    tcase_add_loop_test(tests, a_timer_that_the_core_cannot_work_with_is_refused, 0,
                        sizeof unworkable / sizeof *unworkable);
    tcase_add_loop_test(tests, a_queue_setting_loads_unless_the_core_cannot_work_with_it, 0,
                        sizeof settings / sizeof *settings);
    suite_add_tcase(suite, tests);
    return suite;
}
