#include "proto/codec.h"

#include "proto/timerd.pb-c.h"

enum {
    VARINT_BYTES_MAX = 10,
    FIELD_BYTES_MAX = 2 * VARINT_BYTES_MAX, /* a key, and a number or a length */
};

#define MEMBER(type, message, offset) (*(type *)(void *)((char *)(message) + (offset)))

static inline bool is_oneof(const ProtobufCFieldDescriptor *field)
{
    return field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;
}

/* Packed arrays of numbers are left to protobuf-c, as no frequent message has one. */
static inline bool is_repeated(const ProtobufCFieldDescriptor *field)
{
    return field->label == PROTOBUF_C_LABEL_REPEATED &&
           !(field->flags & PROTOBUF_C_FIELD_FLAG_PACKED);
}

/* Fields are sorted by number, and most messages number them without gaps. */
static inline const ProtobufCFieldDescriptor *find_field(const ProtobufCMessageDescriptor *type,
                                                         uint64_t number)
{
    if (number - 1 < type->n_fields && type->fields[number - 1].id == number)
        return &type->fields[number - 1];
    return number > UINT32_MAX ? NULL
                               : protobuf_c_message_descriptor_get_field(type, (unsigned)number);
}

/* The size of one value of a repeated field, in its array. */
static size_t value_size(const ProtobufCFieldDescriptor *field)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(uint64_t);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(void *);
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    default:
        return sizeof(uint32_t);
    }
}

/*
 * Of an optional field: its `has_` flag, or the number of the member that its oneof holds. A string
 * or a message outside a oneof has neither, and is absent if its pointer is NULL.
 */
static inline uint32_t presence_of(const ProtobufCMessage *message,
                                   const ProtobufCFieldDescriptor *field)
{
    return field->quantifier_offset ? MEMBER(const uint32_t, message, field->quantifier_offset)
                                    : MEMBER(void *const, message, field->offset) != NULL;
}

size_t codec_count(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return MEMBER(const size_t, message, field->quantifier_offset);
    if (field->label != PROTOBUF_C_LABEL_OPTIONAL)
        return 1;
    return is_oneof(field) ? presence_of(message, field) == field->id
                           : presence_of(message, field) != 0;
}

const void *codec_value(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                        size_t index)
{
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return (const char *)message + field->offset;
    return MEMBER(char *const, message, field->offset) + index * value_size(field);
}

/* ---- Packing -------------------------------------------------------------------------------- */

/* Each put_ function returns the byte after what it wrote, or NULL if it gives up. */
static inline uint8_t *put_varint(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

static inline uint8_t *put_number(uint8_t *out, uint32_t id, uint64_t value)
{
    return put_varint(put_varint(out, id << 3 | PROTOBUF_C_WIRE_TYPE_VARINT), value);
}

static inline uint64_t zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0);
}

static uint8_t *put_bytes(uint8_t *out, const uint8_t *end, uint32_t id, struct bytes bytes)
{
    out = put_varint(put_varint(out, id << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED), bytes.size);
    if ((size_t)(end - out) < bytes.size)
        return NULL;
    bytes_copy(out, bytes);
    return out + bytes.size;
}

