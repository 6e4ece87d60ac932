#include "daemon/service/low_memory.h"

#include "daemon/service/log.h"

#define WARNING_INTERVAL_NS (60 * NS_PER_SECOND)

/* Less than they take, so that no more is thought free than is. */
enum {
    OBJECT_BYTES = 128
};

/* What a client restores after a reconnect had been accepted before. */
static const enum demand demands[] = {[MEMORY_PASSES] = DEMAND_TRAFFIC,
                                      [MEMORY_KEEPS] = DEMAND_TRAFFIC,
                                      [MEMORY_RESTORES] = DEMAND_UPKEEP,
                                      [MEMORY_GROWS] = DEMAND_GROWTH};

/* A refused request has changed nothing, so it can be tried again. */
void shortage_apply(struct call *call)
{
    struct headroom *headroom = &call->session->service->core.headroom;
    enum memory_class memory = operation_memory_class(call->request);
    enum demand demand = demands[memory];

    if (!headroom_allows(headroom, demand) && memory != MEMORY_PASSES) {
        (void)REFUSE_NO_MEMORY(call->result);
        return;
    }
    do
        call->handler->apply(call);
    while (headroom_retry(headroom, demand, call->result));
}

static uint64_t estimate_load(const struct service *service)
{
    uint64_t load = 0;

    list_for_each(space_host, &service->space_hosts, struct space_host, link) {
        const struct space *space = space_host->space;

        load += space->totals.payload_bytes +
                OBJECT_BYTES * (space->totals.timers + space->totals.clocks + space->tasks.count +
                                space->rules.count + space->once_keys.count);
    }
    return load;
}

static void warn(struct service *service)
{
    int64_t now_ns = service_now(service).real_ns;

    if (now_ns < service->next_memory_warning_ns)
        return;
    service->next_memory_warning_ns = now_ns + WARNING_INTERVAL_NS;
    log_warning("out of memory: refusing new timers, tasks and clocks until some have ended");
}

void shortage_tend(struct service *service)
{
    struct headroom *headroom = &service->core.headroom;

    if (headroom->lacking == 0 && !headroom->strained)
        return;
    /* What was drawn for a commit stays free until that has been tried again. */
    if (!service->committer.no_memory)
        headroom_refill(headroom);
    headroom_note_load(headroom, estimate_load(service));
    if (headroom->strained || !headroom_allows(headroom, DEMAND_GROWTH))
        warn(service);
    headroom->strained = false;
}

void shortage_prepare(struct service *service, size_t bytes)
{

    headroom_init(&service->core.headroom, &service->pool, bytes);
    shortage_tend(service);
}
