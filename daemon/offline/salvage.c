/* timerd --salvage. */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "daemon/offline/common.h"
#include "daemon/offline/offline.h"
#include "daemon/service/log.h"
#include "daemon/store/sqlite/sqlite_store.h"

static void print_loss(const struct committer *committer, const struct wal_loss *loss)
{
    time_t seconds = committer->last_stored_ns / NS_PER_SECOND;
    char date[32];

    printf("%s\n", loss->fault);
    if (loss->commits > 0)
        printf("commits lost: at least %" PRIu32 "\n", loss->commits);
    else
        puts("commits lost: not known");
    if (seconds > 0 && strftime(date, sizeof date, "%FT%TZ", gmtime(&seconds)) > 0)
        printf("the last change that is left was stored at %s\n", date);
    if (loss->is_kept)
        printf("the log is kept as %s/" DAMAGED_WAL_FILE "\n", committer->name);
}

/* The commit is that of a daemon which starts and stops at once. */
static bool accept_loss(struct service *service, struct store *store, const struct wal_loss *loss)
{
    /* As in a backup: the next start makes a new id, by which clients see that it has gone back. */
    service->committer.meta.store_id = 0;
    service->committer.stopping = true;

    struct commit *commit = committer_take_commit(service);

    if (commit)
        store->commit(store, commit);
    if (!commit || commit->outcome != COMMIT_DONE) {
        log_error("%s", commit ? commit->message : NO_MEMORY_MESSAGE);
        return false;
    }
    print_loss(&service->committer, loss);
    offline_print_spaces(service);
    printf("%s is salvaged\n", service->committer.name);
    return true;
}

bool offline_salvage_store(const char *location)
{
    struct offline offline;
    struct service *service = &offline.service;
    struct wal_loss loss;
    bool is_usable = false;

    if (config_is_url(location)) {
        log_error("--salvage is for a store in a folder");
        return false;
    }
    offline_init(&offline);

    struct store *store = sqlite_store_salvage(location, &loss, service->committer.failure);

    if (!store || !committer_load(service, store, location)) {
        log_error("%s", service->committer.failure);
    } else if (loss.fault[0]) {
        is_usable = accept_loss(service, store, &loss);
    } else {
        printf("%s is whole, and needs no salvage\n", location);
        is_usable = true;
    }
    if (store)
        store->close(store);
    service_free(service);
    return is_usable;
}
