/*
 * Gives a new connection what the handle had. The daemon drops a client's ephemeral things with its
 * connection, so the mirrors send them again as they last knew them, and the unanswered requests
 * follow. enum restore_stage has the order, and RECONNECTING in timerd.proto the rules.
 *
 * The answer to an ephemeral Set may have overtaken the answers to earlier requests. So each timer
 * is restored at its own place among the requests, where an earlier cancel that is sent again
 * cannot reach it.
 *
 * The application goes on running meanwhile, and its new requests wait in the outbox until the
 * restore has been sent. A clock that the daemon refuses is forgotten, a timer ends as lost, and a
 * task in hand is revoked. A refused pause, serve or watch is reported to on_error.
 */
#include "client/lib/loop/loop.h"

#include "client/lib/link/link.h"
#include "client/lib/mirror/clocks.h"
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

/* The stages that walk a list: where that is in the handle, and what restores a member of it. */
static const struct list_stage {
    size_t list_offset;
    bool (*restore_member)(timerd *td, struct list *link);
} list_stages[STAGE_REQUESTS + 1] = {
    [STAGE_DURABLE_CLOCKS] = {offsetof(timerd, clocks.all), clock_restore_durable},
    [STAGE_OWN_CLOCKS] = {offsetof(timerd, clocks.all), clock_restore_own},
    [STAGE_TASKS_IN_HAND] = {offsetof(timerd, tasks.in_hand), tasks_restore_in_hand},
    [STAGE_PUSHES] = {offsetof(timerd, tasks.pushes), tasks_restore_push},
    [STAGE_SUBSCRIPTIONS] = {offsetof(timerd, subscriptions.all), subscription_restore},
};

/* The list that the present stage walks, or NULL if it keeps its position in another way. */
static struct list *stage_list(timerd *td)
{
    const struct list_stage *stage = &list_stages[td->reconnect.stage];

    return stage->restore_member ? (void *)((char *)td + stage->list_offset) : NULL;
}

static void next_stage(timerd *td)
{
    struct reconnect *restore = &td->reconnect;

    restore->stage = restore->stage == STAGE_REQUESTS ? STAGE_DONE : restore->stage + 1;

    const struct list *list = stage_list(td);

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
    td->reconnect.resent = outbox_find(&td->outbox, seq) ? seq : 0;
    if (!td->reconnect.resent)
        return true;
    if (!outbox_copy_frame(&td->outbox, seq, &td->reconnect.bytes))
        return false;
    note_sent(&td->reconnect, seq);
    return true;
}

/* Buffers the next restoring request, or moves to the next stage. Returns false without memory. */
static bool step(timerd *td)
{
    struct reconnect *restore = &td->reconnect;
    const struct timer *timer = restore->timer;
    struct list *member = restore->next;
    struct group_pause *pause;

    if (member != stage_list(td)) {
        restore->next = member->next;
        return list_stages[restore->stage].restore_member(td, member);
    }
    if (restore->stage == STAGE_PAUSES && (pause = name_walk_next(&restore->pauses)))
        return pauses_restore(td, pause);
    if (restore->stage >= STAGE_OLDER_TIMERS && timer && timer->record.tag < restore->seq) {
        restore->timer = list_after(&td->timers.live, &timer->link, struct timer, link);
        /* If the timer's own Set has just been sent again, that sets it afresh. */
        return timer->record.tag == restore->resent || timers_restore_one(td, timer);
    }
    if (restore->stage == STAGE_REQUESTS && restore->seq < restore->end)
        return send_again(td, restore->seq++);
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
