/*
 * The fingerprint of a request that has a once key: a hash of what the request means. It is stored
 * with the key, to tell a repeat of the request from another request under the same key.
 *
 * Clients spell one request in many ways: one sends `priority: 0` where another leaves it out, and
 * `timerctl` says `client: "all"` where a program says nothing. So the request is simplified first.
 * Since fingerprints are stored, the way that they are computed is part of the stored format.
 */
#include <ctype.h>
#include <stdlib.h>

#include "common/calendar/cron.h"
#include "daemon/service/request/request.h"
#include "proto/clock_spec.h"
#include "proto/timer_spec.h"
#include "proto/transaction.h"

/* Leave a field out if it has the value that its absence stands for. */
#define OMIT(message, field, value) ((message)->has_##field &= (message)->field != (value))
#define OMIT_TEXT(message, field, text)                                                            \
    ((message)->has_##field &= !bytes_equal(GET_BYTES(*(message), field), bytes_of(text)))

/* Leave an option out if it has its spec's default. An option without a default stays. */
#define OMIT_DEFAULT(message, field, spec)                                                         \
    ((message)->has_##field &=                                                                     \
     (spec)->has_no_default || (int64_t)(message)->field != (spec)->default_value)
#define OMIT_DEFAULT_TEXT(message, field, spec)                                                    \
    ((spec)->default_text ? (void)OMIT_TEXT(message, field, (spec)->default_text) : (void)0)

/*
 * Leaves out each flag and enum that is 0, since in an operation's message an absent one means 0.
 */
static void omit_unset_options(ProtobufCMessage *message)
{
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        const int *value = (const int *)((char *)message + field->offset);

        if ((field->type == PROTOBUF_C_TYPE_BOOL || field->type == PROTOBUF_C_TYPE_ENUM) &&
            *value == 0)
            *(protobuf_c_boolean *)((char *)message + field->quantifier_offset) = false;
    }
}

/* `zone` gets the time zone's name in lower case, and `set` borrows it. */
static void simplify_set(Timerd__Set *set, uint8_t zone[static ZONE_NAME_BYTES_MAX])
{
    struct bytes tz = GET_BYTES(*set, tz);
    char ignored[CALENDAR_MESSAGE_SIZE];

    /* The zone that a cron expression names may or may not be given beside it too. */
    if (set->has_cron && cron_choose_zone(GET_BYTES(*set, cron), &tz, ignored) == 0 && tz.data)
        PUT_BYTES(*set, tz, tz);
    /* A zone's name may be in any letter case. The request itself keeps its spelling. */
    if (set->tz.len <= ZONE_NAME_BYTES_MAX) {
        for (size_t i = 0; i < set->tz.len; i++)
            zone[i] = (uint8_t)tolower(set->tz.data[i]);
        set->tz.data = zone;
    }
#define NUMBER(ID, member, field, type, ...) OMIT_DEFAULT(set, field, SPEC_OF(member, __VA_ARGS__));
#define TEXT(ID, member, field, type, ...)                                                         \
    OMIT_DEFAULT_TEXT(set, field, SPEC_OF(member, __VA_ARGS__));
#include "proto/timer_spec.def"
    OMIT_TEXT(set, clock,
              timer_default_clock(set->has_at_ns || set->has_cron || set->has_until_ns));
    OMIT_TEXT(set, tz, "utc");
    set->has_clock_is_default = false;
    if (!set->has_period && !set->has_cron && !set->has_every_days)
        OMIT(set, count, 1);
}

static void simplify_clock_create(Timerd__ClockCreate *create)
{
#define NUMBER(ID, member, field, type, ...)                                                       \
    OMIT_DEFAULT(create, field, SPEC_OF(member, __VA_ARGS__));
#define TEXT(ID, member, field, type, ...)                                                         \
    OMIT_DEFAULT_TEXT(create, field, SPEC_OF(member, __VA_ARGS__));
#include "proto/clock_spec.def"
    create->has_follow = false;
    /* Below another clock, the default start may be that clock's date. */
    if (!create->has_parent)
        OMIT(create, start_ns, 0);
}

