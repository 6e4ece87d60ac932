/* Finds what the daemon has already of an input, and decides what to do about it. */
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "client/cli/transfer/entry_rows.h"
#include "client/cli/transfer/import/import.h"
#include "common/scale.h"

enum {
    SAME = -1
};

#define BIT(field) (1U << (field))

static bool is_same(const struct entry *a, const struct entry *b, int field)
{
    enum value_type type = entry_formats[a->kind].fields[field].type;

    if (type == VALUE_PAYLOAD)
        return bytes_equal((struct bytes){entry_text(a, field), a->payload_size},
                           (struct bytes){entry_text(b, field), b->payload_size});
    if (type < VALUE_PAYLOAD && entry_has(a, field) && entry_has(b, field))
        return (type == VALUE_ZONE ? strcasecmp : strcmp)(entry_text(a, field),
                                                          entry_text(b, field)) == 0;
    if (type < VALUE_PAYLOAD)
        return entry_has(a, field) == entry_has(b, field);
    return entry_number(a, field) == entry_number(b, field) &&
           entry_is_marked(a, field) == entry_is_marked(b, field);
}

/* Among the fields that have a bit in `fields`. A number that is not given counts as 0. */
static int compare_fields(const struct entry *a, const struct entry *b, uint32_t fields)
{
    for (int field = 0; field < ENTRY_FIELDS_MAX; field++) {
        if ((fields & BIT(field)) && !is_same(a, b, field))
            return field;
    }
    return SAME;
}

static void default_text(struct entry *entry, int field, const char *text)
{
    if (!entry_has(entry, field))
        entry_put_text(entry, field, text);
}

static void default_number(struct entry *entry, int field, int64_t number)
{
    if (!entry_has(entry, field))
        entry_put(entry, field, number);
}

/* A line that was written by hand may spell out the defaults that an export leaves out. */
static struct entry clock_with_defaults(struct entry clock)
{
    default_text(&clock, CLOCK_PARENT, "real");
    default_number(&clock, CLOCK_SCALE, SCALE_ONE);
    return clock;
}

static struct entry timer_with_defaults(struct entry timer)
{
    default_text(&timer, TIMER_CLOCK, timer_is_dated(&timer) ? "wall" : "real");
    default_text(&timer, TIMER_TZ, "UTC");
    default_number(&timer, TIMER_GRACE, TIMERD_SECONDS(1));
    return timer;
}

static int compare_clock_creation(const struct entry *line, const struct entry *present,
                                  bool below_dated)
{
    struct entry a = clock_with_defaults(*line);
    struct entry b = clock_with_defaults(*present);
    uint32_t fields = BIT(CLOCK_PARENT) | BIT(CLOCK_MANUAL) | BIT(CLOCK_FPS) | BIT(CLOCK_MAX_STEP) |
                      BIT(CLOCK_OFFLINE);

    /* Below a dated parent, `start` is usually just the date on which the clock was made. */
    if (entry_has(line, CLOCK_START) && !below_dated)
        fields |= BIT(CLOCK_START);
    return compare_fields(&a, &b, fields);
}

static int compare_clock_state(const struct entry *line, const struct entry *present)
{
    struct entry a = clock_with_defaults(*line);
    struct entry b = clock_with_defaults(*present);

    return compare_fields(&a, &b, BIT(CLOCK_SCALE) | BIT(CLOCK_PAUSED));
}

static int compare_settings(const struct entry *line, const struct entry *present)
{
    /* Here a field that is not given differs from one that is 0. */
    uint32_t only_one = line->given ^ present->given;

    return only_one ? __builtin_ctz(only_one) : compare_fields(line, present, line->given);
}

static int compare_tasks(const struct entry *line, const struct entry *present)
{
    uint32_t fields = BIT(TASK_QUEUE) | BIT(TASK_BARRIER) | BIT(TASK_TIMER) | BIT(TASK_TIMER_ID);

    if (entry_has(line, TASK_SLEEP) != entry_has(present, TASK_SLEEP))
        return TASK_SLEEP;
    /* A timer's task takes on the values of each period that merges into it. */
    if (!entry_has(line, TASK_TIMER))
        fields |= BIT(TASK_PRIORITY) | BIT(TASK_PAYLOAD);
    return compare_fields(line, present, fields);
}

static int compare_timers(const struct entry *line, const struct entry *present)
{
    struct entry a = timer_with_defaults(*line);
    struct entry b = timer_with_defaults(*present);
    uint32_t fields = BIT(TIMER_QUEUE) | BIT(TIMER_CLOCK) | BIT(TIMER_EVERY) | BIT(TIMER_CRON) |
                      BIT(TIMER_PRIORITY) | BIT(TIMER_MISSED) | BIT(TIMER_GRACE) |
                      BIT(TIMER_PAYLOAD);

    if (entry_has(line, TIMER_CRON))
        fields |= BIT(TIMER_TZ);
    if (entry_has(line, TIMER_CRON) || entry_has(line, TIMER_EVERY))
        fields |= BIT(TIMER_COUNT);
    return compare_fields(&a, &b, fields);
}

