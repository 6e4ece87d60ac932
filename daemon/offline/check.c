/* timerd --check. */
#include <stdio.h>

#include "daemon/offline/common.h"
#include "daemon/offline/offline.h"
#include "daemon/service/log.h"

bool offline_check_store(const char *location)
{
    struct workshop workshop;
    struct service *service = &workshop.service;
    char name[STORE_NAME_SIZE];

    workshop_init(&workshop);

    struct store *store = workshop_open_store(&workshop, location, false, name);
    bool whole = store && storage_load(service, store, name);

    if (whole) {
        workshop_print_spaces(service);
        printf("%s is whole (format %d)\n", name, store->format);
    } else if (store) {
        log_error("%s", service->storage.failure);
    }
    if (store)
        store->close(store);
    service_free(service);
    return whole;
}
