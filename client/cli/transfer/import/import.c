#include "client/cli/transfer/import/import.h"

#include <errno.h>
#include <unistd.h>

#include "client/cli/command.h"
#include "client/cli/transfer/entry_rows.h"

struct importer {
    struct cli *cli;
    struct input input;
    struct prune prune; /* its group is NULL without --prune */
    struct progress progress;
    enum on_conflict on_conflict;
    bool dry_run;
    bool asks; /* before it prunes */
};

static size_t count_unskipped(const struct entries *entries)
{
    size_t count = 0;

    for_each_entry(entry, entries)
        count += !entry->skipped;
    return count;
}

static enum exit_code refuse_if_faulty(struct importer *importer, const char *advice)
{
    struct input *input = &importer->input;
    size_t count = input->faults.count;

    if (count == 0)
        return EXIT_OK;
    faults_print(&input->faults, importer->cli, input->source);
    return cli_invalid(importer->cli, "%s has %zu error%s; nothing was changed%s", input->source,
                       count, count == 1 ? "" : "s", advice);
}

/* Reads the input, and finds what is wrong with it by itself. */
static enum exit_code read_and_check(struct importer *importer, FILE *file)
{
    struct input *input = &importer->input;
    enum exit_code code = input_read(input, file, importer->cli, &importer->progress);

    /* Lines would only seem to lack what comes after the place where it stopped. */
    if (code == EXIT_OK && input->is_partial)
        return refuse_if_faulty(importer, ", and it was read no further");
    if (code != EXIT_OK || (code = fetch_clocks(importer->cli, &input->daemon_clocks)) != EXIT_OK)
        return code;
    input_check(input);
    return refuse_if_faulty(importer, "");
}

static enum exit_code compare_with_daemon(struct importer *importer)
{
    enum exit_code code = survey_run(&(struct survey){
        .cli = importer->cli,
        .progress = &importer->progress,
        .input = &importer->input,
        .on_conflict = importer->on_conflict,
        .dry_run = importer->dry_run,
    });

    if (code != EXIT_OK)
        return code;
    return refuse_if_faulty(importer, importer->on_conflict == ON_CONFLICT_FAIL
                                          ? ". Rename what is to stay apart, or choose with "
                                            "--on-conflict keep or replace"
                                          : "");
}

/* All that comes before the first change. */
static enum exit_code prepare(struct importer *importer, FILE *file)
{
    struct input *input = &importer->input;
    struct prune *prune = &importer->prune;
    enum exit_code code;

    if ((prune->group && (code = prune_list(prune, importer->cli)) != EXIT_OK) ||
        (code = read_and_check(importer, file)) != EXIT_OK ||
        (prune->group && (code = prune_choose(prune, importer->cli, input)) != EXIT_OK))
        return code;
    input_match_timers_with_tasks(input);
    code = compare_with_daemon(importer);
    if (code == EXIT_OK)
        input_arrange(input);
    return code;
}

static bool confirm_prune(const struct prune *prune)
{
    size_t count = count_unskipped(&prune->timers);

    if (count == 0)
        return true;

    struct text shown = {0};

    text_escaped(&shown, bytes_of(prune->group));
    fprintf(stderr, "Import, and cancel %zu timer%s in %s?", count, count == 1 ? "" : "s",
            shown.data);
    text_free(&shown);
    return cli_confirm("changed");
}

static bool take_created(struct entry *entry, const timerd_answer *answer)
{
    entry->skipped = !answer->created && !entry->replaces;
    return answer->status == TIMERD_OK;
}

/* The timer that makes way for a finished one may have ended, or be ending, by itself. */
static bool take_replaced(struct entry *timer, const timerd_answer *answer)
{
    return answer->status == TIMERD_OK ||
           (entry_has(timer, TIMER_FINISHED) &&
            (answer->status == TIMERD_NOT_FOUND || answer->status == TIMERD_TOO_LATE));
}

/* A line with an id must not give way to a timer that was set after the survey. */
static bool take_timer(struct entry *timer, const timerd_answer *answer)
{
    return take_created(timer, answer) &&
           (!timer->skipped || !entry_has(timer, TIMER_ID) || answer->id == 0 ||
            answer->id == (uint64_t)entry_id(timer));
}

