#include "client/lib/loop/restore.h"

#include "client/lib/link/link.h"
#include "client/lib/link/outbox.h"
#include "client/lib/mirror/clock_sync.h"
#include "client/lib/mirror/pauses.h"
#include "client/lib/mirror/subscription.h"
#include "client/lib/mirror/tasks.h"
#include "client/lib/mirror/timers.h"

enum {

    PORTION_BYTES = 128 << 10,
    PORTION_STEPS = 4096,
};

static void note_sent(struct reconnect *restore, uint64_t seq)
{
    if (seq > restore->sent_through)
        restore->sent_through = seq;
}

void restore_reset(timerd *td)
{
    struct reconnect *restore = &td->reconnect;

    if (!restore->in_progress)
        note_sent(restore, outbox_sent_through(&td->outbox));
    restore->in_progress = true;
    restore->breaks++;
    restore->stage = STAGE_DONE;
    name_walk_stop(&restore->pauses);
    restore->timer = NULL;
    buffer_free(&restore->bytes);
}

/* The list that a stage walks, or NULL for a stage that keeps its position in another way. */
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
        return &td->subscriptions.all;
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
        name_walk_start(&restore->pauses, &td->pauses.groups, bytes_of("/"));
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

/* Copies a request from the outbox, unless it has been answered. Returns false without memory. */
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

/* Buffers the next restoring request, or moves to the next stage. Returns false without memory. */
static bool step(timerd *td)
{
    struct reconnect *restore = &td->reconnect;
    const struct timer *timer = restore->timer;
    struct group_pause *flags;

    if (restore->next != list_of(td, restore->stage))
        return restore_next_member(td);
    if (restore->stage == STAGE_PAUSES && (flags = name_walk_next(&restore->pauses)))
        return pauses_restore(td, flags);
    if (restore->stage >= STAGE_OLDER_TIMERS && timer && timer->record.tag < restore->seq) {
        restore->timer = list_after(&td->timers.live, &timer->link, struct timer, link);
        /* If the timer's own Set has just been sent again, that sets it afresh. */
        return timer->record.tag == restore->resent || timers_restore_one(td, timer);
    }
    if (restore->stage == STAGE_REQUESTS && restore->seq < restore->end) {
        restore->resent = outbox_find(&td->outbox, restore->seq) ? restore->seq : 0;
        return send_again(td, restore->seq++);
    }
    next_stage(td);
    return true;
}

void restore_send_portion(timerd *td)
{
    struct reconnect *restore = &td->reconnect;
    struct buffer *bytes = &restore->bytes;

    for (int i = 0; i < PORTION_STEPS && buffer_size(bytes) < PORTION_BYTES && link_can_restore(td);
         i++) {
        if (!step(td)) {
            link_break(td, TIMERD_UNAVAILABLE, "out of memory");
            return;
        }
    }
    if (buffer_size(bytes) > 0)
        buffer_consume(bytes, link_send_bytes(td, buffer_data(bytes), buffer_size(bytes)));
    if (td->link.state != LINK_UP || restore->stage != STAGE_DONE || link_has_unsent(td))
        return;
    restore->in_progress = false;
    restore->timer = NULL;
    buffer_free(bytes);
    outbox_send_from(&td->outbox, restore->end);
}

bool restore_on_answer(timerd *td, const Timerd__Answer *answer, struct delivery *delivery)
{
    enum restore_kind kind =
        (enum restore_kind)((answer->seq & ~RESTORE_BIT) >> RESTORE_KIND_SHIFT);
    uint64_t number = answer->seq & RESTORE_NUMBER_MASK;
    bool refused = answer->status != TIMERD__STATUS__OK;

    if (kind == RESTORE_DURABLE_CLOCK && td->reconnect.open_follows > 0)
        td->reconnect.open_follows--;
    if (kind == RESTORE_TIMER)
        timers_on_state(td, number, answer->timer);
    else if (answer->status == TIMERD__STATUS__UNAVAILABLE) /* the daemon is out of memory */
        return false;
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
    return true;
}
