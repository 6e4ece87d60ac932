#include "daemon/core/clock/clock_settle.h"

#include "daemon/core/inspect/why.h"

enum {
    IDS_PER_COUNT = 4096
};

/* Whoever has a timer on or below a clock has a lane on it. */
void settling_begin(struct client *client, const struct clock *clock)
{
    client->settling.next_id = client->settling.end_id = client->space->core->next_id;
    list_for_each(lane, &clock->lanes, struct lane, clock_link)
        lane->client->has_fired = false;
}

void settling_end(struct client *client, const struct clock *clock)
{
    client->settling.end_id = client->space->core->next_id;
    list_for_each(lane, &clock->lanes, struct lane, clock_link) {
        struct client *other = lane->client;

        if (other != client && other->has_fired && other->answers_probes) {
            other->probe = space_next_id(client->space);
            client_emit(other, &(struct event){.type = EVENT_PROBE, .probe = other->probe});
        }
    }
}

void settling_note_probed(struct client *client, uint64_t probe)
{
    if (probe == client->probe)
        client->probe = 0;
}

/* A handler may push through any client, so all work that was pushed since counts as theirs. */
static bool follows_from_step(const struct settling *settling, const struct task *task)
{
    return task->has_origin ? task->alarm.id < settling->end_id : task->kind == TASK_WORK;
}

/* Tasks are found by trying the ids that were given out since the step began. */
static bool has_open_task(struct client *client)
{
    struct settling *settling = &client->settling;
    uint64_t end_id = settling->end_id;

    if (end_id != 0 && client->space->last_pushed_id >= end_id)
        end_id = client->space->last_pushed_id + 1;
    for (int i = 0; i < IDS_PER_COUNT && settling->next_id < end_id; i++) {
        const struct task *task = task_find(client->space, settling->next_id);

        if (task && follows_from_step(settling, task) && cause_is_only_work(task))
            break;
        settling->next_id++;
    }
    return settling->next_id < end_id;
}

uint64_t settling_count_open(struct client *client)
{
    uint64_t count = has_open_task(client);

    list_for_each(other, &client->space->clients, struct client, link)
        count += other->probe != 0 && other->probe >= client->settling.end_id;
    return count;
}
