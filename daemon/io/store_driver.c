#include "daemon/io/store_driver.h"

#include <errno.h>
#include <time.h>

#include "daemon/service/committer.h"
#include "daemon/service/log.h"

bool store_driver_has_failed(const struct store_driver *driver)
{
    const char *failure = driver->service->committer.failure;

    if (*failure)
        log_error("%s", failure);
    return *failure;
}

static void start_commit(struct store_driver *driver)
{
    struct commit *commit = committer_take_commit(driver->service);

    if (commit)
        store_thread_submit(driver->commits.thread, commit);
}

void store_driver_submit(struct store_driver *driver)
{
    struct fleet_query *query = fleet_take_query(driver->service);

    start_commit(driver);
    if (query)
        store_thread_submit(driver->queries.thread, query);
}

static void collect_commit(struct store_driver *driver, bool wait)
{
    struct commit *commit = store_thread_collect(driver->commits.thread, wait);

    if (commit)
        committer_note_outcome(driver->service, commit);
    committer_fail(&driver->service->committer, store_thread_failure(driver->commits.thread));
}

static void on_commit_done(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    collect_commit(argument, false);
}

static void on_query_done(evutil_socket_t fd, short what, void *argument)
{
    struct store_driver *driver = argument;
    struct fleet_query *query = store_thread_collect(driver->queries.thread, false);

    (void)fd;
    (void)what;
    if (query)
        fleet_note_query(driver->service, query);
}

/* Waits until what has changed is on disk. Returns false if it is not. */
static bool commit_all(struct store_driver *driver)
{
    struct committer *committer = &driver->service->committer;

    /* A round for the commit that is under way, perhaps one to repeat it, and one for the rest. */
    for (int round = 0; round < 3; round++) {
        committer->retry_ns = 0;
        start_commit(driver);
        if (committer->state == COMMIT_UNDER_WAY)
            collect_commit(driver, true);
        if (store_driver_has_failed(driver))
            return false;
        if (committer->state == COMMIT_NONE && round > 0 && list_is_empty(&committer->dirty))
            break;
    }
    if (committer->state == COMMIT_TO_REPEAT)
        log_error("%s", committer->commit.message);
    return committer->state == COMMIT_NONE;
}

bool store_driver_finish(struct store_driver *driver)
{
    struct service *service = driver->service;

    if (service->fleet.queries.is_out)
        fleet_note_query(service, store_thread_collect(driver->queries.thread, true));
    service->committer.stopping = true;
    committer_mark_time(service);
    fleet_return_all(service);
    if (!commit_all(driver))
        return false;

    struct fleet_query *withdrawal = fleet_take_withdrawal(service);

    if (withdrawal) {
        store_thread_submit(driver->queries.thread, withdrawal);
        (void)store_thread_collect(driver->queries.thread, true);
    }
    return true;
}

static bool start_thread(struct store_driver *driver, struct event_base *base, enum store_duty duty)
{
    struct store_channel *channel = duty == DUTY_COMMITS ? &driver->commits : &driver->queries;

    channel->thread = store_thread_start(channel->store, duty);
    if (channel->thread)
        channel->done = event_new(base, store_thread_fd(channel->thread), EV_READ | EV_PERSIST,
                                  duty == DUTY_COMMITS ? on_commit_done : on_query_done, driver);
    if (channel->done && event_add(channel->done, NULL) == 0)
        return true;
    log_error("cannot start the store's thread: %s", strerror(errno));
    return false;
}

static void pause_for(int64_t ns)
{
    struct timespec left = {.tv_nsec = ns};

    while (nanosleep(&left, &left) < 0 && errno == EINTR)
        continue;
}

static bool open_folder(struct store_driver *driver, struct event_base *base, const char *folder)
{
    struct committer *committer = &driver->service->committer;

    driver->commits.store = sqlite_store_open(folder, true, NULL, committer->failure);
    if (!driver->commits.store || !space_load_all(driver->service, driver->commits.store, folder))
        return !store_driver_has_failed(driver);
    pause_for(id_reserve_wait(driver->service));
    if (!start_thread(driver, base, DUTY_COMMITS) || !commit_all(driver))
        return false;
    log_info("%s %s", committer->is_new ? "made a new, empty store in" : "the store is", folder);
    return true;
}

static bool open_url(struct store_driver *driver, struct event_base *base, const char *url,
                     const char *socket_path)
{
    struct service *service = driver->service;
    struct lease_holder holder;
    char message[MESSAGE_SIZE];

    if (!node_identity_find(&holder, service, socket_path))
        return false;
    if (!(driver->commits.store = postgres_store_open(url, &holder, true, message)) ||
        !(driver->queries.store = postgres_store_open(url, &holder, true, message)) ||
        postgres_store_name(url, driver->name) || !fleet_join(service, &holder, driver->name)) {
        log_error("%s", message);
        return false;
    }
    log_info("the store is %s, and this daemon is %s", driver->name, holder.name);
    if (driver->queries.store->message[0])
        committer_note_presence(&service->committer, driver->queries.store->message);
    /* Spaces are loaded later, inside the loop, which cannot wait as id_reserve_wait asks. */
    pause_for(ID_WAIT_MAX_NS);
    return start_thread(driver, base, DUTY_COMMITS) &&
           start_thread(driver, base, DUTY_FLEET_QUERIES);
}

bool store_driver_open(struct store_driver *driver, struct event_base *base, const char *location,
                       const char *socket_path)
{
    return config_is_url(location) ? open_url(driver, base, location, socket_path)
                                   : open_folder(driver, base, location);
}

static void close_channel(struct store_channel *channel)
{
    if (channel->done)
        event_free(channel->done);
    store_thread_stop(channel->thread);
    if (channel->store)
        channel->store->close(channel->store);
}

void store_driver_close(struct store_driver *driver)
{
    close_channel(&driver->commits);
    close_channel(&driver->queries);
}
