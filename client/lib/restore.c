#include "client/lib/restore.h"

#include "client/lib/clock_mirror.h"
#include "client/lib/flag_mirror.h"
#include "client/lib/link.h"
#include "client/lib/subscription.h"
#include "client/lib/task_events.h"
#include "client/lib/timer_mirror.h"

#define NUMBER_MASK ((UINT64_C(1) << KIND_SHIFT) - 1)

enum {
    KIND_SHIFT = 56,
    KIND_MASK = 0x7f,
    PORTION_BYTES = 128 << 10,
    PORTION_STEPS = 4096,
};

Timerd__Hello restore_hello(const timerd *td)
{
    Timerd__Hello hello = TIMERD__HELLO__INIT;

    PUT(hello, version, PROTOCOL_VERSION);
    PUT_BYTES(hello, space, bytes_of(td->space));
    PUT_BYTES(hello, name, bytes_of(td->name));
    PUT(hello, answers_probes, true);
    PUT_NONZERO(hello, only_looks, td->only_looks);
    /* A handle that will not come back needs no answers kept for it. */
    if (td->link.patience_ns > 0)
        PUT(hello, session, td->restore.session);
    return hello;
}

bool restore_append(timerd *td, enum restore_kind kind, uint64_t number, Timerd__Request *request)
{
    PUT(*request, seq, UINT64_C(1) << 63 | (uint64_t)kind << KIND_SHIFT | (number & NUMBER_MASK));
    return frame_write(&td->restore.bytes, &request->base) == 0;
}

static void note_sent(struct restore *restore, uint64_t seq)
{
    if (seq > restore->sent_through)
        restore->sent_through = seq;
}

void restore_note_break(timerd *td)
{
    struct restore *restore = &td->restore;

    if (!restore->diverts)
        note_sent(restore, outbox_sent_through(&td->outbox));
    restore->diverts = true;
    restore->has_more = false;
    restore->timer = NULL;
    buffer_free(&restore->bytes);
}

bool restore_greet(timerd *td)
{
    const struct restore *restore = &td->restore;
    Timerd__Hello hello = restore_hello(td);
    Timerd__Resumption resumption = TIMERD__RESUMPTION__INIT;

    PUT(resumption, sent_through, restore->sent_through);
    PUT(resumption, away_ns, system_boottime_ns() - restore->last_send_ns);
    PUT_NONZERO(resumption, store_id, td->link.store_id);
    PUT_NONZERO(resumption, client_id, td->link.client_id);
    PUT_NONZERO(resumption, tenure, td->link.tenure);
    PUT_NONZERO(resumption, move_seq, restore->move_seq);
    PUT_NONZERO(resumption, moved, restore->moved);
    hello.resumption = &resumption;
    return restore_append(td, RESTORE_HELLO, 0, REQUEST(HELLO, hello, &hello));
}

bool restore_begin(timerd *td)
{
    struct restore *restore = &td->restore;

    restore->has_more = true;
    restore->subscribed = false;
    restore->resent = 0;
    restore->timer = list_first(&td->timers.live, struct timer, link);
    restore->seq = td->outbox.first;
    restore->end = td->outbox.next;
    return clocks_restore(td) && flags_restore(td);
}

static bool send_again(timerd *td, uint64_t seq)
{
    if (!outbox_find(&td->outbox, seq))
        return true;

    struct bytes frame = outbox_frame(&td->outbox, seq);
    uint8_t *room = buffer_reserve(&td->restore.bytes, frame.size);

    if (!room)
        return false;
    bytes_copy(room, frame);
    buffer_commit(&td->restore.bytes, frame.size);
    note_sent(&td->restore, seq);
    return true;
}

static bool step(timerd *td)
{
    struct restore *restore = &td->restore;
    const struct timer *timer = restore->timer;

    if (timer && timer->record.tag < restore->seq) {
        restore->timer = list_after(&td->timers.live, &timer->link, struct timer, link);
        /* One that was sent again just before has been set afresh. */
        return timer->record.tag == restore->resent || timers_restore_one(td, timer);
    }
    if (!restore->subscribed) {
        restore->subscribed = true;
        return tasks_restore(td) && subscriptions_restore(td);
    }
    restore->has_more = restore->seq < restore->end;
    if (!restore->has_more)
        return true;
    restore->resent = outbox_find(&td->outbox, restore->seq) ? restore->seq : 0;
    return send_again(td, restore->seq++);
}

bool restore_continue(timerd *td)
{
    const struct restore *restore = &td->restore;

    for (int i = 0; i < PORTION_STEPS && restore->has_more; i++) {
        if (buffer_size(&restore->bytes) >= PORTION_BYTES)
            break;
        if (!step(td))
            return false;
    }
    return true;
}

void restore_finish(timerd *td)
{
    struct restore *restore = &td->restore;

    restore->diverts = false;
    restore->timer = NULL;
    buffer_free(&restore->bytes);
    outbox_send_from(&td->outbox, restore->end);
}

void restore_on_answer(timerd *td, const Timerd__Answer *answer, struct delivery *delivery)
{
    enum restore_kind kind = (enum restore_kind)(answer->seq >> KIND_SHIFT & KIND_MASK);
    uint64_t number = answer->seq & NUMBER_MASK;
    bool refused = answer->status != TIMERD__STATUS__OK;

    if (kind == RESTORE_HELLO)
        link_on_welcome(td, answer, delivery);
    else if (kind == RESTORE_TIMER)
        timers_on_restored(td, number, answer);
    else if (answer->status == TIMERD__STATUS__UNAVAILABLE) /* the daemon is out of memory */
        link_start_over(td, text_of(answer->message));
    else if (kind == RESTORE_CLOCK && refused)
        clocks_on_restore_refused(td, number);
    else if (kind == RESTORE_HELD_TASK && refused)
        tasks_on_reclaim_refused(td, number);
    else if (kind == RESTORE_PUSH && !answer->tracked)
        tasks_on_push_untracked(td, number);
    else if (kind == RESTORE_PAUSE)
        flags_on_restored(td, number, answer, delivery);
    else if (kind == RESTORE_SUBSCRIPTION && refused)
        subscription_on_restore_refused(td, number, answer, delivery);
}

void restore_say_goodbye(timerd *td)
{
    Timerd__Ping ping = TIMERD__PING__INIT;

    PUT(ping, goodbye, true);
    if (td->link.state != LINK_UP || td->link.patience_ns <= 0 || link_has_unsent(td) ||
        !restore_append(td, RESTORE_GOODBYE, 0, REQUEST(PING, ping, &ping)))
        return;
    system_send(td->link.fd, buffer_data(&td->restore.bytes), buffer_size(&td->restore.bytes));
}
