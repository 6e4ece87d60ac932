/* Listings: their rows, their filters and their pages. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/story.h"

enum {
    SEVERAL_PAGES = 5000,
    MANY_LISTINGS = 40, /* the daemon keeps 16 cursors */
};

static void set_numbered(timerd *td, const char *group, long number)
{
    char name[48];

    snprintf(name, sizeof name, "%s%ld", group, number);
    timerd_set(td, name, ON_SIM(.in = MS(1) + number));
}

static void set_several_pages(void)
{
    for (long i = 0; i < SEVERAL_PAGES; i++) {
        set_numbered(game, "stay/", i);
        set_numbered(game, "go/", i);
    }
}

static void count_and_churn(timerd *td, const timerd_timer_row *row, void *data)
{
    char name[48];

    if (strncmp(row->name, "stay/", 5) != 0)
        return;

    long number = strtol(row->name + 5, NULL, 10);

    ((unsigned char *)data)[number]++;
    snprintf(name, sizeof name, "go/%ld", number);
    timerd_then(td, timerd_cancel(td, name, NULL), NULL, NULL);
    set_numbered(td, "new/", number);
}

START_TEST(what_exists_throughout_appears_once_whatever_else_changes)
{
    static unsigned char seen[SEVERAL_PAGES];
    size_t once = 0;

    set_several_pages();
    ok(game, timerd_list_timers(game, NULL, NULL, count_and_churn, seen));
    while (once < SEVERAL_PAGES && seen[once] == 1)
        once++;
    ck_assert_uint_eq(once, SEVERAL_PAGES);
}
END_TEST

static void expect_all_rows(timerd *td, const timerd_answer *answer, void *data)
{
    if (answer->status != TIMERD_OK) {
        note_answer(td, answer, NULL);
        return;
    }
    ck_assert_uint_eq(answer->count, SEVERAL_PAGES);
    count_answer(td, answer, data);
}

static void start_many_long_listings(timerd_answer_fn *on_answer, unsigned *count)
{
    for (int i = 0; i < MANY_LISTINGS; i++)
        timerd_then(game, timerd_list_timers(game, "stay/", NULL, NULL, NULL), on_answer, count);
}

START_TEST(more_long_listings_than_the_daemon_keeps_are_taken_in_turn)
{
    unsigned complete = 0;

    set_several_pages();
    start_many_long_listings(expect_all_rows, &complete);
    ck_assert_int_eq(timerd_sync(game, PATIENCE_NS), TIMERD_OK);
    ck_assert_uint_eq(complete, MANY_LISTINGS);
}
END_TEST

START_TEST(a_short_listing_behind_them_keeps_its_place_among_the_requests)
{
    unsigned complete = 0;

    set_several_pages();
    start_many_long_listings(expect_all_rows, &complete);

    timerd_request show = timerd_list_timers(game, "go/1", NULL, NULL, NULL);

    timerd_cancel(game, "go/1", NULL);
    ck_assert_uint_eq(ok(game, show)->count, 1);
    ck_assert_int_eq(timerd_sync(game, PATIENCE_NS), TIMERD_OK);
    ck_assert_uint_eq(complete, MANY_LISTINGS);
}
END_TEST

START_TEST(a_close_completes_the_listings_that_wait)
{
    unsigned answered = 0;

    set_several_pages();
    start_many_long_listings(count_answer, &answered);
    status_of(game);
    close_client(game);
    ck_assert_uint_eq(answered, MANY_LISTINGS);
}
END_TEST

START_TEST(a_close_cuts_a_long_listing_short)
{
    set_several_pages();
    ck_assert_int_eq(timerd_sync(game, PATIENCE_NS), TIMERD_OK);
    timerd_then(game, timerd_list_timers(game, "/", NULL, NULL, NULL), note_answer, NULL);
    close_client(game);
    expect_story_so_far("answer unavailable");
}
END_TEST

static void note_row(timerd *td, const timerd_timer_row *row, void *data)
{
    (void)td;
    (void)data;
    note("%s(%s) on %s for %s", row->name, (const char *)row->payload, row->clock,
         row->queue ? row->queue : row->client);
}

