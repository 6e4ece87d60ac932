/* What the offline commands share: a service without clients, and stores of either kind. */
#ifndef DAEMON_OFFLINE_COMMON_H
#define DAEMON_OFFLINE_COMMON_H

#include "daemon/io/timerfd.h"
#include "daemon/service/service.h"
#include "daemon/store/postgres/postgres_store.h"

struct workshop {
    struct system_time time;
    struct service service;
};

/* Free its service afterwards. */
void workshop_init(struct workshop *workshop);

/* `name` gets what may be shown of `location`. Returns NULL, having logged why. */
struct store *workshop_open_store(const struct workshop *workshop, const char *location,
                                  bool may_create, char name[static STORE_NAME_SIZE]);

/* "space NAME: 2 timers, ...", without an end of line. */
void workshop_print_space(const struct realm *realm);

/* A line like that for each space. */
void workshop_print_spaces(const struct service *service);

#endif
