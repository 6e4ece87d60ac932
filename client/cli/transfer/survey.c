#include "client/cli/transfer/survey.h"

#include "client/cli/transfer/entry_rows.h"
#include "client/cli/transfer/window.h"

static void on_pause(timerd *td, const timerd_pause_row *row, void *pauses)
{
    struct entry *pause = entries_find(pauses, row->name);

    (void)td;
    if (pause && !row->client)
        pause->skipped = true;
}

/* A queue that is only paused still gets its settings: an import may have stopped between the two.
 */
static void on_settings(timerd *td, const timerd_settings_row *row, void *queues)
{
    struct entry *queue = entries_find(queues, row->name);
    struct entry present = entry_of_queue(row);

    (void)td;
    if (queue)
        queue->skipped = queue_has_settings(&present) || !queue_has_settings(queue);
}

static void on_task(timerd *td, const timerd_task_row *row, void *data)
{
    struct entry *task = data;

    (void)td;
    task->skipped = true;
    task->faulty = row->client || strcmp(row->queue, entry_text(task, TASK_QUEUE)) != 0;
}

static timerd_request show_task(timerd *td, struct entry *task)
{
    return timerd_show_task(td, (uint64_t)entry_id(task), on_task, task);
}

static void on_timer(timerd *td, const timerd_timer_row *row, void *timer)
{
    (void)td;
    (void)row;
    ((struct entry *)timer)->skipped = true;
}

static timerd_request show_timer(timerd *td, struct entry *timer)
{
    return timerd_list_timers(td, entry_text(timer, ENTRY_NAME), NULL, on_timer, timer);
}

static bool take_found_or_not(struct entry *entry, const timerd_answer *answer)
{
    (void)entry;
    return answer->status == TIMERD_OK || answer->status == TIMERD_NOT_FOUND;
}

static enum exit_code survey_tasks(struct cli *cli, struct progress *progress, struct input *input)
{
    static const struct pass pass = {"looking for tasks", show_task, take_found_or_not};
    enum exit_code code = window_run(cli, progress, input->source, &pass, &input->of[ENTRY_TASK]);

    for_each_entry(task, &input->of[ENTRY_TASK]) {
        if (task->faulty)
            faults_add(&input->faults, task, "the daemon has another task with this id");
    }
    return code;
}

enum exit_code survey_input(struct cli *cli, struct progress *progress, struct input *input)
{
    struct entries *pauses = &input->of[ENTRY_PAUSE];
    struct entries *queues = &input->of[ENTRY_QUEUE];
    enum exit_code code = EXIT_OK;
    timerd_answer answer;

    for_each_entry(clock, &input->of[ENTRY_CLOCK])
        clock->skipped = entries_find(&input->daemon_clocks, entry_text(clock, ENTRY_NAME)) != NULL;
    if (pauses->count > 0)
        code = cli_await(cli, timerd_list_pauses(cli->td, NULL, NULL, on_pause, pauses), &answer);
    if (code == EXIT_OK && queues->count > 0)
        code = cli_await(cli, timerd_list_settings(cli->td, NULL, on_settings, queues), &answer);
    return code == EXIT_OK ? survey_tasks(cli, progress, input) : code;
}

enum exit_code survey_timers(struct cli *cli, struct progress *progress, struct input *input)
{
    static const struct pass pass = {"looking for timers", show_timer, take_found_or_not};

    return window_run(cli, progress, input->source, &pass, &input->of[ENTRY_TIMER]);
}
