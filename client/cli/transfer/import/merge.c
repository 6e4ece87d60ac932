/*
 * Keeps the ids of a zone that is merged by --rename apart from those that the space has already.
 *
 * If any id of the input is in use for something else, the same offset is added to all of them.
 * That keeps the order of tasks, and each fire with its timer. The offset is a multiple of ID_STEP,
 * so a second run finds what the first has created by looking at each multiple. It needs no record
 * of the first run, and is not misled if the ids that were in the way have become free since.
 *
 * A task of the input may also look like one that the daemon has. That is the same task if an
 * earlier run has created it or the input is the space's own export, and another if both zones have
 * pushed such a task. Its date tells which. If it has none, the rest of the input may tell.
 */
#include <stdlib.h>

#include "client/cli/transfer/import/import.h"

/* Ids follow the date in microseconds, so this is twelve days' worth. */
#define ID_STEP INT64_C(1000000000000)

enum {
    STEPS_MAX = 64, /* the bits of a set of steps */
    NOT_FOUND = -1,
};

/* An id of the input. A timer's may come from its own line, or only from a task that it fired. */
struct known_id {
    int64_t id;
    const struct entry *entry;
    bool is_of_timer;
    uint64_t found; /* the steps at which the daemon has a timer or a task like this one */
};

/* In a set of steps, bit N is about the input's ids with N times ID_STEP added. */
struct id_search {
    struct importer *importer;
    struct known_id *ids; /* sorted by_id, and each timer and task once */
    size_t count;
    uint64_t found;   /* the daemon has something like a timer or task of the input */
    uint64_t own;     /* and that can only have come from this zone */
    uint64_t taken;   /* an id is that of something else */
    uint64_t foreign; /* and that can only have come from another zone */
    uint64_t rows;    /* seen so far, for the progress line */
};

/* Ids that differ by whole steps are equal here. */
static int by_remainder(const void *a, const void *b)
{
    const struct known_id *first = a;
    const struct known_id *second = b;

    return first->is_of_timer != second->is_of_timer
               ? COMPARE(first->is_of_timer, second->is_of_timer)
               : COMPARE(first->id % ID_STEP, second->id % ID_STEP);
}

static int timer_name_field(const struct entry *entry)
{
    return entry->kind == ENTRY_TASK ? (int)TASK_TIMER : (int)ENTRY_NAME;
}

static const char *timer_name_in(const struct entry *entry)
{
    return entry_text(entry, timer_name_field(entry));
}

/* Timers that came from different daemons may have one id, so their names tell them apart. */
static int by_id(const void *a, const void *b)
{
    const struct known_id *first = a;
    const struct known_id *second = b;
    int order = by_remainder(a, b);

    if (order == 0)
        order = COMPARE(first->id, second->id);
    if (order == 0 && first->is_of_timer)
        order = strcmp(timer_name_in(first->entry), timer_name_in(second->entry));
    return order;
}

static void add_id(struct id_search *search, const struct entry *entry, int field, bool is_of_timer)
{
    if (entry_has(entry, field))
        search->ids[search->count++] =
            (struct known_id){entry_number(entry, field), entry, .is_of_timer = is_of_timer};
}

static void collect_ids(struct id_search *search, const struct entries *of)
{
    size_t most = of[ENTRY_TIMER].count + 2 * of[ENTRY_TASK].count;
    size_t distinct = 0;

    search->ids = must_have(calloc(most + 1, sizeof *search->ids));
    for_each_entry(timer, &of[ENTRY_TIMER])
        add_id(search, timer, TIMER_ID, true);
    for_each_entry(task, &of[ENTRY_TASK]) {
        add_id(search, task, TASK_ID, false);
        add_id(search, task, TASK_TIMER_ID, true);
    }
    qsort(search->ids, search->count, sizeof *search->ids, by_id);
    for (size_t i = 0; i < search->count; i++) {
        if (distinct == 0 || by_id(&search->ids[distinct - 1], &search->ids[i]) != 0)
            search->ids[distinct++] = search->ids[i];
    }
    search->count = distinct;
}

