/* The rings that the history is kept in, at their smallest size. */
#include "daemon/core/inspect/history.h"
#include "tests/unit/support/suites.h"

enum {
    SPACE = 7,
    FLOOD = 5000, /* fills a shelf many times */
};

static struct history *history;
static struct history_walk walk;

static void setup(void)
{
    history = history_new(0);
}

static void teardown(void)
{
    history_free(history);
}

/* An entry's number is its value and its date. */
static struct history_entry numbered(int64_t number)
{
    return (struct history_entry){.date_ns = number,
                                  .object = OBJECT_CLOCK,
                                  .action = ACTION_PAUSED,
                                  .value = number,
                                  .name = {"abcdefghijk", 1 + (size_t)number % 11}};
}

static void add(enum history_category category, int64_t first, int64_t last)
{
    for (int64_t number = first; number <= last; number++) {
        struct history_entry history_entry = numbered(number);

        history_add(history, category, SPACE, &history_entry);
    }
}

/* The number of the walk's next entry, or 0 at its end. */
static int64_t next(void)
{
    struct history_place place;
    struct history_entry history_entry;

    if (!history_walk_next(&walk, history, &place))
        return 0;
    REQUIRE(history_read(history, place, SPACE, &history_entry));
    REQUIRE(bytes_equal(history_entry.name, numbered(history_entry.value).name));
    return history_entry.value;
}

static void expect_rest(int64_t first, int64_t last)
{
    for (int64_t number = first; number <= last; number++)
        REQUIRE(next() == number);
    ck_assert_int_eq(next(), 0);
}

START_TEST(shelves_are_read_in_the_order_of_their_entries)
{
    uint64_t seed = 1;

    history_walk_start(&walk, history, INT64_MIN);
    ck_assert_int_eq(next(), 0);
    for (int64_t number = 1; number <= 1500; number++)
        add(random_below(&seed, CATEGORIES), number, number);
    history_walk_start(&walk, history, INT64_MIN);
    add(CATEGORY_TIMERS, 1501, 1502);
    expect_rest(1, 1500);
}
END_TEST

START_TEST(a_flood_pushes_out_the_oldest_of_its_own_shelf_only)
{
    add(CATEGORY_OPERATORS, 1, 1);
    add(CATEGORY_TIMERS, 2, FLOOD);
    history_walk_start(&walk, history, INT64_MIN);
    ck_assert_int_eq(next(), 1);

    int64_t oldest = next();

    ck_assert(oldest > FLOOD - 600 && oldest < FLOOD - 200);
    expect_rest(oldest + 1, FLOOD);
}
END_TEST

START_TEST(a_walk_that_is_overtaken_goes_on_with_what_is_left)
{
    add(CATEGORY_TIMERS, 1, 400);
    history_walk_start(&walk, history, INT64_MIN);
    ck_assert_int_eq(next(), 1);
    add(CATEGORY_TIMERS, 401, 600);

    int64_t oldest = next();

    ck_assert_int_gt(oldest, 2);
    expect_rest(oldest + 1, 400);
}
END_TEST

START_TEST(a_place_that_was_overwritten_is_not_read)
{
    struct history_place place;
    struct history_entry history_entry;

    add(CATEGORY_TASKS, 1, 2);
    history_walk_start(&walk, history, INT64_MIN);
    ck_assert(history_walk_next(&walk, history, &place));
    add(CATEGORY_TASKS, 3, FLOOD);
    ck_assert(!history_read(history, place, SPACE, &history_entry));
    ck_assert_int_eq(next(), 0);
}
END_TEST

START_TEST(a_walk_from_a_date_misses_nothing_since)
{
    add(CATEGORY_TIMERS, 1, 400);
    for (int64_t since = 1; since <= 400; since++) {
        history_walk_start(&walk, history, since);
        REQUIRE(next() <= since);
    }
    history_walk_start(&walk, history, 400);
    ck_assert_int_gt(next(), 1);
}
END_TEST

START_TEST(spaces_are_kept_apart)
{
    struct history_place place;
    struct history_entry history_entry = numbered(1);

    add(CATEGORY_CONTROLS, 1, 1);
    history_walk_start(&walk, history, INT64_MIN);
    ck_assert(history_walk_next(&walk, history, &place));
    ck_assert(!history_read(history, place, SPACE + 1, &history_entry));
    ck_assert(!history_find_latest(history, SPACE + 1, &history_entry));
    ck_assert(history_find_latest(history, SPACE, &history_entry));
}
END_TEST

START_TEST(the_latest_match_is_found_on_any_shelf)
{
    struct history_entry wanted = numbered(1);

    add(CATEGORY_CONTROLS, 1, 12);
    add(CATEGORY_OPERATORS, 13, 30);
    add(CATEGORY_CONTROLS, 31, 33);
    ck_assert(history_find_latest(history, SPACE, &wanted));
    ck_assert_int_eq(wanted.value, 23);
    wanted.action = ACTION_RESUMED;
    ck_assert(!history_find_latest(history, SPACE, &wanted));
}
END_TEST

START_TEST(the_longest_entries_come_back_whole)
{
    char texts[6][UINT8_MAX];
    struct history_place place;
    struct history_entry read;
    struct history_entry longest = {
        .object = OBJECT_TASK,
        .action = ACTION_RETRIED,
        .ephemeral = true,
        .id = UINT64_MAX,
        .value = INT64_MIN,
        .name = {texts[0], UINT8_MAX},
        .timer = {texts[1], UINT8_MAX},
        .text = {texts[2], UINT8_MAX},
        .actor = {texts[3], UINT8_MAX},
        .identity = {1000, 912, {texts[4], TOKEN_NAME_BYTES_MAX}, {texts[5], VIA_BYTES_MAX}}};
    unsigned count = 0;

    for (int i = 0; i < 6; i++)
        memset(texts[i], 'a' + i, UINT8_MAX);
    for (int i = 0; i < 100; i++)
        history_add(history, CATEGORY_TASKS, SPACE, &longest);
    for (history_walk_start(&walk, history, INT64_MIN); history_walk_next(&walk, history, &place);
         count++) {
        ck_assert(history_read(history, place, SPACE, &read));
        ck_assert(bytes_equal(read.name, longest.name) && bytes_equal(read.timer, longest.timer));
        ck_assert(bytes_equal(read.text, longest.text) && bytes_equal(read.actor, longest.actor));
        ck_assert(read.object == OBJECT_TASK && read.action == ACTION_RETRIED && read.ephemeral);
        ck_assert(read.id == UINT64_MAX && read.value == INT64_MIN && read.identity.pid == 912);
        ck_assert(bytes_equal(read.identity.token, longest.identity.token));
        ck_assert(bytes_equal(read.identity.via, longest.identity.via));
    }
    ck_assert_uint_ge(count, 15);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_WITH("history", setup, teardown, shelves_are_read_in_the_order_of_their_entries,
                      a_flood_pushes_out_the_oldest_of_its_own_shelf_only,
                      a_walk_that_is_overtaken_goes_on_with_what_is_left,
                      a_place_that_was_overwritten_is_not_read,
                      a_walk_from_a_date_misses_nothing_since, spaces_are_kept_apart,
                      the_latest_match_is_found_on_any_shelf, the_longest_entries_come_back_whole);
}
