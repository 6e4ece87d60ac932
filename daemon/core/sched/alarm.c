/*
 * What happens when an alarm is due: a timer fires, a rate opens, a clock's earlier scale returns,
 * or a task's lease, back-off or sleep ends. Passes and moves of clocks both go through here.
 */
#include "daemon/core/queue/queue.h"
#include "daemon/core/queue/task.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/timer.h"

struct timer *alarm_dispatch(struct space *space, struct alarm *alarm)
{
    struct timer *due_again = NULL;

    if (alarm->kind == ALARM_TIMER)
        due_again = timer_on_alarm(container_of(alarm, struct timer, alarm));
    else if (alarm->kind == ALARM_BEND)
        clock_on_bend(container_of(alarm, struct bend_alarm, alarm)->clock);
    else if (alarm->kind == ALARM_RATE)
        rate_update(container_of(alarm, struct rate, alarm));
    else
        task_on_alarm(container_of(alarm, struct task, alarm));
    dispatch_tasks(space);
    return due_again;
}

enum alarm_kind alarm_dispatch_first(struct space *space, struct timeline *timeline)
{
    struct alarm *alarm = timeline_first(&timeline);
    enum alarm_kind kind = alarm->kind;

    prefetch_next_alarms(space, &timeline->heap);
    alarm_dispatch(space, alarm);
    return kind;
}
