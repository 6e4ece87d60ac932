#include "daemon/store/backend.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/hash.h"

uint64_t batch_checksum(const char *space, uint64_t number, struct bytes body)
{
    struct hash_key key = {hash_bytes((struct hash_key){0}, bytes_of(space)), number};

    return hash_bytes(key, body);
}

const char *store_verdict(const char *fault)
{
    return strcmp(fault, NO_MEMORY_MESSAGE) == 0 ? "cannot be loaded" : "is damaged";
}

bool store_fail(struct store *store, const char *format, ...)
{
    char *message = store->message;
    size_t used = (size_t)snprintf(message, MESSAGE_SIZE, "%.400s: ", store->place);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message + used, MESSAGE_SIZE - used, format, arguments);
    va_end(arguments);
    message[used + strcspn(message + used, "\n")] = '\0';
    return false;
}

bool store_fail_batch(struct store *store, const char *space, uint64_t number, const char *fault)
{
    return store_fail(store, "%s at batch %" PRIu64 " of space '%s': %s", store_verdict(fault),
                      number, space, fault);
}
