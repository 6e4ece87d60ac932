/* The one-pass codec agrees with protobuf-c on whatever it accepts. */
#include "proto/codec.h"
#include "proto/timerd.pb-c.h"
#include "tests/unit/common/codec_sample.pb-c.h"
#include "tests/unit/support/suites.h"

enum {
    ROUNDS = 60000,
    BYTES_MAX = 1 << 15,
};

static uint64_t state = 1;

static uint64_t random_bits(void)
{
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return state ^ state >> 29;
}

static uint8_t *put_varint(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

/* A few fields of the type, in any order, and now and then twice. */
static uint8_t *put_message(uint8_t *out, const ProtobufCMessageDescriptor *type)
{
    for (uint64_t count = type->n_fields ? random_bits() % 4 : 0; count > 0; count--) {
        const ProtobufCFieldDescriptor *field = &type->fields[random_bits() % type->n_fields];
        uint8_t inner[BYTES_MAX];
        size_t size = random_bits() % 200;

        if (field->type < PROTOBUF_C_TYPE_STRING) {
            uint64_t value = random_bits() >> random_bits() % 64;

            if (field->type == PROTOBUF_C_TYPE_ENUM && random_bits() % 8 > 0)
                value %= 4;
            out = put_varint(put_varint(out, field->id << 3),
                             field->type == PROTOBUF_C_TYPE_BOOL ? value % 3 : value);
            continue;
        }
        if (field->type == PROTOBUF_C_TYPE_MESSAGE)
            size = (size_t)(put_message(inner, field->descriptor) - inner);
        else
            memset(inner, 'a' + (int)(size % 26), size);
        out = put_varint(put_varint(out, field->id << 3 | 2), size);
        out = (uint8_t *)memcpy(out, inner, size) + size;
    }
    return out;
}

/* Returns whether the codec took it. */
static bool agrees(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t size)
{
    static uint8_t wanted[BYTES_MAX];
    static uint8_t packed[BYTES_MAX];
    struct arena arena = {0};
    const ProtobufCMessage *ours =
        codec_unpack(type, &arena, (struct bytes){(const char *)bytes, size});
    ProtobufCMessage *theirs = ours ? protobuf_c_message_unpack(type, NULL, size, bytes) : NULL;

    if (ours) {
        REQUIRE(theirs);
        size = protobuf_c_message_pack(theirs, wanted);
        REQUIRE(protobuf_c_message_pack(ours, packed) == size && memcmp(packed, wanted, size) == 0);

        const uint8_t *end = codec_pack(ours, packed, packed + BYTES_MAX);

        REQUIRE(end == packed + size && memcmp(packed, wanted, size) == 0);
        REQUIRE(size == 0 || !codec_pack(ours, packed, packed + size - 1));
        protobuf_c_message_free_unpacked(theirs, NULL);
    }
    arena_free(&arena);
    return ours != NULL;
}

static int count_taken(bool damaged)
{
    static uint8_t bytes[BYTES_MAX];
    const ProtobufCMessageDescriptor *types[] = {
        &timerd__request__descriptor, &timerd__reply__descriptor, &sample__sample__descriptor};
    int taken = 0;

    for (int round = 0; round < ROUNDS; round++) {
        const ProtobufCMessageDescriptor *type = types[round % 3];
        size_t size = (size_t)(put_message(bytes, type) - bytes);

        if (damaged && size > 0)
            bytes[random_bits() % (size < 12 ? size : 12)] ^= (uint8_t)(1U << random_bits() % 8);
        taken += agrees(type, bytes, size);
    }
    return taken;
}

START_TEST(on_random_messages)
{
    ck_assert_int_gt(count_taken(false), ROUNDS / 3);
}
END_TEST

START_TEST(on_damaged_messages)
{
    ck_assert_int_gt(count_taken(true), ROUNDS / 10);
}
END_TEST

/* Packs it with protobuf-c, and returns whether the codec takes that and gives the same back. */
static bool takes(const ProtobufCMessage *message)
{
    static uint8_t bytes[BYTES_MAX];

    return agrees(message->descriptor, bytes, protobuf_c_message_pack(message, bytes));
}

START_TEST(on_repeated_fields)
{
    Sample__Sample sample = SAMPLE__SAMPLE__INIT;
    Timerd__Set set = TIMERD__SET__INIT;
    Timerd__Request request = TIMERD__REQUEST__INIT;
    Timerd__Request *requests[256];

    set.has_delay = true;
    set.delay = 5;
    request.op_case = TIMERD__REQUEST__OP_SET;
    request.set = &set;
    for (sample.n_requests = 0; sample.n_requests < 256; sample.n_requests++)
        requests[sample.n_requests] = &request;
    sample.requests = requests;
    sample.n_wide = sample.n_narrow = sample.n_texts = sample.n_blobs = 2;
    sample.wide = (int64_t[]){INT64_MIN, 7};
    sample.narrow = (uint32_t[]){0, UINT32_MAX};
    sample.texts = (char *[]){"", "two"};
    sample.blobs = (ProtobufCBinaryData[]){{3, (uint8_t *)"a\0b"}, {0, NULL}};
    ck_assert(takes(&sample.base));

    /* The values of one field need not be next to each other. */
    const uint8_t mixed[] = {8 << 3, 1, 9 << 3, 2, 8 << 3, 3, 3 << 3, 4, 9 << 3, 5};

    ck_assert(agrees(&sample__sample__descriptor, mixed, sizeof mixed));
}
END_TEST

START_TEST(on_oneofs_that_are_not_numbered_in_one_run)
{
    const uint8_t early[] = {1 << 3, 1, 3 << 3, 2, 4 << 3, 3, 8 << 3, 4};
    const uint8_t late[] = {3 << 3, 2, 5 << 3 | 2, 0, 7 << 3 | 2, 0, 8 << 3, 4};

    ck_assert(agrees(&sample__sample__descriptor, early, sizeof early));
    ck_assert(agrees(&sample__sample__descriptor, late, sizeof late));
}
END_TEST

static int count_runs(const ProtobufCMessageDescriptor *type)
{
    int runs = 0;

    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++)
        runs += (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) &&
                (field == type->fields || field[-1].quantifier_offset != field->quantifier_offset);
    return runs;
}

