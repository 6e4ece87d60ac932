/* Corners of running out of memory that the scenario of test_each_allocation does not reach. */
#include "daemon/core/space.h"
#include "daemon/core/space_run.h"
#include "daemon/core/timer/in_flight.h"
#include "daemon/core/timer/timer_change.h"
#include "daemon/core/timer/timer_set.h"
#include "daemon/store/journal.h"
#include "tests/support/suite.h"
#include "tests/unit/memory/faults.h"

#define HOLDS(condition) REQUIRE(condition, "%s", #condition)

enum {
    THINGS = 20000
};

static void set_timer(struct client *caller, const struct set_request *request,
                      struct result *result)
{
    struct plan plan;

    plan_init(&plan, caller);
    timer_set_prepare(&plan, request, result);
    plan_apply(&plan, result);
}

START_TEST(the_pool_counts_its_things_and_gives_up_its_empty_regions_and_no_others)
{
    static void *objects[THINGS];
    struct pool pool = {0};

    for (size_t i = 0; i < THINGS; i++) {
        if (!(objects[i] = pool_allocate(&pool, POOL_BYTES_MAX)))
            return;
    }
    HOLDS(pool.allocated_bytes == (size_t)THINGS * POOL_BYTES_MAX);
    for (size_t i = 1; i < THINGS; i++)
        pool_release(objects[i]);
    HOLDS(pool.allocated_bytes == POOL_BYTES_MAX);

    int64_t unfreed = faults.unfreed;

    HOLDS(pool_trim(&pool));
    HOLDS(unfreed - faults.unfreed >= 8 << 20);
    HOLDS(!pool_trim(&pool));
    for (size_t i = 1; i < THINGS; i++)
        objects[i] = pool_allocate(&pool, POOL_BYTES_MAX);
    for (size_t i = 0; i < THINGS; i++)
        pool_release(memset(objects[i], 1, POOL_BYTES_MAX));
    HOLDS(pool_trim(&pool));
    HOLDS(!pool.regions);
}
END_TEST

START_TEST(a_slice_of_a_compaction_ends_at_the_limit_of_a_batch)
{
    static const char payload[PAYLOAD_BYTES_MAX];
    static const struct journal_limits limits = {.uncommitted_bytes = 1 << 20,
                                                 .compaction_steps = 256};
    struct core core = {.next_id = 1000};
    struct space *space = space_new(&core, (struct moment){0});
    struct journal journal;
    struct disk_budget room;
    struct result result;

    for (const char *name = "abcdefghijklmnopqrstuvwxyz"; *name; name++) {
        struct set_request request = {.name = {name, 1},
                                      .queue = bytes_of("q"),
                                      .payload = {payload, sizeof payload},
                                      .has_delay = true};

        result_init(&result);
        set_timer(&space->durable, &request, &result);
        HOLDS(result.answer.status == STATUS_OK);
    }
    disk_budget_init(&room);
    journal_open(&journal, space, &limits, &room, 1, 1, 0);
    journal_compact(&journal);
    HOLDS(journal.compacting && buffer_size(&journal.open) / sizeof payload == 16);
    journal_close(&journal);
    space_free(space);
}
END_TEST

START_TEST(a_task_stays_in_flight_when_its_timer_ends_without_memory)
{
    struct core core = {.next_id = 1000};
    struct space *space = space_new(&core, (struct moment){0});
    struct set_request request = {
        .name = bytes_of("a/b"), .queue = bytes_of("q"), .has_delay = true};
    struct result result;
    uint64_t tally = 0;

    result_init(&result);
    set_timer(&space->durable, &request, &result);
    space_run(space, 1);
    faults = (struct faults){.kind = FAULT_TOTAL, .exposed = true, .struck = true};
    timer_cancel_one(timer_find(&space->durable, request.name), true, NULL);
    faults_expose(false);
    HOLDS(faults.failures > 0 && in_flight_count(space, request.name) == 1);
    for (struct in_flight_tally walk = {0};
         in_flight_tally_step(&walk, space, bytes_of("a/"), &tally);)
        continue;
    HOLDS(tally == 1);
    result_init(&result);
    set_timer(&space->durable, &request, &result);
    HOLDS(result.answer.in_flight == 1 && list_is_empty(&space->timers.in_flight.unindexed));
    space_free(space);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("no memory");
    TCase *tests = tcase_create("no memory");

    tcase_add_test(tests, the_pool_counts_its_things_and_gives_up_its_empty_regions_and_no_others);
    tcase_add_test(tests, a_slice_of_a_compaction_ends_at_the_limit_of_a_batch);
    tcase_add_test(tests, a_task_stays_in_flight_when_its_timer_ends_without_memory);
    suite_add_tcase(suite, tests);
    return suite;
}
