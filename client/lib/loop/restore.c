#include "client/lib/loop/restore.h"

#include "client/lib/link/link.h"
#include "client/lib/mirror/clock_restore.h"
#include "client/lib/mirror/pauses.h"
#include "client/lib/mirror/subscription.h"
#include "client/lib/mirror/tasks.h"
#include "client/lib/mirror/timers.h"

#define NUMBER_MASK ((UINT64_C(1) << KIND_SHIFT) - 1)

enum {
    KIND_SHIFT = 56,
    KIND_MASK = 0x7f,
    PORTION_BYTES = 128 << 10,
    PORTION_STEPS = 4096,
};

Timerd__Hello reconnect_hello(const timerd *td)
{
    Timerd__Hello hello = TIMERD__HELLO__INIT;

    PUT(hello, version, PROTOCOL_VERSION);
    PUT_BYTES(hello, space, bytes_of(td->space));
    PUT_BYTES(hello, name, bytes_of(td->name));
    PUT(hello, answers_probes, true);
    PUT(hello, finishes_listings, true);
    PUT_NONZERO(hello, only_looks, td->only_looks);
    /* A handle that will not come back needs no answers kept for it. */
    if (td->link.patience_ns > 0)
        PUT(hello, session, td->reconnect.session);
    return hello;
}

bool outbox_submit_restoring(timerd *td, enum restore_kind kind, uint64_t number,
                             Timerd__Request *request)
{
    PUT(*request, seq, UINT64_C(1) << 63 | (uint64_t)kind << KIND_SHIFT | (number & NUMBER_MASK));
    return frame_write(&td->reconnect.bytes, &request->base) == 0;
}

static void note_sent(struct reconnect *restore, uint64_t seq)
{
    if (seq > restore->sent_through)
        restore->sent_through = seq;
}

void reconnect_note_break(timerd *td)
{
    struct reconnect *restore = &td->reconnect;

    if (!restore->in_progress)
        note_sent(restore, outbox_sent_through(&td->outbox));
    restore->in_progress = true;
    restore->breaks++;
    restore->stage = STAGE_DONE;
    name_walk_stop(&restore->flags);
    restore->timer = NULL;
    buffer_free(&restore->bytes);
}

bool reconnect_greet(timerd *td)
{
    const struct reconnect *restore = &td->reconnect;
    Timerd__Hello hello = reconnect_hello(td);
    Timerd__Resumption resumption = TIMERD__RESUMPTION__INIT;

    PUT(resumption, sent_through, restore->sent_through);
    PUT(resumption, away_ns, system_boottime_ns() - restore->last_send_ns);
    PUT_NONZERO(resumption, store_id, td->link.store_id);
    PUT_NONZERO(resumption, client_id, td->link.client_id);
    PUT_NONZERO(resumption, tenure, td->link.tenure);
    PUT_NONZERO(resumption, move_seq, restore->move_seq);
    PUT_NONZERO(resumption, moved, restore->moved);
    hello.resumption = &resumption;
    return outbox_submit_restoring(td, RESTORE_HELLO, 0, REQUEST(HELLO, hello, &hello));
}

/* The list that a stage goes through, or NULL for one that keeps its place in another way. */
static struct list *list_of(timerd *td, enum restore_stage stage)
{
    switch (stage) {
    case STAGE_DURABLE_CLOCKS:
    case STAGE_OWN_CLOCKS:
        return &td->clocks.all;
    case STAGE_TASKS_IN_HAND:
        return &td->tasks.in_hand;
    case STAGE_PUSHES:
        return &td->tasks.pushes;
    case STAGE_SUBSCRIPTIONS:
        return &td->tasks.subscriptions;
    default:
        return NULL;
    }
}

static void next_stage(timerd *td)
{
    struct reconnect *restore = &td->reconnect;

    restore->stage = restore->stage == STAGE_REQUESTS ? STAGE_DONE : restore->stage + 1;

    const struct list *list = list_of(td, restore->stage);

    restore->next = list ? list->next : NULL;
    if (restore->stage == STAGE_PAUSES)
        name_walk_start(&restore->flags, &td->held_fires.flags, bytes_of("/"));
}

void restore_begin(timerd *td)
{
    struct reconnect *restore = &td->reconnect;

    restore->open_follows = 0;
    restore->resent = 0;
    restore->timer = list_first(&td->timers.live, struct timer, link);
    restore->seq = td->outbox.first;
    restore->end = td->outbox.next;
    next_stage(td);
}

static bool send_again(timerd *td, uint64_t seq)
{
    if (!outbox_find(&td->outbox, seq))
        return true;

    struct bytes frame = outbox_frame(&td->outbox, seq);
    uint8_t *room = buffer_reserve(&td->reconnect.bytes, frame.size);

    if (!room)
        return false;
    bytes_copy(room, frame);
    buffer_commit(&td->reconnect.bytes, frame.size);
    note_sent(&td->reconnect, seq);
    return true;
}

