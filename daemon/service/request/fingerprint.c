#include "daemon/service/request/fingerprint.h"

#include <ctype.h>
#include <stdlib.h>

#include "daemon/core/timer/timer_set.h"
#include "daemon/service/request/handlers.h"

/* These leave a field out of a message if it has the value that its absence stands for. */
#define OMIT(message, field, value) ((message)->has_##field &= (message)->field != (value))
#define OMIT_TEXT(message, field, text)                                                            \
    ((message)->has_##field &= !bytes_equal(GET_BYTES(*(message), field), bytes_of(text)))

/* In the message of an operation, an absent flag or enum always means 0. */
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

/* A zone's name may be in any letter case. The request itself keeps its spelling. */
static void lower_zone(Timerd__Set *set, uint8_t buffer[static ZONE_NAME_BYTES_MAX])
{
    if (set->tz.len > ZONE_NAME_BYTES_MAX)
        return;
    for (size_t i = 0; i < set->tz.len; i++)
        buffer[i] = (uint8_t)tolower(set->tz.data[i]);
    set->tz.data = buffer;
}

static void simplify_set(Timerd__Set *set)
{
    OMIT_TEXT(set, clock, set->has_at_ns || set->has_cron ? "wall" : "real");
    OMIT_TEXT(set, payload, "");
    OMIT_TEXT(set, tz, "utc");
    OMIT(set, priority, 0);
    OMIT(set, grace_ns, GRACE_DEFAULT_NS);
    OMIT(set, if_id, 0);
    if (!set->has_period && !set->has_cron)
        OMIT(set, count, 1);
}

/*
 * Leaves out the fields that have their defaults, and those that only ask for events: whoever
 * repeats a request may want other events than its first sender did.
 */
static void simplify(Timerd__Request *request)
{
    switch (request->op_case) {
    case TIMERD__REQUEST__OP_SET:
        simplify_set(request->set);
        break;
    case TIMERD__REQUEST__OP_CANCEL:
        OMIT(request->cancel, if_id, 0);
        OMIT(request->cancel, min_priority, INT32_MIN);
        break;
    case TIMERD__REQUEST__OP_SHIFT:
        OMIT(request->shift, if_id, 0);
        break;
    case TIMERD__REQUEST__OP_PAUSE:
        OMIT(request->pause, min_priority, INT32_MIN);
        break;
    case TIMERD__REQUEST__OP_PUSH:
        OMIT_TEXT(request->push, payload, "");
        OMIT_TEXT(request->push, clock, "real");
        OMIT(request->push, priority, 0);
        OMIT(request->push, sleep_ns, 0);
        request->push->has_report_end = false;
        break;
    case TIMERD__REQUEST__OP_REPORT:
        OMIT_TEXT(request->report, result, "");
        OMIT_TEXT(request->report, reason, "");
        break;
    case TIMERD__REQUEST__OP_TASK_CANCEL:
        OMIT_TEXT(request->task_cancel, reason, "");
        break;
    case TIMERD__REQUEST__OP_QUEUE_CLEAR:
        OMIT_TEXT(request->queue_clear, reason, "");
        break;
    case TIMERD__REQUEST__OP_IMPORT_TASK:
        OMIT_TEXT(request->import_task, reason, "");
        OMIT(request->import_task, attempt, 0);
        OMIT(request->import_task, wait_ns, 0);
        break;
    case TIMERD__REQUEST__OP_CLOCK_CREATE:
        OMIT_TEXT(request->clock_create, parent, "real");
        OMIT(request->clock_create, scale, SCALE_ONE);
        request->clock_create->has_follow = false;
        /* Below another clock, the default start may be that clock's date. */
        if (!request->clock_create->has_parent)
            OMIT(request->clock_create, start_ns, 0);
        break;
    case TIMERD__REQUEST__OP_CLOCK_SCALE:
        OMIT(request->clock_scale, scale, 0);
        break;
    case TIMERD__REQUEST__OP_CLOCK_TICK:
        OMIT(request->clock_tick, dt_ns, 0);
        OMIT(request->clock_tick, frames, 1);
        break;
    case TIMERD__REQUEST__OP_CLOCK_ADVANCE:
        OMIT(request->clock_advance, by_ns, 0);
        break;
    default:
        break;
    }
}

/*
 * Whether `client: "all"` could mean what no `client` does. For a group's cancel or resume it
 * reaches every client's things, unless only durable ones are meant. For a single name it depends
 * on who has the name: see is_anothers_name.
 */
static bool all_may_mean_own(const Timerd__Request *request, struct target target)
{
    return !name_is_group(target.name) || target.lifetime == LIFETIME_DURABLE ||
           request->op_case == TIMERD__REQUEST__OP_PAUSE;
}

/* Whether another client has an ephemeral timer or clock of the name that the request is about. */
static bool is_anothers_name(struct client *caller, const Timerd__Request *request)
{
    struct target target = target_of(request);

    if (target.lifetime == LIFETIME_DURABLE || name_check(target.name))
        return false;
    list_for_each(client, &caller->space->clients, struct client, link) {
        struct name_tree *names = is_about_a_clock(request) ? &client->clocks : &client->timers;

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

/* Packing it again gives the same bytes however the client ordered the fields. */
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

bool fingerprint_request(struct client *caller, const Timerd__Request *request,
                         struct buffer *scratch, struct once_request *once)
{
    const ProtobufCMessage *message = operation_message(request);
    ProtobufCMessage *copy = malloc(message->descriptor->sizeof_message);
    Timerd__Request simple = *request;
    struct target target = target_of(request);
    bool says_all = bytes_equal(target.client, bytes_of("all"));
    uint8_t zone[ZONE_NAME_BYTES_MAX];

    if (!copy)
        return false;
    simple.ping = memcpy(copy, message, message->descriptor->sizeof_message);
    omit_unset_options(copy);
    if (simple.op_case == TIMERD__REQUEST__OP_SET)
        lower_zone(simple.set, zone);
    simplify(&simple);
    if (bytes_equal(target.client, bytes_of("own")) ||
        (says_all && all_may_mean_own(request, target)))
        omit_client(copy);

    bool hashed = hash_operation(request, scratch, &once->literal_fingerprint) &&
                  hash_operation(&simple, scratch, &once->fingerprint);

    free(copy);
    once->keeps_literal = says_all && is_anothers_name(caller, request);
    return hashed;
}
