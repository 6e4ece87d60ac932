/*
 * Tells the user what they probably meant. There are two kinds of such help:
 *
 * - For an unknown command or option, the refusal suggests the closest known one.
 * - For a command that is valid, but probably a mistake, a hint goes to standard error. Finding
 *   that out costs extra requests to the daemon; if one of those fails, there is simply no hint.
 *   There are no hints with --json, and in the shell there is only that of hint_still_paused.
 */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#include "client/cli/command.h"
#include "common/name.h"
#include "common/typed.h"

#define HINT_PATIENCE TIMERD_SECONDS(2)

enum {
    SHORT_WORD_BYTES = 2, /* any two words this short are close, so no typo is allowed */
    LONG_WORD_BYTES = 8,
    /* If the space has more queues or timers than this, they are not listed just for a hint. */
    HINT_ROWS_MAX = 1000,
};

/* ---- Spelling ------------------------------------------------------------------------------- */

/*
 * A search for the word that was meant. Set `typed`, zero the rest, and pass each known word to
 * spelling_consider.
 */
struct spelling {
    struct bytes typed;
    bool is_known;        /* one of the candidates was exactly the typed word */
    char best[NAME_SIZE]; /* the closest other candidate, or "" if none is close */
    size_t distance;      /* the number of typos between `typed` and `best` */
};

/*
 * Makes `candidate` the best so far if it is close, and closer than the last. Close means one typo
 * away, or two for a word of eight bytes or more. Letter case is no typo.
 */
static void spelling_consider(struct spelling *spelling, struct bytes candidate)
{
    size_t size = spelling->typed.size;
    size_t typos_max = size <= SHORT_WORD_BYTES ? 0 : size < LONG_WORD_BYTES ? 1 : 2;

    if (bytes_equal(spelling->typed, candidate)) {
        spelling->is_known = true;
        return;
    }
    for (size_t typos = 0; typos <= typos_max && candidate.size < sizeof spelling->best; typos++) {
        if ((!*spelling->best || typos < spelling->distance) &&
            typed_is_within(spelling->typed, candidate, typos)) {
            bytes_copy(spelling->best, candidate);
            spelling->best[candidate.size] = '\0';
            spelling->distance = typos;
        }
    }
}

bool was_meant_as(const char *typed, const char *meant)
{
    struct spelling spelling = {.typed = bytes_of(typed)};

    spelling_consider(&spelling, bytes_of(meant));
    return spelling.is_known || *spelling.best;
}

/* ---- Unknown commands and options ----------------------------------------------------------- */

/*
 * What other tools call our commands. The first row that fits wins: it must list the typed word,
 * and `meant` must be a command here, so `queue delete` finds `queue clear`.
 */
static const struct {
    const char *words[7]; /* ends in NULL */
    const char *meant;
} synonyms[] = {
    {{"list", "timers", "timer"}, "ls"},
    {{"rm", "remove", "delete", "del"}, "rm"},
    {{"rm", "remove", "delete", "del", "stop", "kill"}, "cancel"},
    {{"rm", "remove", "delete", "del", "cancel", "purge"}, "clear"},
    {{"add", "create", "new", "schedule"}, "create"},
    {{"add", "create", "new", "enqueue"}, "push"},
    {{"add", "create", "new", "schedule"}, "set"},
    {{"get", "info", "describe", "inspect", "status"}, "show"},
    {{"unpause", "continue"}, "resume"},
    {{"log", "logs"}, "history"},
    {{"rollback"}, "abort"},
    {{"tasks"}, "task ls"},
    {{"queues"}, "queue ls"},
    {{"clocks"}, "clock ls"},
    {{"spaces"}, "space ls"},
    {{"push", "enqueue"}, "task push"},
};

/* The command that other tools call `word`, or NULL. */
static const struct command *find_by_synonym(const char *prefix, const char *word)
{
    for (size_t i = 0; i < sizeof synonyms / sizeof *synonyms; i++) {
        for_each_command(command) {
            const char *rest = command_next_word(command, prefix).data;

            if (rest && !strcmp(rest, synonyms[i].meant) && word_find(synonyms[i].words, word) >= 0)
                return command;
        }
    }
    return NULL;
}

void explain_unknown_command(struct text *message, const char *prefix, const char *word)
{
    const struct command *synonym = find_by_synonym(prefix, word);
    struct spelling spelling = {.typed = bytes_of(word)};

    for_each_command(command) {
        if (starts_with(command->name, prefix))
            spelling_consider(&spelling, command_next_word(command, prefix));
    }
    text_format(message, "there is no command '%s%s'", prefix, word);
    if (synonym)
        text_format(message, "; did you mean '%s'?", synonym->name);
    else if (*spelling.best)
        text_format(message, "; did you mean '%s%s'?", prefix, spelling.best);
    else
        text_format(message, "; see 'timerctl %s--help'", prefix);
}