static struct bytes payload_of(const struct entry *task)
{
    return (struct bytes){entry_text(task, TASK_PAYLOAD), task->payload_size};
}

static bool is_same(const struct known_id *known, const struct entry *present)
{
    if (known->is_of_timer)
        return strcmp(timer_name_in(known->entry), timer_name_in(present)) == 0;

    struct entry task = *known->entry;
    int64_t timer_id = entry_number(present, TASK_TIMER_ID);

    if (timer_id != 0 && (timer_id - entry_number(&task, TASK_TIMER_ID)) % ID_STEP == 0)
        entry_put(&task, TASK_TIMER_ID, timer_id);
    /* Only a later period can have given a timer's task another payload. */
    if (entry_number(&task, TASK_N) == entry_number(present, TASK_N) &&
        !bytes_equal(payload_of(&task), payload_of(present)))
        return false;
    return task_date_ms(&task) == task_date_ms(present) && survey_is_same_task(&task, present);
}

/* Whether the daemon has the timer or task under its old names, as after its own export. */
static bool is_original(const struct renaming *renaming, const struct known_id *known,
                        struct entry present)
{
    int field = timer_name_field(&present);
    char timer[RENAMED_SIZE];
    char queue[RENAMED_SIZE];

    if (entry_has(&present, field))
        entry_put_text(&present, field, rename_name(renaming, entry_text(&present, field), timer));
    if (present.kind == ENTRY_TASK)
        entry_put_text(&present, TASK_QUEUE,
                       rename_name(renaming, entry_text(&present, TASK_QUEUE), queue));
    return is_same(known, &present);
}

/* Whether another zone could have something that looks the same: no new name or date marks it. */
static bool may_have_twin(const struct known_id *known)
{
    const struct entry *entry = known->entry;

    return !entry_is_renamed(entry, timer_name_field(entry)) &&
           (known->is_of_timer || (!entry_is_renamed(entry, TASK_QUEUE) && !task_date_ms(entry)));
}

/* Compares an id of the daemon with each id of the input that some offset would turn into it. */
static void consider(struct id_search *search, struct known_id present, bool is_durable)
{
    uint64_t found = 0;
    uint64_t taken = 0;
    uint64_t foreign = 0;
    struct known_id *end = search->ids + search->count;
    struct known_id *known =
        bsearch(&present, search->ids, search->count, sizeof present, by_remainder);

    while (known && known > search->ids && by_remainder(known - 1, &present) == 0)
        known--;
    for (; known && known < end && by_remainder(known, &present) == 0; known++) {
        int64_t step = (present.id - known->id) / ID_STEP;

        if (step < 0 || step >= STEPS_MAX)
            continue;

        uint64_t bit = UINT64_C(1) << step;

        if (is_durable && is_same(known, present.entry)) {
            known->found |= bit;
            found |= bit;
            search->own |= may_have_twin(known) ? 0 : bit;
        } else {
            taken |= bit;
            if (!is_original(&search->importer->input.renaming, known, *present.entry))
                foreign |= bit;
        }
    }
    search->found |= found;
    search->taken |= taken & ~found;
    search->foreign |= foreign & ~found;
}

static void on_timer(timerd *td, const timerd_timer_row *row, void *data)
{
    struct id_search *search = data;
    struct entry timer = entry_of_timer(row);

    (void)td;
    search->rows++;
    consider(search, (struct known_id){entry_id(&timer), &timer, .is_of_timer = true},
             row->queue != NULL);
}

static void on_task(timerd *td, const timerd_task_row *row, void *data)
{
    struct id_search *search = data;
    struct entry task = entry_of_task(row);

    (void)td;
    search->rows++;
    consider(search, (struct known_id){entry_id(&task), &task, .is_of_timer = false}, !row->client);
    if (row->fire)
        consider(search, (struct known_id){(int64_t)row->fire->id, &task, .is_of_timer = true},
                 true);
}

