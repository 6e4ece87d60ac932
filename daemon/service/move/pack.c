/*
 * The handler of `pack`. The core finds and removes the group's things
 * (daemon/core/move/packing.h), and this file writes them into the payload, as the requests that
 * would import them. It goes by the rows that a listing would give, as an export does.
 */
#include "daemon/core/move/packing.h"
#include "daemon/core/timer/timer.h"
#include "daemon/service/reply/rows.h"
#include "daemon/service/request/request.h"
#include "daemon/service/session.h"
#include "proto/move_payload.h"

/* Has the builder describe an object, and takes the row off its page. NULL without memory. */
#define ROW_OF(builder, SUBJECT, field, object)                                                    \
    (page_add(builder, LIST_##SUBJECT, object), (builder)->page.field[--(builder)->page.n_##field])

/* Copies an optional number between messages that have a field of that name. */
#define COPY(to, from, field) ((to).has_##field = (from).has_##field, (to).field = (from).field)

static void *describe_clock(struct page_builder *builder, void *clock)
{
    const Timerd__ClockRow *row = ROW_OF(builder, CLOCKS, clocks, clock);
    Timerd__ClockCreate create = TIMERD__CLOCK_CREATE__INIT;
    Timerd__ClockPast past = TIMERD__CLOCK_PAST__INIT;

    if (builder->failed)
        return NULL;
    PUT_BYTES(create, name, bytes_of(row->name));
#define NUMBER(ID, member, field, ...) COPY(create, *row, field);
#define TEXT(ID, member, field, ...) PUT_BYTES(create, field, bytes_of(row->field));
#include "proto/clock_spec.def"
    create.has_start_ns = true;
    COPY(create, *row, dated);
    /* A date that is set back can take a clock before its start, which frames do not allow. */
    PUT(past, now_ns, row->fps ? time_max(row->now_ns, row->start_ns) : row->now_ns);
    COPY(past, *row, ticks);
    COPY(past, *row, paused);
    COPY(past, *row, scale_left_ns);
    COPY(past, *row, next_scale);
    create.past = row_copy(builder, &past, sizeof past);
    return row_copy(builder, &create, sizeof create);
}

static void *describe_pause(struct page_builder *builder, void *flag)
{
    return ROW_OF(builder, PAUSES, pauses, flag);
}

static void *describe_settings(struct page_builder *builder, void *entry)
{
    return ROW_OF(builder, SETTINGS, settings, entry);
}

/* Beyond what an export has, a timer takes along all that its next fire is worked out from. */
static Timerd__TimerPast describe_past(const struct timer *timer, const Timerd__TimerRow *row)
{
    Timerd__TimerPast past = TIMERD__TIMER_PAST__INIT;
    int64_t now_ns = timer_is_frozen(timer) ? 0 : clock_now(timer_clock(timer));

    PUT(past, id, row->id);
    COPY(past, *row, n);
    PUT_NONZERO(past, finished, timer->finished);
    COPY(past, *row, first_by_period);
    COPY(past, *row, cycle_offset_ns);
    PUT_NONZERO(past, dropped, timer_repeat(timer).dropped);
    PUT_NONZERO(past, dt_ns, time_subtract(now_ns, timer->since_ns));
    if (!timer->dated)
        PUT(past, left, time_subtract(timer->due, timer_present(timer)));
    return past;
}

static void *describe_timer(struct page_builder *builder, void *object)
{
    const struct timer *timer = object;
    const Timerd__TimerRow *row = ROW_OF(builder, TIMERS, timers, object);
    Timerd__Set set = TIMERD__SET__INIT;

    if (builder->failed)
        return NULL;

    Timerd__TimerPast past = describe_past(timer, row);

    PUT_BYTES(set, name, bytes_of(row->name));
    PUT_BYTES(set, queue, bytes_of(row->queue));
    PUT_BYTES(set, clock, bytes_of(row->clock));
    PUT_BYTES(set, cron, bytes_of(row->cron));
    PUT_BYTES(set, tz, bytes_of(row->tz));
    if (timer->dated)
        PUT(set, at_ns, timer_scheduled(timer));
    else
        PUT(set, delay, 0);
    PUT_NONZERO(set, frames, timer->unit != UNIT_NANOSECONDS);
    PUT_NONZERO(set, missed, row->missed);
    COPY(set, *row, period);
    COPY(set, *row, every_days);
    COPY(set, *row, count);
    COPY(set, *row, priority);
    COPY(set, *row, paused);
    COPY(set, *row, payload);
#define EXTRA_NUMBER(ID, member, field, ...) COPY(set, *row, field);
#define EXTRA_TEXT(ID, member, field, ...) PUT_BYTES(set, field, bytes_of(row->field));
#include "proto/timer_spec.def"
    set.past = row_copy(builder, &past, sizeof past);
    return row_copy(builder, &set, sizeof set);
}

static void *describe_task(struct page_builder *builder, void *task)
{
    const Timerd__TaskRow *row = ROW_OF(builder, TASKS, tasks, task);
    Timerd__ImportTask import = TIMERD__IMPORT_TASK__INIT;
    Timerd__Push push = TIMERD__PUSH__INIT;

    if (builder->failed)
        return NULL;
    PUT_BYTES(push, queue, bytes_of(row->queue));
    PUT_BYTES(push, clock, bytes_of(row->clock));
    PUT_NONZERO(push, kind, row->kind);
    COPY(push, *row, payload);
    COPY(push, *row, priority);
    COPY(push, *row, sleep_ns);
    if (row->state == TIMERD__TASK_ROW__STATE__RUNNING)
        PUT(push, sleep_ns, time_min(row->left_ns, DURATION_MAX));
    if (row->state == TIMERD__TASK_ROW__STATE__RETRYING)
        PUT_NONZERO(import, wait_ns, time_min(row->left_ns, DURATION_MAX));
    import.push = row_copy(builder, &push, sizeof push);
    PUT(import, id, row->id);
    PUT_NONZERO(import, dead, row->state == TIMERD__TASK_ROW__STATE__DEAD);
    COPY(import, *row, attempt);
    COPY(import, *row, seen);
    COPY(import, *row, pushed_ns);
    PUT_BYTES(import, reason, bytes_of(row->reason));
    PUT_BYTES(import, timer, bytes_of(row->timer));
    import.fire = row->fire;
    if (import.fire)
        import.fire->name = NULL;
    return row_copy(builder, &import, sizeof import);
}

/* Returns the packed MoveContents, in the builder's memory. If that is absent, it has refused. */
static struct bytes describe_contents(struct page_builder *builder, const struct packing *packing,
                                      struct result *result)
{
    static void *(*const describe[PACKED_KINDS])(struct page_builder *, void *) = {
        describe_clock, describe_pause, describe_settings, describe_timer, describe_task};
    void *lists[PACKED_KINDS];
    size_t size = 0;

    for (int kind = 0; kind < PACKED_KINDS; kind++) {
        size_t count = packing->of[kind].count;
        void **list = lists[kind] = row_copy(builder, packing->of[kind].at, count * sizeof(void *));

        for (size_t i = 0; i < count && size <= PAYLOAD_BYTES_MAX && !builder->failed; i++) {
            list[i] = describe[kind](builder, list[i]);
            size += builder->failed ? 0 : protobuf_c_message_get_packed_size(list[i]);
        }
    }
    if (builder->failed)
        (void)REFUSE_NO_MEMORY(result);
    else if (size > PAYLOAD_BYTES_MAX)
        packing_refuse_size(packing, result);
    if (result->answer.status != STATUS_OK)
        return (struct bytes){0};

    Timerd__MoveContents contents = TIMERD__MOVE_CONTENTS__INIT;

#define PUT_LIST(field, KIND)                                                                      \
    (contents.field = lists[PACKED_##KIND], contents.n_##field = packing->of[PACKED_##KIND].count)
    PUT_LIST(clocks, CLOCKS);
    PUT_LIST(pauses, PAUSES);
    PUT_LIST(settings, SETTINGS);
    PUT_LIST(timers, TIMERS);
    PUT_LIST(tasks, TASKS);
#undef PUT_LIST

    uint8_t *packed = check_allocated(
        result, arena_allocate(builder->arena, timerd__move_contents__get_packed_size(&contents)));

    return (struct bytes){(char *)packed,
                          packed ? timerd__move_contents__pack(&contents, packed) : 0};
}

/* A number that stands for one queue of one space of one store, for as long as the store lasts. */
static uint64_t source_of(const struct session *session, struct bytes queue)
{
    struct hash_key key = {.k0 = session->service->committer.meta.store_id};

    key.k1 = hash_bytes(key, bytes_of(session->space_host->name));
    return hash_bytes(key, queue);
}

/* Returns the payload, in the reply arena. If that is absent, it has refused. */
static struct bytes write_payload(const struct call *call, const struct packing *packing,
                                  const struct move_key *key)
{
    const Timerd__Pack *pack = call->request->pack;
    Timerd__Move move = TIMERD__MOVE__INIT;
    struct page_builder builder;

    page_start(&builder, call->session);
    PUT_BYTES(move, contents, describe_contents(&builder, packing, call->result));
    if (!move.has_contents)
        return (struct bytes){0};
    PUT(move, id, key->id);
    PUT(move, source, source_of(call->session, GET_BYTES(*pack, queue)));
    PUT(move, number, key->number);
    PUT_NONZERO(move, previous, key->previous);
    PUT(move, oldest, key->oldest);
    PUT(move, next_id, call->session->service->core.next_id);
    PUT_BYTES(move, group, packing->group);
    COPY(move, *pack, target);

    struct bytes payload = move_payload_write(&move, builder.arena);

    if (!payload.data)
        (void)REFUSE_NO_MEMORY(call->result);
    else if (payload.size > PAYLOAD_BYTES_MAX)
        packing_refuse_size(packing, call->result);
    return payload.size <= PAYLOAD_BYTES_MAX ? payload : (struct bytes){0};
}

static void prepare_pack(struct call *call, struct plan *plan)
{
    const Timerd__Pack *pack = call->request->pack;
    struct space *space = call->client->space;
    struct bytes queue = GET_BYTES(*pack, queue);

    if (name_check_reason(GET_BYTES(*pack, target))) {
        result_refuse(call->result, STATUS_INVALID,
                      "the target must be at most 1 KiB of UTF-8, without a 0 byte");
        return;
    }

    struct packing *packing = packing_gather(space, GET_BYTES(*pack, group), queue, call->result);

    if (!packing)
        return;

    struct move_key key = packing_new_key(space, queue);
    struct bytes payload = write_payload(call, packing, &key);

    packing->target = GET_BYTES(*pack, target);
    if (payload.data)
        packing_prepare(plan, packing, queue, key.number, payload, call->result);
    else
        free(packing);
}

const struct handler pack_handler = {.prepare = prepare_pack};
