/* timerd --check. */
#include <stdio.h>

#include "daemon/offline/common.h"
#include "daemon/offline/offline.h"
#include "daemon/service/log.h"

bool offline_check_store(const char *location)
{
    struct offline offline;
    struct service *service = &offline.service;
    char name[STORE_NAME_SIZE];

    offline_init(&offline);

    struct store *store = offline_open_store(&offline, location, false, name);
    bool whole = store && committer_load(service, store, name);

    if (whole) {
        offline_print_spaces(service);
        printf("%s is whole (format %d)\n", name, store->format);
    } else if (store) {
        log_error("%s", service->committer.failure);
    }
    if (store)
        store->close(store);
    service_free(service);
    return whole;
}
