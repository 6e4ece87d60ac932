/* Finds what the daemon has already of an input, and decides what to do about it. */
#ifndef CLIENT_CLI_TRANSFER_IMPORT_SURVEY_H
#define CLIENT_CLI_TRANSFER_IMPORT_SURVEY_H

#include "client/cli/transfer/import/input.h"

/* What to do with a line that differs from what the daemon has under its name or id. */
enum on_conflict {
    ON_CONFLICT_FAIL,
    ON_CONFLICT_KEEP,
    ON_CONFLICT_REPLACE,
};

struct survey {
    struct cli *cli;
    struct progress *progress;
    struct input *input;
    enum on_conflict on_conflict;
    /* Look for timers even if none has an id. The answers to a real import tell which exist. */
    bool dry_run;
};

/*
 * Marks entries as `skipped`, `replaces` or `renumbered`, or adds their faults. It changes nothing
 * in the daemon. All that has a name must be sorted by it, as input_check leaves it.
 */
enum exit_code survey_run(const struct survey *survey);

#endif
