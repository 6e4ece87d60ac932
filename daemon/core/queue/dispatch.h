/*
 * Dispatch: the one place where tasks start.
 *
 * A change to a queue, a task or a worker starts nothing itself. It only marks the queue as dirty,
 * or the worker's route as ready. dispatch_tasks runs at the end of each request, alarm and slice
 * of a job, and matches tasks with workers. So clients hear of the tasks that a step ended before
 * those that it started.
 */
#ifndef DAEMON_CORE_QUEUE_DISPATCH_H
#define DAEMON_CORE_QUEUE_DISPATCH_H

#include <stdbool.h>

struct space;

/*
 * Starts the tasks that can start, up to a bound. The next call goes on with the rest. A queue
 * whose task cannot start for lack of memory is tried again in the next pass.
 */
void dispatch_tasks(struct space *space);

/* Whether dispatch_tasks has anything to look at. */
bool dispatch_has_work(const struct space *space);

#endif