static void simplify_dead_tasks(Timerd__DeadTasks *dead)
{
    OMIT_TEXT(dead, reason, "");
    OMIT(dead, limit, 0);
}

/*
 * Takes out of a copy of a request each number and text that has its default value, and each field
 * that only asks for events. An operation that has no such field needs no case.
 */
static void simplify(Timerd__Request *copy, uint8_t zone[static ZONE_NAME_BYTES_MAX])
{
    switch (copy->op_case) {
    case TIMERD__REQUEST__OP_SET:
        simplify_set(copy->set, zone);
        break;
    case TIMERD__REQUEST__OP_CLOCK_CREATE:
        simplify_clock_create(copy->clock_create);
        break;
    case TIMERD__REQUEST__OP_CANCEL:
        OMIT(copy->cancel, if_id, 0);
        OMIT(copy->cancel, min_priority, INT32_MIN);
        break;
    case TIMERD__REQUEST__OP_SHIFT:
        OMIT(copy->shift, if_id, 0);
        OMIT(copy->shift, min, 0);
        break;
    case TIMERD__REQUEST__OP_PAUSE:
        OMIT(copy->pause, min_priority, INT32_MIN);
        break;
    case TIMERD__REQUEST__OP_CLOCK_SCALE:
        OMIT(copy->clock_scale, scale, 0);
        break;
    case TIMERD__REQUEST__OP_CLOCK_TICK:
        OMIT(copy->clock_tick, dt_ns, 0);
        OMIT(copy->clock_tick, frames, 1);
        break;
    case TIMERD__REQUEST__OP_CLOCK_ADVANCE:
        OMIT(copy->clock_advance, by_ns, 0);
        break;
    case TIMERD__REQUEST__OP_PUSH:
        OMIT_TEXT(copy->push, payload, "");
        OMIT_TEXT(copy->push, clock, "real");
        OMIT(copy->push, priority, 0);
        OMIT(copy->push, sleep_ns, 0);
        copy->push->has_report_end = false;
        break;
    case TIMERD__REQUEST__OP_IMPORT_TASK:
        OMIT_TEXT(copy->import_task, reason, "");
        OMIT(copy->import_task, attempt, 0);
        OMIT(copy->import_task, wait_ns, 0);
        OMIT(copy->import_task, pushed_ns, 0);
        break;
    case TIMERD__REQUEST__OP_REPORT:
        OMIT_TEXT(copy->report, result, "");
        OMIT_TEXT(copy->report, reason, "");
        OMIT(copy->report, after_ns, 0);
        break;
    case TIMERD__REQUEST__OP_PACK:
        OMIT_TEXT(copy->pack, target, "");
        break;
    case TIMERD__REQUEST__OP_PUT_BACK:
        OMIT_TEXT(copy->put_back, reason, "");
        break;
    case TIMERD__REQUEST__OP_TASK_CANCEL:
        OMIT_TEXT(copy->task_cancel, reason, "");
        break;
    case TIMERD__REQUEST__OP_QUEUE_RETRY:
        simplify_dead_tasks(copy->queue_retry);
        break;
    case TIMERD__REQUEST__OP_QUEUE_CLEAR_DEAD:
        simplify_dead_tasks(copy->queue_clear_dead);
        break;
    case TIMERD__REQUEST__OP_QUEUE_CLEAR:
        OMIT_TEXT(copy->queue_clear, reason, "");
        break;
    default:
        break;
    }
}

/*
 * Whether `client: "all"` can mean the same as no `client`. It cannot for a group's cancel or
 * resume, where it reaches every client's objects, unless only durable ones are meant. For a single
 * name it depends on who has the name: see is_anothers_name().
 */
