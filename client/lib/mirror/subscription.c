#include "client/lib/mirror/subscription.h"

#include <inttypes.h>

#include "client/lib/link/link.h"
#include "client/lib/rows.h"

struct subscription *subscription_find(const timerd *td, uint64_t tag)
{
    struct record *record = record_find(td, RECORD_SUBSCRIPTION, tag);

    return record ? container_of(record, struct subscription, record) : NULL;
}

static void free_subscription(timerd *td, struct subscription *subscription)
{
    if (td->subscriptions.next_overrun == &subscription->link)
        td->subscriptions.next_overrun = subscription->link.next;
    record_remove(td, &subscription->record);
    handle_unlink(td, &subscription->link);
    name_tree_remove(&td->subscriptions.by_subject[subscription->subject], &subscription->entry);
    free(subscription);
}

void subscription_release(timerd *td, struct subscription *subscription)
{
    if (--subscription->references == 0 && subscription->wants.stopped)
        free_subscription(td, subscription);
}

void subscription_on_answer(timerd *td, struct subscription *subscription, bool accepted)
{
    subscription->was_accepted |= accepted;
    subscription->wants.stopped |= !subscription->was_accepted && subscription->references == 1;
    subscription_release(td, subscription);
}

void subscriptions_free(timerd *td)
{
    list_for_each(subscription, &td->subscriptions.all, struct subscription, link)
        free_subscription(td, subscription);
}

timerd_request subscription_submit(timerd *td, unsigned subject, const char *name,
                                   Timerd__Request *request, const struct subscriber *wants)
{
    if (td->rejection)
        return outbox_reject(td, td->rejection);

    struct name_tree *tree = &td->subscriptions.by_subject[subject];
    struct subscription *subscription = name_tree_find(tree, bytes_of(name));

    if (!subscription) {
        subscription = name_tree_add(tree, bytes_of(name), sizeof *subscription);
        if (!subscription)
            return outbox_reject(td, FAIL_NO_MEMORY(td));
        subscription->subject = subject;
        subscription->wants.stopped = true;
        record_insert(td, &subscription->record, RECORD_SUBSCRIPTION, td->outbox.next);
        list_append(&td->subscriptions.all, &subscription->link);
    }
    subscription->references++;
    PUT(*request, tag, subscription->record.tag);

    timerd_request number = outbox_submit(td, request);

    if (number < 0) {
        subscription_release(td, subscription);
        return number;
    }
    outbox_find(&td->outbox, (uint64_t)number)->subscription = subscription;
    subscription->wants = *wants;
    return number;
}

void serves_stop_all(timerd *td)
{
    list_for_each(subscription, &td->subscriptions.all, struct subscription, link) {
        Timerd__Serve serve = TIMERD__SERVE__INIT;
        char name[NAME_SIZE];

        if (subscription->subject != SUBJECT_SERVE || subscription->wants.stopped)
            continue;
        PUT_BYTES(serve, queue, name_entry_path(&subscription->entry, name));
        PUT(serve, credit, 0);
        outbox_submit_internal(td, REQUEST(SERVE, serve, &serve));
    }
}

bool subscription_restore(timerd *td, struct list *link)
{
    const struct subscription *subscription = container_of(link, struct subscription, link);
    Timerd__Serve serve = TIMERD__SERVE__INIT;
    Timerd__Watch watch = TIMERD__WATCH__INIT;
    Timerd__Request *request = subscription->subject == SUBJECT_SERVE
                                   ? REQUEST(SERVE, serve, &serve)
                                   : REQUEST(WATCH, watch, &watch);
    char buffer[NAME_SIZE];
    struct bytes name = name_entry_path(&subscription->entry, buffer);

    /* If its first request is still unanswered, sending that again will make it. */
    if (outbox_find(&td->outbox, subscription->record.tag) || subscription->wants.stopped ||
        td->closing)
        return true;
    PUT_BYTES(serve, queue, name);
    PUT_NONZERO(serve, credit, subscription->wants.credit);
    PUT_BYTES(watch, name, name);
    if (subscription->subject != SUBJECT_SERVE)
        PUT(watch, subject, (Timerd__Watch__Subject)subscription->subject);
    PUT(*request, tag, subscription->record.tag);
    return outbox_submit_restoring(td, RESTORE_SUBSCRIPTION, subscription->record.tag, request);
}

void subscription_on_restore_refused(timerd *td, uint64_t tag, const Timerd__Answer *refusal,
                                     struct delivery *delivery)
{
    const struct subscription *subscription = subscription_find(td, tag);
    char name[NAME_SIZE];

    if (subscription && !subscription->wants.stopped)
        answers_report_unrestored(td,
                                  subscription->subject == SUBJECT_SERVE ? "serving " : "watching ",
                                  name_entry_path(&subscription->entry, name), refusal, delivery);
}

const timerd_watch_options *watch_find(const timerd *td, uint64_t tag)
{
    const struct subscription *subscription = subscription_find(td, tag);

    if (!subscription || subscription->subject == SUBJECT_SERVE || subscription->wants.stopped)
        return NULL;
    return td->closing ? NULL : &subscription->wants.watch;
}

enum handling watch_on_event(timerd *td, uint64_t tag, const Timerd__Reply *reply,
                             struct delivery *delivery)
{
    const timerd_watch_options *options = watch_find(td, tag);

    if (!options)
        return HANDLED;
    if (reply->kind_case == TIMERD__REPLY__KIND_FIRE) {
        delivery->fire = read_fire(reply->fire);
        DELIVER(delivery, FIRE, fire, options->on_fire, options->data);
    } else if (reply->kind_case == TIMERD__REPLY__KIND_GONE) {
        delivery->timer_end = (timerd_timer_end){text_of(reply->gone->name), reply->gone->id,
                                                 read_end_reason(reply->gone), false};
        DELIVER(delivery, TIMER_END, timer_end, options->on_timer_end, options->data);
    } else if (reply->kind_case == TIMERD__REPLY__KIND_HAPPENING) {
        delivery->happening = read_happening(reply->happening);
        DELIVER(delivery, HAPPENING, happening, options->on_happening, options->data);
    } else {
        DELIVER_VALUE(delivery, DRAINED, drained, text_of(reply->drained->queue),
                      options->on_drained, options->data);
    }
    delivery->event.watched = true;
    return HANDLED;
}

enum handling watch_on_overrun(timerd *td, const Timerd__Overrun *overrun, size_t step,
                               struct delivery *delivery)
{
    struct subscriptions *state = &td->subscriptions;

    if (step == 0) {
        state->next_overrun = state->all.next;
        state->overrun_is_unreported = false;
    }
    if (state->next_overrun == &state->all) {
        if (state->overrun_is_unreported)
            answers_report_failure(td, TIMERD_LIMIT, delivery,
                                   "the handle read so slowly that its watches lost %" PRIu64
                                   " events",
                                   overrun->lost);
        return HANDLED;
    }

    uint64_t tag = container_of(state->next_overrun, struct subscription, link)->record.tag;
    const timerd_watch_options *watch = watch_find(td, tag);

    state->next_overrun = state->next_overrun->next;
    if (watch) {
        DELIVER_VALUE(delivery, OVERRUN, overrun, overrun->lost, watch->on_overrun, watch->data);
        delivery->event.watched = true;
        state->overrun_is_unreported |= !delivery->callback && delivery != td->pulled;
    }
    return HANDLE_AGAIN;
}
