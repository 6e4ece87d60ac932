/*
 * Reads a request's `client` field, which says whose timers, clocks or pauses the request means
 * (see WHOSE NAMES in timerd.proto). The daemon uses it to find them. The library uses it to
 * foresee which of its own timers a request will reach, so the two must agree.
 */
#ifndef COMMON_CLIENT_SCOPE_H
#define COMMON_CLIENT_SCOPE_H

#include "common/name.h"

enum scope_kind {
    SCOPE_OWN,   /* absent, or "own": the caller's objects, and the durable ones */
    SCOPE_ALL,   /* "all": every client's objects, and the durable ones */
    SCOPE_ID,    /* a decimal number: only the objects of the client with that id */
    SCOPE_NAMED, /* any other text: only the objects of the clients with that name */
};

/* Sets *id for SCOPE_ID only, and not if `id` is NULL. It does not check that a name is valid. */
enum scope_kind client_scope_parse(struct bytes client, uint64_t *id);

/* Whether the field picks out clients by id or name, and so leaves out all that is durable. */
bool client_scope_picks_clients(struct bytes client);

/* Whether the field covers the ephemeral objects of the caller, which has this id and name. */
bool client_scope_has_caller(struct bytes client, uint64_t id, const char *name);

#endif
