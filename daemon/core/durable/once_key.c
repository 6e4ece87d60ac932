#include "daemon/core/durable/once_key.h"

#include <stdlib.h>

#include "daemon/core/space.h"

void space_once_keys_init(struct space_once_keys *once_keys)
{
    list_init(&once_keys->all);
    list_init(&once_keys->walk);
}

/* Adds the answers to a key's steps to the space's totals, or with a `sign` of -1 takes them out.
 */
static void count_steps(struct space_once_keys *once_keys, const struct once_key *once, int sign)
{
    int64_t steps = once_key_steps(once);

    once_keys->steps += (uint64_t)(sign * steps);
    once_keys->with_steps += (uint64_t)(sign * (steps > 0));
}

static void forget(struct space *space, struct once_key *once)
{
    table_remove(&space->once_keys.by_key, &once->node);
    heap_remove(&space->once_keys.expiries, &once->alarm);
    heap_release(&space->once_keys.expiries);
    list_remove(&once->link);
    count_steps(&space->once_keys, once, -1);
    answer_detail_free(&once->answer, once->detail);
    free(once);
}

int64_t once_key_expiry(const struct once_key *once)
{
    return heap_key(&once->space->once_keys.expiries, &once->alarm);
}

/* Returns the key with this text, or NULL. A key that has expired is freed instead. */
static struct once_key *find(struct space *space, struct bytes key, uint32_t hash)
{
    for (struct table_node *node = table_find(&space->once_keys.by_key, hash); node;
         node = table_find_next(node)) {
        struct once_key *once = container_of(node, struct once_key, node);

        if (!bytes_equal(key, (struct bytes){once->key, once->key_size}))
            continue;
        if (once_key_expiry(once) > space->now.real_ns)
            return once;
        forget(space, once);
        break;
    }
    return NULL;
}

static struct once_key *add(struct space *space, const struct once_request *request, uint32_t hash)
{
    struct once_key *once = malloc(sizeof *once + request->key.size);

    if (!once || !heap_reserve(&space->once_keys.expiries)) {
        free(once);
        return NULL;
    }
    *once = (struct once_key){
        .alarm = alarm_make(ALARM_OTHER, 0, 0),
        .space = space,
        .fingerprint = request->keeps_literal ? request->literal_fingerprint : request->fingerprint,
        .keep_ns = request->keep_ns,
        .key_size = (uint8_t)request->key.size,
    };
    bytes_copy(once->key, request->key);
    table_insert(&space->once_keys.by_key, &once->node, hash);
    list_insert_before(space->once_keys.all.next, &once->link);
    heap_push(&space->once_keys.expiries, &once->alarm, TIME_NEVER);
    return once;
}

static bool check_request(const struct once_request *request, struct result *result)
{
    if (request->key.size == 0 || request->key.size > UINT8_MAX)
        return REFUSE(result, STATUS_INVALID, "a once key must have 1 to 255 bytes");
    return (request->keep_ns > 0 && request->keep_ns <= ONCE_KEEP_MAX_NS) ||
           REFUSE(result, STATUS_INVALID,
                  "a once key is kept for more than 0, and at most 24 hours");
}

/*
 * A space that has reached its quota of keys must still be able to cancel timers and finish tasks,
 * each under a key. So requests that add nothing may exceed the quota, by one key for each timer
 * and task that the space may hold.
 */
static bool check_room(const struct space *space, const struct once_request *request,
                       struct result *result)
{
    const uint64_t *most = space->quotas.most;
    wide_int ceiling = (wide_int)most[QUOTA_ONCE_KEYS] + most[QUOTA_TIMERS] + most[QUOTA_TASKS];

    return (!request->adds && once_keys_in_use(&space->once_keys) < ceiling) ||
           quota_check(space, QUOTA_ONCE_KEYS, 1, result);
}

static void replay(const struct once_key *once, const struct once_request *request,
                   struct result *result)
{
    if (!once_key_is_answered(once)) {
        result->answer.status = STATUS_WAIT;
    } else if (once->fingerprint != request->fingerprint &&
               once->fingerprint != request->literal_fingerprint) {
        result_refuse(result, STATUS_CONFLICT, "the once key was used for a different request");
    } else {
        result_recall(result, &once->answer, once->detail);
        result->answer.replayed = true;
    }
}

struct once_key *once_key_begin(struct client *caller, const struct once_request *request,
                                struct result *result)
{
    struct space *space = caller->space;

    if (!check_request(request, result))
        return NULL;

    uint32_t hash = (uint32_t)hash_bytes(space->core->hash_key, request->key);
    struct once_key *once = find(space, request->key, hash);

    if (once)
        replay(once, request, result);
    else if (check_room(space, request, result))
        return check_allocated(result, add(space, request, hash));
    return NULL;
}

void once_key_remember(struct space *space, struct once_key *once, const struct result *result)
{
    enum status status = result->answer.status;

    /* Any other refusal says nothing about the objects' state, and a retry may well succeed. */
    if (status != STATUS_OK && status != STATUS_NOT_FOUND && status != STATUS_CONFLICT &&
        status != STATUS_TOO_LATE) {
        forget(space, once);
        return;
    }
    once->answer = result->answer;
    once->detail = answer_detail_keep(result);
    count_steps(&space->once_keys, once, 1);
    heap_move(&space->once_keys.expiries, &once->alarm,
              time_min(time_add(space->now.real_ns, once->keep_ns), TIME_END));
    changes_note(&space->changes, CHANGE_ONCE_PUT, once);
}

void once_key_end(struct client *caller, struct once_key *once, const struct result *result)
{
    if (caller->job)
        caller->job->once = once;
    else
        once_key_remember(caller->space, once, result);
}

struct once_key *once_key_restore(struct space *space, const struct once_request *request)
{
    uint32_t hash = (uint32_t)hash_bytes(space->core->hash_key, request->key);
    struct once_key *old = find(space, request->key, hash);

    if (old)
        forget(space, old);
    return add(space, request, hash);
}

void once_keys_start_walk(struct space *space)
{
    list_remove(&space->once_keys.walk);
    list_insert_before(space->once_keys.all.next, &space->once_keys.walk);
}

const struct once_key *once_keys_walk_next(struct space *space)
{
    struct once_key *once =
        list_after(&space->once_keys.all, &space->once_keys.walk, struct once_key, link);

    list_remove(&space->once_keys.walk);
    if (once)
        list_insert_before(once->link.next, &space->once_keys.walk);
    return once;
}

int64_t once_keys_next_expiry(const struct space *space)
{
    return heap_first_key(&space->once_keys.expiries);
}

void once_keys_expire(struct space *space, int budget)
{
    for (; budget > 0 && once_keys_next_expiry(space) <= space->now.real_ns; budget--)
        forget(space, container_of(heap_first(&space->once_keys.expiries), struct once_key, alarm));
}

bool once_keys_remove_one(struct space *space)
{
    if (once_keys_next_expiry(space) == TIME_NEVER)
        return false;

    struct once_key *once =
        container_of(heap_first(&space->once_keys.expiries), struct once_key, alarm);

    /*
     * The store has no record that deletes a key, so record the key as expired, which a replay
     * drops.
     */
    heap_move(&space->once_keys.expiries, &once->alarm, 0);
    changes_note(&space->changes, CHANGE_ONCE_PUT, once);
    forget(space, once);
    return true;
}

void space_once_keys_release(struct space *space)
{
    for (struct alarm *alarm; (alarm = heap_any(&space->once_keys.expiries));)
        forget(space, container_of(alarm, struct once_key, alarm));
    table_free(&space->once_keys.by_key);
}
