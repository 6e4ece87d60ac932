/* The pool. Under ASan it hands out nothing, so that malloc is used, and that is all there is to
 * test. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/pool.h"
#include "tests/unit/support/suites.h"

enum {
    THINGS = 100000
};

static size_t size_of(size_t index)
{
    return 1 + index * 7 % POOL_BYTES_MAX;
}

static void fill(struct pool *pool, unsigned char **things, size_t step)
{
    for (size_t i = 0; i < THINGS; i += step) {
        things[i] = pool_allocate(pool, size_of(i));
        REQUIRE(things[i] && (uintptr_t)things[i] % POOL_STEP == 0);
        memset(things[i], (int)(i % 251), size_of(i));
    }
}

static void check_and_release(unsigned char **things, size_t step)
{
    for (size_t i = 0; i < THINGS; i += step) {
        REQUIRE(things[i][0] == i % 251 && things[i][size_of(i) - 1] == i % 251);
        pool_release(things[i]);
    }
}

START_TEST(things_do_not_overlap_and_their_memory_is_used_again)
{
    static unsigned char *things[THINGS];
    struct pool pool = {0};

    ck_assert_ptr_null(pool_allocate(&pool, POOL_BYTES_MAX + 1));
#ifndef __SANITIZE_ADDRESS__
    fill(&pool, things, 1);

    const struct region *newest = pool.regions;

    for (size_t step = 3; step > 0; step--) {
        check_and_release(things, step);
        fill(&pool, things, step);
    }
    check_and_release(things, 1);
    ck_assert_ptr_eq(pool.regions, newest);
    pool_free(&pool);
#else
    (void)things, (void)fill, (void)check_and_release;
    ck_assert_ptr_null(pool_allocate(&pool, 1));
#endif
}
END_TEST

static size_t count_resident(unsigned char **things)
{
    uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    size_t count = 0;

    for (size_t i = 0; i < THINGS; i++) {
        unsigned char state;

        REQUIRE(mincore(things[i] - (uintptr_t)things[i] % page_size, 1, &state) == 0);
        count += state & 1;
    }
    return count;
}

START_TEST(a_paced_pool_gives_memory_back_only_when_told)
{
    static unsigned char *things[THINGS];
    struct pool pool = {.is_paced = true};

    if (!(things[0] = pool_allocate(&pool, 1)))
        return;
    pool_release(things[0]);
    fill(&pool, things, 1);
    check_and_release(things, 1);
    ck_assert_uint_eq(count_resident(things), THINGS);
    pool_give_back(&pool, 10);
    ck_assert_uint_gt(count_resident(things), THINGS / 2);
    while (pool_has_surplus(&pool))
        pool_give_back(&pool, 10);
    ck_assert_uint_lt(count_resident(things), THINGS / 2);

    const struct region *newest = pool.regions;

    fill(&pool, things, 1);
    ck_assert_ptr_eq(pool.regions, newest);
    check_and_release(things, 1);
    pool_give_back(&pool, 10);
    ck_assert(pool_trim(&pool) && !pool.regions && !pool.bare && pool.spare_count == 0);
}
END_TEST

/* With pages of 64 KiB, a slab is one page, and so is given back whole or not at all. */
START_TEST(a_slab_is_given_back_with_its_first_page)
{
    static unsigned char *things[THINGS];
    struct pool pool = {0};

    if (!(things[0] = pool_allocate(&pool, 1)))
        return;
    pool_release(things[0]);
    fill(&pool, things, 1);
    check_and_release(things, 1);
    for (size_t i = 0; i < THINGS; i++)
        things[i] -= (uintptr_t)things[i] % (64 << 10);
    ck_assert_uint_lt(count_resident(things), THINGS / 2);
    pool_free(&pool);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE("pool", things_do_not_overlap_and_their_memory_is_used_again,
                 a_paced_pool_gives_memory_back_only_when_told,
                 a_slab_is_given_back_with_its_first_page);
}
