/*
 * Finds what the daemon has already of an input, and decides what to do about it.
 *
 * A line is compared with the daemon's thing of the same name or id. What changes as time passes,
 * such as a clock's reading or a timer's time left, makes no difference.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "client/cli/transfer/import/import.h"
#include "proto/timer_spec.h"

/* Each compare_ function returns the first field in which two entries differ, or SAME. */
enum {
    SAME = -1
};

#define BIT(field) (1U << (field))

/* A line that was written by hand may spell out a default that an export leaves out. */
static struct value value_or_default(const struct entry *entry, int field)
{
    const struct option_spec *spec = entry_spec(entry, field);

    if (entry_has(entry, field))
        return entry_value(entry, field);
    if (entry->kind == ENTRY_TIMER && field == TIMER_CLOCK)
        return (struct value){.text = timer_default_clock(timer_is_dated(entry))};
    return (struct value){.number = spec->default_value, .text = spec->default_text};
}

static bool is_same(const struct entry *a, const struct entry *b, int field)
{
    enum value_type type = entry_spec(a, field)->type;
    struct value first = value_or_default(a, field);
    struct value second = value_or_default(b, field);

    if (type == VALUE_PAYLOAD)
        return bytes_equal((struct bytes){first.text, a->payload_size},
                           (struct bytes){second.text, b->payload_size});
    if (first.text && second.text)
        return (type == VALUE_ZONE ? strcasecmp : strcmp)(first.text, second.text) == 0;
    return first.text == second.text && first.number == second.number &&
           entry_is_marked(a, field) == entry_is_marked(b, field);
}

/* Looks only at the fields that have their bit in `fields`. */
static int compare_fields(const struct entry *a, const struct entry *b, uint32_t fields)
{
    for (int field = 0; field < ENTRY_FIELDS_MAX; field++) {
        if ((fields & BIT(field)) && !is_same(a, b, field))
            return field;
    }
    return SAME;
}

/* Compares what is fixed when a clock is created. `below_dated`: the parent tells the date. */
static int compare_clock_creation(const struct entry *line, const struct entry *present,
                                  bool below_dated)
{
    uint32_t fields = BIT(CLOCK_PARENT) | BIT(CLOCK_MANUAL) | BIT(CLOCK_OFFLINE);

#define EXTRA(ID, ...) fields |= BIT(CLOCK_##ID);
#include "proto/clock_spec.def"
    /* Below a dated parent, `start` is usually just the date on which the clock was made. */
    if (entry_has(line, CLOCK_START) && !below_dated)
        fields |= BIT(CLOCK_START);
    return compare_fields(line, present, fields);
}

/* Compares two pauses, or two queues. */
static int compare_settings(const struct entry *line, const struct entry *present)
{
    /* A rate's wait changes as time passes, and its period has a default. */
    uint32_t fields = (line->given | present->given) & ~BIT(QUEUE_RATE_WAIT);
    /* A setting that is left out is inherited, and so differs from every value that is given. */
    uint32_t only_one = (line->given ^ present->given) & fields & ~BIT(QUEUE_RATE_PERIOD);

    return only_one ? __builtin_ctz(only_one) : compare_fields(line, present, fields);
}

static int compare_tasks(const struct entry *line, const struct entry *present)
{
    uint32_t fields = BIT(TASK_QUEUE) | BIT(TASK_BARRIER) | BIT(TASK_TIMER) | BIT(TASK_TIMER_ID);

    if (entry_has(line, TASK_SLEEP) != entry_has(present, TASK_SLEEP))
        return TASK_SLEEP;
    if (task_date_ms(line) && task_date_ms(present) && task_date_ms(line) != task_date_ms(present))
        return TASK_PUSHED;
    /* A timer's task takes on the values of each period that merges into it. */
    if (!entry_has(line, TASK_TIMER))
        fields |= BIT(TASK_PRIORITY) | BIT(TASK_PAYLOAD);
    return compare_fields(line, present, fields);
}

bool survey_is_same_task(const struct entry *line, const struct entry *present)
{
    return compare_tasks(line, present) == SAME;
}

/* Compares the options of two timers, and not their ids. */
static int compare_timers(const struct entry *line, const struct entry *present)
{
    uint32_t fields = BIT(TIMER_QUEUE) | BIT(TIMER_CLOCK) | BIT(TIMER_EVERY) | BIT(TIMER_CRON) |
                      BIT(TIMER_EVERY_DAYS) | BIT(TIMER_PRIORITY) | BIT(TIMER_MISSED) |
                      BIT(TIMER_PAYLOAD);

#define EXTRA(ID, ...) fields |= BIT(TIMER_##ID);
#include "proto/timer_spec.def"
    if (entry_has(line, TIMER_CYCLE_OFFSET))
        fields |= BIT(TIMER_CYCLE_OFFSET);
    if (timer_has_calendar(line))
        fields |= BIT(TIMER_TZ);
    if (timer_has_calendar(line) || entry_has(line, TIMER_EVERY))
        fields |= BIT(TIMER_COUNT);
    return compare_fields(line, present, fields);
}

