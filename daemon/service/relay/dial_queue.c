/*
 * Limits how many links to one target are being dialled at once. After a fail-over, thousands of
 * guests come back together. If all dialled at once, each handshake would take so long that one
 * side or the other gave it up. Each target has its own queue, so one that is frozen delays no
 * other. Targets are told apart by address, since a fleet's daemons may share one certificate.
 */
#include <stdlib.h>

#include "daemon/service/session.h"

struct dial_queue {
    struct list link;    /* in the service's `relays.dial_queues` */
    int dialling;        /* the queue is freed when this is 0 */
    struct list waiting; /* the relays that are queued */
    char address[];      /* of the target; "" for the upstream */
};

static struct dial_queue *get_queue(struct list *queues, const char *address)
{
    list_for_each(queue, queues, struct dial_queue, link) {
        if (strcmp(queue->address, address) == 0)
            return queue;
    }

    size_t address_size = strlen(address) + 1;
    struct dial_queue *queue = calloc(1, sizeof *queue + address_size);

    if (queue) {
        memcpy(queue->address, address, address_size);
        list_init(&queue->waiting);
        list_append(queues, &queue->link);
    }
    return queue;
}

static void start_dialling(struct relay *relay)
{
    list_remove(&relay->queue_link);
    relay->queue->dialling++;
    relay->state = RELAY_DIALLING;
    heartbeat_restart(&relay->heartbeat);
    session_wake(relay->session);
}

bool dial_queue_join(struct relay *relay)
{
    relay->queue = get_queue(&relay->session->service->relays.dial_queues,
                             relay->address ? relay->address : "");
    if (!relay->queue)
        return false;
    relay->state = RELAY_QUEUED;
    list_append(&relay->queue->waiting, &relay->queue_link);
    if (relay->queue->dialling < RELAY_DIALS_MAX)
        start_dialling(relay);
    return true;
}

struct relay *dial_queue_first(const struct dial_queue *queue)
{
    return list_first(&queue->waiting, struct relay, queue_link);
}

void dial_queue_leave(struct relay *relay)
{
    struct dial_queue *queue = relay->queue;

    relay->queue = NULL;
    list_remove(&relay->queue_link);
    if (!queue || relay->state == RELAY_QUEUED)
        return;
    if (dial_queue_first(queue))
        start_dialling(dial_queue_first(queue));
    if (--queue->dialling == 0) {
        list_remove(&queue->link);
        free(queue);
    }
}
