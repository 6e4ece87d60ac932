/* Listings while the space changes under them. */
#include <stdlib.h>

#include "tests/unit/support/world.h"

#define OPEN(...) open_listing(&(struct list_request){__VA_ARGS__})

static struct listing *open_listing(const struct list_request *request)
{
    struct listing *listing = listing_open(begin_request(&admin), request, &admin.result);

    ck_assert_ptr_nonnull(listing);
    return listing;
}

/* NULL at the end. */
static void *next_row(struct listing *listing)
{
    void *row = NULL;

    while (listing_step(listing, &row)) {
        if (row)
            return row;
    }
    return NULL;
}

static void expect_end(struct listing *listing)
{
    ck_assert_ptr_null(next_row(listing));
    listing_close(listing);
}

static const char *name_of(const struct timer *timer)
{
    static char name[NAME_SIZE];

    REQUIRE(timer);
    return name_entry_path(&timer->entry, name).data;
}

START_TEST(what_exists_throughout_appears_once)
{
    static unsigned seen[MANY];
    uint64_t seed = 1;

    set_many(&game, TIMER("t/", IN(SECONDS(1))));

    struct listing *listing = OPEN(.subject = LIST_TIMERS, .target = OF("all", "t/"));

    for (const struct timer *timer; (timer = next_row(listing));) {
        unsigned long number = strtoul(name_of(timer) + 2, NULL, 10);
        unsigned chosen = random_below(&seed, MANY);

        if (number < MANY)
            seen[number]++;
        /* Even ones are replaced, odd ones are cancelled, and new ones come. */
        if (chosen % 2 == 0)
            DO(&game, timer_set, TIMER(numbered("t/", chosen), IN(SECONDS(2))));
        else
            ASK(&game, timer_cancel, CANCEL(NAMED(numbered("t/", chosen))));
        DO(&game, timer_set, TIMER(numbered("t/", MANY + chosen), IN(SECONDS(2))));
    }
    listing_close(listing);
    for (unsigned i = 0; i < MANY; i++)
        REQUIRE(seen[i] == 1 || (seen[i] == 0 && !look_up(&game, numbered("t/", i))));
}
END_TEST

START_TEST(a_listing_moves_on_when_the_owner_leaves)
{
    set_many(&game, TIMER("t/", IN(SECONDS(1))));
    DO(&other, timer_set, TIMER("kept", IN(SECONDS(1))));

    struct listing *at_once = OPEN(.subject = LIST_TIMERS, .target = OF("all", "/"));
    struct listing *later = OPEN(.subject = LIST_TIMERS, .target = OF("all", "/"));

    ck_assert(next_row(at_once) && next_row(later));
    leave(&game);
    ck_assert_str_eq(name_of(next_row(at_once)), "kept");
    run_until_idle();
    ck_assert_str_eq(name_of(next_row(later)), "kept");
    expect_end(at_once);
    expect_end(later);
}
END_TEST

START_TEST(a_limit_gives_the_soonest_of_all_clients_that_still_exist)
{
    set_many(&game, TIMER("t/", IN(SECONDS(9))));
    DO(&game, timer_set, TIMER("third", IN(SECONDS(3))));
    DO(&other, timer_set, TIMER("second", IN(SECONDS(2))));
    DO(&other, timer_set, TIMER("fired", IN(0), INTO("q")));
    run_until_idle();

    struct listing *listing =
        OPEN(.subject = LIST_TIMERS, .target = OF("all", "/"), .has_limit = true, .limit = 4);

    ck_assert_str_eq(name_of(next_row(listing)), "fired");
    DO(&other, timer_cancel, CANCEL(NAMED("second")));
    ck_assert_str_eq(name_of(next_row(listing)), "third");
    ck_assert_str_eq(name_of(next_row(listing)), "t/0");
    expect_end(listing);
}
END_TEST

START_TEST(tasks_come_by_id_while_the_next_one_is_cancelled)
{
    uint64_t ids[4];

    for (int i = 0; i < 4; i++)
        ids[i] = ASK(&game, task_push, PUSH(INTO("q"), .priority = -i)).id;

    struct listing *listing = OPEN(.subject = LIST_TASKS, .target = NAMED("q"));

    ck_assert_ptr_eq(next_row(listing), task_find(world.space, ids[0]));
    DO(&game, task_cancel_by_id, ids[1], bytes_of(NULL));
    ck_assert_ptr_eq(next_row(listing), task_find(world.space, ids[2]));
    DO(&game, queue_clear, bytes_of("q"), bytes_of(NULL));
    expect_end(listing);
}
END_TEST

Suite *test_suite(void)
{
    return WORLD_SUITE("listings", what_exists_throughout_appears_once,
                       a_listing_moves_on_when_the_owner_leaves,
                       a_limit_gives_the_soonest_of_all_clients_that_still_exist,
                       tasks_come_by_id_while_the_next_one_is_cancelled);
}
