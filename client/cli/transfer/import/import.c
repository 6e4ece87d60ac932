#include "client/cli/transfer/import/import.h"

#include <errno.h>
#include <unistd.h>

#include "client/cli/command.h"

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
    size_t count = input->fault_count;

    if (count == 0)
        return EXIT_OK;
    input_print_faults(input, importer->cli);
    return cli_invalid(importer->cli, "%s has %zu error%s; nothing was changed%s", input->source,
                       count, count == 1 ? "" : "s", advice);
}

/* Reads the input, and finds the errors that it has whatever timers and tasks the daemon holds. */
static enum exit_code read_and_check(struct importer *importer, FILE *file)
{
    struct input *input = &importer->input;
    enum exit_code code = import_read(importer, file);

    /* Checking half an input would report, say, clocks as missing that come further down. */
    if (code == EXIT_OK && input->is_partial)
        return refuse_if_faulty(importer, ", and it was read no further");
    if (code != EXIT_OK || (code = fetch_clocks(importer->cli, &input->daemon_clocks)) != EXIT_OK)
        return code;
    rename_warn_of_unused(&input->renaming);
    input_check(input);
    return refuse_if_faulty(importer, "");
}

static enum exit_code keep_ids_apart(struct importer *importer)
{
    enum exit_code code = import_keep_ids_apart(importer);

    /* The new ids may be higher than the daemon takes. */
    if (code == EXIT_OK && importer->id_offset > 0)
        input_check(&importer->input);
    return code == EXIT_OK ? refuse_if_faulty(importer, "") : code;
}

/* Does all the steps that come before the first change. */
static enum exit_code prepare(struct importer *importer, FILE *file)
{
    static const char advice[] =
        ". Rename what is to stay apart, or choose with --on-conflict keep or replace";
    enum exit_code code;

    if ((importer->prune_group && (code = prune_list(importer)) != EXIT_OK) ||
        (code = read_and_check(importer, file)) != EXIT_OK ||
        (importer->prune_group && (code = prune_choose(importer)) != EXIT_OK))
        return code;
    input_match_timers_with_tasks(&importer->input);
    if ((importer->input.renaming.count > 0 && (code = keep_ids_apart(importer)) != EXIT_OK) ||
        (code = import_survey(importer)) != EXIT_OK)
        return code;
    if (importer->discarded > DISCARDS_NAMED_MAX)
        cli_warn("%zu more lines differ from what exists, and are skipped",
                 importer->discarded - DISCARDS_NAMED_MAX);
    input_arrange(&importer->input);
    return refuse_if_faulty(importer, importer->on_conflict == ON_CONFLICT_FAIL ? advice : "");
}

static bool confirm_prune(const struct importer *importer)
{
    size_t count = count_unskipped(&importer->prune_timers);
    struct text shown = {0};

    if (!importer->asks || count == 0)
        return true;

    text_escaped(&shown, bytes_of(importer->prune_group));
    fprintf(stderr, "Import, and cancel %zu timer%s in %s?", count, count == 1 ? "" : "s",
            shown.data);
    text_free(&shown);
    return cli_confirm("changed");
}

static void print_summary(const struct importer *importer)
{
    static const char *const keys[RECORD_KINDS] = {"clocks", "pauses", "queues",
                                                   "tasks",  "timers", "verdicts"};
    struct record record = {0};
    size_t skipped = 0;
    size_t replaced = 0;
    size_t renumbered = 0;

    record_text(&record, "status", "ok");
    for (int kind = 0; kind < RECORD_KINDS; kind++) {
        size_t created = count_unskipped(&importer->input.of[kind]);

        if (kind != ENTRY_VERDICT || created > 0)
            record_number(&record, keys[kind], created);
        skipped += importer->input.of[kind].count - created;
        for_each_entry(entry, &importer->input.of[kind]) {
            replaced += entry->replaces && !entry->skipped;
            renumbered += (entry->renumbered || entry->has_offset) && !entry->skipped;
        }
    }
    record_number(&record, "skipped", skipped);
    if (importer->discarded > 0)
        record_number(&record, "discarded", importer->discarded);
    if (replaced > 0)
        record_number(&record, "replaced", replaced);
    if (renumbered > 0)
        record_number(&record, "renumbered", renumbered);
    if (importer->id_offset > 0)
        record_number(&record, "id_offset", (uint64_t)importer->id_offset);
    if (importer->prune_group)
        record_number(&record, "pruned", count_unskipped(&importer->prune_timers));
    if (importer->dry_run)
        record_add(&record, "dry_run", FIELD_FLAG, true);
    cli_print(importer->cli, &record);
}

enum exit_code run_import(struct cli *cli, const struct arguments *arguments)
{
    const char *path = arguments->operand[0];
    bool from_stdin = !path || strcmp(path, "-") == 0;
    struct importer importer = {
        .cli = cli,
        .input.source = from_stdin ? "stdin" : path,
        .prune_group = arguments->option[OPT_PRUNE].text,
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

    enum exit_code code = rename_start(&importer, arguments);

    if (code == EXIT_OK)
        code = prepare(&importer, file);
    if (code == EXIT_OK && !importer.dry_run)
        code = confirm_prune(&importer) ? import_apply(&importer) : EXIT_OTHER;
    if (code == EXIT_OK && !importer.dry_run && importer.prune_group)
        code = prune_cancel(&importer);
    if (code == EXIT_OK)
        print_summary(&importer);
    input_free(&importer.input);
    entries_free(&importer.prune_timers);
    if (!from_stdin)
        fclose(file);
    return code;
}
