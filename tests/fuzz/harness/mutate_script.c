/* Changes a script field by field, by protobuf-c's descriptors, so that it stays well formed. */
#include "common/scale.h"
#include "proto/codec.h"
#include "proto/frame.h"
#include "tests/fuzz/harness/mutator.h"
#include "tests/fuzz/harness/script.h"

enum {
    MESSAGES_MAX = 4096,
    TEXT_GROWTH = 300,
};

typedef const ProtobufCFieldDescriptor field_type;

static struct arena arena;

/* All those of the script. */
static ProtobufCMessage *messages[MESSAGES_MAX];
static size_t message_count;

static void change_field(ProtobufCMessage *message, field_type *field);

static void *member(ProtobufCMessage *message, unsigned offset)
{
    return (char *)message + offset;
}

static size_t value_size(field_type *field)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(void *);
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
        return sizeof(uint64_t);
    default:
        return sizeof(uint32_t);
    }
}

static bool is_in_oneof(field_type *field)
{
    return field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;
}

static void gather(ProtobufCMessage *message)
{
    if (!message || message_count == MESSAGES_MAX)
        return;
    messages[message_count++] = message;
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        field_type *field = &message->descriptor->fields[i];
        void *value = member(message, field->offset);
        void *quantifier = member(message, field->quantifier_offset);

        if (field->type != PROTOBUF_C_TYPE_MESSAGE)
            continue;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            for (size_t j = 0; j < *(size_t *)quantifier; j++)
                gather((*(ProtobufCMessage ***)value)[j]);
        } else if (!is_in_oneof(field) || *(uint32_t *)quantifier == field->id) {
            gather(*(ProtobufCMessage **)value);
        }
    }
}

static uint64_t new_number(uint64_t old)
{
    static const int64_t landmarks[] = {0,
                                        1000,
                                        10000,
                                        SCALE_ONE,
                                        20 * SCALE_ONE,
                                        NS_PER_SECOND,
                                        60 * NS_PER_SECOND,
                                        SCALE_MAX,
                                        86400 * NS_PER_SECOND,
                                        1800000000 * NS_PER_SECOND,
                                        3153600000 * NS_PER_SECOND,
                                        255,
                                        INT32_MAX,
                                        UINT32_MAX,
                                        INT64_C(1) << 53,
                                        INT64_MAX / 2,
                                        INT64_MAX,
                                        INT64_MAX,
                                        INT64_MIN};

    switch (roll(8)) {
    case 0:
    case 1:
        return roll(24); /* ids, tags and counts */
    case 2:
        return old + roll(5) - 2;
    case 3:
        return -old;
    case 4:
        LLVMFuzzerMutate((uint8_t *)&old, sizeof old, sizeof old);
        return old;
    case 5:
        return (uint64_t)ONE_OF(landmarks) + roll(5) - 2;
    default:
        return (uint64_t)ONE_OF(landmarks);
    }
}

/* A 0 byte follows it. The words are those of the corpus, so that things refer to each other. */
static ProtobufCBinaryData new_text(struct bytes old)
{
    static const char *const words[] = {
        "a",    "b",   "g/a",      "g/b", "g/h/a",       "g/",         "g/h/",
        "/",    "c",   "m",        "e",   "q",           "g/q",        "real",
        "wall", "all", "timerctl", "",    "* * * * * *", "30 2 * * *", "Europe/Berlin"};
    struct bytes text = roll(8) ? bytes_of(ONE_OF(words)) : old;
    uint8_t *copy = arena_allocate(&arena, text.size + TEXT_GROWTH + 1);

    bytes_copy(copy, text);
    if (text.data == old.data)
        text.size = LLVMFuzzerMutate(copy, text.size, text.size + TEXT_GROWTH);
    copy[text.size] = '\0';
    return (ProtobufCBinaryData){text.size, copy};
}

static field_type *any_field(const ProtobufCMessageDescriptor *type)
{
    return &type->fields[roll(type->n_fields)];
}

/* A copy of one that the script has, or one with a few fields. */
static ProtobufCMessage *new_message(const ProtobufCMessageDescriptor *type)
{
    ProtobufCMessage *message = arena_allocate(&arena, type->sizeof_message);
    size_t start = roll(message_count);
    bool copies = roll(2);

    for (size_t i = 0; copies && i < message_count; i++) {
        const ProtobufCMessage *model = messages[(start + i) % message_count];

        if (model->descriptor == type)
            return memcpy(message, model, type->sizeof_message);
    }
    protobuf_c_message_init(type, message);
    if (type->n_fields == 0)
        return message;
    /* The first is a name or an id, without which little happens. */
    if (type->fields[0].type == PROTOBUF_C_TYPE_BYTES || roll(2))
        change_field(message, &type->fields[0]);
    for (size_t count = 1 + roll(4); count > 0; count--)
        change_field(message, any_field(type));
    return message;
}

