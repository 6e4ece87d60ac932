/* Says which fields each of the library's rows and events is printed with. See output.h. */
#include "client/cli/output/output.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "proto/timer_spec.h"

const char *name_of(const char *const *names, unsigned value)
{
    const char *word = word_at(names, value);

    return word && *word ? word : "unknown";
}

/* Adds the value that a timer, a clock or a queue has for an option that is a number. */
static void add_option(struct record *record, const struct option_spec *spec, int64_t value)
{
    static const enum field_type types[] = {
        [VALUE_FLAG] = FIELD_FLAG, [VALUE_INTEGER] = FIELD_NUMBER, [VALUE_LIMIT] = FIELD_NUMBER,
        [VALUE_TIME] = FIELD_TIME, [VALUE_DATE] = FIELD_INSTANT,
    };

    if (spec->type == VALUE_WORD)
        record_text(record, spec->name, name_of(spec->words, (unsigned)value));
    else if (spec->type == VALUE_LIMIT && value == TIMERD_FOREVER)
        record_text(record, spec->name, "forever");
    else
        record_add(record, spec->name, types[spec->type], value);
}

/* Adds the client that owns an ephemeral object. A durable object has none, and `name` is NULL. */
static void add_owner(struct record *record, const char *name, uint64_t id)
{
    if (name) {
        record_text(record, "client", name);
        record_number(record, "client_id", id);
    }
}

/* The order of the daemon's `limit`: see List in timerd.proto. */
static struct row_order order_of_timer(const timerd_timer_row *row)
{
    bool fired = row->state == TIMERD_TIMER_FIRING || row->state == TIMERD_TIMER_DEAD;
    bool ticks = row->unit == TIMERD_UNIT_TICKS;
    timerd_ns wait = row->has_eta ? row->eta : row->left;

    return (struct row_order){
        {fired ? 0 : 1 + ticks, ticks ? row->left_frames : wait, row->priority, (int64_t)row->id}};
}

/*
 * Whether a table leaves out the timer's date. On a scaled clock, people would take it for the real
 * date of the fire, unless it is the date that they gave.
 */
static bool hides_due(const struct listing *listing, const timerd_timer_row *row)
{
    return listing->columns && !listing->cli->json && !row->dated && row->has_eta &&
           row->eta != row->left;
}

