/*
 * `backup`: the daemon sends a copy of its store in chunks, and this file writes them to a file or
 * to standard output.
 */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/command.h"

struct copy {
    FILE *file;
    uint64_t bytes;
    int error; /* the errno value of the first write that failed, or 0 */
};

static void note_failure(struct copy *copy, bool failed)
{
    if (failed && !copy->error)
        copy->error = errno;
}

static void write_chunk(timerd *td, const timerd_chunk *chunk, void *data)
{
    struct copy *copy = data;

    (void)td;
    note_failure(copy,
                 !copy->error && fwrite(chunk->data, 1, chunk->size, copy->file) < chunk->size);
    copy->bytes += chunk->size;
}

static enum exit_code fetch(struct cli *cli, struct copy *copy)
{
    cli_may_take_long(cli, "Copying bytes", &copy->bytes);

    enum exit_code code = cli_await(cli, timerd_backup(cli->td, write_chunk, copy), NULL);

    note_failure(copy, fflush(copy->file) != 0);
    return code;
}

static int open_folder_of(const char *path)
{
    char *copy = must_have(strdup(path));
    int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    free(copy);
    return fd;
}

/* Makes a rename durable. A folder that we may not open is not counted as a failure. */
static bool sync_folder_of(const char *path)
{
    int fd = open_folder_of(path);
    bool synced = fd < 0 || fsync(fd) == 0;

    if (fd >= 0)
        close(fd);
    return synced;
}

/* Whether `path` is one of the files of a store that a daemon has open, and so has locked. */
static bool belongs_to_open_store(const char *path)
{
    static const char *const files[] = {"timerd.db", "timerd.db-wal", "wal-length", "reserve",
                                        NULL};
    const char *slash = strrchr(path, '/');
    int fd = word_find(files, slash ? slash + 1 : path) >= 0 ? open_folder_of(path) : -1;
    bool is_locked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;

    if (fd >= 0)
        close(fd);
    return is_locked;
}

/*
 * Writes to a temporary file beside `path` and then renames it, so that a failure leaves an earlier
 * backup as it was.
 */
static enum exit_code fetch_to_file(struct cli *cli, const char *path, struct copy *copy)
{
    struct text partial = {0};
    enum exit_code code = EXIT_OK;

    text_format(&partial, "%s.XXXXXX", path);

    int fd = mkostemp(partial.data, O_CLOEXEC);

    note_failure(copy, fd < 0);
    if (fd >= 0) {
        copy->file = must_have(fdopen(fd, "w"));
        code = fetch(cli, copy);
        note_failure(copy, fsync(fd) != 0);
        note_failure(copy, fclose(copy->file) != 0);
        if (code == EXIT_OK && !copy->error)
            note_failure(copy, rename(partial.data, path) != 0 || !sync_folder_of(path));
        unlink(partial.data);
    }
    text_free(&partial);
    return code;
}

enum exit_code run_backup(struct cli *cli, const struct arguments *arguments)
{
    const char *path = arguments->operand[0];
    bool to_output = strcmp(path, "-") == 0;
    struct copy copy = {.file = stdout};
    struct record record = record_start("status", "ok");
    struct stat status;

    if (to_output && (cli->in_shell || isatty(STDOUT_FILENO)))
        return cli_invalid(cli, "a backup is binary: give a file, or redirect the output");
    if (!to_output && stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return cli_invalid(cli, "'%s' exists, and is not a file", path);
    if (!to_output && belongs_to_open_store(path))
        return cli_invalid(cli, "'%s' belongs to a store that a daemon is using", path);

    enum exit_code code = to_output ? fetch(cli, &copy) : fetch_to_file(cli, path, &copy);

    if (code == EXIT_OK && copy.error)
        return cli_refuse(cli, TIMERD_UNAVAILABLE, "cannot write '%s': %s", path,
                          strerror(copy.error));

    record_number(&record, "bytes", copy.bytes);
    if (code == EXIT_OK && !to_output)
        cli_print(cli, &record);
    return code;
}