static bool all_may_mean_own(const struct call *call)
{
    return !name_is_group(call->target.name) || call->target.lifetime == LIFETIME_DURABLE ||
           call->operation->action == DOES_PAUSE;
}

/* Whether another client has an ephemeral timer or clock of the name that the request is about. */
static bool is_anothers_name(const struct call *call)
{
    struct client *caller = call->client;
    struct target target = call->target;
    bool is_clock = call->operation->subject == ABOUT_CLOCK;

    if (target.lifetime == LIFETIME_DURABLE || name_check(target.name))
        return false;
    list_for_each(client, &caller->space->clients.all, struct client, link) {
        struct name_tree *names = is_clock ? &client->clocks : &client->timers;

        if (client != caller && name_tree_find(names, target.name))
            return true;
    }
    return false;
}

static void omit_client(ProtobufCMessage *message)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field_by_name(message->descriptor, "client");

    *(protobuf_c_boolean *)((char *)message + field->quantifier_offset) = false;
}

/*
 * Hashes the message as protobuf-c packs it, so the order of the client's fields does not matter.
 */
static bool hash_operation(const Timerd__Request *request, struct buffer *scratch, uint64_t *hash)
{
    const ProtobufCMessage *message = operation_message(request);
    uint8_t *packed = buffer_reserve(scratch, protobuf_c_message_get_packed_size(message) + 1);

    if (!packed)
        return false;

    struct bytes bytes = {(const char *)packed, protobuf_c_message_pack(message, packed)};

    *hash = hash_bytes((struct hash_key){.k0 = request->op_case}, bytes);
    return true;
}

static bool fingerprint_operation(const struct call *call, struct buffer *scratch,
                                  struct once_request *once)
{
    const Timerd__Request *request = call->request;
    const ProtobufCMessage *message = operation_message(request);
    ProtobufCMessage *copy = malloc(message->descriptor->sizeof_message);
    Timerd__Request simple = *request;
    struct target target = call->target;
    enum scope_kind scope = client_scope_parse(target.client, NULL);
    uint8_t zone[ZONE_NAME_BYTES_MAX];

    if (!copy)
        return false;
    simple.ping = memcpy(copy, message, message->descriptor->sizeof_message);
    omit_unset_options(copy);
    simplify(&simple, zone);
    if ((target.client.data && scope == SCOPE_OWN) ||
        (scope == SCOPE_ALL && all_may_mean_own(call)))
        omit_client(copy);

    bool hashed = hash_operation(request, scratch, &once->literal_fingerprint) &&
                  hash_operation(&simple, scratch, &once->fingerprint);

    free(copy);
    return hashed;
}

static uint64_t chain(uint64_t so_far, uint64_t next)
{
    return hash_bytes((struct hash_key){.k0 = so_far, .k1 = next}, bytes_of("step"));
}

/* Two transactions mean the same if their steps do, one by one. */
static bool fingerprint_transaction(const struct call *whole, struct buffer *scratch,
                                    struct once_request *once)
{
    const Timerd__Transaction *transaction = whole->request->transaction;

    once->fingerprint = TIMERD__REQUEST__OP_TRANSACTION;
    for (size_t i = 0; i < transaction->n_steps; i++) {
        Timerd__Request request = step_to_request(transaction->steps[i]);
        struct call call = call_for_part(whole, &request, NULL);
        struct once_request step = {0};

        if (call.operation && !fingerprint_operation(&call, scratch, &step))
            return false;
        once->fingerprint = chain(once->fingerprint, step.fingerprint);
    }
    once->literal_fingerprint = once->fingerprint;
    return true;
}

bool fingerprint_request(const struct call *call, struct buffer *scratch, struct once_request *once)
{
    if (call->request->op_case == TIMERD__REQUEST__OP_TRANSACTION)
        return fingerprint_transaction(call, scratch, once);
    once->keeps_literal =
        client_scope_parse(call->target.client, NULL) == SCOPE_ALL && is_anothers_name(call);
    return fingerprint_operation(call, scratch, once);
}