/* The message is packed behind one byte for its length, and moved if the length needs more. */
static uint8_t *put_message(uint8_t *out, const uint8_t *end, uint32_t id,
                            const ProtobufCMessage *message)
{
    uint8_t *length = put_varint(out, id << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    uint8_t prefix[VARINT_BYTES_MAX];

    out = message ? codec_pack(message, length + 1, end) : NULL;
    if (!out)
        return NULL;

    size_t size = (size_t)(out - length - 1);

    if (size < 0x80) {
        *length = (uint8_t)size;
        return out;
    }

    size_t prefix_size = (size_t)(put_varint(prefix, size) - prefix);

    if ((size_t)(end - out) < prefix_size)
        return NULL;
    memmove(length + prefix_size, length + 1, size);
    memcpy(length, prefix, prefix_size);
    return length + prefix_size + size;
}

/* The compiler would not inline it for two callers, and a call for each field is slow. */
__attribute__((always_inline)) static inline uint8_t *
put_field(uint8_t *out, const uint8_t *end, const ProtobufCFieldDescriptor *field,
          const void *member)
{
    const ProtobufCBinaryData *binary = member;

    if (end - out < FIELD_BYTES_MAX)
        return NULL;
    switch (field->type) {
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_INT64:
        return put_number(out, field->id, *(const uint64_t *)member);
    case PROTOBUF_C_TYPE_SINT64:
        return put_number(out, field->id, zigzag(*(const int64_t *)member));
    case PROTOBUF_C_TYPE_UINT32:
        return put_number(out, field->id, *(const uint32_t *)member);
    case PROTOBUF_C_TYPE_ENUM:
        return put_number(out, field->id, (uint64_t)(int64_t) * (const int32_t *)member);
    case PROTOBUF_C_TYPE_SINT32:
        return put_number(out, field->id, zigzag(*(const int32_t *)member));
    case PROTOBUF_C_TYPE_BOOL:
        return put_number(out, field->id, *(const protobuf_c_boolean *)member != 0);
    case PROTOBUF_C_TYPE_STRING:
        return put_bytes(out, end, field->id, bytes_of(*(char *const *)member));
    case PROTOBUF_C_TYPE_BYTES:
        return put_bytes(out, end, field->id,
                         (struct bytes){(const char *)binary->data, binary->len});
    case PROTOBUF_C_TYPE_MESSAGE:
        return put_message(out, end, field->id, *(ProtobufCMessage *const *)member);
    default:
        return NULL;
    }
}

/* Few fields are repeated, so this is kept out of the loop in codec_pack(). */
__attribute__((noinline)) static uint8_t *put_all_values(uint8_t *out, const uint8_t *end,
                                                         const ProtobufCMessage *message,
                                                         const ProtobufCFieldDescriptor *field)
{
    size_t count = codec_count(message, field);

    for (size_t i = 0; out && i < count; i++)
        out =
            is_repeated(field) ? put_field(out, end, field, codec_value(message, field, i)) : NULL;
    return out;
}

/*
 * The end of the run of a oneof's members that starts at `first`. A oneof may have several runs,
 * with other fields numbered between them. Request and Reply have one long run each, as
 * test_codec.c makes sure, and its end is found sooner from the message's `last` field.
 */
static inline const ProtobufCFieldDescriptor *end_of_run(const ProtobufCMessageDescriptor *type,
                                                         const ProtobufCFieldDescriptor *first,
                                                         const ProtobufCFieldDescriptor *last)
{
    const ProtobufCFieldDescriptor *next = first + 1;

    if (type == &timerd__request__descriptor || type == &timerd__reply__descriptor) {
        while (last[-1].quantifier_offset != first->quantifier_offset)
            last--;
        return last;
    }
    while (next != last && next->quantifier_offset == first->quantifier_offset)
        next++;
    return next;
}

/*
 * Most fields of a message are absent, and this one test passes over nearly all of those. It reads
 * a `has_` flag, the case of a oneof, or the low half of a repeated field's count.
 */
static inline bool is_flagged_absent(const ProtobufCMessage *message,
                                     const ProtobufCFieldDescriptor *field)
{
    uint32_t quantifier;

    if (field->quantifier_offset == 0)
        return false;
    memcpy(&quantifier, (const char *)message + field->quantifier_offset, sizeof quantifier);
    return quantifier == 0;
}

uint8_t *codec_pack(const ProtobufCMessage *message, uint8_t *out, const uint8_t *end)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    const ProtobufCFieldDescriptor *next = type->fields;
    /* A message without fields has no array of them. */
    const ProtobufCFieldDescriptor *last = next ? next + type->n_fields : NULL;

    while (next != last) {
        const ProtobufCFieldDescriptor *field = next++;

        if (__builtin_expect(is_flagged_absent(message, field), true))
            continue;
        if (field->label != PROTOBUF_C_LABEL_OPTIONAL) {
            if (!(out = put_all_values(out, end, message, field)))
                return NULL;
            continue;
        }

        uint32_t presence = presence_of(message, field);

        if (presence == 0)
            continue;
        if (is_oneof(field)) {
            const ProtobufCFieldDescriptor *first = field;

            next = end_of_run(type, first, last);
            field = find_field(type, presence);
            if (!field || field < first || field >= next)
                continue; /* the member that is set is in another run */
        }
        if (!(out = put_field(out, end, field, (const char *)message + field->offset)))
            return NULL;
    }
    return message->n_unknown_fields == 0 ? out : NULL;
}

/* ---- Unpacking ------------------------------------------------------------------------------ */

/* Each take_ function returns the byte after what it took, or NULL if it gives up. */
static inline const uint8_t *take_varint(const uint8_t *in, const uint8_t *end, uint64_t *value)
{
    uint64_t sum = 0;

    if (in < end && *in < 0x80) {
        *value = *in;
        return in + 1;
    }
    for (unsigned shift = 0; in < end && shift < 64; shift += 7) {
        sum |= (uint64_t)(*in & 0x7f) << shift;
        if (*in++ < 0x80) {
            *value = sum;
            return in;
        }
    }
    return NULL;
}

/* Values are sorted, and most enums number them without gaps. */
static inline bool is_enum_value(const ProtobufCEnumDescriptor *type, int32_t value)
{
    uint32_t index = (uint32_t)value - (uint32_t)type->values[0].value;

    return (index < type->n_values && type->values[index].value == value) ||
           protobuf_c_enum_descriptor_get_value(type, value);
}

