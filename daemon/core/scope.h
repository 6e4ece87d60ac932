/*
 * Scopes: whose timers, clocks or pauses a request means.
 *
 * Each owner has its own names, so a name alone does not identify an object. A request's `client`
 * option ("own", "all", or a client's id or name) selects a set of owners, and this module parses
 * that option, iterates over the owners, and looks names up among them.
 */
#ifndef DAEMON_CORE_SCOPE_H
#define DAEMON_CORE_SCOPE_H

#include "common/client_scope.h"
#include "daemon/core/client.h"
#include "proto/target.h"

/* A set of owners. It points to no client, so it stays valid while clients come and go. */
struct scope {
    enum scope_kind kind;
    enum lifetime lifetime; /* unless LIFETIME_ANY, only the owners of objects with this lifetime */
    struct space *space;
    uint64_t id; /* the caller's for SCOPE_OWN, and the one client's for SCOPE_ID */
    char name[LABEL_BYTES_MAX + 1]; /* for SCOPE_NAMED */
};

/*
 * Fills in `scope` from a `client` option; absent text means "own". Refuses and returns false if
 * the text is malformed or matches no client.
 */
bool scope_parse(struct scope *scope, struct client *caller, struct bytes text,
                 struct result *result);

/* Like scope_parse for the target's `client`, and narrows the scope to the target's lifetime. */
bool scope_parse_target(struct scope *scope, struct client *caller, struct target target,
                        struct result *result);

/*
 * Iterate over the owners in a scope by rising id, so the durable owner comes first. scope_after
 * returns the first owner with an id above `id`, which need not exist any more. Both return NULL at
 * the end.
 */
struct client *scope_first(const struct scope *scope);
struct client *scope_after(const struct scope *scope, uint64_t id);

/* Whether the owner is in the scope, or was until it left. */
bool scope_has(const struct scope *scope, const struct client *owner);

#define scope_for_each(owner, scope)                                                               \
    for (struct client * (owner) = scope_first(scope); (owner);                                    \
         (owner) = scope_after(scope, (owner)->id))

/* Tells scope_find how to look up one kind of object, and what to call it in messages. */
struct object_type {
    const char *noun;     /* such as "timer" */
    const char *its_name; /* such as "the timer's name" */
    void *(*find)(struct client *owner, struct bytes name);
};

/*
 * Returns the one object that `target` names. Under "own", the caller's object hides a durable one
 * of the same name. Refuses and returns NULL if no object matches, or if several do.
 */
void *scope_find(struct client *caller, struct target target, const struct object_type *type,
                 struct result *result);

#endif