/* If this fails, give the new field another number, or take the short cut out of end_of_run(). */
START_TEST(request_and_reply_number_their_oneofs_in_one_run)
{
    ck_assert_int_eq(count_runs(&timerd__request__descriptor), 1);
    ck_assert_int_eq(count_runs(&timerd__reply__descriptor), 1);
    ck_assert_int_eq(count_runs(&sample__sample__descriptor), 5);
}
END_TEST

/* The daemon looks for what it does not know only in the requests that the codec gives up on. */
START_TEST(it_gives_up_on_an_unknown_value_or_field_at_any_depth)
{
    const uint8_t known[] = {6 << 3 | 2, 4, 5 << 3 | 2, 2, 10 << 3, 3};
    const uint8_t value[] = {6 << 3 | 2, 4, 5 << 3 | 2, 2, 10 << 3, 99};
    const uint8_t field[] = {6 << 3 | 2, 5, 5 << 3 | 2, 3, 0x98, 0x06, 3};

    ck_assert(agrees(&sample__sample__descriptor, known, sizeof known));
    ck_assert(!agrees(&sample__sample__descriptor, value, sizeof value));
    ck_assert(!agrees(&sample__sample__descriptor, field, sizeof field));
}
END_TEST

Suite *test_suite(void)
{
    return SUITE("codec", on_random_messages, on_damaged_messages, on_repeated_fields,
                 request_and_reply_number_their_oneofs_in_one_run,
                 on_oneofs_that_are_not_numbered_in_one_run,
                 it_gives_up_on_an_unknown_value_or_field_at_any_depth);
}
