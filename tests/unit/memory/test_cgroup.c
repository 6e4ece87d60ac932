/* Finds the limits of control groups in files that look like the kernel's. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/io/memory_meter.h"
#include "tests/support/suite.h"

#define NO_LIMIT_V1 "9223372036854771712\n"

static char folder[] = "/tmp/timerd-cgroup-XXXXXX";

static void enter_folder(void)
{
    strcpy(folder + sizeof folder - 7, "XXXXXX");
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_folder(void)
{
    ck_assert(chdir("/") == 0 && nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
}

/* Writes a file, and makes the folders above it. */
static void put(const char *path, const char *text)
{
    char parent[256];

    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        mkdir(parent, 0700);
    }

    FILE *file = fopen(path, "we");

    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

START_TEST(version_2_gives_the_lowest_of_the_group_and_its_ancestors)
{
    put("cgroup", "0::/system.slice/timerd.service\n");
    put("mountinfo", "20 1 8:1 / other rw - ext4 /dev/sda1 rw\n"
                     "25 20 0:22 / v2 ro,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate\n");
    put("other/memory.max", "1\n");
    put("v2/system.slice/another.service/memory.max", "2\n");
    put("v2/system.slice/timerd.service/memory.max", "max\n");
    put("v2/system.slice/timerd.service/memory.high", "max\n");
    ck_assert_uint_eq(cgroup_memory_limit("."), UINT64_MAX);
    put("v2/system.slice/timerd.service/memory.max", "5000000000\n");
    ck_assert_uint_eq(cgroup_memory_limit("."), 5000000000);
    put("v2/system.slice/memory.max", "4000\n");
    ck_assert_uint_eq(cgroup_memory_limit("."), 4000);
    put("v2/system.slice/timerd.service/memory.high", "3000\n");
    ck_assert_uint_eq(cgroup_memory_limit("."), 3000);
}
END_TEST

START_TEST(a_container_with_its_own_namespace_has_its_limit_at_the_top)
{
    put("cgroup", "0::/\n");
    put("mountinfo", "25 20 0:22 / v2 ro - cgroup2 cgroup rw\n");
    put("v2/memory.max", "4000\n");
    put("memory.max", "1\n");
    ck_assert_uint_eq(cgroup_memory_limit("."), 4000);
}
END_TEST

START_TEST(a_container_may_have_only_its_own_group_mounted)
{
    put("cgroup", "5:cpu:/elsewhere\n4:blkio,memory:/docker/ab c/inner\n0::/\n");
    put("mountinfo", "30 20 0:30 /docker/ab wrong ro - cgroup cgroup rw,memory\n"
                     "31 20 0:30 /docker/ab\\040c v\\0401 ro - cgroup cgroup rw,blkio,memory\n");
    put("wrong/memory.limit_in_bytes", "1\n");
    put("v 1/inner/memory.limit_in_bytes", NO_LIMIT_V1);
    put("v 1/memory.limit_in_bytes", "4000\n");
    ck_assert_uint_eq(cgroup_memory_limit("."), 4000);
}
END_TEST

START_TEST(version_1_tells_of_ancestors_that_cannot_be_seen)
{
    put("cgroup", "4:memory:/pods/a\n");
    put("mountinfo", "30 20 0:30 /pods/a v1 ro - cgroup cgroup rw,memory\n");
    put("v1/memory.limit_in_bytes", NO_LIMIT_V1);
    put("v1/memory.stat", "cache 1\nhierarchical_memory_limit 4000\nhierarchical_memsw_limit 2\n");
    ck_assert_uint_eq(cgroup_memory_limit("."), 4000);
}
END_TEST

START_TEST(missing_or_malformed_files_give_no_limit)
{
    ck_assert_uint_eq(cgroup_memory_limit("."), UINT64_MAX);
    put("cgroup", "\nnonsense\n4:memory\n0::/a\n");
    ck_assert_uint_eq(cgroup_memory_limit("."), UINT64_MAX);
    put("mountinfo", " - cgroup2 \n\n25 20 0:22 / v2 ro - cgroup2 cgroup rw\n");
    put("v2/a/memory.max", "");
    put("v2/memory.max", "much\n");
    ck_assert_uint_eq(cgroup_memory_limit("."), UINT64_MAX);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("cgroup");
    TCase *tests = tcase_create("cgroup");

    tcase_add_checked_fixture(tests, enter_folder, remove_folder);
    tcase_add_test(tests, version_2_gives_the_lowest_of_the_group_and_its_ancestors);
    tcase_add_test(tests, a_container_with_its_own_namespace_has_its_limit_at_the_top);
    tcase_add_test(tests, a_container_may_have_only_its_own_group_mounted);
    tcase_add_test(tests, version_1_tells_of_ancestors_that_cannot_be_seen);
    tcase_add_test(tests, missing_or_malformed_files_give_no_limit);
    suite_add_tcase(suite, tests);
    return suite;
}
