/* Requests from several clients, into the real handlers and core, while time passes. */
#include "tests/fuzz/harness/script.h"
#include "tests/fuzz/harness/steps.h"

const ProtobufCMessageDescriptor *const script_type = &fuzz__requests__descriptor;

struct holdings {
    uint64_t timers;
    uint64_t clocks;
    uint64_t tasks;
    uint64_t paused_groups;
    uint64_t rules;
    uint64_t payload_bytes;
};

static struct holdings count_holdings(void)
{
    struct holdings sum = {0};

    list_for_each(space_host, &host.service.space_hosts, struct space_host, link) {
        const struct space *space = space_host->space;

        sum.timers += space->totals.timers;
        sum.clocks += space->totals.clocks;
        sum.tasks += space->queues.tasks.count;
        sum.paused_groups += space->totals.paused_groups;
        sum.rules += space->queues.settings.count;
        sum.payload_bytes += space->totals.payload_bytes;
    }
    return sum;
}

static bool has_jobs(void)
{
    list_for_each(space_host, &host.service.space_hosts, struct space_host, link) {
        if (!list_is_empty(&space_host->space->jobs.all))
            return true;
    }
    return false;
}

/* Once the clients have gone, all that is left is durable, and a restart brings back just that. */
static void check_restart(void)
{
    for (size_t client = 0; client < HOST_CLIENTS; client++)
        host_hang_up(client);
    host_run();

    struct holdings before = count_holdings();
    bool unfinished = has_jobs();

    host_stop(true);
    REQUIRE(host_start());

    struct holdings after = count_holdings();

    REQUIRE(unfinished || memcmp(&before, &after, sizeof before) == 0);
}

void script_play(const void *script)
{
    const Fuzz__Requests *requests = script;

    host_begin();
    REQUIRE(host_start());
    steps_play(requests->steps, requests->n_steps);
    check_restart();
    host_end();
}
