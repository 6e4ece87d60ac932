#include "daemon/service/request/fingerprint.h"

#include <ctype.h>
#include <stdlib.h>

#include "common/calendar/zone.h"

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

/* A zone's name may be in any letter case. The request itself keeps its spelling. */
static void lower_zone(Timerd__Set *set, uint8_t buffer[static ZONE_NAME_BYTES_MAX])
{
    if (set->tz.len > ZONE_NAME_BYTES_MAX)
        return;
    for (size_t i = 0; i < set->tz.len; i++)
        buffer[i] = (uint8_t)tolower(set->tz.data[i]);
    set->tz.data = buffer;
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

bool fingerprint_request(const struct call *call, struct buffer *scratch, struct once_request *once)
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
    if (simple.op_case == TIMERD__REQUEST__OP_SET)
        lower_zone(simple.set, zone);
    if (call->handler->simplify)
        call->handler->simplify(&simple);
    if ((target.client.data && scope == SCOPE_OWN) ||
        (scope == SCOPE_ALL && all_may_mean_own(call)))
        omit_client(copy);

    bool hashed = hash_operation(request, scratch, &once->literal_fingerprint) &&
                  hash_operation(&simple, scratch, &once->fingerprint);

    free(copy);
    once->keeps_literal = scope == SCOPE_ALL && is_anothers_name(call);
    return hashed;
}
