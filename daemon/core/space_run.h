/*
 * How the driver runs a space: requests, and the passes that fire what is due.
 *
 * For each request, the driver does this:
 *
 *     space_set_time(space, now);
 *     space_begin_request(client);
 *     result_init(&result);
 *     plan_init(&plan, client);
 *     timer_set_prepare(&plan, &request, &result);     (or any other request; see plan.h)
 *     plan_apply(&plan, &result);
 *     if (space_conclude(client, &result))
 *         send the result as the answer;
 *
 * space_conclude returns false in two cases. Either the request became a job, whose answer comes as
 * EVENT_ANSWER, perhaps already during that call (job.h). Or it got STATUS_WAIT and changed
 * nothing, and the driver makes it again after EVENT_RETRY.
 *
 * Between requests, the driver calls space_run whenever the time has reached space_next_run.
 */
#ifndef DAEMON_CORE_SPACE_RUN_H
#define DAEMON_CORE_SPACE_RUN_H

#include "daemon/core/space.h"

/* Notes that the client is making a request, so that the history names it for what follows. */
void space_begin_request(struct client *client);

/*
 * Ends a request: starts the tasks that it made ready, or runs the first slice of its job. Returns
 * whether `result` is the answer.
 */
bool space_conclude(struct client *client, const struct result *result);

/*
 * One pass: fires what is due, runs jobs, and drops expired once keys and reply caches, each for
 * about `budget` steps. It also retries what failed for lack of memory.
 */
void space_run(struct space *space, int budget);

/*
 * Returns the reading of "real" at which the next pass is needed, or TIME_NEVER. That may be in the
 * past. Ask again after each request and pass, and after a step of the date.
 */
int64_t space_next_run(const struct space *space);

/*
 * Call it when a slow client has read its backlog. The fires, tasks and job that waited for the
 * client go ahead, and it is told how many events it lost.
 */
void client_resume(struct client *client);

#endif
