#include "client/cli/transfer/zones.h"

#include <stdlib.h>

#include "client/cli/output/text.h"
#include "common/calendar/zone_file.h"

struct known_zone {
    struct known_zone *next;
    struct zone *zone;
    char name[];
};

int zones_get(struct zones *zones, const char *name, const struct zone **zone,
              char message[static CALENDAR_MESSAGE_SIZE])
{
    struct known_zone *known = zones->first;
    struct zone *loaded = NULL;

    name = name ? name : "UTC";
    while (known && strcmp(known->name, name) != 0)
        known = known->next;
    if (!known) {
        int error = zone_load(name, strlen(name), &loaded, message, CALENDAR_MESSAGE_SIZE);

        if (error < 0)
            return error;
        known = must_have(calloc(1, sizeof *known + strlen(name) + 1));
        known->next = zones->first;
        known->zone = loaded;
        bytes_copy(known->name, bytes_of(name));
        zones->first = known;
    }
    *zone = known->zone;
    return 0;
}

void zones_free(struct zones *zones)
{
    for (struct known_zone *known; (known = zones->first);) {
        zones->first = known->next;
        zone_free(known->zone);
        free(known);
    }
}
