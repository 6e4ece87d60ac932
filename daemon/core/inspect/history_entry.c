#include "daemon/core/inspect/history_entry.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/calendar/amount.h"
#include "common/utf8.h"
#include "daemon/core/inspect/history.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/in_flight.h"

static struct identity_text describe(const struct identity *identity, const char *kind, uint32_t id)
{
    struct identity_text out;
    int size = identity->token.size > 0
                   ? snprintf(out.text, sizeof out.text, "token %.*s", BYTES_ARG(identity->token))
                   : snprintf(out.text, sizeof out.text, "%s %" PRIu32, kind, id);

    if (identity->via.size > 0)
        snprintf(out.text + size, sizeof out.text - (size_t)size, " via %.*s",
                 BYTES_ARG(identity->via));
    return out;
}

struct identity_text identity_user(const struct identity *identity)
{
    return describe(identity, "uid", identity->uid);
}

struct identity_text identity_process(const struct identity *identity)
{
    return describe(identity, "pid", identity->pid);
}

static enum history_category category_of(const struct history_entry *entry, const struct client *by)
{
    bool is_control = entry->object != OBJECT_TIMER && entry->object != OBJECT_TASK;

    if (by && by->is_operator && (is_control || entry->action == ACTION_PAUSED))
        return CATEGORY_OPERATORS;
    if (entry->ephemeral)
        return CATEGORY_EPHEMERAL;
    return is_control                     ? CATEGORY_CONTROLS
           : entry->object == OBJECT_TASK ? CATEGORY_TASKS
                                          : CATEGORY_TIMERS;
}

static void note(struct space *space, const struct client *by, struct history_entry *entry)
{
    struct core *core = space->core;
    enum history_category category = category_of(entry, by);

    entry->date_ns = space->now.wall_ns;
    entry->step = space->step;
    if (by) {
        entry->actor = bytes_of(by->name);
        entry->identity = by->identity;
    }
    if (core->history && !space->is_dismantled)
        history_add(core->history, category, space->history_key, entry);
    if (category == CATEGORY_OPERATORS && entry->object != OBJECT_TIMER && core->audit)
        core->audit(by, entry);
    if (!watches_exist(space, WATCH_HISTORY))
        return;

    struct event event = {.type = EVENT_HISTORY_ENTRY, .history_entry = entry};

    watches_tell(space, WATCH_HISTORY, entry->name, &event, NULL);
    if (entry->timer.data)
        watches_tell_more(space, WATCH_HISTORY, entry->timer, &event, NULL);
}

/* Cuts a long text, but not in the middle of a character. */
static struct bytes cut(struct bytes text)
{
    if (text.size > HISTORY_TEXT_MAX)
        text.size = utf8_valid_size((struct bytes){text.data, HISTORY_TEXT_MAX});
    return text;
}

void history_note_name(const struct client *by, enum object object, struct bytes name,
                       enum action action, bool ephemeral)
{
    note(by->space, by,
         &(struct history_entry){
             .object = object, .action = action, .ephemeral = ephemeral, .name = name});
}

void history_note_group_shift(const struct client *by, struct bytes group, int64_t by_ns,
                              bool ephemeral)
{
    note(by->space, by,
         &(struct history_entry){.object = OBJECT_GROUP,
                                 .action = ACTION_SHIFTED,
                                 .ephemeral = ephemeral,
                                 .value = by_ns,
                                 .name = group});
}

static struct history_entry timer_entry(const struct timer *timer, struct bytes name,
                                        enum action action, int64_t value)
{
    return (struct history_entry){.object = OBJECT_TIMER,
                                  .action = action,
                                  .ephemeral = !timer_is_durable(timer),
                                  .frames = timer->unit != UNIT_NANOSECONDS,
                                  .id = timer->alarm.id,
                                  .value = value,
                                  .name = name};
}

void history_note_pack(const struct client *by, struct bytes group, struct bytes target)
{
    note(by->space, by,
         &(struct history_entry){
             .object = OBJECT_GROUP, .action = ACTION_PACKED, .name = group, .text = cut(target)});
}

void history_note_timer(const struct timer *timer, struct bytes name, const struct client *by,
                        enum action action, int64_t value)
{
    struct history_entry entry = timer_entry(timer, name, action, value);

    note(timer_owner(timer)->space, by, &entry);
}

void history_note_shift(const struct timer *timer, const struct client *by, int64_t moved,
                        int64_t share)
{
    char name[NAME_SIZE];
    char remark[HISTORY_TEXT_MAX];

    if (!history_is_wanted(by->space))
        return;

    struct history_entry entry =
        timer_entry(timer, name_entry_path(&timer->entry, name), ACTION_SHIFTED, moved);

    if (share != 0) {
        snprintf(remark, sizeof remark, ", for a share of %.9g%%",
                 100.0 * (double)share / (double)SCALE_ONE);
        entry.text = bytes_of(remark);
    }
    note(by->space, by, &entry);
}

void history_note_clock(const struct clock *clock, const struct client *by, enum action action,
                        int64_t value)
{
    history_remark_clock(clock, by, action, value, NULL);
}

void history_remark_clock(const struct clock *clock, const struct client *by, enum action action,
                          int64_t value, const char *remark)
{
    char name[NAME_SIZE];

    note(clock->space, by,
         &(struct history_entry){.object = OBJECT_CLOCK,
                                 .action = action,
                                 .ephemeral = !clock->durable,
                                 .id = clock->id,
                                 .value = value,
                                 .name = name_entry_path(&clock->entry, name),
                                 .text = bytes_of(remark)});
}