static bool restore_next_member(timerd *td)
{
    struct list *link = td->reconnect.next;

    td->reconnect.next = link->next;
    switch (td->reconnect.stage) {
    case STAGE_DURABLE_CLOCKS:
        return clock_restore_durable(td, container_of(link, struct mirrored_clock, link));
    case STAGE_OWN_CLOCKS:
        return clock_restore_own(td, container_of(link, struct mirrored_clock, link));
    case STAGE_TASKS_IN_HAND:
        return tasks_restore_in_hand(td, link);
    case STAGE_PUSHES:
        return tasks_restore_push(td, link);
    default:
        return subscription_restore(td, container_of(link, struct subscription, link));
    }
}

static bool step(timerd *td)
{
    struct reconnect *restore = &td->reconnect;
    const struct timer *timer = restore->timer;
    struct group_pause *flags;

    if (restore->next != list_of(td, restore->stage))
        return restore_next_member(td);
    if (restore->stage == STAGE_PAUSES && (flags = name_walk_next(&restore->flags)))
        return pauses_restore(td, flags);
    if (restore->stage >= STAGE_OLDER_TIMERS && timer && timer->record.tag < restore->seq) {
        restore->timer = list_after(&td->timers.live, &timer->link, struct timer, link);
        /* One that was sent again just before has been set afresh. */
        return timer->record.tag == restore->resent || timers_restore_one(td, timer);
    }
    if (restore->stage == STAGE_REQUESTS && restore->seq < restore->end) {
        restore->resent = outbox_find(&td->outbox, restore->seq) ? restore->seq : 0;
        return send_again(td, restore->seq++);
    }
    next_stage(td);
    return true;
}

bool link_can_restore(const timerd *td)
{
    const struct reconnect *restore = &td->reconnect;

    return restore->stage == STAGE_DURABLE_CLOCKS ||
           (restore->stage != STAGE_DONE && restore->open_follows == 0);
}

bool reconnect_continue(timerd *td)
{
    for (int i = 0; i < PORTION_STEPS && link_can_restore(td); i++) {
        if (buffer_size(&td->reconnect.bytes) >= PORTION_BYTES)
            break;
        if (!step(td))
            return false;
    }
    return true;
}

void reconnect_finish(timerd *td)
{
    struct reconnect *restore = &td->reconnect;

    restore->in_progress = false;
    restore->timer = NULL;
    buffer_free(&restore->bytes);
    outbox_send_from(&td->outbox, restore->end);
}

void reconnect_on_answer(timerd *td, const Timerd__Answer *answer, struct delivery *delivery)
{
    enum restore_kind kind = (enum restore_kind)(answer->seq >> KIND_SHIFT & KIND_MASK);
    uint64_t number = answer->seq & NUMBER_MASK;
    bool refused = answer->status != TIMERD__STATUS__OK;

    if (kind == RESTORE_DURABLE_CLOCK && td->reconnect.open_follows > 0)
        td->reconnect.open_follows--;
    if (kind == RESTORE_HELLO)
        link_on_welcome(td, answer, delivery);
    else if (kind == RESTORE_TIMER)
        timers_on_restored(td, number, answer);
    else if (answer->status == TIMERD__STATUS__UNAVAILABLE) /* the daemon is out of memory */
        link_start_over(td, text_of(answer->message));
    else if ((kind == RESTORE_DURABLE_CLOCK || kind == RESTORE_OWN_CLOCK) && refused)
        clocks_on_restore_refused(td, number);
    else if (kind == RESTORE_TASK_IN_HAND && refused)
        tasks_on_reclaim_refused(td, number);
    else if (kind == RESTORE_PUSH && !answer->tracked)
        tasks_on_push_untracked(td, number);
    else if (kind == RESTORE_PAUSE)
        pauses_on_restored(td, number, answer, delivery);
    else if (kind == RESTORE_SUBSCRIPTION && refused)
        subscription_on_restore_refused(td, number, answer, delivery);
}

void reconnect_say_goodbye(timerd *td)
{
    Timerd__Ping ping = TIMERD__PING__INIT;

    PUT(ping, goodbye, true);
    if (td->link.state != LINK_UP || td->link.patience_ns <= 0 || link_has_unsent(td) ||
        !outbox_submit_restoring(td, RESTORE_GOODBYE, 0, REQUEST(PING, ping, &ping)))
        return;
    transport_send(td->link.fd, buffer_data(&td->reconnect.bytes),
                   buffer_size(&td->reconnect.bytes));
}
