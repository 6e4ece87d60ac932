#include "client/lib/mirror/held_fires.h"

#include "client/lib/mirror/clocks.h"
#include "client/lib/mirror/named_list.h"
#include "client/lib/mirror/pauses.h"

struct hold_key {
    struct named_member member;
    struct hold *hold;
};

/*
 * The fires that one timer has kept back. A hold is listed under the timer's name, and under the
 * name of each clock from the timer's up. So a change looks only at the holds that it concerns.
 */
struct hold {
    struct timer *timer;
    struct list fires;
    size_t forced; /* of its fires: no pause keeps those back, or what is ahead of them */
    size_t key_count;
    struct hold_key keys[];
};

struct held_fire {
    struct list link;
    struct list review; /* in the released, or in no list */
    struct hold *hold;
    uint64_t arrival;
    timerd_fire fire;
    bool forced;
    char payload[];
};

timerd_request holds_note_request(timerd *td, timerd_request request)
{
    if (request > 0)
        outbox_find(&td->outbox, (uint64_t)request)->concerns_holds = true;
    return request;
}

void holds_drop(struct timer *timer)
{
    if (!timer->hold)
        return;
    list_for_each(held, &timer->hold->fires, struct held_fire, link) {
        list_remove(&held->review);
        free(held);
    }
    for (size_t i = 0; i < timer->hold->key_count; i++)
        named_list_remove(&timer->hold->keys[i].member);
    free(timer->hold);
    timer->hold = NULL;
}

void holds_free(timerd *td)
{
    for (uint64_t seq = td->outbox.first; seq < td->outbox.next; seq++) {
        struct slot *slot = outbox_find(&td->outbox, seq);

        if (slot && slot->concerns_holds)
            claims_remove(slot);
    }
    flags_free(td);
}

void holds_review(timerd *td, const struct timer *timer)
{
    if (!timer->hold)
        return;
    list_for_each(held, &timer->hold->fires, struct held_fire, link)
        list_append_once(&td->holds.released, &held->review);
    td->holds.unsorted = true;
}

static void review_each(timerd *td, struct name_tree *tree, struct bytes path)
{
    struct name_walk walk;

    name_walk_start(&walk, tree, path);
    for (struct named_list *holds; (holds = name_walk_next(&walk));) {
        list_for_each(key, &holds->members, struct hold_key, member.link)
            holds_review(td, key->hold->timer);
    }
}

void holds_review_group(timerd *td, struct bytes group)
{
    review_each(td, &td->holds.by_timer, group);
}

void holds_review_clock(timerd *td, const struct mirrored_clock *clock)
{
    review_each(td, &td->holds.by_clock, mirrored_clock_name(clock));
}

static bool add_key(struct hold *hold, struct name_tree *tree, struct bytes name)
{
    struct hold_key *key = &hold->keys[hold->key_count];

    if (!named_list_append(tree, name, &key->member))
        return false;
    key->hold = hold;
    hold->key_count++;
    return true;
}

static bool add_hold(timerd *td, struct timer *timer)
{
    size_t clocks = timer->clock ? timer->clock->depth + 1U : 0;
    struct hold *hold = malloc(sizeof *hold + (1 + clocks) * sizeof *hold->keys);

    if (!hold)
        return false;
    *hold = (struct hold){.timer = timer};
    list_init(&hold->fires);
    timer->hold = hold;

    bool added = add_key(hold, &td->holds.by_timer, timer_name(timer));

    for (const struct mirrored_clock *clock = timer->clock; clock && added; clock = clock->parent) {
        struct bytes name = mirrored_clock_name(clock);

        /* An ephemeral clock may have the name of a durable one above it. Once in a list will do.
         */
        if (!mirrored_clock_is_within(clock->parent, name))
            added = add_key(hold, &td->holds.by_clock, name);
    }
    if (!added)
        holds_drop(timer);
    return added;
}

int holds_keep_back(timerd *td, struct timer *timer, const timerd_fire *fire, bool forced)
{
    int claimed = timer->hold ? 1 : claims_cover(td, timer);

    if (claimed <= 0)
        return claimed;

    struct held_fire *held = malloc(sizeof *held + fire->payload_size + 1);

    if (!held || (!timer->hold && !add_hold(td, timer))) {
        free(held);
        return -ENOMEM;
    }
    *held = (struct held_fire){
        .hold = timer->hold, .arrival = td->holds.arrivals++, .fire = *fire, .forced = forced};
    list_init(&held->review);
    held->fire.payload = memcpy(held->payload, fire->payload, fire->payload_size + 1);
    list_append(&timer->hold->fires, &held->link);
    timer->hold->forced += forced;
    if (forced)
        holds_review(td, timer);
    return 1;
}

static bool is_paused(const timerd *td, const struct timer *timer)
{
    if (mirrored_clock_is_stopped(timer->clock))
        return true;
    if (!timer->end_reason)
        return timer->frozen;
    return timer->paused || flags_cover(td, timer_name(timer), timer->priority);
}

static void deliver_oldest(timerd *td, struct hold *hold, struct delivery *delivery)
{
    struct timer *timer = hold->timer;
    struct held_fire *held = list_first(&hold->fires, struct held_fire, link);

    list_remove(&held->link);
    hold->forced -= held->forced;
    delivery->owned = held;
    delivery->fire = held->fire;
    delivery->fire.name = memcpy(delivery->name, timer->name, timer->name_size + 1U);
    if (list_is_empty(&hold->fires))
        holds_drop(timer);
    timers_deliver_fire(td, timer, delivery);
    if (!timer->hold && timer->end_reason == TIMERD_END_MISSED)
        timers_end(td, timer, TIMERD_END_MISSED, false);
}

