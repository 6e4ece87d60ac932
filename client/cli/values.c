#include "client/cli/values.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/calendar/date.h"
#include "common/calendar/zone_file.h"

#define DIGITS "0123456789"

const char *parse_token(const char *text, timerd_token *token)
{
    size_t first = strspn(text, DIGITS);
    size_t second = text[first] == '.' ? strspn(text + first + 1, DIGITS) : 0;

    if (first == 0 || second == 0 || first > 19 || second > 19 || text[first + 1 + second])
        return "is not a token, which is two numbers joined by a dot, as a start event shows it";
    token->task = strtoull(text, NULL, 10);
    token->fence = strtoull(text + first + 1, NULL, 10);
    return NULL;
}

enum exit_code read_zone(const struct cli *cli, const char *name, struct zone **zone)
{
    char message[CALENDAR_MESSAGE_SIZE];

    *zone = NULL;

    int error = name ? zone_load(name, strlen(name), zone, message, sizeof message) : 0;
    bool is_mistake = error == -EINVAL || error == -ENOENT;

    if (error == 0)
        return EXIT_OK;
    return cli_refuse(cli, is_mistake ? TIMERD_INVALID : TIMERD_UNAVAILABLE, "--tz: %s", message);
}

enum exit_code read_date(const struct cli *cli, const char *option, const char *text,
                         const char *zone_name, int64_t *at_ns)
{
    char phrase[CALENDAR_MESSAGE_SIZE];
    struct zone *zone;
    enum exit_code code = read_zone(cli, zone_name, &zone);

    if (code != EXIT_OK)
        return code;

    int error = zone_name ? date_parse_in(zone, text, strlen(text), at_ns, phrase, sizeof phrase)
                          : date_parse(text, strlen(text), at_ns, phrase, sizeof phrase);

    zone_free(zone);
    return error < 0 ? cli_invalid(cli, "%s: '%s' %s", option, text, phrase) : EXIT_OK;
}
