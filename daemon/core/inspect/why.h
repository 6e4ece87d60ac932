/*
 * `timerctl why`: what a timer, a queue or a task is waiting for, as a word for programs and a
 * sentence for people. It changes nothing that a client can see.
 */
#ifndef DAEMON_CORE_INSPECT_WHY_H
#define DAEMON_CORE_INSPECT_WHY_H

#include "daemon/core/queue/task.h"
#include "daemon/core/timer/timer.h"

enum {
    CAUSE_TEXT_SIZE = 3072
};

/* An explanation. Its pointers are valid until the space next changes. */
struct cause {
    enum object object;
    uint64_t id;
    const struct name_entry *entry; /* the name of the timer, or of the queue */
    const struct client *owner;     /* of a timer; NULL for a queue or a task */
    const char *word;               /* a static string, such as "no_worker" */
    size_t size;                    /* of `text` */
    char text[CAUSE_TEXT_SIZE];
};

/* Each of these three fills in `cause`, and cannot fail. */
void why_timer(struct cause *cause, const struct timer *timer);
void why_task(struct cause *cause, const struct task *task);
void why_queue(struct cause *cause, struct queue *queue);

/*
 * Whether the task waits for nothing but work to be done: it is running, or will start as soon as
 * the workers have finished what they have. `advance --settle` waits for such tasks.
 */
bool why_is_only_work(const struct task *task);

#endif
