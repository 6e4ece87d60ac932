#include "daemon/service/reply/insight_rows.h"

#include "daemon/core/inspect/due_histogram.h"
#include "daemon/core/inspect/why.h"
#include "proto/frame.h"

/* NULL for none. */
static char *terminate(char *buffer, struct bytes text)
{
    bytes_copy(buffer, text);
    buffer[text.size] = '\0';
    return text.size > 0 ? buffer : NULL;
}

Timerd__Happening describe_history_row(const struct history_entry *history_entry,
                                       int64_t now_date_ns, struct history_texts *texts)
{
    Timerd__Happening row = TIMERD__HAPPENING__INIT;

    PUT(row, date_ns, history_entry->date_ns);
    PUT_NONZERO(row, age_ns, time_max(0, time_subtract(now_date_ns, history_entry->date_ns)));
    PUT(row, thing, (Timerd__Thing)history_entry->object);
    row.name = terminate(texts->name, history_entry->name);
    PUT_NONZERO(row, id, history_entry->object == OBJECT_CLOCK ? 0 : history_entry->id);
    row.timer = terminate(texts->timer, history_entry->timer);
    row.action = (char *)history_action_name(history_entry->action);
    row.detail = *history_entry_detail(history_entry, texts->detail) ? texts->detail : NULL;
    PUT_NONZERO(row, ephemeral, history_entry->ephemeral);
    row.client_name = terminate(texts->actor, history_entry->actor);
    if (row.client_name) {
        PUT(row, uid, history_entry->identity.uid);
        PUT(row, pid, history_entry->identity.pid);
    }
    return row;
}

void *history_row(struct row_memory *memory, void *object)
{
    struct history_texts texts;
    Timerd__Happening row = describe_history_row(object, memory->date_ns, &texts);

    row.name = row_copy_string(memory, row.name);
    row.timer = row_copy_string(memory, row.timer);
    row.detail = row_copy_string(memory, row.detail);
    row.client_name = row_copy_string(memory, row.client_name);
    return row_copy(memory, &row, sizeof row);
}

void *cause_row(struct row_memory *memory, void *object)
{
    const struct cause *cause = object;
    Timerd__CauseRow row = TIMERD__CAUSE_ROW__INIT;

    PUT(row, thing, (Timerd__Thing)cause->object);
    row.name = row_copy_path(memory, cause->entry);
    PUT_NONZERO(row, id, cause->id);
    if (cause->owner)
        PUT_OWNER(memory, row, cause->owner);
    row.cause = (char *)cause->word;
    row.text = row_copy_string(memory, cause->text);
    return row_copy(memory, &row, sizeof row);
}

#define PUT_SERIES(memory, row, field, series)                                                     \
    ((row).field = row_copy(memory, series, sizeof(series)),                                       \
     (row).n_##field = sizeof(series) / sizeof *(series))

void *forecast_row(struct row_memory *memory, void *object)
{
    const struct due_histogram *due_histogram = object;
    Timerd__ForecastRow row = TIMERD__FORECAST_ROW__INIT;

    PUT_SERIES(memory, row, seconds, due_histogram->seconds);
    PUT_SERIES(memory, row, minutes, due_histogram->minutes);
    PUT_SERIES(memory, row, hours, due_histogram->hours);
    PUT(row, later, due_histogram->later);
    PUT(row, stopped, due_histogram->stopped);
    return row_copy(memory, &row, sizeof row);
}
