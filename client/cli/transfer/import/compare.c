#include "client/cli/transfer/import/compare.h"

#include <strings.h>

#include "common/scale.h"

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

int compare_clock_creation(const struct entry *line, const struct entry *present, bool below_dated)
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

int compare_clock_state(const struct entry *line, const struct entry *present)
{
    struct entry a = clock_with_defaults(*line);
    struct entry b = clock_with_defaults(*present);

    return compare_fields(&a, &b, BIT(CLOCK_SCALE) | BIT(CLOCK_PAUSED));
}

int compare_settings(const struct entry *line, const struct entry *present)
{
    /* Here a field that is not given differs from one that is 0. */
    uint32_t only_one = line->given ^ present->given;

    return only_one ? __builtin_ctz(only_one) : compare_fields(line, present, line->given);
}

int compare_tasks(const struct entry *line, const struct entry *present)
{
    uint32_t fields = BIT(TASK_QUEUE) | BIT(TASK_BARRIER) | BIT(TASK_TIMER) | BIT(TASK_TIMER_ID);

    if (entry_has(line, TASK_SLEEP) != entry_has(present, TASK_SLEEP))
        return TASK_SLEEP;
    /* A timer's task takes on the values of each period that merges into it. */
    if (!entry_has(line, TASK_TIMER))
        fields |= BIT(TASK_PRIORITY) | BIT(TASK_PAYLOAD);
    return compare_fields(line, present, fields);
}

int compare_timers(const struct entry *line, const struct entry *present)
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
