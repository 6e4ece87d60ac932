/*
 * Starting tasks. A change only notes which queues and routes it concerns. The dispatch that ends
 * each step does the starting, so that a step's ends are told before its starts.
 */
#ifndef DAEMON_CORE_QUEUE_DISPATCH_H
#define DAEMON_CORE_QUEUE_DISPATCH_H

#include <stdbool.h>

struct space;

/* Does a bounded amount. What remains is left for the next. */
void dispatch_tasks(struct space *space);
bool dispatch_has_work(const struct space *space);

#endif