void survey_note_discard(struct importer *importer, const struct entry *entry, const char *how)
{
    struct text name = {0};

    if (++importer->discarded > DISCARDS_NAMED_MAX)
        return;
    if (entry->kind == ENTRY_TASK) {
        text_format(&name, "%" PRId64, entry_id(entry));
    } else {
        text_append(&name, bytes_of("'"));
        text_escaped(&name, bytes_of(entry_text(entry, ENTRY_NAME)));
        text_append(&name, bytes_of("'"));
    }
    progress_clear();
    fprintf(stderr, "%s:%" PRIu64 ": note: the %s %s exists %s, and is kept\n",
            importer->input.source, entry->line, entry_formats[entry->kind].noun, name.data, how);
    text_free(&name);
}

/* For a line that is skipped although it differs in `field` from what the daemon has. */
static void note_difference(struct importer *importer, const struct entry *entry, int field)
{
    char how[64] = "as another task";

    if (entry->kind != ENTRY_TASK)
        snprintf(how, sizeof how, "with another '%s'", entry_key(entry, field));
    survey_note_discard(importer, entry, how);
}

/* Applies --on-conflict to a line that differs. Returns false if the line is an error. */
static bool resolve(struct importer *importer, struct entry *entry, int field)
{
    entry->replaces = importer->on_conflict == ON_CONFLICT_REPLACE;
    entry->skipped = !entry->replaces;
    if (importer->on_conflict == ON_CONFLICT_KEEP)
        note_difference(importer, entry, field);
    return importer->on_conflict != ON_CONFLICT_FAIL;
}

static void add_conflict(struct importer *importer, struct entry *entry, int field,
                         const char *advice)
{
    input_fault(&importer->input, entry, "the %s '%s' exists, and differs in '%s'%s",
                entry_formats[entry->kind].noun, entry_text(entry, ENTRY_NAME),
                entry_key(entry, field), advice);
}

/* ---- Clocks --------------------------------------------------------------------------------- */

/*
 * Whether the daemon's clock reads an earlier date than the line. After an earlier import of this
 * line it could only have gone on, and timers with dates depend on its reading.
 */
static bool is_behind(const struct entry *present, const struct entry *clock)
{
    return entry_is_marked(clock, CLOCK_NOW) &&
           entry_number(present, CLOCK_NOW) < entry_number(clock, CLOCK_NOW);
}

static void survey_clock(struct importer *importer, struct entry *clock)
{
    const struct input *input = &importer->input;
    const struct entry *present =
        entries_find(&input->daemon_clocks, entry_text(clock, ENTRY_NAME));

    clock->skipped = present != NULL;
    if (!present)
        return;

    struct lineage above = input_lineage(input, entry_text(clock, CLOCK_PARENT));
    int fixed = compare_clock_creation(clock, present, above.traits.is_dated);
    /* A scale that has an end goes by itself, like a timer's time left, so it is not compared. */
    int changeable = clock_lasting_scale(clock) != clock_lasting_scale(present)
                         ? CLOCK_SCALE
                         : compare_fields(clock, present, BIT(CLOCK_PAUSED));

    if (importer->on_conflict == ON_CONFLICT_KEEP) {
        int field = fixed != SAME ? fixed : changeable;

        if (field != SAME || is_behind(present, clock))
            note_difference(importer, clock, field != SAME ? field : CLOCK_NOW);
        return;
    }
    if (fixed != SAME)
        add_conflict(importer, clock, fixed, ", which only removing the clock can change");
    else if (changeable != SAME && !resolve(importer, clock, changeable))
        add_conflict(importer, clock, changeable, "");
    else if (is_behind(present, clock))
        add_conflict(importer, clock, CLOCK_NOW,
                     ": it reads an earlier date, until you advance it");
}

/* ---- Pauses and queues ---------------------------------------------------------------------- */

/*
 * Pauses and settings have no id, and an operator may have changed them. So a difference is no
 * error.
 */
static void survey_setting(struct importer *importer, struct entry *entry,
                           const struct entry *present)
{
    int field = compare_settings(entry, present);

    entry->skipped = true;
    if (field != SAME && !resolve(importer, entry, field))
        note_difference(importer, entry, field);
}

static void on_pause(timerd *td, const timerd_pause_row *row, void *data)
{
    struct importer *importer = data;
    struct entry *pause = entries_find(&importer->input.of[ENTRY_PAUSE], row->name);
    struct entry present = entry_of_pause(row);

    (void)td;
    if (pause && !row->client)
        survey_setting(importer, pause, &present);
}