void history_note_task(const struct task *task, const struct client *by, enum action action,
                       struct bytes reason)
{
    char queue[NAME_SIZE];

    if (!history_is_wanted(task->queue->space))
        return;
    note(task->queue->space, by,
         &(struct history_entry){.object = OBJECT_TASK,
                                 .action = action,
                                 .ephemeral = task->ephemeral,
                                 .id = task->alarm.id,
                                 .value = task->attempt,
                                 .name = name_entry_path(&task->queue->entry, queue),
                                 .timer = task->has_fired_by
                                              ? in_flight_name(task->fired_by->in_flight)
                                              : (struct bytes){0},
                                 .text = cut(reason)});
}

const char *history_object_name(enum object object)
{
    static const char *const names[] = {[OBJECT_TIMER] = "timer",
                                        [OBJECT_GROUP] = "group",
                                        [OBJECT_CLOCK] = "clock",
                                        [OBJECT_QUEUE] = "queue",
                                        [OBJECT_TASK] = "task"};

    return names[object];
}

const char *history_action_name(enum action action)
{
    static const char *const names[] = {
        [ACTION_SET] = "set",
        [ACTION_REPLACED] = "replaced",
        [ACTION_UPDATED] = "updated",
        [ACTION_RESTORED] = "restored",
        [ACTION_IMPORTED] = "imported",
        [ACTION_FIRED] = "fired",
        [ACTION_SKIPPED] = "skipped",
        [ACTION_EXPIRED] = "missed",
        [ACTION_SHIFTED] = "shifted",
        [ACTION_PAUSED] = "paused",
        [ACTION_RESUMED] = "resumed",
        [ACTION_CANCELLED] = "cancelled",
        [ACTION_LOST] = "lost",
        [ACTION_LOST_CLOCK] = "lost",
        [ACTION_CREATED] = "created",
        [ACTION_SCALED] = "scaled",
        [ACTION_ADVANCED] = "advanced",
        [ACTION_TICKED] = "ticked",
        [ACTION_HELD] = "held",
        [ACTION_REMOVED] = "removed",
        [ACTION_CONFIGURED] = "configured",
        [ACTION_CLEARED] = "cleared",
        [ACTION_PUSHED] = "pushed",
        [ACTION_STARTED] = "started",
        [ACTION_DONE] = "done",
        [ACTION_FAILED] = "failed",
        [ACTION_RELEASED] = "released",
        [ACTION_DEAD] = "dead",
        [ACTION_RETRIED] = "retried",
        [ACTION_PACKED] = "packed",
        [ACTION_UNPACKED] = "unpacked",
        [ACTION_PUT_BACK] = "put_back",
    };

    return names[action];
}

static void write_amount(char *buffer, const char *before, const struct history_entry *entry)
{
    char text[DURATION_SIZE];

    if (entry->frames)
        snprintf(buffer, HISTORY_DETAIL_SIZE, "%s %" PRId64 "f%.*s", before, entry->value,
                 BYTES_ARG(entry->text));
    else
        snprintf(buffer, HISTORY_DETAIL_SIZE, "%s %s%.*s", before,
                 duration_format(entry->value, text), BYTES_ARG(entry->text));
}

static void write_count(char *buffer, int64_t count, const char *noun, const char *after)
{
    if (count > 0)
        snprintf(buffer, HISTORY_DETAIL_SIZE, "%" PRId64 " %s%s%s", count, noun,
                 count > 1 ? "s" : "", after);
}

char *history_entry_detail(const struct history_entry *entry,
                           char buffer[static HISTORY_DETAIL_SIZE])
{
    enum action action = entry->action;

    snprintf(buffer, HISTORY_DETAIL_SIZE, "%.*s", BYTES_ARG(entry->text));
    if (action == ACTION_LOST)
        snprintf(buffer, HISTORY_DETAIL_SIZE, "its client went");
    else if (action == ACTION_LOST_CLOCK)
        snprintf(buffer, HISTORY_DETAIL_SIZE, "its clock was removed");
    else if (action <= ACTION_IMPORTED && entry->object == OBJECT_TIMER)
        write_amount(buffer, "due in", entry);
    else if (action == ACTION_SHIFTED || action == ACTION_ADVANCED)
        write_amount(buffer, "by", entry);
    else if (action == ACTION_FIRED || action == ACTION_SKIPPED)
        write_count(buffer, entry->value, "period", " missed");
    else if (action == ACTION_TICKED)
        write_count(buffer, entry->value, "frame", "");
    else if (action == ACTION_SCALED)
        snprintf(buffer, HISTORY_DETAIL_SIZE, "to %.13g%s%.*s",
                 (double)entry->value / (double)SCALE_ONE, entry->text.size > 0 ? " " : "",
                 BYTES_ARG(entry->text));
    else if (action == ACTION_PACKED && entry->text.size > 0)
        snprintf(buffer, HISTORY_DETAIL_SIZE, "to %.*s", BYTES_ARG(entry->text));
    else if (action == ACTION_STARTED)
        snprintf(buffer, HISTORY_DETAIL_SIZE, "attempt %" PRId64, entry->value);
    if (entry->step > 0)
        snprintf(strchr(buffer, '\0'), HISTORY_DETAIL_SIZE - strlen(buffer),
                 "%sin step %u of a transaction", *buffer ? ", " : "", entry->step);
    return buffer;
}
