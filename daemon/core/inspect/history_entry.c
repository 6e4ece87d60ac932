#include "daemon/core/inspect/history_entry.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/calendar/duration.h"
#include "daemon/core/inspect/history.h"
#include "daemon/core/timer/in_flight.h"

static enum shelf shelf_of(const struct happening *happening, const struct client *by)
{
    bool is_control = happening->thing != THING_TIMER && happening->thing != THING_TASK;

    if (by && by->is_operator && (is_control || happening->action == ACTION_PAUSED))
        return SHELF_OPERATORS;
    if (happening->ephemeral)
        return SHELF_EPHEMERAL;
    return is_control                       ? SHELF_CONTROLS
           : happening->thing == THING_TASK ? SHELF_TASKS
                                            : SHELF_TIMERS;
}

static void note(struct space *space, const struct client *by, struct happening *happening)
{
    struct core *core = space->core;
    enum shelf shelf = shelf_of(happening, by);

    happening->date_ns = space->now.wall_ns;
    if (by) {
        happening->actor = bytes_of(by->name);
        happening->identity = by->identity;
    }
    if (core->history && !space->is_dismantled)
        history_add(core->history, shelf, space->history_key, happening);
    if (shelf == SHELF_OPERATORS && happening->thing != THING_TIMER && core->audit)
        core->audit(by, happening);
    if (watches_exist(space, WATCH_HISTORY))
        watches_tell_either(space, WATCH_HISTORY, happening->name, happening->timer,
                            &(struct event){.type = EVENT_HAPPENING, .happening = happening});
}

void happening_note_name(const struct client *by, enum thing thing, struct bytes name,
                         enum action action, bool ephemeral)
{
    note(by->space, by,
         &(struct happening){
             .thing = thing, .action = action, .ephemeral = ephemeral, .name = name});
}

void happening_note_timer(const struct timer *timer, struct bytes name, const struct client *by,
                          enum action action, int64_t value)
{
    note(timer_owner(timer)->space, by,
         &(struct happening){.thing = THING_TIMER,
                             .action = action,
                             .ephemeral = !timer_is_durable(timer),
                             .frames = timer->unit != UNIT_NANOSECONDS,
                             .id = timer->alarm.id,
                             .value = value,
                             .name = name});
}

void happening_note_clock(const struct clock *clock, const struct client *by, enum action action,
                          int64_t value)
{
    char name[NAME_SIZE];

    note(clock->space, by,
         &(struct happening){.thing = THING_CLOCK,
                             .action = action,
                             .ephemeral = !clock->durable,
                             .id = clock->id,
                             .value = value,
                             .name = name_entry_path(&clock->entry, name)});
}

/* Cuts between characters. */
static struct bytes shorten(struct bytes text)
{
    size_t size = text.size < HAPPENING_TEXT_MAX ? text.size : HAPPENING_TEXT_MAX;

    while (size < text.size && size > 0 && (text.data[size] & 0xc0) == 0x80)
        size--;
    return (struct bytes){text.data, size};
}

void happening_note_task(const struct task *task, const struct client *by, enum action action,
                         struct bytes reason)
{
    char queue[NAME_SIZE];

    if (!happenings_matter(task->queue->space))
        return;
    note(task->queue->space, by,
         &(struct happening){.thing = THING_TASK,
                             .action = action,
                             .ephemeral = task->ephemeral,
                             .id = task->alarm.id,
                             .value = task->attempt,
                             .name = name_entry_path(&task->queue->entry, queue),
                             .timer = task->has_origin ? trail_name(task->origin->trail)
                                                       : (struct bytes){0},
                             .text = shorten(reason)});
}

const char *happening_thing_name(enum thing thing)
{
    static const char *const names[] = {[THING_TIMER] = "timer",
                                        [THING_GROUP] = "group",
                                        [THING_CLOCK] = "clock",
                                        [THING_QUEUE] = "queue",
                                        [THING_TASK] = "task"};

    return names[thing];
}

const char *happening_action_name(enum action action)
{
    static const char *const names[] = {
        [ACTION_SET] = "set",           [ACTION_REPLACED] = "replaced",
        [ACTION_UPDATED] = "updated",   [ACTION_RESTORED] = "restored",
        [ACTION_IMPORTED] = "imported", [ACTION_FIRED] = "fired",
        [ACTION_SKIPPED] = "skipped",   [ACTION_EXPIRED] = "missed",
        [ACTION_SHIFTED] = "shifted",   [ACTION_PAUSED] = "paused",
        [ACTION_RESUMED] = "resumed",   [ACTION_CANCELLED] = "cancelled",
        [ACTION_LOST] = "lost",         [ACTION_LOST_CLOCK] = "lost",
        [ACTION_CREATED] = "created",   [ACTION_SCALED] = "scaled",
        [ACTION_ADVANCED] = "advanced", [ACTION_TICKED] = "ticked",
        [ACTION_REMOVED] = "removed",   [ACTION_CONFIGURED] = "configured",
        [ACTION_CLEARED] = "cleared",   [ACTION_PUSHED] = "pushed",
        [ACTION_STARTED] = "started",   [ACTION_DONE] = "done",
        [ACTION_FAILED] = "failed",     [ACTION_RELEASED] = "released",
        [ACTION_DEAD] = "dead",         [ACTION_RETRIED] = "retried",
    };

    return names[action];
}

static void write_amount(char *buffer, const char *before, const struct happening *happening)
{
    char text[DURATION_SIZE];

    if (happening->frames)
        snprintf(buffer, HAPPENING_DETAIL_SIZE, "%s %" PRId64 "f", before, happening->value);
    else
        snprintf(buffer, HAPPENING_DETAIL_SIZE, "%s %s", before,
                 duration_format(happening->value, text));
}

static void write_count(char *buffer, int64_t count, const char *noun, const char *after)
{
    if (count > 0)
        snprintf(buffer, HAPPENING_DETAIL_SIZE, "%" PRId64 " %s%s%s", count, noun,
                 count > 1 ? "s" : "", after);
}

static const char *fixed_detail(enum action action)
{
    if (action == ACTION_LOST)
        return "its client went";
    return action == ACTION_LOST_CLOCK ? "its clock was removed" : "";
}

char *happening_detail(const struct happening *happening, char buffer[static HAPPENING_DETAIL_SIZE])
{
    enum action action = happening->action;
    struct bytes text = happening->text.size > 0 ? happening->text : bytes_of(fixed_detail(action));

    snprintf(buffer, HAPPENING_DETAIL_SIZE, "%.*s", BYTES_ARG(text));
    if (action <= ACTION_IMPORTED && happening->thing == THING_TIMER)
        write_amount(buffer, "due in", happening);
    else if (action == ACTION_SHIFTED || action == ACTION_ADVANCED)
        write_amount(buffer, "by", happening);
    else if (action == ACTION_FIRED || action == ACTION_SKIPPED)
        write_count(buffer, happening->value, "period", " missed");
    else if (action == ACTION_TICKED)
        write_count(buffer, happening->value, "frame", "");
    else if (action == ACTION_SCALED)
        snprintf(buffer, HAPPENING_DETAIL_SIZE, "to %.13g",
                 (double)happening->value / (double)SCALE_ONE);
    else if (action == ACTION_STARTED)
        snprintf(buffer, HAPPENING_DETAIL_SIZE, "attempt %" PRId64, happening->value);
    return buffer;
}
