#include "daemon/service/fleet/lease_load.h"

#include "daemon/service/service.h"

enum {
    SLICE_STEPS = 512
};

const char *lease_load_start(struct lease_load *lease_load, struct service *service,
                             const char *space, const struct claim *claim)
{
    *lease_load = (struct lease_load){
        .unfetched = claim->first,
        .last = claim->last,
        .trusts_boot = strcmp(claim->owner, service->fleet.lease_holder.name) == 0,
    };
    return space_load_start(&lease_load->space_load, service, space, claim->first);
}

static bool has_batch(const struct lease_load *lease_load)
{
    return lease_load->rest.size > 0 || lease_load->space_load.next < lease_load->unfetched;
}

bool lease_load_has_work(const struct lease_load *lease_load)
{
    return !lease_load->is_done &&
           (has_batch(lease_load) || lease_load->unfetched > lease_load->last);
}

bool lease_load_wants_batches(const struct lease_load *lease_load)
{
    return lease_load->unfetched <= lease_load->last && buffer_size(&lease_load->next_bodies) == 0;
}

void lease_load_add(struct lease_load *lease_load, struct fetch *fetch)
{
    lease_load->unfetched = fetch->from;
    lease_load->next_bodies = fetch->bodies;
    fetch->bodies = (struct buffer){0};
}

static void begin_batch(struct lease_load *lease_load)
{
    if (buffer_size(&lease_load->bodies) == 0) {
        buffer_free(&lease_load->bodies);
        lease_load->bodies = lease_load->next_bodies;
        lease_load->next_bodies = (struct buffer){0};
    }
    lease_load->rest = fetch_take_body(&lease_load->bodies);
    space_load_count_batch(&lease_load->space_load, lease_load->rest.size);
}

const char *lease_load_run_slice(struct lease_load *lease_load, int64_t real_less_boottime_ns)
{
    struct space_load *space_load = &lease_load->space_load;
    const char *fault = NULL;
    int budget = SLICE_STEPS;

    while (!fault && budget > 0 && has_batch(lease_load)) {
        if (lease_load->rest.size == 0)
            begin_batch(lease_load);
        fault = replay_batch_slice(space_load->replay, &lease_load->rest, &budget);
    }
    if (fault || has_batch(lease_load) || lease_load->unfetched <= lease_load->last)
        return fault;
    if (!lease_load->is_finishing)
        space_load_resume_time(space_load,
                               lease_load->trusts_boot && space_load_is_of_this_boot(space_load)
                                   ? space_load_guess_offset(space_load)
                                   : real_less_boottime_ns);
    lease_load->is_finishing = true;
    fault = replay_finish_slice(space_load->replay, &budget);
    lease_load->is_done = !fault && budget > 0;
    return fault;
}

void lease_load_end(struct lease_load *lease_load)
{
    space_load_end(&lease_load->space_load);
    buffer_free(&lease_load->bodies);
    buffer_free(&lease_load->next_bodies);
}
