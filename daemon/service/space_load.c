#include "daemon/service/space_load.h"

#include <stdio.h>

#include "daemon/service/id_reserve.h"
#include "daemon/store/reader.h"

const char *space_load_start(struct space_load *space_load, struct service *service,
                             const char *space, uint64_t first)
{
    *space_load = (struct space_load){
        .space_host = space_host_new(service, bytes_of(space)), .first = first, .next = first};
    space_load->replay = space_load->space_host ? replay_new(space_load->space_host->space) : NULL;
    return space_load->replay ? NULL : NO_MEMORY_MESSAGE;
}

void space_load_count_batch(struct space_load *space_load, size_t size)
{
    space_load->next++;
    space_load->bytes += size;
}

bool space_load_is_of_this_boot(const struct space_load *space_load)
{
    const struct service *service = space_load->space_host->service;
    const struct mark *last = replay_mark(space_load->replay);

    return last->boot == service->time.boot && last->boot != 0 &&
           time_add(service_now(service).real_ns, last->real_less_boottime_ns) >=
               last->time.real_ns;
}

int64_t space_load_guess_offset(const struct space_load *space_load)
{
    const struct mark *last = replay_mark(space_load->replay);
    struct moment now = service_now(space_load->space_host->service);
    int64_t down_ns = time_max(0, time_subtract(now.wall_ns, last->time.wall_ns));

    if (space_load_is_of_this_boot(space_load))
        return last->real_less_boottime_ns;
    return time_subtract(time_add(last->time.real_ns, down_ns), now.real_ns);
}

void space_load_resume_time(struct space_load *space_load, int64_t real_less_boottime_ns)
{
    struct space_host *space_host = space_load->space_host;
    struct committer *committer = &space_host->service->committer;
    struct moment now = service_now(space_host->service);

    space_host->real_less_boottime_ns =
        time_max(real_less_boottime_ns,
                 time_subtract(replay_mark(space_load->replay)->time.real_ns, now.real_ns));
    space_host_set_time(space_host, now);
    journal_open(&space_host->journal, space_host->space, &committer->limits,
                 &committer->disk_budget, space_load->first, space_load->next, space_load->bytes);
    if (journal_is_stored(&space_host->journal))
        space_host_need_batch(space_host);
}

void space_load_end(struct space_load *space_load)
{
    replay_free(space_load->replay);
    bookmark_free(&space_load->bookmark);
    *space_load = (struct space_load){0};
}

static const char *finish_space(struct space_load *space_load)
{
    struct space_host *space_host = space_load->space_host;

    if (!space_host)
        return NULL;

    struct committer *committer = &space_host->service->committer;

    committer->last_stored_ns =
        time_max(committer->last_stored_ns, replay_mark(space_load->replay)->time.wall_ns);
    space_load_resume_time(space_load, space_load_guess_offset(space_load));

    const char *fault = replay_finish(space_load->replay);

    if (fault)
        return fault;
    journal_resume(&space_host->journal, &space_load->bookmark);
    space_load_end(space_load);
    space_host_serve(space_host);
    space_host_reschedule(space_host);
    return NULL;
}

static const char *load_part(void *context, const struct batch_part *part)
{
    struct service *service = context;
    struct space_load *space_load = &service->committer.space_load;
    const char *fault = NULL;

    if ((!space_load->space_host || strcmp(space_load->space_host->name, part->space) != 0) &&
        ((fault = finish_space(space_load)) ||
         (fault = space_load_start(space_load, service, part->space, part->number))))
        return fault;
    if (part->is_first)
        space_load_count_batch(space_load, part->batch_size);
    bookmark_follow(&space_load->bookmark, &part->run, part->number,
                    space_load->bytes - part->batch_size);
    return replay_run(space_load->replay, &part->run);
}

bool space_load_all(struct service *service, struct store *store, const char *name)
{
    struct committer *committer = &service->committer;
    struct store_meta stored;
    bool loaded = store_read(store, &stored, load_part, service);
    const char *fault = loaded ? finish_space(&committer->space_load) : NULL;

    if (!loaded)
        snprintf(committer->failure, sizeof committer->failure, "%s", store->message);
    if (fault)
        snprintf(committer->failure, sizeof committer->failure, "%.200s: %s in space '%s': %.400s",
                 name, store_verdict(fault), committer->space_load.space_host->name, fault);
    if (!loaded || fault)
        return false;
    id_reserve_adopt(service, &stored);
    committer->is_new = stored.store_id == 0 && stored.id_ceiling == 0;
    committer->in_use = true;
    committer->name = name;
    return true;
}