void list_timer(timerd *td, const timerd_timer_row *row, void *listing)
{
    enum field_type unit = row->unit == TIMERD_UNIT_TIME ? FIELD_TIME : FIELD_FRAMES;
    struct record record = record_start("timer", row->name);

    (void)td;
    record_number(&record, "id", row->id);
    record_text(&record, "state", name_of(timer_states, row->state));
    if (row->paused_by)
        record_text(&record, "paused_by", name_of(pausers, row->paused_by));
    record_text(&record, "clock", row->clock);
    if (row->queue)
        record_text(&record, "queue", row->queue);
    add_owner(&record, row->client, row->client_id);
    record_add(&record, "left", unit, unit == FIELD_TIME ? row->left : row->left_frames);
    if (row->has_eta)
        record_add(&record, "eta", FIELD_TIME, row->eta);
    if (row->has_due && !hides_due(listing, row))
        record_add(&record, "due", FIELD_INSTANT, row->due);
    if (row->cron)
        record_text(&record, "cron", row->cron);
    if (row->every_days)
        record_add(&record, "every_days", FIELD_NUMBER, row->every_days);
    if (row->cron || row->every_days)
        record_text(&record, "tz", row->tz ? row->tz : "UTC");
    if (row->every)
        record_add(&record, "every", unit, row->every);
    record_number(&record, "n", row->n);
    if (row->count)
        record_number(&record, "count", row->count);
    record_add(&record, "priority", FIELD_NUMBER, row->priority);
    record_text(&record, "missed_rule", name_of(missed_rules, row->missed));
#define EXTRA_NUMBER(ID, member, field, type, ...)                                                 \
    if (timer_has_extra(SPEC_OF(member, __VA_ARGS__), (int64_t)row->member, row->missed))          \
        add_option(&record, SPEC_OF(member, __VA_ARGS__), (int64_t)row->member);
#define EXTRA_TEXT(ID, member, ...)                                                                \
    if (row->member)                                                                               \
        record_text(&record, #member, row->member);
#include "proto/timer_spec.def"
    record_binary(&record, "payload", row->payload, row->payload_size);
    listing_add(listing, record, order_of_timer(row));
}

void list_clock(timerd *td, const timerd_clock_row *row, void *listing)
{
    struct record record = record_start("clock", row->name);

    (void)td;
    record_text(&record, "parent", row->parent);
    record_add(&record, "manual", FIELD_FLAG, row->manual);
    add_owner(&record, row->client, row->client_id);
    record_add(&record, "now", row->dated ? FIELD_INSTANT : FIELD_TIME, row->now);
    record_add(&record, "frame", FIELD_NUMBER, row->frame);
    record_add(&record, "scale", FIELD_SCALE, llround(row->scale * 1e6));
    if (row->scale_left > 0) {
        record_add(&record, "scale_left", FIELD_TIME, row->scale_left);
        record_add(&record, "next_scale", FIELD_SCALE, llround(row->next_scale * 1e6));
    }
    record_add(&record, "paused", FIELD_FLAG, row->paused);
    record_add(&record, "stopped", FIELD_FLAG, row->stopped);
    record_text(&record, "offline", name_of(offline_rules, row->freeze || row->while_held));
#define EXTRA_NUMBER(ID, member, field, type, ...)                                                 \
    if (row->member)                                                                               \
        add_option(&record, SPEC_OF(member, __VA_ARGS__), row->member);
#include "proto/clock_spec.def"
    if (row->while_held)
        record_number(&record, "holders", row->holders);
    if (row->at_end)
        record_add(&record, "at_end", FIELD_FLAG, true);
    listing_add(listing, record, (struct row_order){0});
}

void list_queue(timerd *td, const timerd_queue_row *row, void *listing)
{
    struct record record = record_start("queue", row->name);

    (void)td;
    record_number(&record, "waiting", row->waiting);
    record_number(&record, "running", row->running);
    record_number(&record, "dead", row->dead);
    record_add(&record, "paused", FIELD_FLAG, row->paused);
    record_add(&record, "blocked", FIELD_FLAG, row->blocked);
#define NUMBER(ID, member, field, type, ...)                                                       \
    add_option(&record, SPEC_OF(member, __VA_ARGS__), row->member);
#define TEXT(ID, member, ...) record_text(&record, #member, row->member);
#include "proto/queue_spec.def"
    if (row->rate) {
        record_add(&record, "rate", FIELD_NUMBER, row->rate);
        record_add(&record, "rate_period", FIELD_TIME, row->rate_period);
    }
    listing_add(listing, record, (struct row_order){0});
}

void list_task(timerd *td, const timerd_task_row *row, void *listing)
{
    struct record record = {0};

    (void)td;
    record_number(&record, "task", row->id);
    record_text(&record, "queue", row->queue);
    record_text(&record, "state", name_of(task_states, row->state));
    record_text(&record, "kind", name_of(task_kinds, row->kind));
    record_number(&record, "attempt", row->attempt);
    record_add(&record, "priority", FIELD_NUMBER, row->priority);
    add_owner(&record, row->client, row->client_id);
    if (row->worker) {
        record_text(&record, "worker", row->worker);
        record_number(&record, "worker_id", row->worker_id);
    }
    if (row->state == TIMERD_TASK_RUNNING || row->state == TIMERD_TASK_RETRYING)
        record_add(&record, "left", FIELD_TIME, row->left);
    if (row->pushed)
        record_add(&record, "age", FIELD_TIME, row->age);
    if (row->timer)
        record_text(&record, "timer", row->timer);
    if (row->reason)
        record_text(&record, "reason", row->reason);
    record_binary(&record, "payload", row->payload, row->payload_size);
    listing_add(listing, record, (struct row_order){{(int64_t)row->id}});
}

void list_pause(timerd *td, const timerd_pause_row *row, void *listing)
{
    struct record record = record_start("group", row->name);

    (void)td;
    if (((struct listing *)listing)->cli->json || row->min_priority != INT32_MIN)
        record_add(&record, "min_priority", FIELD_NUMBER, row->min_priority);
    add_owner(&record, row->client, row->client_id);
    listing_add(listing, record, (struct row_order){0});
}

/* Says who a client is. One that has a token has no ids. */
static void add_identity(struct record *record, uint32_t uid, uint32_t pid, const char *token,
                         const char *via)
{
    if (token) {
        record_text(record, "pid", NULL);
        record_text(record, "uid", NULL);
        record_text(record, "token", token);
    } else {
        record_number(record, "pid", pid);
        record_number(record, "uid", uid);
    }
    if (via)
        record_text(record, "via", via);
}

void list_client(timerd *td, const timerd_client_row *row, void *listing)
{
    struct record record = record_start("client", row->name);

    (void)td;
    record_number(&record, "id", row->id);
    add_identity(&record, row->uid, row->pid, row->token, row->via);
    record_add(&record, "age", FIELD_TIME, row->age);
    record_number(&record, "timers", row->timers);
    record_number(&record, "tasks", row->tasks);
    record_number(&record, "backlog_bytes", row->backlog_bytes);
    record_add(&record, "slow", FIELD_FLAG, row->slow);
    record_add(&record, "guest", FIELD_FLAG, row->guest);
    listing_add(listing, record, (struct row_order){{(int64_t)row->id}});
}

void list_space(timerd *td, const timerd_space_row *row, void *listing)
{
    struct record record = record_start("space", row->name);

    (void)td;
    record_number(&record, "clients", row->clients);
    record_number(&record, "timers", row->timers);
    record_number(&record, "clocks", row->clocks);
    record_number(&record, "tasks", row->tasks);
    record_number(&record, "stored_bytes", row->stored_bytes);
    record_add(&record, "read_only", FIELD_FLAG, row->read_only);
    if (row->owner)
        record_text(&record, "owner", row->owner);
    listing_add(listing, record, (struct row_order){0});
}

void list_status(timerd *td, const timerd_status_row *row, void *listing)
{
    struct record record = record_start("daemon", row->version);

    (void)td;
    record_number(&record, "pid", row->pid);
    record_add(&record, "uptime", FIELD_TIME, row->uptime);
    record_text(&record, "store", row->store);
    record_add(&record, "store_full", FIELD_FLAG, row->store_full);
    record_add(&record, "store_away", FIELD_FLAG, row->store_away);
    record_add(&record, "draining", FIELD_FLAG, row->draining);
    if (row->not_ready)
        record_text(&record, "not_ready", row->not_ready);
    if (row->listen)
        record_text(&record, "listen", row->listen);
    if (row->advertise)
        record_text(&record, "advertise", row->advertise);
    if (row->pin)
        record_text(&record, "pin", row->pin);
    record_number(&record, "relays", row->relays);
    record_number(&record, "memory_used", row->memory_used);
    record_number(&record, "memory_budget", row->memory_budget);
    record_number(&record, "spaces", row->spaces);
    record_text(&record, "space", row->space);
    record_add(&record, "not_served", FIELD_FLAG, row->not_served);
    if (!row->not_served) {
        record_number(&record, "clients", row->clients);
        record_number(&record, "timers", row->timers);
        record_number(&record, "clocks", row->clocks);
        record_number(&record, "queues", row->queues);
        record_number(&record, "tasks", row->tasks);
        record_number(&record, "fires", row->fires);
        record_number(&record, "missed", row->missed);
        record_number(&record, "stored_bytes", row->stored_bytes);
    }
    listing_add(listing, record, (struct row_order){0});
}

static void add_thing(struct record *record, timerd_thing thing, const char *name, uint64_t id)
{
    record_text(record, "thing", name_of(thing_kinds, thing));
    record_text(record, "name", name);
    if (id)
        record_number(record, "id", id);
}

static void write_thing(struct text *line, timerd_thing thing, const char *name, uint64_t id)
{
    text_format(line, "%s ", name_of(thing_kinds, thing));
    if (thing == TIMERD_THING_TASK)
        text_format(line, "%" PRIu64 " of ", id);
    text_append(line, bytes_of(name));
}

void print_cause(timerd *td, const timerd_cause_row *row, void *data)
{
    const struct cli *cli = data;
    struct record record = {0};
    struct text line = {0};

    (void)td;
    if (cli->json) {
        record_text(&record, "cause", row->cause);
        add_thing(&record, row->thing, row->name, row->id);
        add_owner(&record, row->client, row->client_id);
    } else {
        write_thing(&line, row->thing, row->name, row->id);
        if (row->client)
            text_format(&line, " of client %s (id %" PRIu64 ")", row->client, row->client_id);
        text_format(&line, ": %s", row->text);
    }
    record_text(&record, "text", cli->json ? row->text : line.data);
    cli_print(cli, &record);
    text_free(&line);
}

static void add_happening(struct record *record, const timerd_happening *happening)
{
    record_text(record, "action", happening->action);
    add_thing(record, happening->thing, happening->name, happening->id);
    if (happening->timer)
        record_text(record, "timer", happening->timer);
    record_add(record, "ephemeral", FIELD_FLAG, happening->ephemeral);
    record_add(record, "date", FIELD_INSTANT, happening->date);
    record_text(record, "detail", happening->detail);
    if (happening->client) {
        record_text(record, "by", happening->client);
        add_identity(record, happening->uid, happening->pid, happening->token, happening->via);
    }
}

void list_happening(timerd *td, const timerd_happening *happening, void *data)
{
    struct listing *listing = data;
    struct record record = {0};

    (void)td;
    add_happening(&record, happening);
    record_add(&record, "age", FIELD_TIME, happening->age);
    listing_add(listing, record, (struct row_order){{(int64_t)listing->count}});
}

/*
 * Adds the fields of a fire. The line for people leaves out zeros, and the readings of a clock that
 * is not dated, whose origin means nothing. It says how late the fire was instead.
 */
static void add_fire(struct record *record, const timerd_fire *fire, bool json)
{
    enum field_type reading = fire->dated ? FIELD_INSTANT : FIELD_TIME;

    record_text(record, "timer", fire->name);
    record_number(record, "id", fire->id);
    record_number(record, "n", fire->n);
    if (json || fire->missed)
        record_number(record, "missed", fire->missed);
    if ((json || fire->dated) && !fire->counts_frames)
        record_add(record, "due", reading, fire->due);
    if (json)
        record_add(record, "now", reading, fire->now);
    else if (!fire->counts_frames && fire->now > fire->due)
        record_add(record, "late", FIELD_TIME, fire->now - fire->due);
    record_add(record, "dt", FIELD_TIME, fire->dt);
    if (json || fire->frame)
        record_add(record, "frame", FIELD_NUMBER, fire->frame);
    record_add(record, "last", FIELD_FLAG, fire->last);
}

void print_fire(timerd *td, const timerd_fire *fire, void *data)
{
    const struct cli *cli = data;
    struct record record = record_start("event", "fire");

    (void)td;
    add_fire(&record, fire, cli->json);
    record_binary(&record, "payload", fire->payload, fire->payload_size);
    cli_print(cli, &record);
}

void print_gone(timerd *td, const timerd_timer_end *end, void *data)
{
    struct record record = record_start("event", "gone");

    (void)td;
    if (end->own || end->reason == TIMERD_END_FIRED || end->reason == TIMERD_END_CLOSED)
        return;
    record_text(&record, "timer", end->name);
    record_number(&record, "id", end->id);
    record_text(&record, "reason", name_of(end_reasons, end->reason));
    cli_print(data, &record);
}

void print_start(timerd *td, const timerd_task *task, void *data)
{
    const struct cli *cli = data;
    struct record record = record_start("event", "start");
    char token[sizeof "18446744073709551615.18446744073709551615"];

    (void)td;
    snprintf(token, sizeof token, "%" PRIu64 ".%" PRIu64, task->token.task, task->token.fence);
    record_number(&record, "task", task->token.task);
    record_text(&record, "queue", task->queue);
    record_text(&record, "token", token);
    if (cli->json)
        record_number(&record, "fence", task->token.fence);
    record_number(&record, "attempt", task->attempt);
    if (task->fire)
        add_fire(&record, task->fire, cli->json);
    record_binary(&record, "payload", task->payload, task->payload_size);
    cli_print(cli, &record);
}

void print_revoked(timerd *td, const timerd_revoked *revoked, void *data)
{
    const struct cli *cli = data;
    struct record record = record_start("event", "revoked");

    (void)td;
    record_number(&record, "task", revoked->token.task);
    record_text(&record, "reason", revoked->reason);
    if (!cli->closing)
        cli_print(cli, &record);
}

void print_end(timerd *td, const timerd_task_end *end, void *data)
{
    const struct cli *cli = data;
    struct record record = record_start("event", "end");

    (void)td;
    if (cli->closing || end->also_pushed || end->outcome == TIMERD_OUTCOME_NOT_PUSHED)
        return;
    record_number(&record, "task", end->task);
    record_text(&record, "queue", end->queue);
    record_text(&record, "outcome", name_of(task_outcomes, end->outcome));
    if (end->outcome == TIMERD_OUTCOME_DONE)
        record_binary(&record, "result", end->result, end->result_size);
    else
        record_text(&record, "reason", end->reason);
    cli_print(cli, &record);
}

void print_drained(timerd *td, const char *queue, void *data)
{
    struct record record = record_start("event", "drained");

    (void)td;
    record_text(&record, "queue", queue);
    cli_print(data, &record);
}

static void write_happening(struct text *line, const timerd_happening *happening)
{
    text_date_to_second(line, happening->date);
    text_format(line, " %s ", happening->action);
    write_thing(line, happening->thing, happening->name, happening->id);
    if (happening->timer)
        text_format(line, " from timer %s", happening->timer);
    if (*happening->detail)
        text_format(line, ": %s", happening->detail);
    if (!happening->client)
        return;
    if (happening->token)
        text_format(line, " (%s, token %s", happening->client, happening->token);
    else
        text_format(line, " (%s, uid %" PRIu32 ", pid %" PRIu32, happening->client, happening->uid,
                    happening->pid);
    if (happening->via)
        text_format(line, ", via %s", happening->via);
    text_format(line, ")");
}

void print_happening(timerd *td, const timerd_happening *happening, void *data)
{
    const struct cli *cli = data;
    struct record record = record_start("event", "happening");
    struct text line = {0};

    (void)td;
    if (cli->json) {
        add_happening(&record, happening);
    } else {
        write_happening(&line, happening);
        /* A line starts with the value of its first field, so this prints the sentence alone. */
        record = record_start("event", line.data);
    }
    if (!cli->closing)
        cli_print(cli, &record);
    text_free(&line);
}

void print_overrun(timerd *td, uint64_t lost, void *data)
{
    struct record record = record_start("event", "overrun");

    (void)td;
    record_number(&record, "lost", lost);
    cli_print(data, &record);
}
