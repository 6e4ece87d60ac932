/* The hash table. */
#include "common/hash.h"
#include "common/table.h"
#include "tests/unit/support/suites.h"

enum {
    NODES = 5000
};

static struct table_node nodes[NODES];

static unsigned count_with(const struct table *table, uint32_t hash)
{
    unsigned count = 0;

    for (struct table_node *node = table_find(table, hash); node; node = table_find_next(node))
        count++;
    return count;
}

START_TEST(nodes_are_found_while_the_table_grows_and_shrinks)
{
    struct table table = {0};

    for (unsigned i = 0; i < NODES; i++) {
        table_insert(&table, &nodes[i], hash_id(i));
        REQUIRE(table_find(&table, hash_id(i / 2)) == &nodes[i / 2]);
    }
    ck_assert_uint_ge(table.last, NODES / 4);
    for (unsigned i = 0; i < NODES - 1; i++) {
        unsigned kept = (i + NODES) / 2;

        table_remove(&table, &nodes[i]);
        REQUIRE(!table_find(&table, hash_id(i)));
        REQUIRE(table_find(&table, hash_id(kept)) == &nodes[kept]);
    }
    ck_assert_uint_lt(table.last, NODES / 4);
    table_free(&table);
}
END_TEST

START_TEST(equal_hashes_are_all_found_and_others_are_not)
{
    struct table table = {0};

    /* They differ only in a bit that chooses no bucket. */
    for (uint32_t i = 0; i < 30; i++)
        table_insert(&table, &nodes[i], i % 3 ? 7 : 7 + (1U << 30));
    table_remove(&table, &nodes[1]);
    ck_assert_uint_eq(count_with(&table, 7), 19);
    ck_assert_uint_eq(count_with(&table, 7 + (1U << 30)), 10);
    table_free(&table);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE("table", nodes_are_found_while_the_table_grows_and_shrinks,
                 equal_hashes_are_all_found_and_others_are_not);
}
