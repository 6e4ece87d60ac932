/* What a timer, a queue or a task is waiting for, as a word and as a sentence. */
#ifndef DAEMON_CORE_INSPECT_WHY_H
#define DAEMON_CORE_INSPECT_WHY_H

#include "daemon/core/queue/task.h"
#include "daemon/core/timer/timer.h"

enum {
    CAUSE_TEXT_SIZE = 3072
};

struct cause {
    enum object object;
    uint64_t id;
    const struct name_entry *entry; /* the timer, or the queue */
    const struct client *owner;     /* of an ephemeral timer, or NULL */
    const char *word;               /* static */
    size_t size;
    char text[CAUSE_TEXT_SIZE];
};

void why_timer(struct cause *cause, const struct timer *timer);
void why_task(struct cause *cause, const struct task *task);
void why_queue(struct cause *cause, struct queue *queue);

/* Whether a worker has it, or will as soon as the workers are done with what they have. */
bool why_is_only_work(const struct task *task);

#endif
