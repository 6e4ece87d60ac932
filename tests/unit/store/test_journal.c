/* When a space's journal starts a compaction, and when it puts one off. */
#include <stdio.h>

#include "daemon/core/space.h"
#include "daemon/core/space_run.h"
#include "daemon/core/timer/timer_change.h"
#include "daemon/core/timer/timer_set.h"
#include "daemon/store/journal.h"
#include "tests/support/suite.h"
#include "tests/unit/support/whole_requests.h"

enum {
    TIMERS = 1000
};

static struct bytes name_of(int index)
{
    static char name[16];

    snprintf(name, sizeof name, "t%d", index);
    return bytes_of(name);
}

static void set_timers(struct space *space)
{
    struct result result;

    for (int i = 0; i < TIMERS; i++) {
        struct set_request request = {
            .name = name_of(i), .queue = bytes_of("q"), .has_delay = true};

        result_init(&result);
        timer_set(&space->durable, &request, &result);
        ck_assert_int_eq(result.answer.status, STATUS_OK);
    }
}

static void cancel_timers(struct space *space, int first, int end)
{
    struct result result;

    for (int i = first; i < end; i++) {
        result_init(&result);
        timer_cancel(&space->durable, &(struct cancel_request){.target.name = name_of(i)}, &result);
        ck_assert_int_eq(result.answer.status, STATUS_OK);
    }
}

START_TEST(a_compaction_waits_for_as_long_as_things_end_briskly)
{
    static const struct journal_limits limits = {.uncommitted_bytes = 1 << 20, .patience_ns = 30};
    struct core core = {.next_id = 1000};
    struct space *space = space_new(&core, (struct moment){0});
    struct journal journal;
    struct disk_budget room;

    disk_budget_init(&room);
    set_timers(space);
    journal_open(&journal, space, &limits, &room, 1, 2, snapshot_estimate_bytes(space));
    ck_assert_int_eq(journal_next_compaction(&journal), TIME_NEVER);
    cancel_timers(space, 0, 500);
    ck_assert_int_eq(journal_next_compaction(&journal), 30);

    space_set_time(space, (struct moment){.real_ns = 20});
    cancel_timers(space, 500, 600);
    ck_assert_int_eq(journal_next_compaction(&journal), 50);

    space_set_time(space, (struct moment){.real_ns = 40});
    cancel_timers(space, 600, 601);
    ck_assert_int_eq(journal_next_compaction(&journal), 50);
    journal_close(&journal);
    space_free(space);
}
END_TEST

START_TEST(a_compaction_waits_for_as_long_as_timers_fire_briskly)
{
    static const struct journal_limits limits = {.uncommitted_bytes = 1 << 20, .patience_ns = 30};
    struct core core = {.next_id = 1000};
    struct space *space = space_new(&core, (struct moment){0});
    struct journal journal;
    struct disk_budget room;

    disk_budget_init(&room);
    set_timers(space);
    journal_open(&journal, space, &limits, &room, 1, 2, 2 * snapshot_estimate_bytes(space));
    ck_assert_int_eq(journal_next_compaction(&journal), 0);
    space_run(space, 100);
    ck_assert_int_eq(journal_next_compaction(&journal), 30);

    space_set_time(space, (struct moment){.real_ns = 20});
    space_run(space, 50);
    ck_assert_int_eq(journal_next_compaction(&journal), 50);

    space_set_time(space, (struct moment){.real_ns = 40});
    space_run(space, 1);
    ck_assert_int_eq(journal_next_compaction(&journal), 50);
    journal_close(&journal);
    space_free(space);
}
END_TEST

static void report_room(struct disk_budget *room, int64_t free)
{
    disk_budget_note_report(room, &(struct commit){.room = {.free = (uint64_t)free, .reserve = 8}});
}

START_TEST(a_compaction_starts_if_it_surely_fits_and_goes_on_if_it_may)
{
    static const struct journal_limits limits = {.uncommitted_bytes = 1 << 20,
                                                 .compaction_steps = 4};
    struct core core = {.next_id = 1000};
    struct space *space = space_new(&core, (struct moment){0});
    struct journal journal;
    struct batch batch;
    struct disk_budget room;

    disk_budget_init(&room);
    set_timers(space);

    int64_t live = (int64_t)snapshot_estimate_bytes(space);

    journal_open(&journal, space, &limits, &room, 1, 2, 4 * (uint64_t)live);
    report_room(&room, live);
    ck_assert_int_eq(journal_next_compaction(&journal), TIME_NEVER);
    report_room(&room, 2 * live);
    ck_assert_int_eq(journal_next_compaction(&journal), 0);
    journal_compact(&journal);

    /* It cannot tell whether it has written these already. */
    cancel_timers(space, 0, TIMERS / 2);
    journal_seal(&journal, &(struct mark){0}, false, &batch);
    journal_note_committed(&journal, &batch);
    report_room(&room, live / 2);
    ck_assert_int_eq(journal_next_compaction(&journal), 0);
    report_room(&room, live / 4);
    ck_assert_int_eq(journal_next_compaction(&journal), TIME_NEVER);
    journal_close(&journal);
    space_free(space);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("journal");
    TCase *tcase = tcase_create("journal");

    tcase_add_test(tcase, a_compaction_waits_for_as_long_as_things_end_briskly);
    tcase_add_test(tcase, a_compaction_waits_for_as_long_as_timers_fire_briskly);
    tcase_add_test(tcase, a_compaction_starts_if_it_surely_fits_and_goes_on_if_it_may);
    suite_add_tcase(suite, tcase);
    return suite;
}
