/*
 * Values as people type them. Each parse_ function returns NULL, or a static phrase that completes
 * a sentence such as "'45' ...". Each read_ function prints its own refusal.
 */
#ifndef CLIENT_CLI_VALUES_H
#define CLIENT_CLI_VALUES_H

#include "client/cli/cli.h"
#include "proto/calendar/zone.h"

struct duration {
    int64_t amount; /* never INT64_MIN */
    bool frames;
};

const char *parse_duration(const char *text, struct duration *duration);
const char *parse_integer(const char *text, int64_t *value);

/* A decimal of up to six places, from 0 to 1,000,000. */
const char *parse_scale(const char *text, int64_t *millionths);

/* "TASK.FENCE". */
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
