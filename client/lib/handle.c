#include "client/lib/handle.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

/*
 * The library's only global state. `generation` is higher in a child than in its parent. It changes
 * only in a new child, which has a single thread, so it needs no lock.
 */
static unsigned generation;
static int registration_error;

static void count_fork(void)
{
    generation++;
}

static void register_handler(void)
{
    registration_error = pthread_atfork(NULL, NULL, count_fork);
}

bool handle_note_process(timerd *td)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, register_handler);
    td->generation = generation;
    return registration_error == 0;
}

bool handle_is_inherited(const timerd *td)
{
    return td->generation != generation;
}

int check_process(timerd *td)
{
    if (!handle_is_inherited(td))
        return 0;
    return FAIL(td, ECHILD,
                "the handle belongs to the process that opened it: open another after fork");
}

void note_error(timerd *td, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(td->last_error, sizeof td->last_error, format, arguments);
    va_end(arguments);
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

void *record_find(const timerd *td, enum record_kind kind, uint64_t tag)
{
    struct table_node *node = table_find(&td->records, hash_id(tag));

    while (node && ((struct record *)node)->tag != tag)
        node = table_find_next(node);
    return node && node->flags == kind ? node : NULL;
}

void handle_unlink(timerd *td, struct list *link)
{
    if (td->reconnect.next == link)
        td->reconnect.next = link->next;
    list_remove(link);
}
