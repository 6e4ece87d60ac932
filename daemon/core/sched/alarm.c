#include "daemon/core/sched/alarm.h"

#include "daemon/core/prefetch.h"
#include "daemon/core/queue/dispatch.h"
#include "daemon/core/queue/task.h"
#include "daemon/core/timer/timer.h"
#include "daemon/core/timer/timer_fire.h"

struct timer *alarm_dispatch(struct space *space, struct alarm *alarm)
{
    struct timer *due_again = NULL;

    if (alarm->kind == ALARM_TIMER)
        due_again = timer_on_alarm(container_of(alarm, struct timer, alarm));
    else
        task_on_alarm(container_of(alarm, struct task, alarm));
    dispatch_tasks(space);
    return due_again;
}

void alarm_dispatch_first(struct space *space, struct timeline *timeline)
{
    struct alarm *alarm = timeline_first(&timeline);

    prefetch_next_alarms(space, &timeline->heap);
    alarm_dispatch(space, alarm);
}
