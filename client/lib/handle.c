#include "client/lib/handle.h"

#include <stdarg.h>
#include <stdio.h>

#include "client/lib/api/arguments.h"
#include "client/lib/link/link.h"
#include "client/lib/link/once_key.h"
#include "client/lib/link/outbox.h"
#include "client/lib/loop/dispatch.h"
#include "client/lib/mirror/clocks.h"
#include "client/lib/mirror/held_fires.h"
#include "client/lib/mirror/lease_renewal.h"
#include "client/lib/mirror/subscription.h"
#include "client/lib/mirror/tasks.h"
#include "client/lib/mirror/timers.h"

#define CLOSE_WAIT_NS NS_PER_SECOND

const char *timerd_version(void)
{
    return PACKAGE_VERSION;
}

void note_error(timerd *td, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(td->last_error, sizeof td->last_error, format, arguments);
    va_end(arguments);
}

timerd_request timerd_space_remove(timerd *td)
{
    Timerd__RemoveSpace message = TIMERD__REMOVE_SPACE__INIT;

    return outbox_submit(td, REQUEST(REMOVE_SPACE, remove_space, &message), false);
}

timerd_request timerd_space_release(timerd *td)
{
    Timerd__ReleaseSpace message = TIMERD__RELEASE_SPACE__INIT;

    return outbox_submit(td, REQUEST(RELEASE_SPACE, release_space, &message), false);
}

const char *timerd_last_error(const timerd *td)
{
    return td->last_error;
}

void record_insert(timerd *td, struct record *record, enum record_kind kind, uint64_t tag)
{
    record->tag = tag;
    record->node.flags = (uint8_t)kind;
    table_insert(&td->records, &record->node, hash_id(tag));
}

void record_remove(timerd *td, struct record *record)
{
    table_remove(&td->records, &record->node);
}

struct record *record_find(const timerd *td, enum record_kind kind, uint64_t tag)
{
    struct table_node *node = table_find(&td->records, hash_id(tag));

    while (node && ((struct record *)node)->tag != tag)
        node = table_find_next(node);
    return node && node->flags == kind ? (struct record *)node : NULL;
}

/* Calls `visit` on each name tree of the handle. */
static void each_tree(timerd *td, void (*visit)(struct name_tree *, struct hash_key),
                      struct hash_key key)
{
    struct name_tree *trees[] = {
        &td->held_fires.by_timer, &td->held_fires.by_clock, &td->held_fires.clock_claims,
        &td->held_fires.claims,   &td->held_fires.flags,    &td->clocks.own,
        &td->tasks.serves,        &td->clocks.durable,      &td->watches[0],
        &td->watches[1],          &td->watches[2]};

    for (size_t i = 0; i < sizeof trees / sizeof(struct name_tree *); i++)
        visit(trees[i], key);
}

static void free_tree(struct name_tree *tree, struct hash_key key)
{
    (void)key;
    name_tree_free(tree);
}

static void init_members(timerd *td)
{
    struct list *lists[] = {
        &td->timers.live,          &td->timers.ended,        &td->timers.finishing,
        &td->held_fires.to_review, &td->tasks.subscriptions, &td->tasks.pushes,
        &td->tasks.ended_pushes,   &td->tasks.in_hand,       &td->tasks.undispatched,
        &td->listings.all,         &td->listings.waiting,    &td->tasks.revoked,
        &td->clocks.all,           &td->once.retries,        &td->clocks.idle,
        &td->held_fires.restoring,
    };
    struct hash_key key;

    for (size_t i = 0; i < sizeof lists / sizeof(struct list *); i++)
        list_init(lists[i]);
    system_random(&key, sizeof key);
    each_tree(td, name_tree_init, key);
    td->timers.key = key;
    snprintf(td->timers.unnamed_prefix, sizeof td->timers.unnamed_prefix, "%011llx",
             (unsigned long long)(hash_bytes(key, bytes_of("unnamed")) >> 20));
    td->reconnect.session = hash_bytes(key, bytes_of("session")) | 1;
    td->generation = fork_generation();
    td->link.fd = -1;
    td->poller.fd = -1;
}

void handle_free(timerd *td)
{
    if (td->link.fd >= 0)
        (handle_is_inherited(td) ? fork_close_inherited : transport_close)(td->link.fd);
    poller_close(&td->poller);
    name_walk_stop(&td->reconnect.flags);
    subscriptions_free(td);
    lease_renewal_free(td);
    once_free(td);
    held_fires_free(td);
    clocks_free(td);
    each_tree(td, free_tree, (struct hash_key){0});
    table_free(&td->records);
    table_free(&td->timers.by_name);
    table_free(&td->tasks.by_id);
    if (td->pulled)
        delivery_release(td->pulled);
    free(td->pulled);
    pool_free(&td->timers.pool);
    message_release(td->message);
    arena_free(&td->scratch);
    buffer_free(&td->link.input);
    buffer_free(&td->reconnect.bytes);
    outbox_free(&td->outbox);
    free(td);
}

static int take_names(timerd *td, const timerd_options *options)
{
    const char *space = options->space ? options->space : "default";
    const char *name = options->name ? options->name : system_program_name();

    if (!options->name && name_check_client(bytes_of(name)))
        name = "unnamed";
    if (name_check_space(bytes_of(space)) || name_check_client(bytes_of(name)))
        return -EINVAL;
    snprintf(td->space, sizeof td->space, "%s", space);
    snprintf(td->name, sizeof td->name, "%s", name);
    return 0;
}

int timerd_open(timerd **td, const timerd_options *options)
{
    timerd *handle = calloc(1, sizeof *handle);
    timerd_options known;

    *td = NULL;
    if (!handle)
        return -ENOMEM;
    init_members(handle);

    int error = READ_OPTIONS(handle, known, options);

    if (error == 0)
        error = fork_start_counting();
    if (error == 0)
        error = take_names(handle, &known);
    if (error == 0)
        error = clocks_init(handle);
    if (error == 0) {
        handle->on_error = known.on_error;
        handle->on_link = known.on_link;
        handle->data = known.data;
        handle->only_looks = known.only_looks;
        outbox_init(&handle->outbox, known.buffer_bytes);
        error =
            link_open(handle, known.socket, known.patience ? value_of(known.patience) : TIME_NEVER);
    }
    if (error < 0)
        handle_free(handle);
    else
        *td = handle;
    return error;
}

int timerd_close(timerd *td)
{
    if (!td || td->closing)
        return 0;
    td->closing = true;
    /* Then all that is open ends here, with no request and no callback. */
    if (handle_is_inherited(td))
        link_abandon(td, "the handle belongs to another process");
    timers_finish_all(td);
    /* In this order, so that what is released does not come straight back. */
    serves_stop_all(td);
    tasks_release_all(td);
    return dispatch_close(td, CLOSE_WAIT_NS);
}
