#include "tests/fuzz/harness/inspect.h"

#include "tests/fuzz/fuzz.h"

/* These must not be NULL. */
#define TEXTS(...)                                                                                 \
    read_texts((const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

static volatile size_t sink;

static void read_texts(const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        REQUIRE(texts[i]);
        sink = strlen(texts[i]);
    }
}

static const char *optional(const char *text)
{
    return text ? text : "";
}

static void read_bytes(const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        sink = ((const uint8_t *)bytes)[i];
}

/* A 0 byte follows it. */
static void read_payload(const void *payload, size_t size)
{
    read_bytes(payload, size);
    REQUIRE(((const char *)payload)[size] == '\0');
}

static void read_fire(const timerd_fire *fire)
{
    if (fire) {
        TEXTS(fire->name);
        read_payload(fire->payload, fire->payload_size);
    }
}

static void read_timer_row(const timerd_timer_row *row)
{
    TEXTS(row->name, row->clock, optional(row->queue), optional(row->client), optional(row->cron),
          optional(row->tz));
    read_payload(row->payload, row->payload_size);
}

static void read_task_row(const timerd_task_row *row)
{
    TEXTS(row->queue, optional(row->client), optional(row->worker), optional(row->timer),
          optional(row->reason), optional(row->clock));
    read_payload(row->payload, row->payload_size);
    read_fire(row->fire);
}

static void read_status_row(const timerd_status_row *row)
{
    TEXTS(row->version, row->store, row->space);
    read_bytes(row->late_bounds, row->late_buckets * sizeof *row->late_bounds);
    read_bytes(row->late_counts, row->late_buckets * sizeof *row->late_counts);
}

static void read_forecast_row(const timerd_forecast_row *row)
{
    read_bytes(row->seconds, 60 * sizeof *row->seconds);
    read_bytes(row->minutes, 60 * sizeof *row->minutes);
    read_bytes(row->hours, 24 * sizeof *row->hours);
}

static void inspect_row(const timerd_event *event)
{
    switch (event->type) {
    case TIMERD_EVENT_TIMER_ROW:
        read_timer_row(event->as.timer_row);
        break;
    case TIMERD_EVENT_CLOCK_ROW:
        TEXTS(event->as.clock_row->name, optional(event->as.clock_row->parent));
        break;
    case TIMERD_EVENT_QUEUE_ROW:
        TEXTS(event->as.queue_row->name, event->as.queue_row->lease_clock);
        break;
    case TIMERD_EVENT_TASK_ROW:
        read_task_row(event->as.task_row);
        break;
    case TIMERD_EVENT_PAUSE_ROW:
        TEXTS(event->as.pause_row->name, optional(event->as.pause_row->client));
        break;
    case TIMERD_EVENT_CLIENT_ROW:
        TEXTS(event->as.client_row->name);
        break;
    case TIMERD_EVENT_STATUS_ROW:
        read_status_row(event->as.status_row);
        break;
    case TIMERD_EVENT_CHUNK:
        read_bytes(event->as.chunk->data, event->as.chunk->size);
        break;
    case TIMERD_EVENT_CAUSE_ROW:
        TEXTS(event->as.cause_row->name, event->as.cause_row->cause, event->as.cause_row->text);
        break;
    case TIMERD_EVENT_VERDICT_ROW:
        TEXTS(event->as.verdict_row->text);
        break;
    case TIMERD_EVENT_SETTINGS_ROW:
        TEXTS(event->as.settings_row->name, optional(event->as.settings_row->given->lease_clock));
        break;
    case TIMERD_EVENT_FORECAST_ROW:
        read_forecast_row(event->as.forecast_row);
        break;
    case TIMERD_EVENT_SPACE_ROW:
        TEXTS(event->as.space_row->name);
        break;
    default:
        break;
    }
}

void inspect_event(const timerd_event *event)
{
    switch (event->type) {
    case TIMERD_EVENT_ANSWER:
        TEXTS(event->as.answer->message, timerd_status_name(event->as.answer->status));
        break;
    case TIMERD_EVENT_LINK:
        TEXTS(event->as.link->message, timerd_status_name(event->as.link->status));
        break;
    case TIMERD_EVENT_FIRE:
        read_fire(event->as.fire);
        break;
    case TIMERD_EVENT_TIMER_END:
        TEXTS(event->as.timer_end->name);
        break;
    case TIMERD_EVENT_START:
        TEXTS(event->as.start->queue);
        read_payload(event->as.start->payload, event->as.start->payload_size);
        read_fire(event->as.start->fire);
        break;
    case TIMERD_EVENT_REVOKED:
        TEXTS(event->as.revoked->reason);
        break;
    case TIMERD_EVENT_TASK_END:
        TEXTS(event->as.task_end->queue, event->as.task_end->reason);
        read_payload(event->as.task_end->result, event->as.task_end->result_size);
        break;
    case TIMERD_EVENT_DRAINED:
        TEXTS(event->as.drained);
        break;
    case TIMERD_EVENT_HAPPENING:
        TEXTS(event->as.happening->name, event->as.happening->action, event->as.happening->detail,
              optional(event->as.happening->timer), optional(event->as.happening->client));
        break;
    default:
        inspect_row(event);
    }
}
