/* What the offline commands share: a service without clients, and stores of either kind. */
#ifndef DAEMON_OFFLINE_COMMON_H
#define DAEMON_OFFLINE_COMMON_H

#include "daemon/io/timerfd.h"
#include "daemon/service/service.h"
#include "daemon/store/postgres/postgres_store.h"

struct offline {
    struct system_time time;
    struct service service;
};

/* Free its service afterwards. */
void offline_init(struct offline *offline);

/* `name` gets what may be shown of `location`. Returns NULL, having logged why. */
struct store *offline_open_store(const struct offline *offline, const char *location,
                                 bool may_create, char name[static STORE_NAME_SIZE]);

/* "space NAME: 2 timers, ...", without an end of line. */
void offline_print_space(const struct space_host *space_host);

/* A line like that for each space. */
void offline_print_spaces(const struct service *service);

#endif