static enum exit_code look_at_daemon(struct cli *cli, struct id_search *search)
{
    const timerd_list_options *everyones = TIMERD_LIST(.client = TIMERD_ALL_CLIENTS);

    cli_may_take_long(cli, "looking at ids", &search->rows);

    enum exit_code code =
        cli_await(cli, timerd_list_timers(cli->td, NULL, everyones, on_timer, search), NULL);

    if (code != EXIT_OK)
        return code;
    cli_may_take_long(cli, "looking at ids", &search->rows);
    return cli_await(cli, timerd_list_tasks(cli->td, NULL, NULL, on_task, search), NULL);
}

static int last_step(uint64_t steps)
{
    return 63 - __builtin_clzll(steps);
}

/* The step that an earlier run took, or else the first that is free; NOT_FOUND if none is. */
static int choose_step(const struct id_search *search)
{
    uint64_t free_steps = ~search->taken;

    if (search->found & free_steps)
        return last_step(search->found & free_steps);
    return free_steps ? __builtin_ctzll(free_steps) : NOT_FOUND;
}

/* To skip such a task might lose it, and to create it might double it. So that needs consent. */
static void report_doubt(struct importer *importer, struct entry *task)
{
    if (importer->on_conflict == ON_CONFLICT_FAIL)
        input_fault(&importer->input, task,
                    "the daemon has a task like this one, and no date tells whether it is the "
                    "same; if so, use --on-conflict keep, and if not, rename its queue");
    else
        survey_note_discard(importer, task, "with no date to tell whether it is the same");
}

/* The steps at which the daemon has this very task, going by whose the other ids there are. */
static uint64_t rule_out_twins(const struct id_search *search, struct entry *task, uint64_t found)
{
    uint64_t surely = found & search->own & ~search->foreign;
    uint64_t perhaps = found & (search->own | ~search->foreign);

    if (!surely && perhaps)
        report_doubt(search->importer, task);
    return surely ? surely : perhaps;
}

/* What the daemon has already keeps the id that it has there. Returns whether the id changes. */
static bool move_id(const struct id_search *search, struct entry *entry, int field,
                    bool is_of_timer, int step)
{
    if (!entry_has(entry, field))
        return false;

    struct known_id key = {entry_number(entry, field), entry, .is_of_timer = is_of_timer};
    const struct known_id *known = bsearch(&key, search->ids, search->count, sizeof key, by_id);
    uint64_t found = known->found;

    if (!is_of_timer && may_have_twin(known))
        found = rule_out_twins(search, entry, found);
    if (found && !(found >> step & 1))
        step = last_step(found);
    entry_put(entry, field, key.id + step * ID_STEP);
    return step > 0;
}

static enum exit_code move_ids(struct importer *importer, const struct id_search *search)
{
    struct entries *of = importer->input.of;
    int step = choose_step(search);

    if (step == NOT_FOUND)
        return cli_refuse(importer->cli, TIMERD_LIMIT,
                          "the space has %d zones with these ids already; nothing was changed",
                          STEPS_MAX);
    for_each_entry(timer, &of[ENTRY_TIMER])
        timer->has_offset = move_id(search, timer, TIMER_ID, true, step);
    for_each_entry(task, &of[ENTRY_TASK]) {
        task->has_offset = move_id(search, task, TASK_ID, false, step);
        move_id(search, task, TASK_TIMER_ID, true, step);
    }
    importer->id_offset = step * ID_STEP;
    return EXIT_OK;
}

enum exit_code import_keep_ids_apart(struct importer *importer)
{
    struct id_search search = {.importer = importer};

    collect_ids(&search, importer->input.of);

    enum exit_code code = search.count > 0 ? look_at_daemon(importer->cli, &search) : EXIT_OK;

    if (code == EXIT_OK)
        code = move_ids(importer, &search);
    free(search.ids);
    return code;
}
