#include "tests/sim/player/names.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    NAMES_IN_USE = 8,
    NAME_ROOM = 48,
};

const char *name_in_town(int town, const char *format, ...)
{
    static const char start[] = ALL_TOWNS "0/";
    static char names[NAMES_IN_USE][NAME_ROOM];
    static unsigned next;
    char *name = names[next++ % NAMES_IN_USE];
    va_list arguments;

    memcpy(name, start, sizeof start);
    name[strlen(ALL_TOWNS)] = (char)('0' + town);
    va_start(arguments, format);
    vsnprintf(name + strlen(start), NAME_ROOM - strlen(start), format, arguments);
    va_end(arguments);
    return name;
}

const char *name_of_town(int town)
{
    return name_in_town(town, "%s", "");
}

const char *name_of_timer(int town, enum side side, int slot)
{
    return name_in_town(town, "%c/%d/%d", "de"[side], slot / SLOTS_PER_GROUP, slot);
}

const char *name_of_group(int town, enum side side, int group)
{
    return name_in_town(town, "%c/%d/", "de"[side], group);
}

const char *name_of_clock(int town, enum side side, int clock)
{
    return name_in_town(town, "%c%d", "de"[side], clock);
}

const char *name_of_queue(int town)
{
    return name_in_town(town, "work");
}

int town_in_name(const char *name)
{
    return name[strlen(ALL_TOWNS)] - '0';
}

int last_digit_in_name(const char *name)
{
    return name[strlen(name) - 1] - '0';
}
