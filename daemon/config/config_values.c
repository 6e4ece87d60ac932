#include "daemon/config/config_values.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <grp.h>
#include <netdb.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "common/calendar/amount.h"
#include "common/scale.h"

static const char digits[] = "0123456789";

int config_find_word(const char *text, const char *const *words)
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
        *count = CONFIG_UNLIMITED;
        return true;
    }
    for (; isdigit((unsigned char)*rest) && number < UINT32_MAX;
         rest += 1 + is_thousands_separator(rest + 1))
        number = 10 * number + (uint64_t)(*rest - '0');

    int power = rest == text ? -1 : config_find_word(rest + strspn(rest, " "), units);

    if (power < 0 || number > UINT32_MAX)
        return INVALID(result, "'%s' is not a count, such as 5000, 2M or unlimited", text);
    for (*count = number; power > 0; power--)
        *count *= 1000;
    return true;
}

/* Returns the power of 1,024 that a unit such as "MiB" stands for, or -1 if it is no unit. */
static int read_unit(const char *text)
{
    static const char letters[] = "kmgt";
    const char *letter = *text ? strchr(letters, tolower((unsigned char)*text)) : NULL;
    const char *rest = letter ? text + 1 : text;

    if (*rest && strcasecmp(rest, "b") != 0 && !(letter && strcasecmp(rest, "ib") == 0))
        return -1;
    return letter ? (int)(letter - letters) + 1 : 0;
}

static bool size_parse(const char *text, uint64_t *size)
{
    size_t whole = strspn(text, digits);
    size_t decimals = text[whole] == '.' ? strspn(text + whole + 1, digits) : 0;
    const char *unit = text + whole + (decimals > 0 ? decimals + 1 : 0);
    int power = read_unit(unit + strspn(unit, " "));

    if (whole == 0 || power < 0 || (decimals > 0 && power == 0))
        return false;

    long double bytes = strtold(text, NULL) * (long double)(UINT64_C(1) << (10 * power));

    *size = bytes < 0x1p62L ? (uint64_t)bytes : 0;
    return bytes < 0x1p62L;
}

bool config_read_size(const char *text, uint64_t *size, struct result *result)
{
    *size = CONFIG_UNLIMITED;
    return strcasecmp(text, "unlimited") == 0 || size_parse(text, size) ||
           INVALID(result, "'%s' is not a size, such as 4096, 512M or 2 GiB", text);
}

bool config_read_duration(const char *text, int64_t least_ns, int64_t most_ns, int64_t *duration_ns,
                          struct result *result)
{
    struct duration read = {.amount = TIME_NEVER};
    const char *fault = strcasecmp(text, "never") == 0 ? NULL : parse_duration(text, &read);
    char bound[DURATION_SIZE];

    if (fault || read.frames)
        return INVALID(result, "'%s' is not a duration, such as 10s or 2m", text);
    if (read.amount < least_ns || read.amount > most_ns)
        return INVALID(result, "'%s' is %s than %s", text, read.amount < least_ns ? "less" : "more",
                       duration_format(read.amount < least_ns ? least_ns : most_ns, bound));
    *duration_ns = read.amount;
    return true;
}

bool config_read_switch(const char *text, bool *on, struct result *result)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1", NULL};
    int place = config_find_word(text, words);

    *on = place % 2 == 1;
    return place >= 0 || INVALID(result, "'%s' is neither yes nor no", text);
}

bool config_read_log_level(const char *text, enum log_level *level, struct result *result)
{
    static const char *const words[] = {"error", "warning", "info", NULL};
    int place = config_find_word(text, words);

    *level = (enum log_level)place;
    return place >= 0 || INVALID(result, "'%s' is not a log level: error, warning or info", text);
}

/* Adds a user or a group. `name` is taken as a number only if nobody has it as a name. */
static bool add_member(struct id_list *list, const char *name, bool of_group, struct result *result)
{
    const struct group *group = of_group ? getgrnam(name) : NULL;
    const struct passwd *user = of_group ? NULL : getpwnam(name);
    unsigned long long id = name[strspn(name, digits)] ? UINT32_MAX : strtoull(name, NULL, 10);

    if (group || user)
        id = group ? group->gr_gid : user->pw_uid;
    if (id >= UINT32_MAX)
        return INVALID(result, "there is no %s '%s'", of_group ? "group" : "user", name);

    uint32_t *ids = reallocarray(list->ids, list->count + 1, sizeof *ids);

    if (!ids)
        return REFUSE_NO_MEMORY(result);
    list->ids = ids;
    list->ids[list->count++] = (uint32_t)id;
    return true;
}

bool config_read_ids(const char *text, bool of_groups, struct id_list *list, struct result *result)
{
    static const char separators[] = ", \t";
    char name[256];

    list->given = true;
    while (*(text += strspn(text, separators))) {
        size_t size = strcspn(text, separators);

        snprintf(name, sizeof name, "%.*s", (int)size, text);
        if (strcmp(name, "*") == 0)
            list->everyone = true;
        else if (!add_member(list, name, of_groups, result))
            return false;
        text += size;
    }
    return true;
}

/* getaddrinfo alone would take "10.0.1" for 10.0.0.1, and "0" for every interface. */
static bool resolve(const char *host, const char *port, int family, struct address *address)
{
    struct addrinfo wanted = {.ai_family = family,
                              .ai_socktype = SOCK_STREAM,
                              .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
    struct addrinfo *found;

    if ((family == AF_INET && inet_pton(AF_INET, host, &(struct in_addr){0}) != 1) ||
        getaddrinfo(host, port, &wanted, &found) != 0)
        return false;
    memcpy(&address->socket, found->ai_addr, found->ai_addrlen);
    address->size = found->ai_addrlen;
    freeaddrinfo(found);
    return true;
}

const char *address_parse(const char *text, struct address *address)
{
    const char *colon = strrchr(text, ':');
    const char *port = colon ? colon + 1 : text;
    size_t port_size = strspn(port, digits);
    int bracketed = colon && text[0] == '[' && colon[-1] == ']';
    char host[NI_MAXHOST] = "localhost";

    if (!*port || (port[port_size] && (!colon || strchr(port, ']'))))
        return "the port is missing: an address is HOST:PORT or PORT";
    if (port[port_size] || strtoul(port, NULL, 10) > 65535)
        return "an address is HOST:PORT or PORT, with a port of up to 65535";
    if (colon)
        snprintf(host, sizeof host, "%.*s", (int)(colon - text) - 2 * bracketed, text + bracketed);
    if (!resolve(strcmp(host, "localhost") == 0 ? "127.0.0.1" : host, port,
                 bracketed ? AF_INET6 : AF_INET, address))
        return "the host must be localhost or in numbers, such as 127.0.0.1, 0.0.0.0 or [::1]";
    return NULL;
}

void address_format(const struct address *address, char *text, size_t size)
{
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";

    getnameinfo((const struct sockaddr *)&address->socket, address->size, host, sizeof host, port,
                sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(text, size, address->socket.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}