static uint64_t arrival_of(struct list *review)
{
    return container_of(review, struct held_fire, review)->arrival;
}

/* A merge sort, since one pause can keep back all the fires of a tick. */
static void sort_by_arrival(struct list *fires)
{
    struct list front;
    size_t count = 0;

    for (struct list *link = fires->next; link != fires; link = link->next)
        count++;
    if (count < 2)
        return;
    list_init(&front);
    for (size_t i = 0; i < count / 2; i++)
        list_move_to_back(&front, fires->next);
    sort_by_arrival(&front);
    sort_by_arrival(fires);
    for (struct list *position = fires->next; !list_is_empty(&front);) {
        struct list *link = front.next;

        while (position != fires && arrival_of(position) < arrival_of(link))
            position = position->next;
        list_remove(link);
        list_insert_before(position, link);
    }
}

int holds_release_one(timerd *td, struct delivery *delivery, bool leaves_pulled)
{
    if (td->holds.unsorted)
        sort_by_arrival(&td->holds.released);
    td->holds.unsorted = false;

    struct held_fire *held = list_first(&td->holds.released, struct held_fire, review);

    if (!held)
        return 0;

    struct hold *hold = held->hold;
    /* A fire waits behind an older one that stayed. */
    int kept = td->closing || hold->fires.next != &held->link ? 1 : claims_cover(td, hold->timer);

    if (kept < 0)
        return kept;

    bool is_due = !kept && (hold->forced > 0 || !is_paused(td, hold->timer));

    if (is_due && leaves_pulled && timer_lacks_callback(hold->timer))
        return -EAGAIN;
    list_remove(&held->review);
    if (td->closing)
        holds_drop(hold->timer);
    else if (is_due)
        deliver_oldest(td, hold, delivery);
    return 1;
}

static void force_newest(struct hold *hold)
{
    struct held_fire *held = list_last(&hold->fires, struct held_fire, link);

    hold->forced += !held->forced;
    held->forced = true;
}

/* Does to a timer whose last fire is held what the daemon would have done. */
static void stand_in(timerd *td, struct timer *timer, const struct effect *effect,
                     timerd_answer *answer)
{
    bool single = !effect->on_clock && !name_is_group(effect->name);

    /* A fire that the daemon made was that of a later timer of this name. */
    if (answer->replayed || (effect->action == ACTION_FIRE && answer->status == TIMERD_OK))
        return;
    if (answer->status == TIMERD_NOT_FOUND && single && effect->action != ACTION_REPLACE) {
        answer->status = TIMERD_OK;
        answer->message = "";
    }
    /* Whatever became of its durable part, the daemon has done the rest again. */
    if (answer->status != TIMERD_OK && answer->status != TIMERD_UNKNOWN)
        return;
    if (effect->action == ACTION_REPLACE) {
        timers_end(td, timer, TIMERD_END_REPLACED, true);
    } else if (effect->action == ACTION_CANCEL && effect->on_clock) {
        timers_end(td, timer, TIMERD_END_CLOCK_REMOVED, false);
    } else if (effect->action == ACTION_CANCEL) {
        timers_end(td, timer, TIMERD_END_CANCELLED, true);
        answer->count += !single;
    } else if (effect->action == ACTION_FIRE) {
        force_newest(timer->hold);
    } else if (single) {
        timer->paused = effect->action == ACTION_PAUSE;
    }
}

static void settle(timerd *td, struct timer *timer, const struct effect *effect,
                   timerd_answer *answer)
{
    if (!effect_covers(effect, timer))
        return;
    holds_review(td, timer);
    if (timer->end_reason)
        stand_in(td, timer, effect, answer);
}

static void settle_all(timerd *td, const struct effect *effect, timerd_answer *answer)
{
    struct name_walk walk;

    name_walk_start(&walk, effect->on_clock ? &td->holds.by_clock : &td->holds.by_timer,
                    effect->name);
    for (struct named_list *holds; (holds = name_walk_next(&walk));) {
        list_for_each(key, &holds->members, struct hold_key, member.link)
            settle(td, key->hold->timer, effect, answer);
    }
}

bool holds_on_answer(timerd *td, struct slot *slot, timerd_answer *answer)
{
    bool applied = answer->status == TIMERD_OK && !answer->replayed;
    bool changes_flag = applied && (slot->op == TIMERD__REQUEST__OP_PAUSE ||
                                    slot->op == TIMERD__REQUEST__OP_RESUME);

    if (td->link.state != LINK_ENDING && (changes_flag || td->holds.by_timer.count > 0)) {
        const Timerd__Request *request = outbox_unpack(td, (uint64_t)answer->request);

        if (!request)
            return false;

        struct effect effect = effect_of(td, request);

        if (changes_flag && effect.action != ACTION_NONE && !flags_apply(td, request))
            return false;
        if (effect.action != ACTION_NONE)
            settle_all(td, &effect, answer);
    }
    claims_remove(slot);
    return true;
}

enum handling holds_on_group_state(timerd *td, const Timerd__GroupState *state)
{
    if (!flags_take_state(td, state))
        return HANDLE_NO_MEMORY;
    if (!name_check_path(bytes_of(state->name)))
        holds_review_group(td, bytes_of(state->name));
    return HANDLED;
}
