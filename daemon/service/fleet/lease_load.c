#include "daemon/service/fleet/lease_load.h"

#include "daemon/service/service.h"

enum {
    SLICE_STEPS = 512
};

const char *intake_start(struct intake *intake, struct service *service, const char *space,
                         const struct claim *claim)
{
    *intake = (struct intake){
        .unfetched = claim->first,
        .last = claim->last,
        .trusts_boot = strcmp(claim->owner, service->fleet.tenant.name) == 0,
    };
    return loading_start(&intake->loading, service, space, claim->first);
}

static bool is_in_batch(const struct intake *intake)
{
    return intake->rest.size > 0;
}

static bool has_batch(const struct intake *intake)
{
    return is_in_batch(intake) || intake->loading.next < intake->unfetched;
}

bool intake_has_work(const struct intake *intake)
{
    return !intake->is_done && (has_batch(intake) || intake->unfetched > intake->last);
}

bool intake_wants_batches(const struct intake *intake)
{
    return intake->unfetched <= intake->last && buffer_size(&intake->next_bodies) == 0;
}

void intake_add(struct intake *intake, struct fetch *fetch)
{
    intake->unfetched = fetch->from;
    intake->next_bodies = fetch->bodies;
    fetch->bodies = (struct buffer){0};
}

static void begin_batch(struct intake *intake)
{
    if (buffer_size(&intake->bodies) == 0) {
        buffer_free(&intake->bodies);
        intake->bodies = intake->next_bodies;
        intake->next_bodies = (struct buffer){0};
    }
    intake->rest = fetch_take_body(&intake->bodies);
    loading_count_batch(&intake->loading, intake->rest.size);
}

const char *intake_run_slice(struct intake *intake, int64_t real_less_boottime_ns)
{
    struct loading *loading = &intake->loading;
    const char *fault = NULL;
    int budget = SLICE_STEPS;

    while (!fault && budget > 0 && has_batch(intake)) {
        if (!is_in_batch(intake))
            begin_batch(intake);
        fault = replay_batch_slice(loading->replay, &intake->rest, &budget);
    }
    if (fault || has_batch(intake) || intake->unfetched <= intake->last)
        return fault;
    if (!intake->is_finishing)
        loading_resume_time(loading, intake->trusts_boot && loading_is_of_this_boot(loading)
                                         ? loading_guess_offset(loading)
                                         : real_less_boottime_ns);
    intake->is_finishing = true;
    fault = replay_finish_slice(loading->replay, &budget);
    intake->is_done = !fault && budget > 0;
    return fault;
}

void intake_end(struct intake *intake)
{
    loading_end(&intake->loading);
    buffer_free(&intake->bodies);
    buffer_free(&intake->next_bodies);
}
