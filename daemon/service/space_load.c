#include "daemon/service/space_load.h"

#include "daemon/service/service.h"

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
