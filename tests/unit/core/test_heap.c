/* The heap of alarms. */
#include "daemon/core/sched/heap.h"
#include "tests/unit/support/suites.h"

enum {
    ALARMS = 500
};

static struct alarm alarms[ALARMS];

static void add(struct heap *heap, unsigned id, int64_t key, int32_t priority)
{
    alarms[id] = alarm_make(ALARM_OTHER, id, priority);
    REQUIRE(heap_reserve(heap));
    heap_push(heap, &alarms[id], key);
}

static void drop(struct heap *heap, struct alarm *alarm)
{
    heap_remove(heap, alarm);
    heap_release(heap);
}

static void expect_order(bool priority_first, const char *expected)
{
    struct heap heap = {.priority_first = priority_first};
    char ids[5] = "";

    add(&heap, 2, 20, 0);
    add(&heap, 1, 20, 0);
    add(&heap, 3, 20, -1);
    add(&heap, 4, 10, 5);
    for (int i = 0; i < 4; i++) {
        ids[i] = (char)('0' + heap_first(&heap)->id);
        drop(&heap, heap_first(&heap));
    }
    ck_assert_str_eq(ids, expected);
}

START_TEST(alarms_come_by_key_then_priority_then_id)
{
    expect_order(false, "4312");
}
END_TEST

START_TEST(a_batch_puts_priority_first)
{
    expect_order(true, "3124");
}
END_TEST

START_TEST(the_first_is_the_least_after_any_move_or_removal)
{
    struct heap heap = {0};
    int64_t keys[ALARMS] = {0};
    uint64_t seed = 1;

    for (unsigned i = 0; i < ALARMS; i++)
        add(&heap, i, 0, 0);
    for (int step = 0; step < 20000; step++) {
        unsigned id = step % 3 ? random_below(&seed, ALARMS) : (unsigned)heap_first(&heap)->id;
        unsigned least = 0;

        keys[id] = step / 10 + (int)random_below(&seed, 100);
        if (step % 2) {
            heap_move(&heap, &alarms[id], keys[id]);
        } else {
            drop(&heap, &alarms[id]);
            add(&heap, id, keys[id], 0);
        }
        for (unsigned i = 0; i < ALARMS; i++)
            least = keys[i] < keys[least] ? i : least;
        REQUIRE(heap_first(&heap) == &alarms[least] && heap_first_key(&heap) == keys[least]);
    }
    while (heap_any(&heap))
        drop(&heap, heap_any(&heap));
    ck_assert_ptr_null(heap.slots);
    ck_assert_int_eq(heap_first_key(&heap), TIME_NEVER);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE("heap", alarms_come_by_key_then_priority_then_id, a_batch_puts_priority_first,
                 the_first_is_the_least_after_any_move_or_removal);
}
