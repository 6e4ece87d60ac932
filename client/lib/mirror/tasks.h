/*
 * The mirror of tasks. It keeps two kinds of record:
 * - A push, for a task whose start or end comes back to this handle. Each push ends exactly once.
 *   If the daemon cannot say how, the library makes up the end.
 * - A task in hand, from its Start until the application reports on it, or it is revoked. A
 *   report in a transaction may be refused for another step, so it counts only once it is applied.
 */
#ifndef CLIENT_LIB_MIRROR_TASKS_H
#define CLIENT_LIB_MIRROR_TASKS_H

#include "client/lib/delivery.h"

/*
 * Submits a Push whose start or end comes back to this handle, and keeps the callbacks for it.
 * Returns as outbox_submit does.
 */
timerd_request tasks_submit_push(timerd *td, Timerd__Push *message,
                                 const timerd_push_options *options);

/* Handles the answer to a Push. If no End is to follow, the push is ended here. */
void tasks_on_answer(timerd *td, const Timerd__Answer *answer);

/* Takes the task in hand, and makes an event of it. A handle that is closing releases it. */
enum handling tasks_on_start(timerd *td, const Timerd__Start *start, struct delivery *delivery);

/* Makes an event if the task is still in hand, and forgets the task. */
enum handling tasks_on_revoked(timerd *td, const Timerd__Revoked *revoked,
                               struct delivery *delivery);

/* One End may concern both a push and a watch. The push's event comes first. */
enum handling tasks_on_end(timerd *td, const Timerd__End *end, size_t step,
                           struct delivery *delivery);

/* The application has reported on the task, so it is no longer in hand. */
void tasks_forget(timerd *td, timerd_token token);

/*
 * Call when the open transaction is about to be committed. The tasks that it reports on stay in
 * hand, but `done_on_return` must no longer finish them without the other steps.
 */
void tasks_note_commit(timerd *td);

/* The same holds for a task whose report has failed to become a step, and so dooms the commit. */
void tasks_note_failed_step(timerd *td, timerd_token token);

/* Handles the answer to a step that reports on a task. */
struct step;
void tasks_on_step_answer(timerd *td, const struct step *step, bool applied);

/* Submits a Report of the library's own. Returns as outbox_submit_internal does. */
timerd_request tasks_report(timerd *td, timerd_token token, Timerd__Report__Verdict verdict);

/* For `done_on_return`: reports the task as done if it is still in hand after its callback. */
void tasks_done_unless_reported(timerd *td, timerd_token token);

/* Gives the served tasks that are in hand back to the daemon, for a handle that is closing. */
void tasks_release_all(timerd *td);

/*
 * Tries again the reports for `done_on_return` that found no memory. Returns 1 if it has made them,
 * 0 if there were none, or -ENOMEM.
 */
int tasks_report_finished(timerd *td);

/* Call at a break. The daemon cancels a client's ephemeral tasks when its connection ends. */
void tasks_lose_ephemeral(timerd *td);

/*
 * Each of these buffers the Reclaim that takes up a durable task on a new connection. `link` is a
 * member of td->tasks.in_hand or of td->tasks.pushes. They return false without memory.
 */
bool tasks_restore_in_hand(timerd *td, struct list *link);
bool tasks_restore_push(timerd *td, struct list *link);

/* The daemon has not given a task in hand back, so it is to be reported as revoked. */
void tasks_on_reclaim_refused(timerd *td, uint64_t fence);

/* The daemon no longer has a push's task, so the push is to end with an unknown outcome. */
void tasks_on_push_untracked(timerd *td, uint64_t tag);

/* Reports one revocation or end of which the daemon will say nothing. False if there is none. */
bool tasks_report_locally(timerd *td, struct delivery *delivery);

/* For a link that is down for good: ends one task in hand or one push. False if none is left. */
bool tasks_end_one(timerd *td, struct delivery *delivery);

/* ---- lease_renewal.c: the leases of tasks that the application has not been given yet */

/*
 * If replies have been waiting for 2 ms, reads ahead, renews the leases that need it, and sends the
 * outbox, so that reports on finished tasks leave too. Cheap enough to call after every task.
 */
void lease_renewal_poll(timerd *td);

/* Call for each reply that leaves the link's input. `size` is that of its frame. */
void lease_renewal_note_taken(timerd *td, size_t size, const Timerd__Reply *reply);

/*
 * Call for the Start that was taken last, which may have lain in the socket for any time. If its
 * lease is over, another worker may have the task by now, so this releases it and returns false. If
 * a third of the lease has passed, this renews it, so that the application gets at least two thirds
 * of the time that it is told.
 */
bool lease_renewal_check_start(timerd *td, const Timerd__Start *start);

/* Forgets the Starts that were found in the link's input. Call whenever that input is dropped. */
void lease_renewal_free(timerd *td);

#endif
