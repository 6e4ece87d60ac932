/* Whose timers, clocks or pauses a request means: its `client` option. */
#ifndef DAEMON_CORE_SCOPE_H
#define DAEMON_CORE_SCOPE_H

#include "common/client_scope.h"
#include "daemon/core/client.h"
#include "proto/target.h"

struct scope {
    enum scope_kind kind;
    enum lifetime lifetime; /* leaves out the owners of the other lifetime */
    struct space *space;
    uint64_t id; /* of the caller, or of the one client */
    char name[LABEL_BYTES_MAX + 1];
};

/* Refuses text that is malformed, or that matches no client. */
bool scope_parse(struct scope *scope, struct client *caller, struct bytes text,
                 struct result *result);

/* The same for a target's `client`, narrowed to the target's lifetime. */
bool scope_parse_target(struct scope *scope, struct client *caller, struct target target,
                        struct result *result);

/* The owners in it, by id: the durable one comes first. NULL at the end. */
struct client *scope_first(const struct scope *scope);
struct client *scope_after(const struct scope *scope, uint64_t id);

#define scope_for_each(owner, scope)                                                               \
    for (struct client * (owner) = scope_first(scope); (owner);                                    \
         (owner) = scope_after(scope, (owner)->id))

/* A kind of thing that owners have by name. */
struct object_type {
    const char *noun;
    const char *its_name; /* for messages: "the timer's name" */
    void *(*find)(struct client *owner, struct bytes name);
};

/* The one thing that `target` names. Refuses, and returns NULL, if there are none or several. */
void *scope_find(struct client *caller, struct target target, const struct object_type *type,
                 struct result *result);

#endif