/* Each pass is answered before the next, so that nothing goes without what it rests on. */
static enum exit_code apply(struct importer *importer)
{
    static const struct {
        enum entry_kind kind;
        struct pass pass;
    } steps[] = {
        {ENTRY_CLOCK, {"clocks", request_clock, take_created}},
        {ENTRY_CLOCK, {"pauses of clocks", request_clock_pause, NULL}},
        {ENTRY_PAUSE, {"pauses of groups", request_pause, NULL}},
        {ENTRY_QUEUE, {"pauses of queues", request_queue_pause, NULL}},
        {ENTRY_QUEUE, {"settings", request_settings, NULL}},
        {ENTRY_TIMER, {"timers to replace", request_timer_replace, take_replaced}},
        {ENTRY_TASK, {"tasks to replace", request_task_cancel, pass_take_found_or_not}},
        {ENTRY_TASK, {"tasks", request_task, take_created}},
        {ENTRY_TIMER, {"timers", request_timer, take_timer}},
    };
    struct input *input = &importer->input;
    enum exit_code code = EXIT_OK;

    if (importer->asks && !confirm_prune(&importer->prune))
        return EXIT_OTHER;
    for (size_t i = 0; i < sizeof steps / sizeof *steps && code == EXIT_OK; i++)
        code = window_run(importer->cli, &importer->progress, input->source, &steps[i].pass,
                          &input->of[steps[i].kind]);
    if (code == EXIT_OK && importer->prune.group)
        code = prune_cancel(&importer->prune, importer->cli, &importer->progress);
    return code;
}

static void print_summary(const struct importer *importer)
{
    static const char *const keys[RECORD_KINDS] = {"clocks", "pauses", "queues", "tasks", "timers"};
    struct record record = {0};
    size_t skipped = 0;
    size_t replaced = 0;
    size_t renumbered = 0;

    record_text(&record, "status", "ok");
    for (int kind = 0; kind < RECORD_KINDS; kind++) {
        size_t created = count_unskipped(&importer->input.of[kind]);

        record_number(&record, keys[kind], created);
        skipped += importer->input.of[kind].count - created;
        for_each_entry(entry, &importer->input.of[kind]) {
            replaced += entry->replaces && !entry->skipped;
            renumbered += entry->renumbered && !entry->skipped;
        }
    }
    record_number(&record, "skipped", skipped);
    if (replaced > 0)
        record_number(&record, "replaced", replaced);
    if (renumbered > 0)
        record_number(&record, "renumbered", renumbered);
    if (importer->prune.group)
        record_number(&record, "pruned", count_unskipped(&importer->prune.timers));
    if (importer->dry_run)
        record_add(&record, "dry_run", FIELD_FLAG, true);
    cli_print(importer->cli, &record);
}

static enum exit_code import_file(struct importer *importer, FILE *file)
{
    enum exit_code code = prepare(importer, file);

    if (code == EXIT_OK && !importer->dry_run)
        code = apply(importer);
    if (code == EXIT_OK)
        print_summary(importer);
    input_free(&importer->input);
    entries_free(&importer->prune.timers);
    return code;
}

enum exit_code run_import(struct cli *cli, const struct arguments *arguments)
{
    const char *path = arguments->operand[0];
    bool from_stdin = !path || strcmp(path, "-") == 0;
    struct importer importer = {
        .cli = cli,
        .input.source = from_stdin ? "stdin" : path,
        .prune.group = arguments->option[OPT_PRUNE].text,
        .progress = progress_start(),
        .on_conflict = (enum on_conflict)arguments->option[OPT_ON_CONFLICT].number,
        .dry_run = arguments->option[OPT_DRY_RUN].given,
        .asks = !arguments->option[OPT_YES].given && !cli->in_shell && !from_stdin &&
                isatty(STDIN_FILENO),
    };

    if (from_stdin && cli->in_shell)
        return cli_invalid(cli, "in the shell, import needs a file");
    if (!path && isatty(STDIN_FILENO))
        return cli_invalid(cli, "import needs a file, or its lines on standard input");

    FILE *file = from_stdin ? stdin : fopen(path, "re");

    if (!file)
        return cli_invalid(cli, "cannot open '%s': %s", path, strerror(errno));

    enum exit_code code = import_file(&importer, file);

    if (!from_stdin)
        fclose(file);
    return code;
}
