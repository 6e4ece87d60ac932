/* The one-pass codec agrees with protobuf-c on whatever it accepts. */
#include "proto/codec.h"
#include "proto/timerd.pb-c.h"
#include "tests/unit/support/suites.h"

enum {
    ROUNDS = 40000,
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
    int taken = 0;

    for (int round = 0; round < ROUNDS; round++) {
        const ProtobufCMessageDescriptor *type =
            round % 2 ? &timerd__request__descriptor : &timerd__reply__descriptor;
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

Suite *test_suite(void)
{
    return SUITE("codec", on_random_messages, on_damaged_messages);
}
