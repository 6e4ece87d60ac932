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
#include <stdio.h>

#include "client/cli/output/output.h"
#include "client/cli/transfer/entry.h"
#include "common/name.h"
#include "proto/timer_spec.h"

/* What to do with a line that differs from what the daemon has under its name or id. */
enum on_conflict {
    ON_CONFLICT_FAIL,
    ON_CONFLICT_KEEP,
    ON_CONFLICT_REPLACE,
};

enum {
    RENAMED_SIZE = 2 * NAME_SIZE, /* room for a name that has become too long */
    DISCARDS_NAMED_MAX = 20,      /* the discarded lines that get a note each */
};

/* What --rename asks for. Without that option, `count` is 0. */
struct renaming {
    struct rename_rule {
        struct bytes from;
        struct bytes to;
        bool is_used; /* it has covered a name of the input */
    } rules[RENAMES_MAX];
    size_t count;
    json_t *queues;                             /* the old name of each queue so far, by its new */
    char names[ENTRY_FIELDS_MAX][RENAMED_SIZE]; /* the new names in the latest line */
};

/*
 * The whole input, with the errors that have been found in it. It is kept in memory, so that all of
 * it can be checked before anything changes. Zeroed, but for `source`, is empty.
 */
struct input {
    const char *source; /* the file's name, for messages */
    struct json_stream *stream;
    struct entries of[ENTRY_KINDS];
    struct entries daemon_clocks; /* the durable clocks that the daemon has already, by name */
    struct fault *faults;
    size_t fault_count;
    size_t fault_capacity;
    struct known_zone *zones;
    struct renaming renaming;
    bool is_partial;                         /* errors ended the reading early */
    char payload[TIMERD_PAYLOAD_MAX];        /* the latest payload that was decoded from base64 */
    char cron_zone[ZONE_NAME_BYTES_MAX + 1]; /* the latest zone that a cron expression named */
};

struct importer {
    struct cli *cli;
    struct progress progress;
    enum on_conflict on_conflict;
    bool dry_run;
    bool asks;                   /* for a yes on the terminal, before it prunes */
    const char *prune_group;     /* the group that --prune names, or NULL */
    struct entries prune_timers; /* the daemon's timers in it; the spared ones are skipped */
    int64_t id_offset;           /* what a merge adds to the ids */
    size_t discarded;            /* the lines that are skipped although they differ */
    struct input input;
};

/* rename.c: takes the values of --rename, and refuses a malformed one. */
enum exit_code rename_start(struct importer *importer, const struct arguments *arguments);

/* prune.c: lists the group's timers. It goes first, so that timers set from now on are spared. */
enum exit_code prune_list(struct importer *importer);

/* read.c: reads the file. Errors in lines go to the input; a file that is unreadable is refused. */
enum exit_code import_read(struct importer *importer, FILE *file);

/* rename.c: warns of each rule that covered no name of the input, since it may be mistyped. */
void rename_warn_of_unused(const struct renaming *renaming);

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
 * merge.c, only with --rename: if the daemon has some id of the input for something else, adds an
 * offset to the input's ids. It notes a conflict for each task that the daemon may or may not have.
 */
enum exit_code import_keep_ids_apart(struct importer *importer);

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
 * entry borrows its text from `object` and from `input`.
 */
bool entry_read(struct input *input, json_t *object, struct entry *entry);

/* rename.c: renames what the entry names, or notes why not. It borrows the names from `input`. */
void rename_entry(struct input *input, struct entry *entry);

/* rename.c: returns a name's new form, written to `name`; or `old` itself if no rule covers it. */
const char *rename_name(const struct renaming *renaming, const char *old,
                        char name[static RENAMED_SIZE]);

/*
 * survey.c: counts a line that gives way to something else of its name or id, and names it on
 * standard error. `how` continues a sentence such as "the timer 'a' exists".
 */
void survey_note_discard(struct importer *importer, const struct entry *entry, const char *how);

/* survey.c: whether a line describes the daemon's task, whatever their ids. */
bool survey_is_same_task(const struct entry *line, const struct entry *present);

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

/* What follows from a clock together with the clocks above it. */
struct lineage {
    const char *missing; /* a clock that neither the input nor the daemon has, or NULL */
    bool faulty;         /* the line of one of the clocks has an error, so the rest means nothing */
    int depth; /* 0 for a built-in clock; more than CLOCK_DEPTH_MAX for one that is below itself */
    struct clock_traits traits;
};

/* check.c: walks up from a clock of the daemon or of the input. NULL is "real". */
struct lineage input_lineage(const struct input *input, const char *name);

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

/* ---- json_stream.c -------------------------------------------------------------------------- */

/*
 * Reads the values of a file of JSON one at a time, in bounded memory. They may be one a line,
 * pretty-printed, or the elements of an array, and files of any of these forms may be joined.
 */

enum {
    /* Room for the largest payload, even with each of its bytes escaped. */
    JSON_VALUE_BYTES_MAX = 1 << 20
};

struct json_stream {
    FILE *file;
    struct bytes unread; /* in `buffer`, and followed by a 0 byte */
    uint64_t line;       /* of the first unread byte */
    bool in_array;
    int error; /* the errno value of a read that failed, or 0 */
    char buffer[2 * JSON_VALUE_BYTES_MAX + 1];
};

enum json_result {
    JSON_GOT_VALUE,
    JSON_GOT_BAD_LINE, /* the line has been passed over, and the next value may be read */
    /* After these, nothing more can be read. */
    JSON_GOT_BAD_DOCUMENT,
    JSON_GOT_TOO_MUCH,
    JSON_GOT_END,
};

struct json_item {
    uint64_t line;      /* where the value starts, or where the error is */
    json_t *value;      /* for the caller to release; or NULL */
    json_error_t error; /* for a bad line or document, its `text` says what is wrong */
};

/*
 * Starts on a file, which stays the caller's. It reads ahead, so `unread` has the file's start.
 * Release the stream with free().
 */
struct json_stream *json_stream_new(FILE *file);

/* Fills in `item` with the next value or error. A failed read sets `error`, and ends the input. */
enum json_result json_stream_next(struct json_stream *stream, struct json_item *item);

#endif
