#include "daemon/io/store_driver.h"

#include <errno.h>
#include <time.h>

#include "daemon/io/node_identity.h"
#include "daemon/service/log.h"
#include "daemon/store/sqlite/sqlite_store.h"

bool store_driver_has_failed(const struct store_driver *driver)
{
    const char *failure = driver->service->storage.failure;

    if (!*failure && driver->thread_failure)
        failure = driver->thread_failure;
    if (*failure)
        log_error("%s", failure);
    return *failure;
}

static void start_commit(struct store_driver *driver)
{
    struct commit *commit = storage_take_commit(driver->service);

    if (commit)
        store_thread_submit(driver->commits.thread, commit);
}

void store_driver_submit(struct store_driver *driver)
{
    struct errand *errand = fleet_take_errand(driver->service);

    start_commit(driver);
    if (errand)
        store_thread_submit(driver->errands.thread, errand);
}

static void collect_commit(struct store_driver *driver, bool wait)
{
    struct commit *commit = store_thread_collect(driver->commits.thread, wait);

    if (commit)
        storage_note_outcome(driver->service, commit);
    driver->thread_failure = store_thread_failure(driver->commits.thread);
}

static void on_commit_done(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    collect_commit(argument, false);
}

static void on_errand_done(evutil_socket_t fd, short what, void *argument)
{
    struct store_driver *driver = argument;
    struct errand *errand = store_thread_collect(driver->errands.thread, false);

    (void)fd;
    (void)what;
    if (errand)
        fleet_note_errand(driver->service, errand);
}

/* Waits until what has changed is on disk. Returns false if it is not. */
static bool commit_all(struct store_driver *driver)
{
    struct storage *storage = &driver->service->storage;

    /* The one that is under way, then perhaps that again, and then the rest. */
    for (int round = 0; round < 3; round++) {
        storage->retry_ns = 0;
        start_commit(driver);
        if (storage->state == COMMIT_UNDER_WAY)
            collect_commit(driver, true);
        if (store_driver_has_failed(driver))
            return false;
        if (storage->state == COMMIT_NONE && round > 0 && list_is_empty(&storage->dirty))
            break;
    }
    if (storage->state == COMMIT_TO_REPEAT)
        log_error("%s", storage->commit.message);
    return storage->state == COMMIT_NONE;
}

bool store_driver_finish(struct store_driver *driver)
{
    struct service *service = driver->service;

    if (service->fleet.errand_is_out)
        fleet_note_errand(service, store_thread_collect(driver->errands.thread, true));
    service->storage.stopping = true;
    storage_mark_time(service);
    fleet_return_all(service);
    return commit_all(driver);
}

static bool start_thread(struct store_driver *driver, struct event_base *base, enum store_duty duty)
{
    struct store_channel *channel = duty == DUTY_COMMITS ? &driver->commits : &driver->errands;

    channel->thread = store_thread_start(channel->store, duty);
    if (channel->thread)
        channel->done = event_new(base, store_thread_fd(channel->thread), EV_READ | EV_PERSIST,
                                  duty == DUTY_COMMITS ? on_commit_done : on_errand_done, driver);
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
    struct storage *storage = &driver->service->storage;

    driver->commits.store = sqlite_store_open(folder, true, storage->failure);
    if (!driver->commits.store || !storage_load(driver->service, driver->commits.store, folder))
        return !store_driver_has_failed(driver);
    pause_for(storage_id_wait(driver->service));
    if (!start_thread(driver, base, DUTY_COMMITS) || !commit_all(driver))
        return false;
    log_info("%s %s", storage->is_new ? "made a new, empty store in" : "the store is", folder);
    return true;
}

static bool open_url(struct store_driver *driver, struct event_base *base, const char *url,
                     const char *socket_path)
{
    struct service *service = driver->service;
    struct tenant tenant;
    char message[MESSAGE_SIZE];

    if (!tenant_identify(&tenant, service, socket_path))
        return false;
    if (!(driver->commits.store = postgres_store_open(url, &tenant, true, message)) ||
        !(driver->errands.store = postgres_store_open(url, &tenant, true, message)) ||
        postgres_store_name(url, driver->name) || !fleet_join(service, &tenant, driver->name)) {
        log_error("%s", message);
        return false;
    }
    log_info("the store is %s, and this daemon is %s", driver->name, tenant.name);
    if (driver->errands.store->message[0])
        storage_note_presence(&service->storage, driver->errands.store->message);
    /* Spaces are loaded later, inside the loop, which cannot wait as storage_id_wait asks. */
    pause_for(STORAGE_ID_WAIT_NS);
    return start_thread(driver, base, DUTY_COMMITS) && start_thread(driver, base, DUTY_ERRANDS);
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
    close_channel(&driver->errands);
}