static void on_settings(timerd *td, const timerd_settings_row *row, void *data)
{
    struct importer *importer = data;
    struct entry *queue = entries_find(&importer->input.of[ENTRY_QUEUE], row->name);
    struct entry present = entry_of_queue(row);

    (void)td;
    /*
     * A queue that is only paused still gets its settings: an import may have stopped in between.
     */
    if (queue && (queue_has_settings(&present) || !queue_has_settings(queue) ||
                  importer->on_conflict == ON_CONFLICT_REPLACE))
        survey_setting(importer, queue, &present);
}

/* ---- Tasks ---------------------------------------------------------------------------------- */

/* Marks a task that differs as `replaces`. import_survey then applies --on-conflict to it. */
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

/* ---- Timers --------------------------------------------------------------------------------- */

/* A timer of the input, and what the daemon's timers have shown about it. */
struct timer_match {
    struct entry *timer;
    int64_t namesake_id; /* of the durable timer that has its name, or 0 */
    int64_t namesake_n;  /* the periods that the namesake has had */
    int difference;      /* the field in which the namesake differs, or SAME */
    bool id_is_taken;    /* by a timer of another name */
};

struct timer_search {
    const struct entries *timers;
    struct timer_match *matches; /* in the order of `timers` */
    struct timer_match **by_id;  /* the matches of the timers that have an id, sorted by it */
    size_t ids;                  /* how many those are */
    uint64_t rows;               /* seen so far, for the progress line */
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
 * When a line replaces the timer that has its own id, it counts on from the `n` periods which that
 * timer has had, so that its fires cannot pass for repeats. Returns false if no period would be
 * left.
 */
static bool count_on(struct entry *timer, int64_t n)
{
    int64_t count = timer_periods(timer);

    if (entry_has(timer, TIMER_FINISHED) || (count > 0 && n >= count))
        return false;
    if (n > entry_number(timer, TIMER_N))
        entry_put(timer, TIMER_N, n);
    return true;
}

static void decide_on_timer(struct importer *importer, const struct timer_match *match)
{
    struct entry *timer = match->timer;
    bool has_id = entry_has(timer, TIMER_ID);
    bool same_id = match->namesake_id == entry_id(timer);
    /* If its id is taken, an earlier import of this line has given it another. */
    int field = same_id || match->id_is_taken ? match->difference : TIMER_ID;

    if (timer->skipped)
        return;
    timer->skipped = match->namesake_id != 0;
    if (timer->skipped && has_id && field != SAME && !resolve(importer, timer, field))
        add_conflict(importer, timer, field, "");
    timer->renumbered =
        has_id && (match->id_is_taken || (same_id && !count_on(timer, match->namesake_n)));
    /* A finished timer only holds its tasks, which know it by its id. A new id would be no use. */
    timer->skipped |= timer->renumbered && entry_has(timer, TIMER_FINISHED);
}

/* The daemon cannot look a timer up by its id, so this goes through all of them. */
static enum exit_code survey_timers(struct importer *importer)
{
    const struct entries *timers = &importer->input.of[ENTRY_TIMER];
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
    /* Without ids, the answers to a real import tell which timers exist. A dry run must look. */
    if (search.ids > 0 || (importer->dry_run && timers->count > 0)) {
        const timerd_list_options *everyones = TIMERD_LIST(.client = TIMERD_ALL_CLIENTS);

        cli_may_take_long(importer->cli, "looking at timers", &search.rows);
        code = cli_await(importer->cli,
                         timerd_list_timers(importer->cli->td, NULL, everyones, on_timer, &search),
                         NULL);
    }
    for (size_t i = 0; i < timers->count; i++)
        decide_on_timer(importer, &search.matches[i]);
    free(search.matches);
    free(search.by_id);
    return code;
}

enum exit_code import_survey(struct importer *importer)
{
    static const struct pass task_search = {"looking for tasks", show_task, pass_take_found_or_not};
    struct cli *cli = importer->cli;
    struct entries *of = importer->input.of;
    enum exit_code code = EXIT_OK;

    for_each_entry(clock, &of[ENTRY_CLOCK])
        survey_clock(importer, clock);
    if (of[ENTRY_PAUSE].count > 0)
        code = cli_await(cli, timerd_list_pauses(cli->td, NULL, NULL, on_pause, importer), NULL);
    if (code == EXIT_OK && of[ENTRY_QUEUE].count > 0)
        code = cli_await(cli, timerd_list_settings(cli->td, NULL, on_settings, importer), NULL);
    if (code == EXIT_OK)
        code = pass_run(importer, &task_search, &of[ENTRY_TASK]);
    for_each_entry(task, &of[ENTRY_TASK]) {
        if (task->replaces && !resolve(importer, task, TASK_ID))
            input_fault(&importer->input, task, "the daemon has another task with this id");
    }
    return code == EXIT_OK ? survey_timers(importer) : code;
}
