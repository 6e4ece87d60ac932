/* Who gets how much of the headroom, and how it comes back. */
#include "daemon/core/headroom.h"
#include "daemon/core/timer/in_flight_index.h"
#include "daemon/core/timer/timer_change.h"
#include "daemon/core/timer/timer_set.h"
#include "daemon/store/journal.h"
#include "tests/support/suite.h"
#include "tests/unit/memory/faults.h"

#define HOLDS(condition) REQUIRE(condition, "%s", #condition)

enum {
    PIECE_BYTES = 64 << 10,
    THINGS = 20000,
};

static struct headroom headroom;
static struct pool pool;

/* It is whole, and not a byte else is free. */
static void fill_memory(void)
{
    headroom_init(&headroom, &pool, (size_t)HEADROOM_PIECES * PIECE_BYTES);
    headroom_refill(&headroom);
    faults = (struct faults){.kind = FAULT_CAPPED, .exposed = true, .struck = true};
}

static int draw_all(enum demand demand)
{
    int draws = 0;

    while (headroom_draw(&headroom, demand))
        draws++;
    return draws;
}

START_TEST(each_demand_leaves_a_share_for_those_that_matter_more)
{
    fill_memory();
    HOLDS(draw_all(DEMAND_GROWTH) == 0);
    HOLDS(headroom_allows(&headroom, DEMAND_GROWTH));
    HOLDS(draw_all(DEMAND_UPKEEP) == 16);
    HOLDS(!headroom_allows(&headroom, DEMAND_GROWTH));
    HOLDS(headroom_allows(&headroom, DEMAND_UPKEEP));
    HOLDS(draw_all(DEMAND_TRAFFIC) == 8);
    HOLDS(!headroom_allows(&headroom, DEMAND_UPKEEP));
    HOLDS(draw_all(DEMAND_STORE) == 8);
    headroom_refill(&headroom);
    HOLDS(headroom_allows(&headroom, DEMAND_GROWTH));
    headroom_free(&headroom);
    faults_expose(false);
}
END_TEST

START_TEST(a_few_pieces_are_excused_while_the_load_is_below_its_peak)
{
    static const struct {
        int lacking;
        int eased;
        bool allows;
    } cases[] = {{2, 1, false}, {2, 2, true}, {4, 4, true}, {5, 100, false}};

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        fill_memory();
        while (headroom.lacking < cases[i].lacking)
            headroom_draw(&headroom, DEMAND_UPKEEP);
        headroom_note_load(&headroom, (uint64_t)100 * PIECE_BYTES);
        headroom_note_load(&headroom, (uint64_t)(100 - cases[i].eased) * PIECE_BYTES);
        HOLDS(headroom_allows(&headroom, DEMAND_GROWTH) == cases[i].allows);
        headroom_free(&headroom);
        faults_expose(false);
    }
}
END_TEST

/* Under ASan the pool hands out nothing. */
START_TEST(the_pool_gives_up_its_empty_regions_and_no_others)
{
    static char *objects[THINGS];

    for (size_t i = 0; i < THINGS; i++) {
        if (!(objects[i] = pool_allocate(&pool, POOL_BYTES_MAX)))
            return;
    }
    fill_memory();
    HOLDS(!headroom_allocate(&headroom, DEMAND_GROWTH, 1));
    for (size_t i = 1; i < THINGS; i++)
        pool_release(objects[i]);
    HOLDS(headroom_draw(&headroom, DEMAND_GROWTH));
    HOLDS(faults.free_bytes >= 8 << 20);
    HOLDS(!headroom_draw(&headroom, DEMAND_GROWTH));
    HOLDS(headroom.lacking == 0);

    faults_expose(false);
    for (size_t i = 1; i < THINGS; i++)
        objects[i] = pool_allocate(&pool, POOL_BYTES_MAX);
    for (size_t i = 0; i < THINGS; i++)
        pool_release(memset(objects[i], 1, POOL_BYTES_MAX));
    HOLDS(pool_trim(&pool));
    HOLDS(!pool.regions);
    headroom_free(&headroom);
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
        timer_set(&space->durable, &request, &result);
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
    timer_set(&space->durable, &request, &result);
    space_run(space, 1);
    faults = (struct faults){.kind = FAULT_TOTAL, .exposed = true, .struck = true};
    timer_cancel_one(timer_find(&space->durable, request.name), true, NULL);
    faults_expose(false);
    HOLDS(faults.failures > 0 && in_flight_count(space, request.name) == 1);
    HOLDS(in_flight_tally_run(&(struct in_flight_tally){0}, space, bytes_of("a/"), &tally,
                              &(int){10}));
    HOLDS(tally == 1);
    result_init(&result);
    timer_set(&space->durable, &request, &result);
    HOLDS(result.answer.in_flight == 1 && list_is_empty(&space->in_flight_index.strays));
    space_free(space);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("headroom");
    TCase *tests = tcase_create("headroom");

    tcase_add_test(tests, each_demand_leaves_a_share_for_those_that_matter_more);
    tcase_add_test(tests, a_few_pieces_are_excused_while_the_load_is_below_its_peak);
    tcase_add_test(tests, the_pool_gives_up_its_empty_regions_and_no_others);
    tcase_add_test(tests, a_slice_of_a_compaction_ends_at_the_limit_of_a_batch);
    tcase_add_test(tests, a_task_stays_in_flight_when_its_timer_ends_without_memory);
    suite_add_tcase(suite, tests);
    return suite;
}
