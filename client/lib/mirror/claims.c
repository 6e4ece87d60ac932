#include "client/lib/mirror/claims.h"

#include <inttypes.h>
#include <stdio.h>

#include "client/lib/mirror/clocks.h"
#include "client/lib/mirror/named_list.h"

struct claim {
    struct named_member member; /* of the claims on its name */
    struct effect effect;
    char names[];
};

static bool reaches_own(const timerd *td, struct bytes client)
{
    char id[24];

    if (!client.data)
        return true;
    snprintf(id, sizeof id, "%" PRIu64, td->link.client_id);
    return bytes_equal(client, bytes_of("all")) || bytes_equal(client, bytes_of("own")) ||
           bytes_equal(client, bytes_of(td->name)) || bytes_equal(client, bytes_of(id));
}

#define AIM(effect, message, what)                                                                 \
    ((effect).name = GET_BYTES(*(message), name),                                                  \
     (effect).action = reaches_own(td, GET_BYTES(*(message), client)) ? (what) : ACTION_NONE)

#define IS_FOR_DURABLE(message)                                                                    \
    ((message)->has_lifetime && (message)->lifetime == TIMERD__LIFETIME__DURABLE)
#define LEAST_PRIORITY(message) ((message)->has_min_priority ? (message)->min_priority : INT32_MIN)

struct effect effect_of(const timerd *td, const Timerd__Request *request)
{
    struct effect effect = {.seq = request->seq, .min_priority = INT32_MIN};

    switch (request->op_case) {
    case TIMERD__REQUEST__OP_SET:
        effect.action = ACTION_REPLACE;
        effect.name = GET_BYTES(*request->set, name);
        effect.if_id = request->set->if_id;
        break;
    case TIMERD__REQUEST__OP_CANCEL:
        AIM(effect, request->cancel, IS_FOR_DURABLE(request->cancel) ? ACTION_NONE : ACTION_CANCEL);
        effect.clock = GET_BYTES(*request->cancel, clock);
        effect.if_id = request->cancel->if_id;
        effect.min_priority = LEAST_PRIORITY(request->cancel);
        break;
    case TIMERD__REQUEST__OP_PAUSE:
        AIM(effect, request->pause, ACTION_PAUSE);
        effect.min_priority = LEAST_PRIORITY(request->pause);
        break;
    case TIMERD__REQUEST__OP_RESUME:
        AIM(effect, request->resume, ACTION_RESUME);
        /* A group's durable flag covers ephemeral timers too, but a durable timer is not ours. */
        if (IS_FOR_DURABLE(request->resume) && !name_is_group(effect.name))
            effect.action = ACTION_NONE;
        break;
    case TIMERD__REQUEST__OP_FIRE:
        AIM(effect, request->fire, ACTION_FIRE);
        break;
    case TIMERD__REQUEST__OP_CLOCK_PAUSE:
    case TIMERD__REQUEST__OP_CLOCK_REMOVE:
        effect.on_clock = true;
        if (request->op_case == TIMERD__REQUEST__OP_CLOCK_PAUSE)
            AIM(effect, request->clock_pause, ACTION_PAUSE);
        else
            AIM(effect, request->clock_remove, ACTION_CANCEL);
        break;
    default:
        break;
    }
    return effect;
}

bool effect_covers(const struct effect *effect, const struct timer *timer)
{
    const struct mirrored_clock *clock = timer->clock;

    if (effect->action == ACTION_NONE || timer->record.tag >= effect->seq ||
        timer->priority < effect->min_priority || (effect->if_id && effect->if_id != timer->id))
        return false;
    if (!effect->on_clock)
        return name_covers(effect->name, timer_name(timer)) &&
               (!effect->clock.data || mirrored_clock_is_named(clock, effect->clock));
    return mirrored_clock_is_within(clock, effect->name);
}

static bool index_request(timerd *td, struct slot *slot, uint64_t seq)
{
    const Timerd__Request *request = outbox_unpack(td, seq);

    if (!request)
        return false;

    struct effect effect = effect_of(td, request);

    if (effect.action == ACTION_NONE || effect.action == ACTION_FIRE)
        return true;

    struct claim *claim = malloc(sizeof *claim + effect.name.size + effect.clock.size);
    struct name_tree *tree = effect.on_clock ? &td->claims.on_clocks : &td->claims.on_timers;

    if (!claim || !named_list_append(tree, effect.name, &claim->member)) {
        free(claim);
        return false;
    }
    claim->effect = effect;
    bytes_copy(claim->names, effect.name);
    bytes_copy(claim->names + effect.name.size, effect.clock);
    claim->effect.name.data = claim->names;
    claim->effect.clock.data = effect.clock.data ? claim->names + effect.name.size : NULL;
    slot->claim = claim;
    return true;
}

static bool index_new_requests(timerd *td)
{
    uint64_t *seq = &td->claims.indexed;

    if (*seq < td->outbox.first)
        *seq = td->outbox.first;
    for (; *seq < td->outbox.next; ++*seq) {
        struct slot *slot = outbox_find(&td->outbox, *seq);

        if (slot && slot->concerns_held_fires && !index_request(td, slot, *seq))
            return false;
    }
    return true;
}

static bool any_covers(struct named_list *claims, const struct timer *timer)
{
    list_for_each(claim, &claims->members, struct claim, member.link) {
        if ((claim->effect.action != ACTION_RESUME || timer->held_fire_list) &&
            effect_covers(&claim->effect, timer))
            return true;
    }
    return false;
}

int claims_cover(timerd *td, const struct timer *timer)
{
    void *lists[NAME_COVERING_MAX];

    if (!index_new_requests(td))
        return -ENOMEM;
    for (size_t count = name_tree_covering(&td->claims.on_timers, timer_name(timer), lists);
         count > 0;) {
        if (any_covers(lists[--count], timer))
            return 1;
    }
    if (td->claims.on_clocks.count == 0)
        return 0;
    for (const struct mirrored_clock *clock = timer->clock; clock; clock = clock->parent) {
        struct named_list *claims =
            name_tree_find(&td->claims.on_clocks, mirrored_clock_name(clock));

        if (claims && any_covers(claims, timer))
            return 1;
    }
    return 0;
}

void claims_remove(struct slot *slot)
{
    if (!slot->claim)
        return;
    named_list_remove(&slot->claim->member);
    free(slot->claim);
    slot->claim = NULL;
}

void claims_free(timerd *td)
{
    for (uint64_t seq = td->outbox.first; seq < td->outbox.next; seq++) {
        struct slot *slot = outbox_find(&td->outbox, seq);

        if (slot && slot->concerns_held_fires)
            claims_remove(slot);
    }
}
