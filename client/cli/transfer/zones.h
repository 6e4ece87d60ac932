/* The time zones that an input names, each read once. */
#ifndef CLIENT_CLI_TRANSFER_ZONES_H
#define CLIENT_CLI_TRANSFER_ZONES_H

#include "common/calendar/zone.h"

/* Zeroed is empty. */
struct zones {
    struct known_zone *first;
};

/* Lends a zone until zones_free; a NULL name is UTC. Returns what zone_load does. */
int zones_get(struct zones *zones, const char *name, const struct zone **zone,
              char message[static CALENDAR_MESSAGE_SIZE]);
void zones_free(struct zones *zones);

#endif
