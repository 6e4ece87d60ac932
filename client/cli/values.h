/* Values as people type them. Each read_ function prints its own refusal. */
#ifndef CLIENT_CLI_VALUES_H
#define CLIENT_CLI_VALUES_H

#include "client/cli/cli.h"
#include "common/calendar/amount.h"
#include "common/calendar/zone.h"

/* "TASK.FENCE". It returns what those in amount.h do. */
const char *parse_token(const char *text, timerd_token *token);

/* The zone that --tz names, which the caller frees. A NULL name gives UTC. */
enum exit_code read_zone(const struct cli *cli, const char *name, struct zone **zone);

/*
 * The instant of a date that was given for `option`, such as "--at". `zone_name` is the value of
 * --tz, or NULL; an offset in the date overrules it.
 */
enum exit_code read_date(const struct cli *cli, const char *option, const char *text,
                         const char *zone_name, int64_t *at_ns);

#endif
