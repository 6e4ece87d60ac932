#include "daemon/service/low_memory.h"

#include <inttypes.h>
#include <sys/param.h>

#include "daemon/service/log.h"
#include "daemon/service/session.h"

#define WARNING_INTERVAL_NS (60 * NS_PER_SECOND)

enum {
    /* Measuring the footprint is a system call, so most turns go without. */
    UNMEASURED_TURNS_MAX = 64,
    /* A daemon that holds nearly all that is available still needs to fire and take a worker. */
    MARGIN_STEP_MIN = 256 << 10,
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
 * A normal margin ends below 150% of the limit, which leaves a quarter for holes in the heap and a
 * quarter for what a single turn can add. A margin that starts higher gets smaller steps, so that
 * it stays below 175% of the default limit, however often a full daemon is restarted.
 */
void low_memory_place_margin(struct service *service)
{
    struct memory_budget *budget = &service->core.memory;

    if (budget->limit == 0)
        return;

    uint64_t ceiling = MAX(budget->limit, service->low_memory.default_limit) / 4 * 7;

    budget->margin_start = MAX(budget->limit, memory_allocated(budget));
    budget->margin_step = MIN(budget->limit / MEMORY_FOR_GROWTH,
                              MAX(excess(ceiling, budget->margin_start) / 12, MARGIN_STEP_MIN));
}

void low_memory_configure(struct service *service)
{
    const struct memory_meter *meter = service->low_memory.meter;
    struct memory_budget *budget = &service->core.memory;

    if (!meter)
        return;

    uint64_t wanted = service->config->memory_bytes;
    uint64_t half = CONFIG_MEMORY_MIN + excess(meter->available() / 2, CONFIG_MEMORY_MIN);
    uint64_t limit = wanted == CONFIG_UNLIMITED ? 0 : wanted > 0 ? wanted : half;

    service->low_memory.default_limit = half;

    /* Otherwise each reload would move the margin of a full daemon further up. */
    if (limit == budget->limit)
        return;
    budget->limit = limit;
    budget->fragmented = 0;
    service->low_memory.peak_footprint = meter->footprint();
    low_memory_place_margin(service);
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
 * Holes never count for more than the limit, so that by themselves they stop no fire and no client.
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

    uint64_t holes =
        MIN(excess(state->footprint, state->allocated + budget->limit / 4), budget->limit);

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
    bool holds_fires = !memory_allows(budget, MEMORY_FOR_FIRES);
    int64_t *next_ns = &service->low_memory.next_warning_ns[holds_fires];

    if (now_ns < *next_ns)
        return;
    *next_ns = now_ns + WARNING_INTERVAL_NS;
    log_warning("the daemon has reached its limit, memory = %" PRIu64
                ": refusing new timers, tasks and clocks until some have ended%s",
                budget->limit, holds_fires ? "; durable timers wait to fire" : "");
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
                  commit_wait_size(&session->reply.waiting) + relay_trim(session->relay);

    if (held < bytes || memory_allows(&session->service->core.memory, MEMORY_FOR_GROWTH))
        return held;
    session_drop(session, "its messages take too much of the daemon's memory");
    session_note_write_closed(session);
    buffer_free(&session->io.input);
    buffer_free(&session->io.output);
    if (session->relay) {
        buffer_free(&session->relay->input);
        buffer_free(&session->relay->output);
    }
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
        list_for_each(relay, &service->relays.all, struct relay, link)
            held += drop_if_large(relay->session, bytes);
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
        if (budget->margin_start > budget->limit)
            low_memory_place_margin(service);
        state->tried_bytes = state->misfit_bytes = 0;
        return;
    }
    warn(service);
    /* It visits every session, so it is done no more often than the measuring. */
    if (state->unmeasured_turns == 0)
        drop_largest_sessions(service);
}
