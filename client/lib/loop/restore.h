/*
 * What a new connection is sent first: the handle's ephemeral things as they were last
 * acknowledged, and its unanswered requests. "Reconnecting" in timerd.proto has the order.
 *
 * The answer to an ephemeral request may have overtaken earlier ones. So each timer is restored at
 * its place among the requests, and an earlier cancel that is sent again cannot reach it.
 */
#ifndef CLIENT_LIB_LOOP_RESTORE_H
#define CLIENT_LIB_LOOP_RESTORE_H

#include "client/lib/delivery.h"
#include "client/lib/link/outbox.h"

/* What a restoring request is about. It is part of its number, along with an id or a tag. */
enum restore_kind {
    RESTORE_GOODBYE,
    RESTORE_HELLO,
    RESTORE_DURABLE_CLOCK,
    RESTORE_OWN_CLOCK,
    RESTORE_TIMER,
    RESTORE_TASK_IN_HAND,
    RESTORE_PUSH,
    RESTORE_PAUSE,
    RESTORE_SUBSCRIPTION,
};

/* The first Hello. It borrows from the handle. */
Timerd__Hello reconnect_hello(const timerd *td);

/* These follow one another for each break. Those with a result return false without memory. */
void reconnect_note_break(timerd *td);
bool reconnect_greet(timerd *td);
void restore_begin(timerd *td);
bool reconnect_continue(timerd *td); /* appends one portion, until the stage is STAGE_DONE */
void reconnect_finish(timerd *td);   /* once all has been sent */

/*
 * False when all has been appended, and while the states of the durable clocks are awaited. What is
 * on those clocks can only be restored once it is known whether they have jumped.
 */
bool link_can_restore(const timerd *td);

/* To be called before a clock, a task in hand, a push or a subscription leaves its list. */
static inline void reconnect_step_over(timerd *td, const struct list *link)
{
    if (td->reconnect.next == link)
        td->reconnect.next = link->next;
}

bool outbox_submit_restoring(timerd *td, enum restore_kind kind, uint64_t number,
                             Timerd__Request *request);

static inline bool restore_owns_seq(uint64_t seq)
{
    return seq >> 63;
}

void reconnect_on_answer(timerd *td, const Timerd__Answer *answer, struct delivery *delivery);

/* Spares the daemon waiting for this handle to come back. */
void reconnect_say_goodbye(timerd *td);

#endif