/* Applies --on-conflict to a line that differs. Returns false if the line is an error. */
static bool resolve(const struct survey *survey, struct entry *entry)
{
    entry->replaces = survey->on_conflict == ON_CONFLICT_REPLACE;
    entry->skipped = !entry->replaces;
    return survey->on_conflict != ON_CONFLICT_FAIL;
}

static void add_conflict(const struct survey *survey, struct entry *entry, int field,
                         const char *advice)
{
    faults_add(&survey->input->faults, entry, "the %s '%s' exists, and differs in '%s'%s",
               entry_formats[entry->kind].noun, entry_text(entry, ENTRY_NAME),
               entry_key(entry, field), advice);
}

/* ---- Clocks --------------------------------------------------------------------------------- */

/* Since an earlier import, a clock can only have gone on. Timers with dates depend on its reading.
 */
static bool is_behind(const struct entry *present, const struct entry *clock)
{
    return entry_is_marked(clock, CLOCK_NOW) &&
           entry_number(present, CLOCK_NOW) < entry_number(clock, CLOCK_NOW);
}

static void survey_clock(const struct survey *survey, struct entry *clock)
{
    const struct input *input = survey->input;
    const struct entry *present =
        entries_find(&input->daemon_clocks, entry_text(clock, ENTRY_NAME));

    clock->skipped = present != NULL;
    if (!present || survey->on_conflict == ON_CONFLICT_KEEP)
        return;

    int fixed = compare_clock_creation(
        clock, present, input_clock_is_dated(input, entry_text(clock, CLOCK_PARENT)));
    int changeable = compare_clock_state(clock, present);

    if (fixed != SAME)
        add_conflict(survey, clock, fixed, ", which only removing the clock can change");
    else if (changeable != SAME && !resolve(survey, clock))
        add_conflict(survey, clock, changeable, "");
    else if (is_behind(present, clock))
        add_conflict(survey, clock, CLOCK_NOW, ": it reads an earlier date, until you advance it");
}

/* ---- Pauses and queues ---------------------------------------------------------------------- */

/* These lines have no id, so one that differs is no error: the operator may have changed it. */
static void survey_setting(const struct survey *survey, struct entry *entry,
                           const struct entry *present)
{
    int field = compare_settings(entry, present);

    entry->skipped = true;
    if (field != SAME && !resolve(survey, entry))
        fprintf(stderr, "%s:%" PRIu64 ": note: the %s exists with another '%s', and is kept\n",
                survey->input->source, entry->line, entry_formats[entry->kind].noun,
                entry_key(entry, field));
}

static void on_pause(timerd *td, const timerd_pause_row *row, void *data)
{
    const struct survey *survey = data;
    struct entry *pause = entries_find(&survey->input->of[ENTRY_PAUSE], row->name);
    struct entry present = entry_of_pause(row);

    (void)td;
    if (pause && !row->client)
        survey_setting(survey, pause, &present);
}

static void on_settings(timerd *td, const timerd_settings_row *row, void *data)
{
    const struct survey *survey = data;
    struct entry *queue = entries_find(&survey->input->of[ENTRY_QUEUE], row->name);
    struct entry present = entry_of_queue(row);

    (void)td;
    /* One that is only paused still gets its settings: an import may have stopped between the two.
     */
    if (queue && (queue_has_settings(&present) || !queue_has_settings(queue) ||
                  survey->on_conflict == ON_CONFLICT_REPLACE))
        survey_setting(survey, queue, &present);
}

/* ---- Tasks ---------------------------------------------------------------------------------- */

static void on_task(timerd *td, const timerd_task_row *row, void *data)
{
    struct entry *task = data;
    struct entry present = entry_of_task(row);

    (void)td;
    task->skipped = true;
    task->replaces = row->client || compare_tasks(task, &present) != SAME;
}

static timerd_request show_task(timerd *td, struct entry *task)
{
    return timerd_show_task(td, (uint64_t)entry_id(task), on_task, task);
}

static enum exit_code survey_tasks(const struct survey *survey)
{
    static const struct pass pass = {"looking for tasks", show_task, pass_take_found_or_not};
    struct input *input = survey->input;
    enum exit_code code =
        window_run(survey->cli, survey->progress, input->source, &pass, &input->of[ENTRY_TASK]);

    for_each_entry(task, &input->of[ENTRY_TASK]) {
        if (task->replaces && !resolve(survey, task))
            faults_add(&input->faults, task, "the daemon has another task with this id");
    }
    return code;
}

/* ---- Timers --------------------------------------------------------------------------------- */

/* A timer of the input, and what the daemon's timers have shown about it. */
struct timer_match {
    struct entry *timer;
    int64_t namesake_id; /* of the durable timer that has its name, or 0 */
    int64_t namesake_n;  /* the periods that that one has had */
    int difference;      /* from that one */
    bool id_is_taken;    /* by a timer of another name */
};

