#include "tests/support/daemon.h"

#include <check.h>
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void launch(struct test_daemon *daemon)
{
    const char *program = getenv("TIMERD");

    ck_assert_msg(program != NULL, "set TIMERD to the daemon to test, or run `make check`");
    process_start(&daemon->process,
                  (const char *[]){program, "--socket", daemon->socket, "--store", "none", NULL});
    process_await_output(&daemon->process, "listening on");
}

void test_daemon_start(struct test_daemon *daemon)
{
    /* Not $TMPDIR, which may be too long for a socket's address. */
    snprintf(daemon->folder, sizeof daemon->folder, "/tmp/timerd-story-XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(daemon->folder));
    snprintf(daemon->socket, sizeof daemon->socket, "%s/timerd.sock", daemon->folder);
    launch(daemon);
}

void test_daemon_restart(struct test_daemon *daemon)
{
    ck_assert_int_eq(process_finish(&daemon->process, SIGTERM), 0);
    launch(daemon);
}

static void remove_folder(const char *path)
{
    DIR *folder = opendir(path);

    if (!folder)
        return;
    for (struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(path);
}

void test_daemon_stop(struct test_daemon *daemon)
{
    int code = daemon->process.pid != 0 ? process_finish(&daemon->process, SIGTERM) : 0;

    remove_folder(daemon->folder);
    ck_assert_msg(code == 0, "the daemon exited with %d:\n%.3000s", code, daemon->process.output);
}

uint64_t test_daemon_peak_bytes(const struct test_daemon *daemon)
{
    static const char label[] = "VmHWM:";
    char line[256];
    uint64_t kibibytes = 0;

    snprintf(line, sizeof line, "/proc/%d/status", (int)daemon->process.pid);
    FILE *status = fopen(line, "re");
    ck_assert_ptr_nonnull(status);
    while (fgets(line, sizeof line, status))
        if (strncmp(line, label, strlen(label)) == 0)
            kibibytes = strtoull(line + strlen(label), NULL, 10);
    fclose(status);
    ck_assert_uint_gt(kibibytes, 0);
    return kibibytes * 1024;
}
