/* The SQLite store, with each of its allocations and of SQLite's failed in turn. */
#include <ftw.h>
#include <malloc.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/store/backend.h"
#include "tests/support/suite.h"
#include "tests/unit/memory/faults.h"

enum {
    BODY_BYTES = 40 << 10, /* several pages */
    BATCHES_KEPT = 3,
};

static char folder[] = "/tmp/timerd-memory-XXXXXX";
static char body[BODY_BYTES];
static uint64_t batches;

static void *allocate(int size)
{
    return malloc((size_t)size);
}

static void *reallocate(void *block, int size)
{
    return realloc(block, (size_t)size);
}

static int size_of(void *block)
{
    return (int)malloc_usable_size(block);
}

static int round_up(int size)
{
    return (size + 7) & ~7;
}

static int start_nothing(void *data)
{
    (void)data;
    return SQLITE_OK;
}

static void set_up(void)
{
    static const sqlite3_mem_methods methods = {allocate, free,          reallocate, size_of,
                                                round_up, start_nothing, NULL,       NULL};

    ck_assert_int_eq(sqlite3_config(SQLITE_CONFIG_MALLOC, &methods), SQLITE_OK);
    ck_assert_int_eq(sqlite3_initialize(), SQLITE_OK);
    ck_assert_ptr_nonnull(mkdtemp(folder));
}

static int remove_file(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void tear_down(void)
{
    nftw(folder, remove_file, 4, FTW_DEPTH);
}

static const char *check_batch(void *last, const char *space, uint64_t number, struct bytes stored)
{
    memset(body, (int)number, sizeof body);
    REQUIRE(strcmp(space, "zone") == 0 && bytes_equal(stored, (struct bytes){body, sizeof body}),
            "batch %d has changed", (int)number);
    *(uint64_t *)last = number;
    return NULL;
}

/* Returns NULL only after a failed allocation. */
static struct store *open_and_load(void)
{
    char message[MESSAGE_SIZE];
    struct store_meta meta;
    uint64_t last = 0;
    struct store *store = sqlite_store_open(folder, true, NULL, message);

    if (store && store->load(store, &meta, check_batch, &last)) {
        REQUIRE(last == batches, "it has %d batches of %d", (int)last, (int)batches);
        return store;
    }
    if (store) {
        memcpy(message, store->message, sizeof message);
        store->close(store);
    }
    REQUIRE(faults.struck && strstr(message, "out of memory") && !strstr(message, "damaged"), "%s",
            message);
    return NULL;
}

/* One more batch. What found no memory is repeated once there is some. */
static void commit_and_tidy(struct store *store)
{
    batches++;

    struct batch batch = {.space = "zone",
                          .number = batches,
                          .keep_from = batches > BATCHES_KEPT ? batches - BATCHES_KEPT : 1,
                          .body = {(uint8_t *)body, 0, sizeof body, sizeof body}};
    struct commit commit = {
        .batches = &batch, .count = 1, .meta = {.store_id = 1, .id_ceiling = batches}};

    memset(body, (int)batches, sizeof body);
    store->commit(store, &commit);
    if (commit.outcome == COMMIT_NO_MEMORY) {
        faults.lifted = true;
        store->commit(store, &commit);
    }
    REQUIRE(commit.outcome == COMMIT_DONE, "%s", commit.message);
    REQUIRE(store->tidy(store), "%s", store->message);
}

static void back_up(struct store *store)
{
    struct commit commit = {.meta = {.store_id = 1, .id_ceiling = batches},
                            .backup = {.wanted = true, .restart = true}};

    for (; !commit.backup.last && !commit.backup.failed; commit.backup.restart = false) {
        store->commit(store, &commit);
        REQUIRE(commit.outcome == COMMIT_DONE, "%s", commit.message);
        REQUIRE(store->tidy(store), "%s", store->message);
    }
    REQUIRE(!commit.backup.failed || strstr(commit.message, "memory"), "%s", commit.message);
    buffer_free(&commit.backup.data);
}

static void fail_each_allocation(enum fault_kind kind, void (*work)(struct store *),
                                 struct store *store)
{
    uint64_t nth = 0;

    do {
        faults_plan(kind, ++nth);
        faults_expose(true);
        work(store);
        faults_expose(false);
    } while (faults.struck);
    ck_assert_uint_gt(nth, 1);
}

static void load_and_close(struct store *store)
{
    if ((store = open_and_load()))
        store->close(store);
}

START_TEST(commits_are_repeated_and_lack_of_memory_is_not_taken_for_damage)
{
    int64_t unfreed = faults.unfreed;
    struct store *store = open_and_load();

    commit_and_tidy(store);
    fail_each_allocation((enum fault_kind)_i, commit_and_tidy, store);
    fail_each_allocation((enum fault_kind)_i, back_up, store);
    commit_and_tidy(store);
    store->close(store);
    fail_each_allocation((enum fault_kind)_i, load_and_close, NULL);
    ck_assert_int_eq(faults.unfreed, unfreed);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("sqlite");
    TCase *tests = tcase_create("sqlite");

    tcase_set_timeout(tests, 30);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, commits_are_repeated_and_lack_of_memory_is_not_taken_for_damage,
                        FAULT_ONCE, FAULT_TOTAL + 1);
    suite_add_tcase(suite, tests);
    return suite;
}
