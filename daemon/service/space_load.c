#include "daemon/service/space_load.h"

#include "daemon/service/service.h"

const char *loading_start(struct loading *loading, struct service *service, const char *space,
                          uint64_t first)
{
    *loading = (struct loading){
        .realm = realm_new(service, bytes_of(space)), .first = first, .next = first};
    loading->replay = loading->realm ? replay_new(loading->realm->space) : NULL;
    return loading->replay ? NULL : NO_MEMORY_MESSAGE;
}

void loading_count_batch(struct loading *loading, size_t size)
{
    loading->next++;
    loading->bytes += size;
}

bool loading_is_of_this_boot(const struct loading *loading)
{
    const struct service *service = loading->realm->service;
    const struct mark *last = replay_mark(loading->replay);

    return last->boot == service->time.boot && last->boot != 0 &&
           time_add(service_now(service).real_ns, last->real_less_boottime_ns) >=
               last->time.real_ns;
}

int64_t loading_guess_offset(const struct loading *loading)
{
    const struct mark *last = replay_mark(loading->replay);
    struct moment now = service_now(loading->realm->service);
    int64_t down_ns = time_max(0, time_subtract(now.wall_ns, last->time.wall_ns));

    if (loading_is_of_this_boot(loading))
        return last->real_less_boottime_ns;
    return time_subtract(time_add(last->time.real_ns, down_ns), now.real_ns);
}

void loading_resume_time(struct loading *loading, int64_t real_less_boottime_ns)
{
    struct realm *realm = loading->realm;
    struct storage *storage = &realm->service->storage;
    struct moment now = service_now(realm->service);

    realm->real_less_boottime_ns =
        time_max(real_less_boottime_ns,
                 time_subtract(replay_mark(loading->replay)->time.real_ns, now.real_ns));
    realm_set_time(realm, now);
    journal_open(&realm->journal, realm->space, &storage->limits, &storage->room, loading->first,
                 loading->next, loading->bytes);
    if (journal_is_stored(&realm->journal))
        realm_need_batch(realm);
}

void loading_end(struct loading *loading)
{
    replay_free(loading->replay);
    bookmark_free(&loading->bookmark);
    *loading = (struct loading){0};
}