START_TEST(filters_and_a_limit_narrow_the_timers)
{
    timerd_set(game, "late", TIMERD_TIMER(.in = TIMERD_DAYS(1)));
    timerd_set(game, "soon", ON_SIM(.in = MS(1), .payload = "x", .paused = true));
    timerd_set(game, "next", ON_SIM(.in = MS(2), .queue = "builds/7"));
    timerd_list_timers(game, "/", TIMERD_LIST(.limit = 2), note_row, NULL);
    expect_story("soon(x) on sim for game; next() on sim for builds/7");
    ck_assert_uint_eq(count_timers(game, "/", TIMERD_LIST(.clock = "sim")), 2);
    ck_assert_uint_eq(count_timers(game, "/", TIMERD_LIST(.queue = "builds/")), 1);
    ck_assert_uint_eq(count_timers(game, "/", TIMERD_LIST(.state = TIMERD_TIMER_PAUSED)), 1);
    ck_assert_uint_eq(count_timers(game, "/", TIMERD_LIST(.due_within = MS(5))), 2);
    ck_assert_uint_eq(count_timers(game, "none/", NULL), 0);
    expect_status(game, timerd_list_timers(game, "none", NULL, NULL, NULL), TIMERD_NOT_FOUND);
}
END_TEST

START_TEST(rows_repeat_what_was_set)
{
    timerd_set(game, "a",
               ON_SIM(.every_frames = 3, .count = 4, .priority = -2, .missed = TIMERD_MISSED_ALL));
    timerd_clock_create(game, "c", TIMERD_EPHEMERAL, TIMERD_CLOCK(.scale = TIMERD_ZERO, .fps = 30));
    timerd_queue_set(game, "q",
                     TIMERD_QUEUE(.concurrency = 5, .attempts = TIMERD_FOREVER,
                                  .backoff = TIMERD_ZERO, .on_dead = TIMERD_ON_DEAD_BLOCK));
    ticks(4, MS(1));

    timerd_timer_row timer = timer_row(game, "a");
    timerd_clock_row clock = clock_row(game, "c");
    timerd_queue_row queue = queue_row(game, "q");

    ck_assert(timer.unit == TIMERD_UNIT_TICKS && timer.every == 3 && timer.left_frames == 2);
    ck_assert(timer.n == 1 && timer.count == 4 && timer.priority == -2);
    ck_assert(timer.missed == TIMERD_MISSED_ALL && timer.paused_by == TIMERD_NOT_PAUSED);
    ck_assert(clock.scale == 0 && clock.fps == 30 && clock.now == 0 && !clock.manual);
    ck_assert(queue.concurrency == 5 && queue.attempts == TIMERD_FOREVER && queue.backoff == 0);
    ck_assert(queue.on_dead == TIMERD_ON_DEAD_BLOCK && queue.lease == TIMERD_SECONDS(30));
}
END_TEST

static void note_client(timerd *td, const timerd_client_row *row, void *data)
{
    (void)td;
    (void)data;
    ck_assert_uint_eq(row->pid, (uint32_t)getpid());
    note("%s has %d", row->name, (int)row->timers);
}

START_TEST(clients_are_listed_by_the_names_that_they_gave)
{
    timerd_set(game, "a", ON_SIM(.in = MS(1)));
    timerd_list_clients(game, note_client, NULL);
    expect_story("game has 1");
}
END_TEST

Suite *test_suite(void)
{
    return story_suite("listings", what_exists_throughout_appears_once_whatever_else_changes,
                       more_long_listings_than_the_daemon_keeps_are_taken_in_turn,
                       a_short_listing_behind_them_keeps_its_place_among_the_requests,
                       a_close_completes_the_listings_that_wait, a_close_cuts_a_long_listing_short,
                       filters_and_a_limit_narrow_the_timers, rows_repeat_what_was_set,
                       clients_are_listed_by_the_names_that_they_gave);
}