static void change_value(field_type *field, void *value)
{
    const ProtobufCEnumDescriptor *choices = field->descriptor;

    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        *(ProtobufCMessage **)value = new_message(field->descriptor);
    else if (field->type == PROTOBUF_C_TYPE_BYTES)
        *(ProtobufCBinaryData *)value = new_text(frame_bytes(true, *(ProtobufCBinaryData *)value));
    else if (field->type == PROTOBUF_C_TYPE_STRING)
        *(char **)value = (char *)new_text(bytes_of(*(char **)value)).data;
    else if (field->type == PROTOBUF_C_TYPE_BOOL)
        *(protobuf_c_boolean *)value = !*(protobuf_c_boolean *)value;
    else if (field->type == PROTOBUF_C_TYPE_ENUM && roll(16))
        *(int *)value = choices->values[roll(choices->n_values)].value;
    else if (value_size(field) == sizeof(uint64_t))
        *(uint64_t *)value = new_number(*(uint64_t *)value);
    else
        *(uint32_t *)value = (uint32_t)new_number(*(uint32_t *)value);
}

/* Adds an element, or removes one. */
static void change_list(field_type *field, char **elements, size_t *count)
{
    size_t size = value_size(field);
    size_t place = roll(*count + 1);
    struct bytes all = {*count ? *elements : "", *count * size};
    char *longer = arena_allocate(&arena, all.size + size);
    char *slot = longer + place * size;

    *elements = longer;
    bytes_copy(longer, all);
    if (place < *count && roll(3) == 0) {
        memmove(slot, slot + size, (--*count - place) * size);
        return;
    }
    memmove(slot + size, slot, ((*count)++ - place) * size);
    change_value(field, memset(slot, 0, size));
}

static void change_field(ProtobufCMessage *message, field_type *field)
{
    void *value = member(message, field->offset);
    void *quantifier = member(message, field->quantifier_offset);
    uint32_t present = is_in_oneof(field) ? field->id : 1;
    /* For a string or a message outside a oneof, NULL says that it is absent. */
    uint32_t *flag = field->quantifier_offset ? quantifier : &(uint32_t){*(void **)value != NULL};

    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        change_list(field, value, quantifier);
        return;
    }

    bool removes = *flag == present && roll(4) == 0;

    if (removes || *flag != present)
        memset(value, 0, value_size(field));
    *flag = removes ? 0 : present;
    if (!removes)
        change_value(field, value);
}

/* One with a oneof is mostly left to be what it is. */
static ProtobufCMessage *choose_message(void)
{
    for (;;) {
        ProtobufCMessage *message = messages[roll(4) ? roll(message_count) : 0];
        const ProtobufCMessageDescriptor *type = message->descriptor;

        if (type->n_fields > 0 && (!is_in_oneof(any_field(type)) || roll(4) == 0))
            return message;
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    ProtobufCMessage *script =
        frame_unpack(script_type, &arena, (struct bytes){(const char *)data, size});

    srandom(seed);
    if (!script)
        return 0;
    message_count = 0;
    gather(script);

    ProtobufCMessage *message = choose_message();

    do
        change_field(message, any_field(message->descriptor));
    while (roll(3) == 0);
    if (protobuf_c_message_get_packed_size(script) > room)
        return size;
    return protobuf_c_message_pack(script, data);
}

/* The size of a packed message's first few fields. */
static size_t any_boundary(const uint8_t *data, size_t size)
{
    struct bytes rest = {(const char *)data, size};
    size_t wanted = roll(size + 1);
    size_t boundary = 0;
    struct codec_field field;

    while (boundary < wanted && codec_next_field(&rest, &field))
        boundary = size - rest.size;
    return boundary;
}

/* The start of one script, and the end of another. */
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *out, size_t room, unsigned seed)
{
    srandom(seed);

    size_t kept = any_boundary(first, first_size);
    size_t skipped = any_boundary(second, second_size);

    if (kept + second_size - skipped > room)
        return 0;
    memcpy(mempcpy(out, first, kept), second + skipped, second_size - skipped);
    return kept + second_size - skipped;
}
