#include "daemon/service/low_memory.h"

#include <inttypes.h>
#include <sys/param.h>

#include "daemon/service/log.h"
#include "daemon/service/session.h"

#define WARNING_INTERVAL_NS (60 * NS_PER_SECOND)

enum {
    /* Measuring the footprint is a system call, so most turns go without. */
    UNMEASURED_TURNS_MAX = 64,
    /* A client whose buffers are smaller than this is never dropped for them. */
    SMALL_BUFFERS_BYTES = 16 << 10,
    LARGEST_BUFFERS_BYTES = 64 << 20,
    /* However small the budget is, the buffers of all clients together may take this much. */
    FAIR_BUFFERS_BYTES = 2 << 20,
};

static uint64_t excess(uint64_t amount, uint64_t allowed)
{
    return amount > allowed ? amount - allowed : 0;
}

/*
 * The default is half of what is available. Of the other half, the purposes above MEMORY_FOR_GROWTH
 * may take half and holes in the heap a quarter. The rest is for what a single turn can add.
 */
void low_memory_configure(struct service *service)
{
    const struct memory_meter *meter = service->low_memory.meter;
    struct memory_budget *budget = &service->core.memory;

    if (!meter)
        return;

    uint64_t safe = CONFIG_MEMORY_MIN + excess(meter->available() / 2, CONFIG_MEMORY_MIN);
    uint64_t wanted = service->config->memory_bytes;

    budget->limit = wanted == CONFIG_UNLIMITED ? 0 : wanted > 0 ? wanted : safe;
    /* Capped, or each restart of a full daemon would raise the levels further. */
    budget->overdraft = excess(MIN(memory_allocated(budget), safe), budget->limit);
    budget->fragmented = 0;
    service->low_memory.peak_footprint = meter->footprint();
}

void low_memory_start(struct service *service, const struct memory_meter *meter)
{
    service->low_memory.meter = meter;
    service->core.memory.allocated = meter->allocated;
    service->core.memory.pool = &service->pool;
    low_memory_configure(service);
}

/*
 * What is freed leaves holes, which still belong to the process. They count as free, since new
 * things usually fit in them. But a footprint that reaches a new peak shows that the present holes
 * are of no use. Those beyond a quarter of the budget then count as used, until they are filled or
 * given back. Holes that are made later count as free again, so ending things always makes room.
 */
static void measure_fragmentation(struct service *service)
{
    struct low_memory *state = &service->low_memory;
    struct memory_budget *budget = &service->core.memory;

    /* Only the pool can use its empty regions, and the next things may be too large for it. */
    if (state->footprint > budget->limit / 2)
        pool_trim(&service->pool);
    state->footprint = state->meter->footprint();
    state->allocated = memory_allocated(budget);
    state->unmeasured_turns = 0;

    uint64_t holes = excess(state->footprint, state->allocated + budget->limit / 4);

    if (state->footprint > state->peak_footprint) {
        state->peak_footprint = state->footprint;
        budget->fragmented = holes;
        if (state->tried_bytes > 0)
            state->misfit_bytes = state->tried_bytes / 2 + 1;
        state->tried_bytes = 0;
    } else {
        budget->fragmented = MIN(budget->fragmented, holes);
    }
}

/* Each try that makes the footprint grow halves the size for the next, so few tries can fail. */
bool low_memory_try_holes(struct service *service, size_t bytes)
{
    struct low_memory *state = &service->low_memory;
    const struct memory_budget *budget = &service->core.memory;

    if (memory_allows(budget, MEMORY_FOR_GROWTH) || !memory_allows(budget, MEMORY_FOR_FIRES) ||
        memory_allocated(budget) >= budget->limit ||
        (state->misfit_bytes > 0 && bytes >= state->misfit_bytes))
        return false;
    state->tried_bytes = MAX(state->tried_bytes, bytes);
    return true;
}

static void warn(struct service *service)
{
    const struct memory_budget *budget = &service->core.memory;
    int64_t now_ns = service_now(service).real_ns;

    if (now_ns < service->low_memory.next_warning_ns)
        return;
    service->low_memory.next_warning_ns = now_ns + WARNING_INTERVAL_NS;
    log_warning("the daemon has reached its limit, memory = %" PRIu64
                ": refusing new timers, tasks and clocks until some have ended%s",
                budget->limit,
                memory_allows(budget, MEMORY_FOR_FIRES) ? "" : "; durable timers wait to fire");
}

/*
 * Drops the session if its buffers take at least `bytes` and that memory is needed. Returns what
 * they take afterwards.
 */
static size_t drop_if_large(struct session *session, size_t bytes)
{
    buffer_trim(&session->io.input, 0);
    buffer_trim(&session->io.output, 0);

    size_t held = session->io.input.capacity + session->io.output.capacity +
                  commit_wait_size(&session->reply.waiting);

    if (held < bytes || memory_allows(&session->service->core.memory, MEMORY_FOR_BUFFERS))
        return held;
    session_drop(session, "its messages take too much of the daemon's memory");
    session_note_write_closed(session);
    buffer_free(&session->io.input);
    buffer_free(&session->io.output);
    return 0;
}

/*
 * Each client's buffers are bounded, but their sum over thousands of clients is not. This drops the
 * clients with the largest buffers first, and none if buffers are not what takes the memory.
 */
static void drop_largest_sessions(struct service *service)
{
    uint64_t held = UINT64_MAX;

    for (size_t bytes = LARGEST_BUFFERS_BYTES;
         bytes >= SMALL_BUFFERS_BYTES && held > service->core.memory.limit / 8 + FAIR_BUFFERS_BYTES;
         bytes /= 4) {
        held = 0;
        list_for_each(session, &service->awaiting_hello, struct session, io.deadline_link)
            held += drop_if_large(session, bytes);
        list_for_each(host, &service->space_hosts, struct space_host, link) {
            list_for_each(session, &host->members, struct session, member_link)
                held += drop_if_large(session, bytes);
        }
    }
}

void low_memory_turn(struct service *service)
{
    struct low_memory *state = &service->low_memory;
    struct memory_budget *budget = &service->core.memory;

    if (budget->limit == 0)
        return;
    if (++state->unmeasured_turns == UNMEASURED_TURNS_MAX || state->footprint > budget->limit ||
        memory_allocated(budget) > state->allocated + budget->limit / 64)
        measure_fragmentation(service);
    if (memory_allows(budget, MEMORY_FOR_GROWTH)) {
        budget->overdraft = 0;
        state->tried_bytes = state->misfit_bytes = 0;
        return;
    }
    warn(service);
    if (!memory_allows(budget, MEMORY_FOR_BUFFERS))
        drop_largest_sessions(service);
}