void explain_unknown_option(struct text *message, const struct command *command, const char *word)
{
    struct spelling spelling = {.typed = {word, strcspn(word, "=")}};

    for (enum option option = OPT_HELP; option < OPTIONS; option++) {
        if (command_takes(command, option))
            spelling_consider(&spelling, bytes_of(option_name(option)));
    }
    text_format(message, "%s has no option '%s'", command->name, word);
    if (*spelling.best)
        text_format(message, "; did you mean '%s'?", spelling.best);
    else
        text_format(message, "; see 'timerctl %s --help'", command->name);
}

/* ---- Asking the daemon ---------------------------------------------------------------------- */

static bool wants_hints(const struct cli *cli)
{
    return !cli->transaction && cli->td && !cli->json && !cli->in_shell;
}

/*
 * Waits for a listing, and returns its number of rows, or -1 if it fails. After a time-out the rows
 * may still come, which is why the callers keep their callbacks' data in static variables.
 */
static int64_t count_rows(timerd *td, timerd_request listing)
{
    const timerd_answer *answer;
    int status = timerd_wait(td, listing, HINT_PATIENCE, &answer);

    if (status == -ETIMEDOUT)
        timerd_then(td, listing, NULL, NULL);
    return status == TIMERD_OK ? (int64_t)answer->count : -1;
}

/* Whether anything of the kinds in `names` has the name `path`, or is in that group. */
static bool is_in_use(timerd *td, const char *path, unsigned names)
{
    const timerd_list_options *all = TIMERD_LIST(.client = TIMERD_ALL_CLIENTS);
    const timerd_list_options *one = TIMERD_LIST(.client = TIMERD_ALL_CLIENTS, .limit = 1);

    if ((names & NAMES_OF_TIMERS) &&
        (count_rows(td, timerd_list_pauses(td, path, all, NULL, NULL)) > 0 ||
         count_rows(td, timerd_list_timers(td, path, one, NULL, NULL)) > 0))
        return true;
    if ((names & NAMES_OF_CLOCKS) &&
        count_rows(td, timerd_list_clocks(td, path, all, NULL, NULL)) > 0)
        return true;
    return (names & NAMES_OF_QUEUES) &&
           (count_rows(td, timerd_list_settings(td, path, NULL, NULL)) > 0 ||
            count_rows(td, timerd_list_queues(td, path, NULL, NULL, NULL)) > 0);
}

/* ---- Groups --------------------------------------------------------------------------------- */

void hint_group(struct cli *cli, const struct command *command, const struct arguments *arguments)
{
    const char *name = arguments->operand[0];
    unsigned names = command_names(command);
    char group[NAME_SIZE + 1];

    if (!wants_hints(cli) || !name || !strstr(command->operands, "GROUP/") ||
        name_check(bytes_of(name)) || is_in_use(cli->td, name, names))
        return;

    const char *star = strchr(name, '*');
    /* The group that was probably meant: the one that holds the *, or else the name itself. */
    const char *end = star ? memrchr(name, '/', (size_t)(star - name)) : strchr(name, '\0');

    snprintf(group, sizeof group, "%.*s/", end ? (int)(end - name) : 0, name);
    if (star)
        cli_warn("hint: * is no wildcard; for everything in the group, write '%s'", group);
    else if (is_in_use(cli->td, group, names))
        cli_warn("hint: '%s' is a single name; for the group, write '%s'", name, group);
}

static void hint_if_above(timerd *td, const timerd_pause_row *row, void *path)
{
    (void)td;
    if (!row->client && name_covers(bytes_of(row->name), bytes_of(path)))
        cli_warn("hint: the group '%s' is still paused%s", row->name,
                 strcmp(row->name, path) == 0 ? "; to lift a durable pause, add --durable" : "");
}

/* This hint is given in the shell too, where `resume /` leaves durable pauses by default. */
void hint_still_paused(struct cli *cli, const char *path)
{
    if (cli->td && !cli->json && !cli->step)
        count_rows(cli->td, timerd_list_pauses(cli->td, NULL, NULL, hint_if_above, (void *)path));
}

/* ---- Spaces and queues ---------------------------------------------------------------------- */

/* Hints that the space or queue that was typed is not in use. */
static void hint_unused(const char *noun, const struct spelling *spelling)
{
    if (*spelling->best)
        cli_warn("hint: the %s '%s' is not in use; did you mean '%s'?", noun, spelling->typed.data,
                 spelling->best);
    else
        cli_warn("hint: the %s '%s' is not in use; see 'timerctl %s ls'", noun,
                 spelling->typed.data, noun);
}

static void consider_space(timerd *td, const timerd_space_row *row, void *spelling)
{
    (void)td;
    spelling_consider(spelling, bytes_of(row->name));
}

