/* The tasks that this handle has pushed, and those that it has in hand. */
#ifndef CLIENT_LIB_MIRROR_TASKS_H
#define CLIENT_LIB_MIRROR_TASKS_H

#include "client/lib/delivery.h"

struct push;

/* For a push whose start or end comes here. Free it, or pass it to pushes_add. NULL without memory.
 */
struct push *push_new(const char *queue, const timerd_push_options *options, bool self);
void pushes_add(timerd *td, struct push *push, uint64_t tag);

void tasks_on_answer(timerd *td, const Timerd__Answer *answer);
enum handling tasks_on_start(timerd *td, const Timerd__Start *start, struct delivery *delivery);
enum handling tasks_on_revoked(timerd *td, const Timerd__Revoked *revoked,
                               struct delivery *delivery);
enum handling tasks_on_end(timerd *td, const Timerd__End *end, size_t step,
                           struct delivery *delivery);

/* The application has reported on it, so it is no longer in hand. */
void tasks_forget(timerd *td, timerd_token token);

/* A report of the library's own. */
timerd_request tasks_report(timerd *td, timerd_token token, Timerd__Report__Verdict verdict);

void tasks_done_unless_reported(timerd *td, timerd_token token);
void tasks_release_all(timerd *td);

/* Makes the reports that found no memory before. Returns 1, 0 if there are none, or -ENOMEM. */
int tasks_report_finished(timerd *td);

/* The link is down, and the daemon cancels the ephemeral tasks of a client that has gone. */
void tasks_lose_ephemeral(timerd *td);

/*
 * These append the request that takes up one of the others again, which is given by its link in
 * `in_hand` or `pushes`. They return false without memory.
 */
bool tasks_restore_in_hand(timerd *td, struct list *link);
bool tasks_restore_push(timerd *td, struct list *link);
void tasks_on_reclaim_refused(timerd *td, uint64_t fence);
void tasks_on_push_untracked(timerd *td, uint64_t tag);

/* Each of these makes one event, and returns false if there is none to make. */
bool tasks_report_locally(timerd *td, struct delivery *delivery);
bool tasks_end_one(timerd *td, struct delivery *delivery); /* after the link has gone */

#endif
