/*
 * Unpacks a batch a few records at a time. Such a run is small enough to stay in the cache, and
 * lets the replay prefetch what its records will touch. Unpacking touches no struct space, so any
 * thread may do it.
 */
#include "daemon/store/reader.h"

#include "daemon/core/result.h"
#include "proto/frame.h"

enum {
    /* A run ends after so many packed bytes, so that one of large records stays small too. */
    RUN_BYTES = 4 << 10
};

/* Whether the message, or one inside it, has a field that only a later release knows. */
static bool has_unknown_field(const ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    const char *members = (const char *)message;

    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++) {
        const void *quantifier = members + field->quantifier_offset;
        const void *member = members + field->offset;

        if (field->type != PROTOBUF_C_TYPE_MESSAGE || (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF &&
                                                       *(const uint32_t *)quantifier != field->id))
            continue;

        bool is_repeated = field->label == PROTOBUF_C_LABEL_REPEATED;
        ProtobufCMessage *const *inner =
            is_repeated ? *(ProtobufCMessage * *const *)member : member;
        size_t count = is_repeated ? *(const size_t *)quantifier : *inner != NULL;

        for (size_t i = 0; i < count; i++) {
            if (has_unknown_field(inner[i]))
                return true;
        }
    }
    return message->n_unknown_fields > 0;
}

static void take_one(struct record_run *run, struct buffer *rest)
{
    static const char no_mark[] = "it does not end with its mark";
    struct bytes packed;

    if (!frame_take(rest, &packed)) {
        run->fault = no_mark;
        return;
    }

    const Stored__Record *record =
        frame_unpack_another(&stored__record__descriptor, &run->arena, packed);

    if (!record)
        run->fault = run->arena.no_memory ? NO_MEMORY_MESSAGE : "a record cannot be decoded";
    else if (has_unknown_field(&record->base))
        run->fault = "a record is of a kind or has a field that only a later timerd knows";
    else if (record->kind_case == STORED__RECORD__KIND_MARK && buffer_size(rest) == 0)
        run->mark = record->mark;
    else
        run->records[run->count++] = record;
    if (buffer_size(rest) == 0 && !record_run_is_last(run))
        run->fault = no_mark;
}

void record_run_take(struct record_run *run, struct bytes *body, size_t most)
{
    struct buffer rest = {(uint8_t *)body->data, 0, body->size, body->size};

    arena_reset(&run->arena);
    run->count = 0;
    run->mark = NULL;
    run->fault = NULL;
    do
        take_one(run, &rest);
    while (!record_run_is_last(run) && run->count < most && run->count < PREFETCH_BATCH &&
           rest.start < RUN_BYTES);
    *body = (struct bytes){body->data + rest.start, buffer_size(&rest)};
}
