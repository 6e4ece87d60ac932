/*
 * Looks ahead at the requests that wait in a session's input, and prefetches the timers and tasks
 * that they name. See common/prefetch.h. The requests are not unpacked or checked, since a wrong
 * guess does no harm.
 */
#include "daemon/service/request/request.h"

#include "common/prefetch.h"
#include "daemon/core/space.h"
#include "proto/codec.h"
#include "proto/frame.h"
#include "proto/operation.h"

struct wanted {
    struct bytes timers[PREFETCH_BATCH];
    uint64_t tasks[PREFETCH_BATCH];
    size_t timer_count;
    size_t task_count;
};

/* An operation on a timer or a task has the name or the id in its first field. */
static void note_subject(struct wanted *wanted, struct bytes request)
{
    struct codec_field field;
    struct codec_field subject;

    while (codec_next_field(&request, &field)) {
        if (!codec_next_field(&field.bytes, &subject))
            continue;

        const struct operation *operation = operation_of(field.number);

        if (operation && operation->subject == ABOUT_TASK)
            wanted->tasks[wanted->task_count++] = subject.value;
        else if (operation && operation->subject == ABOUT_TIMER)
            wanted->timers[wanted->timer_count++] = subject.bytes;
        return;
    }
}

int prefetch_requests(const struct client *client, struct buffer input)
{
    struct wanted wanted;
    struct bytes request;
    int count = 0;

    wanted.timer_count = wanted.task_count = 0;
    for (; count < PREFETCH_BATCH && frame_take(&input, &request); count++)
        note_subject(&wanted, request);
    if (count > 1) {
        prefetch_timers(client, wanted.timers, wanted.timer_count);
        prefetch_timers(&client->space->durable, wanted.timers, wanted.timer_count);
        prefetch_tasks(client->space, wanted.tasks, wanted.task_count);
    }
    return count;
}
