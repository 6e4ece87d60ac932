#include "daemon/core/scope.h"

#include <inttypes.h>
#include <stdio.h>

#include "daemon/core/space.h"

bool scope_parse(struct scope *scope, struct client *caller, struct bytes text,
                 struct result *result)
{
    scope->lifetime = LIFETIME_ANY;
    scope->space = caller->space;
    scope->id = caller->id;
    scope->kind = client_scope_parse(text, &scope->id);
    if (scope->kind == SCOPE_OWN || scope->kind == SCOPE_ALL)
        return true;
    if (scope->kind == SCOPE_NAMED) {
        const char *fault = name_check_client(text);

        if (fault)
            return REFUSE(result, STATUS_INVALID, "the client's name %s", fault);
        snprintf(scope->name, sizeof scope->name, "%.*s", BYTES_ARG(text));
    }
    return scope_first(scope) ||
           REFUSE(result, STATUS_NOT_FOUND, "no client '%.*s' is connected", BYTES_ARG(text));
}

static bool reaches_durable(const struct scope *scope)
{
    return (scope->kind == SCOPE_OWN || scope->kind == SCOPE_ALL) &&
           scope->lifetime != LIFETIME_EPHEMERAL;
}

bool scope_parse_target(struct scope *scope, struct client *caller, struct target target,
                        struct result *result)
{
    if (!scope_parse(scope, caller, target.client, result))
        return false;
    scope->lifetime = target.lifetime;
    return target.lifetime != LIFETIME_DURABLE || reaches_durable(scope) ||
           REFUSE(result, STATUS_INVALID,
                  "what is durable belongs to no client, so it cannot be that of '%.*s'",
                  BYTES_ARG(target.client));
}

struct client *scope_first(const struct scope *scope)
{
    return reaches_durable(scope) ? &scope->space->durable : scope_after(scope, 0);
}

struct client *scope_after(const struct scope *scope, uint64_t id)
{
    struct list *clients = &scope->space->clients.all;

    if (scope->lifetime == LIFETIME_DURABLE)
        return NULL;
    if (scope->kind == SCOPE_OWN || scope->kind == SCOPE_ID)
        return scope->id > id ? client_find(scope->space, scope->id) : NULL;

    struct client *previous = client_find(scope->space, id);
    struct list *link = previous ? previous->link.next : clients->next;

    for (; link != clients; link = link->next) {
        struct client *client = container_of(link, struct client, link);

        if (client->id > id && (scope->kind == SCOPE_ALL || strcmp(client->name, scope->name) == 0))
            return client;
    }
    return NULL;
}

bool scope_has(const struct scope *scope, const struct client *owner)
{
    if (client_is_durable(owner))
        return reaches_durable(scope);
    if (scope->lifetime == LIFETIME_DURABLE)
        return false;
    if (scope->kind == SCOPE_NAMED)
        return strcmp(owner->name, scope->name) == 0;
    return scope->kind == SCOPE_ALL || owner->id == scope->id;
}

static void refuse_several(const struct scope *scope, struct bytes name,
                           const struct object_type *type, struct result *result)
{
    char owners[MESSAGE_SIZE / 2] = "";
    size_t used = 0;
    size_t count = 0;

    scope_for_each(owner, scope) {
        if (!type->find(owner, name))
            continue;

        const char *comma = count++ > 0 ? ", " : "";
        size_t room = sizeof owners - used;

        if (room < LABEL_BYTES_MAX + 32)
            snprintf(owners + used, room, " and more");
        else if (client_is_durable(owner))
            used += (size_t)snprintf(owners + used, room, "a durable one");
        else
            used += (size_t)snprintf(owners + used, room, "%sclient %" PRIu64 " (%s)", comma,
                                     owner->id, owner->name);
    }
    result_refuse(result, STATUS_CONFLICT, "%zu %ss are named '%.*s'; say whose is meant: %s",
                  count, type->noun, BYTES_ARG(name), owners);
}

void *scope_find(struct client *caller, struct target target, const struct object_type *type,
                 struct result *result)
{
    static const char *const adjectives[] = {
        [LIFETIME_ANY] = "", [LIFETIME_EPHEMERAL] = "ephemeral ", [LIFETIME_DURABLE] = "durable "};
    struct scope scope;
    void *found = NULL;

    if (!check_name(result, type->its_name, target.name) ||
        !scope_parse_target(&scope, caller, target, result))
        return NULL;
    if (scope.kind == SCOPE_OWN && scope.lifetime == LIFETIME_ANY) {
        found = type->find(caller, target.name);
        if (!found)
            found = type->find(&caller->space->durable, target.name);
    } else {
        scope_for_each(owner, &scope) {
            void *object = type->find(owner, target.name);

            if (object && found) {
                refuse_several(&scope, target.name, type, result);
                return NULL;
            }
            found = object ? object : found;
        }
    }
    if (!found)
        result_refuse(result, STATUS_NOT_FOUND, "there is no %s%s '%.*s'",
                      adjectives[scope.lifetime], type->noun, BYTES_ARG(target.name));
    return found;
}
