/* The tree of names. */
#include <stdio.h>
#include <stdlib.h>

#include "common/name_tree.h"
#include "common/prefetch.h"
#include "tests/unit/support/suites.h"

struct thing {
    struct name_entry entry;
    unsigned visits;
};

static struct name_tree tree;

static struct thing *add(const char *path)
{
    return name_tree_add(&tree, bytes_of(path), sizeof(struct thing));
}

static void discard(struct thing *thing)
{
    name_tree_remove(&tree, &thing->entry);
    free(thing);
}

static void setup(void)
{
    name_tree_init(&tree, (struct hash_key){1, 2});
}

static void teardown(void)
{
    while (name_tree_any(&tree))
        discard(name_tree_any(&tree));
    name_tree_free(&tree);
}

static unsigned walk_all(const char *path)
{
    struct name_walk walk;
    unsigned count = 0;

    name_walk_start(&walk, &tree, bytes_of(path));
    while (name_walk_next(&walk))
        count++;
    return count;
}

START_TEST(a_name_and_the_group_of_that_name_are_apart)
{
    static const char *const paths[] = {"/", "a", "a/", "a/b", "a/b/c", "ab/c"};
    struct thing *things[COUNT_OF(paths)];
    char path[NAME_SIZE];

    for (size_t i = 0; i < COUNT_OF(paths); i++)
        things[i] = add(paths[i]);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        ck_assert_ptr_eq(name_tree_find(&tree, bytes_of(paths[i])), things[i]);
        ck_assert_str_eq(name_entry_path(&things[i]->entry, path).data, paths[i]);
    }
    ck_assert_ptr_null(name_tree_find(&tree, bytes_of("a/b/")));
    ck_assert_uint_eq(walk_all("/"), 6);
    ck_assert_uint_eq(walk_all("a/"), 3);
    ck_assert_uint_eq(walk_all("a"), 1);
}
END_TEST

START_TEST(covering_entries_come_shortest_first)
{
    void *expected[] = {add("/"), add("a/b/"), add("a/b/c")};
    void *found[NAME_COVERING_MAX];

    add("a/b");
    add("a/b/c/");
    ck_assert_uint_eq(name_tree_covering(&tree, bytes_of("a/b/c"), found), 3);
    ck_assert_mem_eq(found, expected, sizeof expected);
}
END_TEST

START_TEST(a_group_goes_with_its_last_member)
{
    add("a/x");
    discard(add("a/b/c/d"));
    ck_assert_ptr_null(name_tree_group(&tree, bytes_of("a/b/")));
    ck_assert_ptr_nonnull(name_tree_group(&tree, bytes_of("a/")));
}
END_TEST

START_TEST(a_walk_visits_each_survivor_once)
{
    static struct thing *things[1000];
    struct name_walk walk;
    uint64_t seed = 1;
    char path[32];

    for (unsigned i = 0; i < 1000; i++) {
        snprintf(path, sizeof path, "g/%u/%u/%u", i / 100, i / 2, i);
        things[i] = add(path);
    }
    name_walk_start(&walk, &tree, bytes_of("g/"));
    for (struct thing *thing; (thing = name_walk_next(&walk));) {
        struct thing **victim = &things[random_below(&seed, 1000)];

        REQUIRE(thing->visits++ == 0);
        if (*victim)
            discard(*victim);
        *victim = NULL;
    }
    for (unsigned i = 0; i < 1000; i++)
        REQUIRE(!things[i] || things[i]->visits == 1);
}
END_TEST

START_TEST(guesses_find_what_is_there_and_survive_any_path)
{
    static const char *const odd[] = {"", "/", "//", "g/7", "g/7/", "g/7/a/b", "h/1/a"};
    char paths[PREFETCH_BATCH][32];
    struct bytes wanted[PREFETCH_BATCH];
    void *guesses[PREFETCH_BATCH];

    for (unsigned i = 0; i < 1000; i++) {
        snprintf(paths[0], sizeof paths[0], "g/%u/%c", i / 3, 'a' + i % 3);
        add(paths[0]);
    }
    for (unsigned i = 0; i < PREFETCH_BATCH; i++) {
        snprintf(paths[i], sizeof paths[i], "g/%u/%c", 10 * i, 'a' + i % 4);
        wanted[i] = bytes_of(i < sizeof odd / sizeof *odd ? odd[i] : paths[i]);
    }
    name_tree_guess(&tree, wanted, guesses, PREFETCH_BATCH);
    for (unsigned i = 0; i < PREFETCH_BATCH; i++)
        REQUIRE(guesses[i] ==
                (i < sizeof odd / sizeof *odd ? NULL : name_tree_find(&tree, wanted[i])));
    REQUIRE(guesses[PREFETCH_BATCH - 2] && !guesses[PREFETCH_BATCH - 1]);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_WITH("name tree", setup, teardown, a_name_and_the_group_of_that_name_are_apart,
                      covering_entries_come_shortest_first, a_group_goes_with_its_last_member,
                      a_walk_visits_each_survivor_once,
                      guesses_find_what_is_there_and_survive_any_path);
}
