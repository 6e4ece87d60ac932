#include "daemon/service/space_load.h"

#include <stdio.h>

#include "daemon/service/service.h"
#include "daemon/store/reader.h"

const char *space_load_start(struct space_load *load, struct service *service, const char *space,
                             uint64_t first)
{
    *load = (struct space_load){
        .space_host = space_host_new(service, bytes_of(space)), .first = first, .next = first};
    load->replay = load->space_host ? replay_new(load->space_host->space) : NULL;
    return load->replay ? NULL : NO_MEMORY_MESSAGE;
}

void space_load_count_batch(struct space_load *load, size_t size)
{
    load->next++;
    load->bytes += size;
}

bool space_load_is_of_this_boot(const struct space_load *load)
{
    const struct service *service = load->space_host->service;
    const struct mark *last = replay_mark(load->replay);

    return last->boot == service->time.boot && last->boot != 0 &&
           time_add(service_now(service).real_ns, last->real_less_boottime_ns) >=
               last->time.real_ns;
}

int64_t space_load_guess_offset(const struct space_load *load)
{
    const struct mark *last = replay_mark(load->replay);
    struct moment now = service_now(load->space_host->service);
    int64_t down_ns = time_max(0, time_subtract(now.wall_ns, last->time.wall_ns));

    if (space_load_is_of_this_boot(load))
        return last->real_less_boottime_ns;
    return time_subtract(time_add(last->time.real_ns, down_ns), now.real_ns);
}

void space_load_resume_time(struct space_load *load, int64_t real_less_boottime_ns)
{
    struct space_host *host = load->space_host;
    struct committer *committer = &host->service->committer;
    struct moment now = service_now(host->service);

    host->real_less_boottime_ns = time_max(
        real_less_boottime_ns, time_subtract(replay_mark(load->replay)->time.real_ns, now.real_ns));
    space_host_set_time(host, now);
    journal_open(&host->journal, host->space, &committer->limits, &committer->disk_budget,
                 load->first, load->next, load->bytes);
    if (journal_is_stored(&host->journal))
        space_host_need_batch(host);
}

void space_load_end(struct space_load *load)
{
    replay_free(load->replay);
    bookmark_free(&load->bookmark);
    *load = (struct space_load){0};
}

/*
 * Serves the space whose batches have all been replayed, if there is one. Returns NULL or a fault.
 */
static const char *finish_space(struct space_load *load)
{
    struct space_host *host = load->space_host;

    if (!host)
        return NULL;

    struct committer *committer = &host->service->committer;

    committer->last_stored_ns =
        time_max(committer->last_stored_ns, replay_mark(load->replay)->time.wall_ns);
    space_load_resume_time(load, space_load_guess_offset(load));

    const char *fault = replay_finish(load->replay);

    if (fault)
        return fault;
    journal_resume(&host->journal, &load->bookmark);
    space_load_end(load);
    space_host_serve(host);
    space_host_reschedule(host);
    return NULL;
}

/* The callback of store_read, which gives the batches in order, one space after another. */
static const char *load_part(void *context, const struct batch_part *part)
{
    struct service *service = context;
    struct space_load *load = &service->committer.space_load;
    const char *fault = NULL;

    if ((!load->space_host || strcmp(load->space_host->name, part->space) != 0) &&
        ((fault = finish_space(load)) ||
         (fault = space_load_start(load, service, part->space, part->number))))
        return fault;
    if (part->is_first)
        space_load_count_batch(load, part->batch_size);
    bookmark_follow(&load->bookmark, &part->run, part->number, load->bytes - part->batch_size);
    return replay_run(load->replay, &part->run);
}

bool space_load_all(struct service *service, struct store *store, const char *name)
{
    struct committer *committer = &service->committer;
    struct store_meta stored;
    bool loaded = store_read(store, &stored, load_part, service);
    const char *fault = loaded ? finish_space(&committer->space_load) : NULL;

    if (!loaded)
        committer_fail(committer, store->message);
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
