#include "daemon/io/net/resolver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/core/result.h"

/* It is freed when it has no user, and no thread has it. */
struct name_lookup {
    struct resolver *resolver;
    struct list link; /* in `unanswered`, while the background has `call` */
    struct list users;

    struct background_call call;
    int error;
    struct addrinfo *addresses;
    uint16_t port;
    char host[];
};

static void resolve(struct name_lookup *lookup, int flags)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV | flags};
    char port[sizeof "65535"];

    snprintf(port, sizeof port, "%u", lookup->port);
    lookup->error = getaddrinfo(lookup->host, port, &hints, &lookup->addresses);
}

static void free_if_unused(struct name_lookup *lookup)
{
    if (!list_is_empty(&lookup->users) ||
        (list_is_linked(&lookup->link) &&
         !background_withdraw(lookup->resolver->background, &lookup->call)))
        return;
    list_remove(&lookup->link);
    if (lookup->addresses)
        freeaddrinfo(lookup->addresses);
    free(lookup);
}

static void run(struct background_call *call)
{
    resolve(container_of(call, struct name_lookup, call), 0);
}

static void finish(struct background_call *call)
{
    struct name_lookup *lookup = container_of(call, struct name_lookup, call);

    list_remove(&lookup->link);
    list_for_each(user, &lookup->users, struct resolver_user, link)
        user->on_answer(user, lookup->addresses,
                        lookup->error ? gai_strerror(lookup->error) : NULL);
    free_if_unused(lookup);
}

static void join(struct name_lookup *lookup, struct resolver_user *user)
{
    user->lookup = lookup;
    list_append(&lookup->users, &user->link);
}

void resolver_ask(struct resolver *resolver, struct resolver_user *user, const char *host,
                  uint16_t port)
{
    list_for_each(lookup, &resolver->unanswered, struct name_lookup, link) {
        if (lookup->port == port && strcmp(lookup->host, host) == 0) {
            join(lookup, user);
            return;
        }
    }

    size_t host_size = strlen(host) + 1;
    struct name_lookup *lookup = malloc(sizeof *lookup + host_size);

    if (!lookup) {
        user->on_answer(user, NULL, NO_MEMORY_MESSAGE);
        return;
    }
    *lookup = (struct name_lookup){
        .resolver = resolver, .call = {.run = run, .finish = finish}, .port = port};
    memcpy(lookup->host, host, host_size);
    list_init(&lookup->link);
    list_init(&lookup->users);
    join(lookup, user);
    resolve(lookup, AI_NUMERICHOST);
    user->is_numeric = lookup->error == 0;
    if (user->is_numeric)
        user->on_answer(user, lookup->addresses, NULL);
    else if (background_submit(resolver->background, &lookup->call))
        list_append(&resolver->unanswered, &lookup->link);
    else
        user->on_answer(user, NULL, BACKGROUND_NO_THREAD);
}

void resolver_leave(struct resolver_user *user)
{
    if (!user->lookup)
        return;
    list_remove(&user->link);
    free_if_unused(user->lookup);
}