struct timer_search {
    const struct entries *timers;
    struct timer_match *matches; /* in the order of `timers` */
    struct timer_match **by_id;  /* those that have one */
    size_t ids;
    uint64_t rows;
};

static int compare_id(const void *id, const void *match)
{
    return COMPARE(*(const int64_t *)id, entry_id((*(struct timer_match *const *)match)->timer));
}

static int by_id(const void *a, const void *b)
{
    return compare_id(&(int64_t){entry_id((*(struct timer_match *const *)a)->timer)}, b);
}

static void on_timer(timerd *td, const timerd_timer_row *row, void *data)
{
    struct timer_search *search = data;
    int64_t id = (int64_t)row->id;
    struct entry *namesake = row->queue ? entries_find(search->timers, row->name) : NULL;
    struct timer_match **same_id =
        bsearch(&id, search->by_id, search->ids, sizeof(struct timer_match *), compare_id);

    (void)td;
    search->rows++;
    if (same_id && (*same_id)->timer != namesake)
        (*same_id)->id_is_taken = true;
    if (namesake) {
        struct timer_match *match = &search->matches[namesake - search->timers->at];
        struct entry present = entry_of_timer(row);

        match->namesake_id = id;
        match->namesake_n = (int64_t)row->n;
        match->difference = compare_timers(namesake, &present);
    }
}

/*
 * Has a line that replaces the timer of its own id count on from that one's periods, so that its
 * fires cannot pass for repeats. Returns false if it would have no period left.
 */
static bool count_on(struct entry *timer, int64_t n)
{
    bool repeats = entry_has(timer, TIMER_EVERY) || entry_has(timer, TIMER_CRON);
    int64_t count = repeats ? entry_number(timer, TIMER_COUNT) : 1;

    if (entry_has(timer, TIMER_FINISHED) || (count > 0 && n >= count))
        return false;
    if (n > entry_number(timer, TIMER_N))
        entry_put(timer, TIMER_N, n);
    return true;
}

static void decide_on_timer(const struct survey *survey, const struct timer_match *match)
{
    struct entry *timer = match->timer;
    bool has_id = entry_has(timer, TIMER_ID);
    bool same_id = match->namesake_id == entry_id(timer);
    /* If its id is taken, an earlier import of this line has given it another. */
    int field = same_id || match->id_is_taken ? match->difference : TIMER_ID;

    if (timer->skipped)
        return;
    timer->skipped = match->namesake_id != 0;
    if (timer->skipped && has_id && field != SAME && !resolve(survey, timer))
        add_conflict(survey, timer, field, "");
    timer->renumbered =
        has_id && (match->id_is_taken || (same_id && !count_on(timer, match->namesake_n)));
    /* One that has had its last fire is only the holder of its tasks, which know it by its id. */
    timer->skipped |= timer->renumbered && entry_has(timer, TIMER_FINISHED);
}

/* The daemon cannot look a timer up by its id, so this goes through all of them. */
static enum exit_code survey_timers(const struct survey *survey)
{
    const struct entries *timers = &survey->input->of[ENTRY_TIMER];
    struct timer_search search = {
        .timers = timers,
        .matches = must_have(calloc(timers->count + 1, sizeof *search.matches)),
        .by_id = must_have(calloc(timers->count + 1, sizeof(struct timer_match *))),
    };
    enum exit_code code = EXIT_OK;

    for (size_t i = 0; i < timers->count; i++) {
        search.matches[i].timer = &timers->at[i];
        if (entry_has(&timers->at[i], TIMER_ID))
            search.by_id[search.ids++] = &search.matches[i];
    }
    qsort(search.by_id, search.ids, sizeof(struct timer_match *), by_id);
    if (search.ids > 0 || (survey->dry_run && timers->count > 0)) {
        const timerd_list_options *everyones = TIMERD_LIST(.client = TIMERD_ALL_CLIENTS);

        cli_may_take_long(survey->cli, "looking at timers", &search.rows);
        code = cli_await(survey->cli,
                         timerd_list_timers(survey->cli->td, NULL, everyones, on_timer, &search),
                         &(timerd_answer){0});
    }
    for (size_t i = 0; i < timers->count; i++)
        decide_on_timer(survey, &search.matches[i]);
    free(search.matches);
    free(search.by_id);
    return code;
}

enum exit_code survey_run(const struct survey *survey)
{
    struct cli *cli = survey->cli;
    const struct entries *of = survey->input->of;
    void *data = (void *)survey;
    enum exit_code code = EXIT_OK;
    timerd_answer answer;

    for_each_entry(clock, &of[ENTRY_CLOCK])
        survey_clock(survey, clock);
    if (of[ENTRY_PAUSE].count > 0)
        code = cli_await(cli, timerd_list_pauses(cli->td, NULL, NULL, on_pause, data), &answer);
    if (code == EXIT_OK && of[ENTRY_QUEUE].count > 0)
        code = cli_await(cli, timerd_list_settings(cli->td, NULL, on_settings, data), &answer);
    if (code == EXIT_OK)
        code = survey_tasks(survey);
    return code == EXIT_OK ? survey_timers(survey) : code;
}
