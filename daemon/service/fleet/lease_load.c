/*
 * Loads a leased space a slice at a time, so that the daemon's other spaces go on. While one
 * fetch's batches are being replayed, the next fetch is under way. Failures are reported as a
 * message, and NULL means success.
 */
#include "daemon/service/fleet/lease.h"
#include "daemon/service/service.h"

enum {
    SLICE_STEPS = 512
};

const char *lease_load_start(struct lease_load *load, struct service *service, const char *space,
                             const struct claim *claim)
{
    *load = (struct lease_load){
        .unfetched = claim->first,
        .last = claim->last,
        .trusts_boot = strcmp(claim->owner, service->fleet.holder.name) == 0,
    };
    return space_load_start(&load->space, service, space, claim->first);
}

static bool has_batch(const struct lease_load *load)
{
    return load->rest.size > 0 || load->space.next < load->unfetched;
}

bool lease_load_has_work(const struct lease_load *load)
{
    return !load->is_done && (has_batch(load) || load->unfetched > load->last);
}

bool lease_load_wants_batches(const struct lease_load *load)
{
    return load->unfetched <= load->last && buffer_size(&load->next_bodies) == 0;
}

void lease_load_add(struct lease_load *load, struct fetch *fetch)
{
    load->unfetched = fetch->from;
    load->next_bodies = fetch->bodies;
    fetch->bodies = (struct buffer){0};
}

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

const char *lease_load_run_slice(struct lease_load *load, int64_t real_less_boottime_ns)
{
    struct space_load *space = &load->space;
    const char *fault = NULL;
    int budget = SLICE_STEPS;

    while (!fault && budget > 0 && has_batch(load)) {
        if (load->rest.size == 0)
            begin_batch(load);
        fault = replay_batch_slice(space->replay, &load->rest, &budget);
    }
    if (fault || has_batch(load) || load->unfetched <= load->last)
        return fault;
    if (!load->is_finishing)
        space_load_resume_time(space, load->trusts_boot && space_load_is_of_this_boot(space)
                                          ? space_load_guess_offset(space)
                                          : real_less_boottime_ns);
    load->is_finishing = true;
    fault = replay_finish_slice(space->replay, &budget);
    load->is_done = !fault && budget > 0;
    return fault;
}

void lease_load_end(struct lease_load *load)
{
    space_load_end(&load->space);
    buffer_free(&load->bodies);
    buffer_free(&load->next_bodies);
}
