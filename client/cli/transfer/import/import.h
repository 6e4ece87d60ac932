/* timerctl import. */
#ifndef CLIENT_CLI_TRANSFER_IMPORT_IMPORT_H
#define CLIENT_CLI_TRANSFER_IMPORT_IMPORT_H

#include "client/cli/transfer/import/input.h"

/* It needs `daemon_clocks`, adds to `faults`, and leaves all that has a name sorted by it. */
void input_check(struct input *input);

/* For a clock of an input that has passed: 1 if it is manual or just below a built-in one. */
int input_clock_depth(const struct input *input, const struct entry *clock);

/* Of a clock of the daemon or the input. NULL is "real". */
bool input_clock_is_dated(const struct input *input, const char *name);

/*
 * Moves timers on to the last period that a task of the input has fired. Skips a finished timer
 * that has no task, since it ended during the export. The timers must be sorted by name.
 */
void input_match_timers_with_tasks(struct input *input);

/* Sorts each kind into the order of its requests. */
void input_arrange(struct input *input);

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

struct prune {
    const char *group;
    struct entries timers; /* their names and ids; those that are spared are skipped */
};

/* To be called before the input is read, so that what is set while it is being made is spared. */
enum exit_code prune_list(struct prune *prune, struct cli *cli);

/* Spares the timers of an input as input_check left it. Refuses one that is not about the group. */
enum exit_code prune_choose(struct prune *prune, const struct cli *cli, const struct input *input);

/* Also spares those that have ended or been replaced since they were listed. */
enum exit_code prune_cancel(struct prune *prune, struct cli *cli, struct progress *progress);

timerd_request request_clock(timerd *td, struct entry *clock);
timerd_request request_clock_pause(timerd *td, struct entry *clock);
timerd_request request_pause(timerd *td, struct entry *pause);
timerd_request request_queue_pause(timerd *td, struct entry *queue);
timerd_request request_settings(timerd *td, struct entry *queue);
timerd_request request_task_cancel(timerd *td, struct entry *task); /* of one that it replaces */
timerd_request request_task(timerd *td, struct entry *task);
timerd_request request_timer(timerd *td, struct entry *timer);

/* To go before the tasks, which belong to their timer only if no other has its name. */
timerd_request request_timer_replace(timerd *td, struct entry *timer);

struct pass {
    const char *doing; /* for the progress line */
    /* Returns 0 if the entry needs no request. After -ENOBUFS it is called again. */
    timerd_request (*ask)(timerd *td, struct entry *entry);
    /*
     * Returns false to end the pass: for a refusal, or for a TIMERD_OK which shows that someone
     * else has taken the entry's name meanwhile. NULL takes TIMERD_OK alone.
     */
    bool (*take)(struct entry *entry, const timerd_answer *answer);
};

/* A `take` for requests about something that need not exist. */
bool pass_take_found_or_not(struct entry *entry, const timerd_answer *answer);

/*
 * Goes through the entries that are not skipped, in order, and waits for every answer. After a
 * refusal it sends no more, and prints it with its line in `source`.
 */
enum exit_code window_run(struct cli *cli, struct progress *progress, const char *source,
                          const struct pass *pass, struct entries *entries);

#endif
