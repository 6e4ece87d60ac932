#include "proto/move_payload.h"

#include <endian.h>

#include "common/base64.h"
#include "common/hash.h"
#include "common/name.h"
#include "proto/frame.h"

enum {
    CHECKSUM_BYTES = sizeof(uint64_t)
};

static uint64_t checksum(struct bytes packed)
{
    return htole64(hash_bytes((struct hash_key){0}, packed));
}

struct bytes move_payload_write(const Timerd__Move *move, struct arena *arena)
{
    size_t size = CHECKSUM_BYTES + timerd__move__get_packed_size(move);
    char *raw = arena_allocate(arena, size);
    char *text = arena_allocate(arena, MOVE_MARK_BYTES + base64_size(size));

    if (!raw || !text)
        return (struct bytes){0};

    char *packed = raw + CHECKSUM_BYTES;
    uint64_t sum = checksum((struct bytes){packed, timerd__move__pack(move, (uint8_t *)packed)});
    struct bytes payload = {text, MOVE_MARK_BYTES + base64_size(size)};

    memcpy(raw, &sum, CHECKSUM_BYTES);
    base64_encode((struct bytes){raw, size}, mempcpy(text, MOVE_MARK, MOVE_MARK_BYTES));
    /* Text that has a "=" would have to be quoted. */
    while (text[payload.size - 1] == '=')
        payload.size--;
    return payload;
}

Timerd__Move *move_payload_read(struct bytes payload, struct arena *arena)
{
    char *raw = payload_is_move(payload) ? arena_allocate(arena, payload.size) : NULL;

    if (!raw)
        return NULL;

    struct bytes digits = {payload.data + MOVE_MARK_BYTES, payload.size - MOVE_MARK_BYTES};
    ssize_t size = base64_decode(digits, raw, payload.size);

    if (size < CHECKSUM_BYTES)
        return NULL;

    struct bytes packed = {raw + CHECKSUM_BYTES, (size_t)size - CHECKSUM_BYTES};
    uint64_t sum = checksum(packed);
    Timerd__Move *move = memcmp(raw, &sum, CHECKSUM_BYTES) == 0
                             ? frame_unpack_another(&timerd__move__descriptor, arena, packed)
                             : NULL;

    if (!move || name_check_path(GET_BYTES(*move, group)) ||
        name_check_reason(GET_BYTES(*move, target)))
        return NULL;
    return move;
}