static inline bool store_number(const ProtobufCFieldDescriptor *field, void *member, uint64_t value)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_INT64:
        *(uint64_t *)member = value;
        return true;
    case PROTOBUF_C_TYPE_SINT64:
        *(uint64_t *)member = value >> 1 ^ -(value & 1);
        return true;
    case PROTOBUF_C_TYPE_UINT32:
        *(uint32_t *)member = (uint32_t)value;
        return true;
    case PROTOBUF_C_TYPE_ENUM:
        *(uint32_t *)member = (uint32_t)value;
        return is_enum_value(field->descriptor, *(int32_t *)member);
    case PROTOBUF_C_TYPE_SINT32:
        *(uint32_t *)member = (uint32_t)value >> 1 ^ -((uint32_t)value & 1);
        return true;
    case PROTOBUF_C_TYPE_BOOL:
        *(protobuf_c_boolean *)member = value == 1;
        return value <= 1;
    default:
        return false;
    }
}

static inline bool store_bytes(const ProtobufCFieldDescriptor *field, void *member,
                               struct arena *arena, struct bytes bytes)
{
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        return !*(void **)member &&
               (*(void **)member = codec_unpack(field->descriptor, arena, bytes));

    char *copy = arena_allocate(arena, bytes.size + 1);

    if (!copy)
        return false;
    memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    if (field->type == PROTOBUF_C_TYPE_BYTES)
        *(ProtobufCBinaryData *)member = (ProtobufCBinaryData){bytes.size, (uint8_t *)copy};
    else if (field->type == PROTOBUF_C_TYPE_STRING)
        *(char **)member = copy;
    return field->type == PROTOBUF_C_TYPE_BYTES || field->type == PROTOBUF_C_TYPE_STRING;
}

/*
 * Returns the zeroed place of a repeated field's next value, or NULL without memory. For the first
 * value it counts the others in `rest`, which starts at that value's key, and makes the array.
 */
static void *add_value(ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                       struct arena *arena, struct bytes rest)
{
    size_t *count = &MEMBER(size_t, message, field->quantifier_offset);
    char **values = &MEMBER(char *, message, field->offset);
    size_t size = value_size(field);

    if (*count == 0) {
        size_t total = 0;

        /* This stops only at a field that take_field() would give up at too. */
        for (struct codec_field ahead; codec_next_field(&rest, &ahead);)
            total += ahead.number == field->id;
        if (!(*values = arena_allocate(arena, total * size)))
            return NULL;
        memset(*values, 0, total * size);
    }
    return *values + (*count)++ * size;
}

static inline const uint8_t *take_field(const uint8_t *start, const uint8_t *end,
                                        ProtobufCMessage *message, struct arena *arena)
{
    const uint8_t *in;
    uint64_t key;
    uint64_t value;

    if (!(in = take_varint(start, end, &key)) || !(in = take_varint(in, end, &value)))
        return NULL;

    const ProtobufCFieldDescriptor *field = find_field(message->descriptor, key >> 3);
    bool is_number = (key & 7) == PROTOBUF_C_WIRE_TYPE_VARINT;

    if (!field || (!is_number && ((key & 7) != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED ||
                                  value > (size_t)(end - in))))
        return NULL;

    void *member = (char *)message + field->offset;

    if (field->label != PROTOBUF_C_LABEL_OPTIONAL) {
        struct bytes rest = {(const char *)start, (size_t)(end - start)};

        if (!is_repeated(field) || !(member = add_value(message, field, arena, rest)))
            return NULL;
    } else if (field->quantifier_offset) {
        uint32_t *presence = &MEMBER(uint32_t, message, field->quantifier_offset);

        if (*presence && is_oneof(field))
            return NULL;
        *presence = is_oneof(field) ? field->id : 1;
    }
    if (is_number)
        return store_number(field, member, value) ? in : NULL;
    return store_bytes(field, member, arena, (struct bytes){(const char *)in, value}) ? in + value
                                                                                      : NULL;
}

void *codec_unpack(const ProtobufCMessageDescriptor *type, struct arena *arena, struct bytes body)
{
    ProtobufCMessage *message = arena_allocate(arena, type->sizeof_message);
    const uint8_t *in = (const uint8_t *)body.data;
    const uint8_t *end = in + body.size;

    if (!message)
        return NULL;
    type->message_init(message);
    while (in && in < end)
        in = take_field(in, end, message, arena);
    return in ? message : NULL;
}

bool codec_next_field(struct bytes *rest, struct codec_field *field)
{
    const uint8_t *in = (const uint8_t *)rest->data;
    const uint8_t *end = in + rest->size;
    uint64_t key;

    if (!(in = take_varint(in, end, &key)) || !(in = take_varint(in, end, &field->value)))
        return false;

    bool has_bytes = (key & 7) == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;

    if (has_bytes ? field->value > (size_t)(end - in) : (key & 7) != PROTOBUF_C_WIRE_TYPE_VARINT)
        return false;
    field->number = key >> 3;
    field->bytes = (struct bytes){(const char *)in, has_bytes ? field->value : 0};
    in += field->bytes.size;
    *rest = (struct bytes){(const char *)in, (size_t)(end - in)};
    return true;
}
