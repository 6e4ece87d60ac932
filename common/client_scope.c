#include "common/client_scope.h"

static bool parse_id(struct bytes text, uint64_t *id)
{
    *id = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] < '0' || text.data[i] > '9' || *id > UINT64_MAX / 16)
            return false;
        *id = *id * 10 + (uint64_t)(text.data[i] - '0');
    }
    return text.size > 0;
}

enum scope_kind client_scope_parse(struct bytes client, uint64_t *id)
{
    uint64_t number;

    if (!client.data || bytes_equal(client, bytes_of("own")))
        return SCOPE_OWN;
    if (bytes_equal(client, bytes_of("all")))
        return SCOPE_ALL;
    if (!parse_id(client, &number))
        return SCOPE_NAMED;
    if (id)
        *id = number;
    return SCOPE_ID;
}

bool client_scope_picks_clients(struct bytes client)
{
    enum scope_kind kind = client_scope_parse(client, NULL);

    return kind == SCOPE_ID || kind == SCOPE_NAMED;
}

bool client_scope_has_caller(struct bytes client, uint64_t id, const char *name)
{
    uint64_t meant = id;

    if (client_scope_parse(client, &meant) == SCOPE_NAMED)
        return bytes_equal(client, bytes_of(name));
    return meant == id;
}
