/*
 * Loads a space that has been leased: fetches its batches, and replays them a slice at a time. See
 * struct lease_load.
 */
#include <inttypes.h>

#include "daemon/service/fleet/lease.h"
#include "daemon/service/service.h"

#define LOAD_SLICE_STEPS 512

static const struct query_type fetch_type;

void lease_load_stop(struct lease *lease)
{
    list_remove(&lease->busy_link);
    query_queue_withdraw(&lease->service->fleet.queries, &lease->query);
    space_load_end(&lease->load.space);
    buffer_free(&lease->load.bodies);
    buffer_free(&lease->load.next_bodies);
}

/* Whether a batch has been fetched, and is not yet replayed to its end. */
static bool has_batch(const struct lease_load *load)
{
    return load->rest.size > 0 || load->space.next < load->unfetched;
}

/* After a step of loading, which ended in `fault` or NULL: arranges the next step. */
static void go_on_loading(struct lease *lease, const char *fault)
{
    struct fleet *fleet = &lease->service->fleet;
    bool has_fetched_all = lease->load.unfetched > lease->take.last;
    struct result refusal = {0};

    list_remove(&lease->busy_link);
    if (fault) {
        result_refuse(&refusal, STATUS_UNAVAILABLE,
                      "%s: cannot load the space '%s', at batch %" PRIu64 ": %s",
                      lease->service->committer.name, lease->space, lease->load.space.next - 1,
                      fault);
        lease_bar(lease, refusal.message);
        return;
    }
    if (!has_fetched_all && buffer_size(&lease->load.next_bodies) == 0)
        query_queue_add(&fleet->queries, &lease->query, &fetch_type);
    if (has_fetched_all || has_batch(&lease->load))
        list_append(&fleet->busy, &lease->busy_link);
}

static bool describe_fetch(struct service *service, struct pending_query *pending,
                           struct fleet_query *query)
{
    const struct lease *lease = container_of(pending, struct lease, query);

    (void)service;
    memcpy(query->space, lease->space, sizeof query->space);
    query->fetch = (struct fetch){.from = lease->load.unfetched, .last = lease->take.last};
    return true;
}

static void answer_fetch(struct service *service, struct pending_query *pending,
                         struct fleet_query *query)
{
    struct lease *lease = container_of(pending, struct lease, query);

    (void)service;
    if (!query->failed) {
        lease->load.unfetched = query->fetch.from;
        lease->load.next_bodies = query->fetch.bodies;
        query->fetch.bodies = (struct buffer){0};
        go_on_loading(lease, NULL);
    } else if (query->fetch.damaged) {
        lease_bar(lease, query->message);
    } else {
        lease_refuse_hellos(lease, query->message);
        lease_end(lease, LEASE_RETURNED, "because it cannot be loaded");
    }
}

static const struct query_type fetch_type = {FLEET_QUERY_FETCH, describe_fetch, answer_fetch};

static void begin_batch(struct lease_load *load)
{
    if (buffer_size(&load->bodies) == 0) {
        buffer_free(&load->bodies);
        load->bodies = load->next_bodies;
        load->next_bodies = (struct buffer){0};
    }
    load->rest = fetch_take_body(&load->bodies);
    space_load_count_batch(&load->space, load->rest.size);
}

void lease_load_slice(struct lease *lease)
{
    struct lease_load *load = &lease->load;
    struct space_load *space = &load->space;
    const char *fault = NULL;
    bool is_alone = lease->service->space_host_index.count == 0;
    int budget = LOAD_SLICE_STEPS;

    while (!fault && budget > 0 && has_batch(load)) {
        if (load->rest.size == 0)
            begin_batch(load);
        fault = replay_batch_slice(space->replay, &load->rest, &budget);
    }
    if (!fault && !has_batch(load) && load->unfetched > lease->take.last && !load->is_finishing) {
        /* If this daemon had the space last, its own clock knows the downtime best. */
        bool was_here = strcmp(lease->last_holder, lease->service->fleet.holder.name) == 0;

        space_load_resume_time(space, was_here && space_load_is_of_this_boot(space)
                                          ? space_load_guess_offset(space)
                                          : lease->real_less_boottime_ns);
        load->is_finishing = true;
    }
    if (load->is_finishing)
        fault = replay_finish_slice(space->replay, &budget);
    /* A space that is alone always loads, as a store does. It may not crowd out other spaces. */
    if (!fault && !is_alone && !memory_allows(&lease->service->core.memory, MEMORY_FOR_FIRES))
        fault = "this daemon has too little of its `memory` left";
    if (load->is_finishing && !fault && budget > 0) {
        lease_load_stop(lease);
        if (is_alone)
            low_memory_place_margin(lease->service);
        lease->is_loaded = true;
        lease_serve_if_ready(lease);
    } else {
        go_on_loading(lease, fault);
    }
}

void lease_load_start(struct lease *lease)
{
    const char *fault =
        space_load_start(&lease->load.space, lease->service, lease->space, lease->take.first);

    lease->load.unfetched = lease->take.first;
    lease->space_host = lease->load.space.space_host;
    if (lease->space_host)
        lease->space_host->lease = lease;
    go_on_loading(lease, fault);
}
