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

Timerd__Happening describe_history_row(const struct happening *happening, int64_t now_date_ns,
                                       struct happening_texts *texts)
{
    Timerd__Happening row = TIMERD__HAPPENING__INIT;

    PUT(row, date_ns, happening->date_ns);
    PUT_NONZERO(row, age_ns, time_max(0, time_subtract(now_date_ns, happening->date_ns)));
    PUT(row, thing, (Timerd__Thing)happening->thing);
    row.name = terminate(texts->name, happening->name);
    PUT_NONZERO(row, id, happening->thing == THING_CLOCK ? 0 : happening->id);
    row.timer = terminate(texts->timer, happening->timer);
    row.action = (char *)happening_action_name(happening->action);
    row.detail = *happening_detail(happening, texts->detail) ? texts->detail : NULL;
    PUT_NONZERO(row, ephemeral, happening->ephemeral);
    row.client_name = terminate(texts->actor, happening->actor);
    if (row.client_name) {
        PUT(row, uid, happening->identity.uid);
        PUT(row, pid, happening->identity.pid);
    }
    return row;
}

void *happening_row(struct row_memory *memory, void *thing)
{
    struct happening_texts texts;
    Timerd__Happening row = describe_history_row(thing, memory->date_ns, &texts);

    row.name = row_copy_string(memory, row.name);
    row.timer = row_copy_string(memory, row.timer);
    row.detail = row_copy_string(memory, row.detail);
    row.client_name = row_copy_string(memory, row.client_name);
    return row_copy(memory, &row, sizeof row);
}

void *cause_row(struct row_memory *memory, void *thing)
{
    const struct cause *cause = thing;
    Timerd__CauseRow row = TIMERD__CAUSE_ROW__INIT;

    PUT(row, thing, (Timerd__Thing)cause->thing);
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

void *forecast_row(struct row_memory *memory, void *thing)
{
    const struct forecast *forecast = thing;
    Timerd__ForecastRow row = TIMERD__FORECAST_ROW__INIT;

    PUT_SERIES(memory, row, seconds, forecast->seconds);
    PUT_SERIES(memory, row, minutes, forecast->minutes);
    PUT_SERIES(memory, row, hours, forecast->hours);
    PUT(row, later, forecast->later);
    PUT(row, stopped, forecast->stopped);
    return row_copy(memory, &row, sizeof row);
}