/* Whether two names are the same but for their numbers, as rewards/42 and rewards/43 are. */
static bool differ_in_digits_only(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "0123456789");
        b += strspn(b, "0123456789");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/*
 * Whether `path`, a queue or group that is in use, is so close to the typed name that the name is
 * no mistake: one holds the other, or they differ only in their numbers.
 */
static bool is_related(const char *path, struct bytes typed)
{
    /* hint_group deals with a group that was typed without its final slash. */
    bool is_below =
        starts_with(path, typed.data) && (name_is_group(typed) || path[typed.size] == '/');

    return is_below || differ_in_digits_only(path, typed.data) ||
           (strcmp(path, "/") != 0 && name_covers(bytes_of(path), typed));
}

/* Offers `path` as what was meant; or, if a group was typed, each group that `path` is in. */
static void consider_queue(struct spelling *spelling, const char *path)
{
    struct bytes typed = spelling->typed;

    spelling->is_known |= is_related(path, typed);
    if (!name_is_group(typed))
        spelling_consider(spelling, bytes_of(path));
    for (const char *at = path; name_is_group(typed) && (at = strchr(at, '/'));)
        spelling_consider(spelling, (struct bytes){path, (size_t)(++at - path)});
}

static void consider_queue_row(timerd *td, const timerd_queue_row *row, void *spelling)
{
    (void)td;
    consider_queue(spelling, row->name);
}

static void consider_settings_row(timerd *td, const timerd_settings_row *row, void *spelling)
{
    (void)td;
    consider_queue(spelling, row->name);
}

static void consider_timer_row(timerd *td, const timerd_timer_row *row, void *spelling)
{
    (void)td;
    if (row->queue)
        consider_queue(spelling, row->queue);
}

/*
 * Hints if no queue, setting or timer mentions `queue`. It is normal to start using a new queue, so
 * for a command that may do that (`only_near_miss`) a similar name must be in use.
 */
static void hint_unused_queue(struct cli *cli, const char *queue, const timerd_status_row *totals,
                              bool only_near_miss)
{
    static struct spelling spelling;
    timerd *td = cli->td;

    spelling = (struct spelling){.typed = bytes_of(queue)};
    if (totals->queues > HINT_ROWS_MAX)
        return;
    count_rows(td, timerd_list_queues(td, NULL, NULL, consider_queue_row, &spelling));
    if (!spelling.is_known)
        count_rows(td, timerd_list_settings(td, NULL, consider_settings_row, &spelling));
    if (!spelling.is_known && totals->timers <= HINT_ROWS_MAX)
        count_rows(td, timerd_list_timers(td, NULL, NULL, consider_timer_row, &spelling));
    if (!spelling.is_known &&
        (*spelling.best || (!only_near_miss && totals->timers <= HINT_ROWS_MAX)))
        hint_unused("queue", &spelling);
}

/* Hints if the space is not in use, and otherwise if `queue` is not. That may be NULL. */
static void hint_space_or_queue(struct cli *cli, const char *queue, bool only_near_miss)
{
    static timerd_status_row totals;
    static struct spelling space;

    if (!wants_hints(cli) || (!cli->space && !queue) ||
        count_rows(cli->td, timerd_show_status(cli->td, cli_copy_status, &totals)) < 0 ||
        totals.not_served)
        return;

    bool may_be_unused = totals.clients <= 1 && totals.timers == 0 && totals.queues == 0;

    space = (struct spelling){.typed = bytes_of(cli->space)};
    if (cli->space && may_be_unused &&
        count_rows(cli->td, timerd_list_spaces(cli->td, consider_space, &space)) >= 0 &&
        !space.is_known)
        hint_unused("space", &space);
    else if (queue)
        hint_unused_queue(cli, queue, &totals, only_near_miss);
}

void hint_unused_space(struct cli *cli)
{
    hint_space_or_queue(cli, NULL, false);
}

void hint_unused_names(struct cli *cli, const struct command *command,
                       const struct arguments *arguments)
{
    const char *queue = command_names(command) == NAMES_OF_QUEUES
                            ? arguments->operand[0]
                            : arguments->option[OPT_QUEUE].text;

    if (queue &&
        (name_check_path(bytes_of(queue)) || strchr(queue, '*') || strcmp(queue, "/") == 0))
        queue = NULL;
    hint_space_or_queue(cli, queue, cli->changes || command->stays);
}

static void hint_if_unserved(timerd *td, const timerd_cause_row *row, void *data)
{
    (void)td;
    (void)data;
    if (strcmp(row->cause, "no_worker") == 0)
        cli_warn("hint: no worker serves the queue '%s' at present", row->name);
}

void hint_no_worker(struct cli *cli, uint64_t task)
{
    if (wants_hints(cli))
        count_rows(cli->td, timerd_list_causes(cli->td, NULL, TIMERD_LIST(.task = task),
                                               hint_if_unserved, NULL));
}
