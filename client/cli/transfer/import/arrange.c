/*
 * Makes a checked input ready to be sent: it mends timers that fired during the export, and sorts.
 */
#include "client/cli/transfer/import/import.h"
#include "common/calendar/cron.h"
#include "common/calendar/day_cycle.h"

static int64_t next_by_cron(struct input *input, const struct entry *timer, int64_t after_ns)
{
    struct bytes text = bytes_of(entry_text(timer, TIMER_CRON));
    char message[CALENDAR_MESSAGE_SIZE];
    const struct zone *zone;
    struct cron cron;

    if (cron_parse_lenient(text, &cron, message) < 0 ||
        input_zone(input, entry_text(timer, TIMER_TZ), &zone, message) < 0)
        return after_ns;
    return cron_next(&cron, zone, after_ns);
}

static int64_t next_by_days(struct input *input, const struct entry *timer, int64_t after_ns)
{
    uint32_t days = (uint32_t)entry_number(timer, TIMER_EVERY_DAYS);
    char message[CALENDAR_MESSAGE_SIZE];
    const struct zone *zone;

    if (input_zone(input, entry_text(timer, TIMER_TZ), &zone, message) < 0)
        return after_ns;

    struct day_cycle cycle =
        entry_has(timer, TIMER_CYCLE_OFFSET)
            ? day_cycle_from_local(days, entry_number(timer, TIMER_CYCLE_OFFSET))
            : day_cycle_through(days, zone, entry_number(timer, TIMER_AT));

    return day_cycle_next(cycle, zone, after_ns);
}

/* The timer fired after the export wrote its line, and must not fire the task's period again. */
static void catch_up(struct input *input, struct entry *timer, const struct entry *task)
{
    int64_t n = entry_number(task, TASK_N);
    int64_t count = timer_periods(timer);
    wide_int passed =
        (wide_int)(n - entry_number(timer, TIMER_N)) * entry_number(timer, TIMER_EVERY);
    int64_t at_ns = entry_number(timer, TIMER_AT);

    entry_put(timer, TIMER_N, count > 0 ? time_min(n, count) : n);
    if (entry_has(task, TASK_LAST) || (count > 0 && n >= count))
        entry_put(timer, TIMER_FINISHED, true);
    else if (entry_has(timer, TIMER_AT) && entry_has(timer, TIMER_CRON))
        entry_put(timer, TIMER_AT,
                  next_by_cron(input, timer, time_max(at_ns, entry_number(task, TASK_DUE))));
    else if (entry_has(timer, TIMER_AT) && entry_has(timer, TIMER_EVERY_DAYS))
        entry_put(timer, TIMER_AT,
                  next_by_days(input, timer, time_max(at_ns, entry_number(task, TASK_DUE))));
    else if (entry_has(timer, TIMER_AT))
        entry_put(timer, TIMER_AT, time_narrow(at_ns + passed));
    else if (entry_has(timer, TIMER_IN))
        entry_put(timer, TIMER_IN,
                  time_min(time_narrow(entry_number(timer, TIMER_IN) + passed), DURATION_MAX));
}

void input_match_timers_with_tasks(struct input *input)
{
    struct entries *timers = &input->of[ENTRY_TIMER];

    for_each_entry(timer, timers)
        timer->skipped = entry_has(timer, TIMER_FINISHED);
    for_each_entry(task, &input->of[ENTRY_TASK]) {
        const char *name = entry_text(task, TASK_TIMER);
        struct entry *timer = name ? entries_find(timers, name) : NULL;

        if (!timer || entry_id(timer) != entry_number(task, TASK_TIMER_ID))
            continue;
        timer->skipped = false;
        if (entry_number(task, TASK_N) > entry_number(timer, TIMER_N))
            catch_up(input, timer, task);
    }
}

static int by_rank(const void *a, const void *b)
{
    int order = COMPARE(((const struct entry *)a)->rank, ((const struct entry *)b)->rank);

    return order != 0 ? order : entry_by_line(a, b);
}

static int compare_queues(const struct entry *a, const struct entry *b)
{
    return strcmp(entry_text(a, TASK_QUEUE), entry_text(b, TASK_QUEUE));
}

static int by_queue_rank_and_id(const void *a, const void *b)
{
    int order = compare_queues(a, b);

    if (order == 0)
        order = COMPARE(((const struct entry *)a)->rank, ((const struct entry *)b)->rank);
    return order != 0 ? order : entry_by_id(a, b);
}

/*
 * A queue starts the first task that it gets. So the tasks that had started go first, and then the
 * task whose turn was next. The rest go by id, because a barrier waits for the tasks before it.
 */
static void order_tasks(struct entries *tasks)
{
    enum {
        STARTED,
        NEXT,
        OTHER
    };
    struct entry *next = NULL;

    entries_sort(tasks, by_queue_rank_and_id);
    for_each_entry(task, tasks) {
        task->rank = OTHER;
        if (next && compare_queues(next, task) != 0)
            next = NULL;
        if (entry_has(task, TASK_BARRIER) || entry_has(task, TASK_DEAD))
            continue;
        if (entry_number(task, TASK_ATTEMPT) > 0) {
            task->rank = STARTED;
        } else if (!next || entry_number(task, TASK_PRIORITY) < entry_number(next, TASK_PRIORITY)) {
            if (next)
                next->rank = OTHER;
            next = task;
            next->rank = NEXT;
        }
    }
    entries_sort(tasks, by_queue_rank_and_id);
}

void input_arrange(struct input *input)
{
    for_each_entry(clock, &input->of[ENTRY_CLOCK])
        clock->rank = (uint8_t)input_lineage(input, entry_text(clock, CLOCK_PARENT)).depth;
    entries_sort(&input->of[ENTRY_CLOCK], by_rank);
    order_tasks(&input->of[ENTRY_TASK]);
    /* New ids then rise with the lines, so timers that are due together fire in that order. */
    entries_sort(&input->of[ENTRY_TIMER], entry_by_line);
}
