#include "daemon/service/fleet/query_queue.h"

void query_queue_init(struct query_queue *queue)
{
    *queue = (struct query_queue){.next_ns = TIME_NEVER};
    list_init(&queue->line);
    list_init(&queue->upkeep_line);
    list_init(&queue->planned);
}

static bool is_upkeep(enum fleet_query_kind kind)
{
    return kind == FLEET_QUERY_PUBLISH || kind == FLEET_QUERY_KEY_LIST ||
           kind == FLEET_QUERY_WANTED_LIST;
}

static void join_line(struct query_queue *queue, struct pending_query *pending)
{
    if (pending->is_planned)
        list_remove(&pending->link);
    pending->is_planned = false;
    list_append_once(is_upkeep(pending->type->kind) ? &queue->upkeep_line : &queue->line,
                     &pending->link);
}

void query_queue_add(struct query_queue *queue, struct pending_query *pending,
                     const struct query_type *type)
{
    pending->type = type;
    if (queue->asker != pending)
        join_line(queue, pending);
}

void query_queue_plan(struct query_queue *queue, struct pending_query *pending,
                      const struct query_type *type, int64_t due_ns)
{
    if (list_is_linked(&pending->link) && (!pending->is_planned || pending->due_ns <= due_ns))
        return;
    pending->type = type;
    pending->is_planned = true;
    pending->due_ns = due_ns;
    list_append_once(&queue->planned, &pending->link);
    queue->next_ns = time_min(queue->next_ns, due_ns);
}

void query_queue_withdraw(struct query_queue *queue, struct pending_query *pending)
{
    list_remove(&pending->link);
    if (queue->asker == pending)
        queue->asker = NULL;
}

void query_queue_advance(struct query_queue *queue, int64_t now_ns)
{
    if (now_ns < queue->next_ns)
        return;
    queue->next_ns = TIME_NEVER;
    list_for_each(pending, &queue->planned, struct pending_query, link) {
        if (pending->due_ns <= now_ns)
            join_line(queue, pending);
        else
            queue->next_ns = time_min(queue->next_ns, pending->due_ns);
    }
}

struct pending_query *query_queue_pop(struct query_queue *queue)
{
    struct pending_query *upkeep = list_first(&queue->upkeep_line, struct pending_query, link);
    struct pending_query *other = list_first(&queue->line, struct pending_query, link);
    struct pending_query *next = upkeep && (queue->is_upkeeps_turn || !other) ? upkeep : other;

    if (!next)
        return NULL;
    list_remove(&next->link);
    queue->is_upkeeps_turn = next == other;
    return next;
}
