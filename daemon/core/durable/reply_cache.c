#include "daemon/core/durable/reply_cache.h"

#include <stdlib.h>

#include "daemon/core/space.h"

enum {
    IDLE_CAPACITY = 4096
};

static uint32_t hash_key_of(const struct space *space, const uint64_t *key)
{
    return (uint32_t)hash_bytes(space->core->hash_key,
                                (struct bytes){(const char *)key, sizeof *key});
}

struct ledger *ledger_find(const struct space *space, uint64_t key)
{
    struct table_node *node = table_find(&space->ledger_index, hash_key_of(space, &key));

    while (node && container_of(node, struct ledger, node)->key != key)
        node = table_find_next(node);
    return node ? container_of(node, struct ledger, node) : NULL;
}

static void start_waiting(struct ledger *ledger)
{
    ledger->expiry_ns = ledger->space->now.real_ns + LEDGER_KEEP_NS;
    list_move_to_back(&ledger->space->away_ledgers, &ledger->away_link);
}

struct ledger *ledger_get(struct space *space, uint64_t key)
{
    struct ledger *ledger = ledger_find(space, key);

    if (ledger ||
        !(ledger = headroom_allocate(&space->core->headroom, DEMAND_TRAFFIC, sizeof *ledger)))
        return ledger;
    *ledger = (struct ledger){.space = space, .key = key};
    table_insert(&space->ledger_index, &ledger->node, hash_key_of(space, &key));
    list_append(&space->ledgers, &ledger->link);
    list_init(&ledger->away_link);
    list_init(&ledger->change_link);
    start_waiting(ledger);
    return ledger;
}

void ledger_attach(struct ledger *ledger, struct client *client)
{
    list_remove(&ledger->away_link);
    ledger->client = client;
    client->ledger = ledger;
}

static void part_from_client(struct ledger *ledger)
{
    if (ledger->client)
        ledger->client->ledger = NULL;
    ledger->client = NULL;
}

void ledger_detach(struct ledger *ledger)
{
    part_from_client(ledger);
    if (ledger->first == ledger->end && !ledger->job)
        ledger_free(ledger);
    else
        start_waiting(ledger);
}

void ledger_free(struct ledger *ledger)
{
    if (ledger->stored)
        changes_note(&ledger->space->changes, CHANGE_LEDGER_DELETE, ledger);
    if (ledger->job)
        ledger->job->ledger = NULL;
    part_from_client(ledger);
    ledger_acknowledge(ledger, UINT64_MAX);
    table_remove(&ledger->space->ledger_index, &ledger->node);
    list_remove(&ledger->link);
    list_remove(&ledger->away_link);
    list_remove(&ledger->change_link);
    free(ledger->receipts);
    free(ledger);
}

void ledger_acknowledge(struct ledger *ledger, uint64_t seq)
{
    if (seq > ledger->acknowledged)
        ledger->acknowledged = seq;
    while (ledger->first < ledger->end && ledger->receipts[ledger->first].seq <= seq)
        free(ledger->receipts[ledger->first++].message);
    if (ledger->unwritten < ledger->first)
        ledger->unwritten = ledger->first;
    if (ledger->first == ledger->end && ledger->capacity > IDLE_CAPACITY && !ledger->job) {
        free(ledger->receipts);
        ledger->receipts = NULL;
        ledger->first = ledger->unwritten = ledger->end = ledger->capacity = 0;
    }
}

/* The index of the first receipt that is not before `seq`. */
static size_t position_of(const struct ledger *ledger, uint64_t seq)
{
    size_t low = ledger->first;
    size_t high = ledger->end;

    if (low < high && ledger->receipts[high - 1].seq < seq)
        return high;
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (ledger->receipts[middle].seq < seq)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct receipt *ledger_receipt(const struct ledger *ledger, uint64_t seq)
{
    size_t index = position_of(ledger, seq);

    return index < ledger->end && ledger->receipts[index].seq == seq ? &ledger->receipts[index]
                                                                     : NULL;
}

bool ledger_reserve(struct ledger *ledger, struct result *result)
{
    size_t count = ledger->end - ledger->first;

    if (count >= RECEIPTS_MAX)
        return REFUSE(result, STATUS_LIMIT, "too many answers have not been acknowledged");
    if (ledger->end < ledger->capacity)
        return true;
    if (ledger->first > count) {
        memcpy(ledger->receipts, ledger->receipts + ledger->first,
               count * sizeof *ledger->receipts);
        ledger->unwritten -= ledger->first;
        ledger->end = count;
        ledger->first = 0;
        return true;
    }

    size_t capacity = 2 * ledger->capacity + 4;
    struct receipt *receipts;

    while (!(receipts = realloc(ledger->receipts, capacity * sizeof *receipts))) {
        if (!headroom_draw(&ledger->space->core->headroom, DEMAND_TRAFFIC))
            return REFUSE_NO_MEMORY(result);
    }
    ledger->receipts = receipts;
    ledger->capacity = capacity;
    return true;
}

/*
 * A receipt does not ask for a batch. It only has to be on disk no later than the client's next
 * durable change, and it goes into whichever batch comes first.
 */
void ledger_add(struct ledger *ledger, uint64_t seq, bool ephemeral, const struct result *result)
{
    size_t index = position_of(ledger, seq);
    struct receipt *receipt = &ledger->receipts[index];

    if (seq <= ledger->acknowledged || (index < ledger->end && receipt->seq == seq))
        return;
    memmove(receipt + 1, receipt, (ledger->end++ - index) * sizeof *receipt);
    *receipt = (struct receipt){
        .seq = seq,
        .answer = result->answer,
        .message = result->answer.status == STATUS_OK
                       ? NULL
                       : headroom_copy_text(&ledger->space->core->headroom, DEMAND_TRAFFIC,
                                            bytes_of(result->message)),
        .ephemeral = ephemeral,
    };
    if (ledger->unwritten > index)
        ledger->unwritten = index;
    if (ledger->space->changes.record)
        list_append_once(&ledger->space->changes.ledgers, &ledger->change_link);
}

void ledger_end_request(struct ledger *ledger, uint64_t seq, bool ephemeral,
                        const struct result *result)
{
    struct job *job = ledger->client->job;

    if (job) {
        job->ledger = ledger;
        ledger->job = job;
        ledger->job_seq = seq;
        ledger->job_is_ephemeral = ephemeral;
    } else if (result->answer.status != STATUS_WAIT) {
        ledger_add(ledger, seq, ephemeral, result);
    }
}

void ledger_record(struct ledger *ledger)
{
    list_remove(&ledger->change_link);
    if (ledger->unwritten == ledger->end)
        return;
    changes_note(&ledger->space->changes, CHANGE_LEDGER_PUT, ledger);
    ledger->unwritten = ledger->end;
    ledger->stored = true;
}

int64_t ledgers_next_expiry(const struct space *space)
{
    const struct ledger *oldest = list_first(&space->away_ledgers, struct ledger, away_link);

    return oldest ? oldest->expiry_ns : TIME_NEVER;
}

void ledgers_expire(struct space *space, int budget)
{
    for (; budget > 0 && ledgers_next_expiry(space) <= space->now.real_ns; budget--) {
        ledger_free(list_first(&space->away_ledgers, struct ledger, away_link));
        space->core->forgotten_id = space_next_id(space);
    }
}
