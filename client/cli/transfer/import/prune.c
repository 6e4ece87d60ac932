/* `import --prune GROUP/`: cancels the durable timers of the group that the input does not have. */
#include "client/cli/transfer/import/import.h"
#include "common/name.h"

static void on_timer(timerd *td, const timerd_timer_row *row, void *timers)
{
    struct entry timer = {.kind = ENTRY_TIMER};

    (void)td;
    entry_put_text(&timer, ENTRY_NAME, row->name);
    entry_put(&timer, TIMER_ID, (int64_t)row->id);
    if (row->queue && row->state != TIMERD_TIMER_DEAD)
        entries_add(timers, &timer);
}

enum exit_code prune_list(struct importer *importer)
{
    struct cli *cli = importer->cli;
    const char *group = importer->prune_group;
    const char *fault = name_check_path(bytes_of(group));

    if (fault)
        return cli_invalid(cli, "--prune: the group's name %s", fault);
    if (!name_is_group(bytes_of(group)))
        return cli_invalid(cli, "--prune takes a group, such as '%s/'", group);
    return cli_await(
        cli, timerd_list_timers(cli->td, group, NULL, on_timer, &importer->prune_timers), NULL);
}

enum exit_code prune_choose(struct importer *importer)
{
    const struct input *input = &importer->input;
    const struct entries *headers = &input->of[ENTRY_HEADER];
    const struct entries *timers = &input->of[ENTRY_TIMER];
    bool is_covered = false;

    /* A program that fails halfway leaves whole lines. Its other timers must not be cancelled. */
    if (headers->count == 0)
        return cli_invalid(importer->cli,
                           "--prune must know that %s is whole: start it with the line "
                           "{\"timerd_export\":2}, and end it with {\"end\":true}",
                           input->source);
    for_each_entry(header, headers) {
        const char *exported = entry_text(header, HEADER_GROUP);

        is_covered |= !exported || name_covers(bytes_of(exported), bytes_of(importer->prune_group));
    }
    if (!is_covered)
        return cli_invalid(
            importer->cli, "%s is an export of '%s', so it cannot tell what belongs in '%s'",
            input->source, entry_text(headers->at, HEADER_GROUP), importer->prune_group);
    for_each_entry(timer, &importer->prune_timers)
        timer->skipped = entries_find(timers, entry_text(timer, ENTRY_NAME)) != NULL;
    return EXIT_OK;
}

static timerd_request cancel(timerd *td, struct entry *timer)
{
    return timerd_cancel(td, entry_text(timer, ENTRY_NAME),
                         TIMERD_CANCEL(.if_id = (uint64_t)entry_id(timer)));
}

static bool take_cancel(struct entry *timer, const timerd_answer *answer)
{
    timer->skipped = answer->status != TIMERD_OK;
    return answer->status == TIMERD_OK || answer->status == TIMERD_NOT_FOUND ||
           answer->status == TIMERD_CONFLICT || answer->status == TIMERD_TOO_LATE;
}

enum exit_code prune_cancel(struct importer *importer)
{
    static const struct pass pass = {"pruning", cancel, take_cancel};

    return pass_run(importer, &pass, &importer->prune_timers);
}
