#include "daemon/store/commit.h"

#include "proto/hash.h"

uint64_t batch_checksum(const char *space, uint64_t number, struct bytes body)
{
    struct hash_key key = {hash_bytes((struct hash_key){0}, bytes_of(space)), number};

    return hash_bytes(key, body);
}

const char *store_verdict(const char *fault)
{
    return strcmp(fault, NO_MEMORY_MESSAGE) == 0 ? "cannot be loaded" : "is damaged";
}
