/*
 * `timerctl import`, step by step. import.c calls these functions in the order in which they are
 * declared here, and each has a file of its own.
 *
 * Nothing changes in the daemon before import_apply. An error in any line, or a conflict with what
 * the daemon has, ends the import before that, and all such errors are printed together. If a
 * request is refused later, the import stops there. It can then be run again, because what exists
 * already is skipped.
 *
 * A step that returns an exit code other than EXIT_OK has printed why.
 */
#ifndef CLIENT_CLI_TRANSFER_IMPORT_IMPORT_H
#define CLIENT_CLI_TRANSFER_IMPORT_IMPORT_H

#include <jansson.h>

#include "client/cli/output/output.h"
#include "client/cli/transfer/entry.h"

/* What to do with a line that differs from what the daemon has under its name or id. */
enum on_conflict {
    ON_CONFLICT_FAIL,
    ON_CONFLICT_KEEP,
    ON_CONFLICT_REPLACE,
};

/*
 * The whole input, with the errors that have been found in it. It is kept in memory, so that all of
 * it can be checked before anything changes. Zeroed, but for `source`, is empty.
 */
struct input {
    const char *source; /* the file's name, for messages */
    struct entries of[ENTRY_KINDS];
    struct entries daemon_clocks; /* the durable clocks that the daemon has already, by name */
    struct fault *faults;
    size_t fault_count;
    size_t fault_capacity;
    struct known_zone *zones;
    bool is_partial;                  /* errors ended the reading early */
    char payload[TIMERD_PAYLOAD_MAX]; /* the latest payload that was decoded from base64 */
};

struct importer {
    struct cli *cli;
    struct progress progress;
    enum on_conflict on_conflict;
    bool dry_run;
    bool asks;               /* for a yes on the terminal, before it prunes */
    const char *prune_group; /* the value of --prune, or NULL */
    struct entries
        prune_timers; /* the daemon's timers in that group; the spared ones are skipped */
    struct input input;
};

/* prune.c: lists the group's timers. It goes first, so that timers set from now on are spared. */
enum exit_code prune_list(struct importer *importer);

/* read.c: reads the file. Errors in lines go to the input; a file that is unreadable is refused. */
enum exit_code import_read(struct importer *importer, FILE *file);

/*
 * check.c: notes what the daemon would refuse, and names or ids that come twice. It needs
 * `daemon_clocks`, and leaves each kind of entry that has a name sorted by name.
 */
void input_check(struct input *input);

/* prune.c: spares the timers that the input has. Refuses an input that does not cover the group. */
enum exit_code prune_choose(struct importer *importer);

/*
 * arrange.c: moves each timer on to the last period that a task of the input was fired for. Skips
 * a finished timer that has no task, because it ended during the export.
 */
void input_match_timers_with_tasks(struct input *input);

/*
 * survey.c: compares the input with what the daemon has. It marks entries as `skipped`, `replaces`
 * or `renumbered`, or notes their conflicts as errors.
 */
enum exit_code import_survey(struct importer *importer);

/* arrange.c: sorts each kind of entry into the order of its requests. */
void input_arrange(struct input *input);

/* apply.c: sends the requests, and waits for their answers. */
enum exit_code import_apply(struct importer *importer);

/* prune.c: cancels the timers that were not spared, unless they have ended or been replaced. */
enum exit_code prune_cancel(struct importer *importer);

/* ---- What the steps share ------------------------------------------------------------------- */

/*
 * entry_read.c: fills in an entry, which has only its line so far, from an object of JSON, and
 * notes the errors in its values. Returns false if it cannot tell what the entry is about. The
 * entry borrows its text from `object` and from `input->payload`.
 */
bool entry_read(struct input *input, json_t *object, struct entry *entry);

/* input.c: notes an error on the entry's line, and marks the entry as faulty. Returns false. */
__attribute__((format(printf, 3, 4))) bool input_fault(struct input *input, struct entry *entry,
                                                       const char *format, ...);

/* input.c: prints the errors, in the order of their lines. */
void input_print_faults(struct input *input, const struct cli *cli);

/*
 * input.c: lends a time zone until input_free, and reads each zone's file only once. A NULL name is
 * UTC. Returns 0, or the error of zone_load with its `message`.
 */
int input_zone(struct input *input, const char *name, const struct zone **zone,
               char message[static CALENDAR_MESSAGE_SIZE]);

void input_free(struct input *input);

/* check.c: the depth of a clock of a checked input; 1 if it is manual or below a built-in clock. */
int input_clock_depth(const struct input *input, const struct entry *clock);

/* check.c: whether a clock of the daemon or of the input tells the date. NULL is "real". */
bool input_clock_is_dated(const struct input *input, const char *name);

/* A pass makes one kind of request for each entry of a list. */
struct pass {
    const char *doing; /* for the progress line */
    /*
     * Makes the request, or returns 0 if the entry needs none. After -ENOBUFS it is called again.
     */
    timerd_request (*ask)(timerd *td, struct entry *entry);
    /*
     * Takes the answer, and returns false to end the pass: for a refusal, or for a TIMERD_OK which
     * shows that someone else has taken the entry's name meanwhile. NULL accepts only TIMERD_OK.
     */
    bool (*take)(struct entry *entry, const timerd_answer *answer);
};

/* pass.c: a `take` for requests about something that need not exist. */
bool pass_take_found_or_not(struct entry *entry, const timerd_answer *answer);

/*
 * pass.c: goes through the entries that are not skipped, in order, and waits for every answer.
 * After a refusal it sends no more, and prints the refusal with its line.
 */
enum exit_code pass_run(struct importer *importer, const struct pass *pass,
                        struct entries *entries);

#endif
