/*
 * The input is a file for `timerctl import`, with a real daemon behind it. It is imported whole or
 * not at all, and an export of what it made can be imported in turn.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "client/cli/command.h"
#include "tests/fuzz/harness/host.h"

static enum exit_code timerctl(enum exit_code (*run)(struct cli *, const struct arguments *),
                               const char *operand)
{
    struct cli cli = {.socket = "wire", .deadline = TIMERD_FOREVER};

    REQUIRE(cli_connect(&cli) == EXIT_OK);

    enum exit_code code = run(&cli, &(struct arguments){.operand = {operand}});

    cli.closing = true;
    timerd_close(cli.td);
    return code;
}

static bool daemon_holds_nothing(void)
{
    const struct space_host *space_host = space_host_find(&host.service, bytes_of("default"));

    return !space_host || space_holds_nothing(space_host->space);
}

/* Into a new daemon, which is left running. */
static enum exit_code import(const void *data, size_t size)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    char path[32];

    REQUIRE(fd >= 0 && write(fd, data, size) == (ssize_t)size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    host_begin();
    REQUIRE(host_start());

    enum exit_code code = timerctl(run_import, path);

    REQUIRE(code == EXIT_OK || daemon_holds_nothing());
    close(fd);
    return code;
}

/* For the caller to free. */
static char *export(size_t *size)
{
    FILE *terminal = stdout;
    char *text;

    stdout = open_memstream(&text, size);
    REQUIRE(timerctl(run_export, NULL) == EXIT_OK);
    fclose(stdout);
    stdout = terminal;
    return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (import(data, size) == EXIT_OK) {
        char *text = export(&size);

        host_end();
        fputs(text, stderr);
        REQUIRE(import(text, size) == EXIT_OK);
        free(text);
    }
    host_end();
    return 0;
}
