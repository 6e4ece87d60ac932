#include "daemon/config/config_values.h"

#include <ctype.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "common/calendar/amount.h"
#include "common/calendar/duration.h"
#include "common/scale.h"
#include "daemon/config/size.h"

#define UNLIMITED (UINT64_C(1) << 62)

static const char digits[] = "0123456789";

/* Its place among words that end with NULL, in any case; or -1. */
static int find_word(const char *text, const char *const *words)
{
    for (int i = 0; words[i]; i++) {
        if (strcasecmp(text, words[i]) == 0)
            return i;
    }
    return -1;
}

static bool is_thousands_separator(const char *text)
{
    return (*text == ',' || *text == '_') && strspn(text + 1, digits) == 3;
}

bool config_read_count(const char *text, uint64_t *count, struct result *result)
{
    static const char *const units[] = {"", "k", "m", "g", NULL};
    const char *rest = text;
    uint64_t number = 0;

    if (strcasecmp(text, "unlimited") == 0) {
        *count = UNLIMITED;
        return true;
    }
    for (; isdigit((unsigned char)*rest) && number < UINT32_MAX;
         rest += 1 + is_thousands_separator(rest + 1))
        number = 10 * number + (uint64_t)(*rest - '0');

    int power = rest == text ? -1 : find_word(rest + strspn(rest, " "), units);

    if (power < 0 || number > UINT32_MAX)
        return REFUSE(result, STATUS_INVALID, "'%s' is not a count, such as 5000, 2M or unlimited",
                      text);
    for (*count = number; power > 0; power--)
        *count *= 1000;
    return true;
}

bool config_read_size(const char *text, uint64_t *size, struct result *result)
{
    uint64_t read = UNLIMITED;

    if (strcasecmp(text, "unlimited") != 0 && !size_parse(text, &read))
        return REFUSE(result, STATUS_INVALID, "'%s' is not a size, such as 4096, 512M or 2 GiB",
                      text);
    *size = read;
    return true;
}

bool config_read_duration(const char *text, int64_t least_ns, int64_t most_ns, int64_t *duration_ns,
                          struct result *result)
{
    struct duration read = {.amount = TIME_NEVER};
    const char *fault = strcasecmp(text, "never") == 0 ? NULL : parse_duration(text, &read);
    char bound[DURATION_SIZE];

    if (fault || read.frames)
        return REFUSE(result, STATUS_INVALID, "'%s' is not a duration, such as 10s or 2m", text);
    if (read.amount < least_ns || read.amount > most_ns)
        return REFUSE(result, STATUS_INVALID, "'%s' is %s than %s", text,
                      read.amount < least_ns ? "less" : "more",
                      duration_format(read.amount < least_ns ? least_ns : most_ns, bound));
    *duration_ns = read.amount;
    return true;
}

bool config_read_switch(const char *text, bool *on, struct result *result)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1", NULL};
    int place = find_word(text, words);

    if (place < 0)
        return REFUSE(result, STATUS_INVALID, "'%s' is neither yes nor no", text);
    *on = place % 2 == 1;
    return true;
}

bool config_read_log_level(const char *text, enum log_level *level, struct result *result)
{
    static const char *const words[] = {"error", "warning", "info", NULL};
    int place = find_word(text, words);

    if (place < 0)
        return REFUSE(result, STATUS_INVALID, "'%s' is not a log level: error, warning or info",
                      text);
    *level = (enum log_level)place;
    return true;
}

static bool find_id(const char *name, bool of_group, uint32_t *id, struct result *result)
{
    const struct group *group = of_group ? getgrnam(name) : NULL;
    const struct passwd *user = of_group ? NULL : getpwnam(name);
    unsigned long long number = name[strspn(name, digits)] ? UINT32_MAX : strtoull(name, NULL, 10);

    if (group || user)
        number = group ? group->gr_gid : user->pw_uid;
    *id = (uint32_t)number;
    return number < UINT32_MAX ||
           REFUSE(result, STATUS_INVALID, "there is no %s '%s'", of_group ? "group" : "user", name);
}

static bool add_member(struct roster *roster, const char *name, bool of_group,
                       struct result *result)
{
    uint32_t id;

    if (strcmp(name, "*") == 0) {
        roster->everyone = true;
        return true;
    }
    if (!find_id(name, of_group, &id, result))
        return false;

    uint32_t *ids = reallocarray(roster->ids, roster->count + 1, sizeof *ids);

    if (!ids)
        return REFUSE_NO_MEMORY(result);
    roster->ids = ids;
    roster->ids[roster->count++] = id;
    return true;
}

bool config_read_roster(const char *text, bool of_groups, struct roster *roster,
                        struct result *result)
{
    static const char separators[] = ", \t";
    char name[256];

    roster->given = true;
    while (*(text += strspn(text, separators))) {
        size_t size = strcspn(text, separators);

        snprintf(name, sizeof name, "%.*s", (int)size, text);
        if (!add_member(roster, name, of_groups, result))
            return false;
        text += size;
    }
    return true;
}
