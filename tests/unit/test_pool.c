/* The pool. Under ASan it hands out nothing, so that malloc is used, and that is all there is to
 * test. */
#include <stdlib.h>

#include "proto/pool.h"
#include "tests/unit/suites.h"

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

Suite *test_suite(void)
{
    return SUITE("pool", things_do_not_overlap_and_their_memory_is_used_again);
}
