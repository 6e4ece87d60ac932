#include "proto/timer_spec.h"

#include <inttypes.h>

static bool check_extras(const struct set_request *request, struct broken_rule *broken)
{
#define EXTRA_NUMBER(ID, member, field, type, ...)                                                 \
    if (request->has_##field &&                                                                    \
        !option_check_number(SPEC_OF(member, __VA_ARGS__), (int64_t)request->field, broken))       \
        return false;
#define EXTRA_TEXT(ID, member, field, type, ...)                                                   \
    if (request->field.data &&                                                                     \
        !option_check_text(SPEC_OF(member, __VA_ARGS__), request->field, broken))                  \
        return false;
#include "proto/timer_spec.def"
    return true;
}

static bool check_every_days(const struct set_request *request, struct broken_rule *broken)
{
    bool is_finished = request->past && request->past->finished;

    if (request->every_days < 1 || request->every_days > EVERY_DAYS_MAX)
        return break_rule(broken, NULL, "the number of days must be from 1 to %d", EVERY_DAYS_MAX);
    if (request->has_period || request->cron.data)
        return break_rule(broken, "a timer with 'every_days' has no 'every' or 'cron'",
                          "a timer that repeats by calendar days has no period or cron");
    if (!request->has_at_ns && !is_finished)
        return break_rule(broken, "a timer with 'every_days' needs 'at'",
                          "a timer that repeats by calendar days needs a first date, which gives "
                          "its time of day");
    return set_request_check_spread(request, NS_PER_SECOND * 86400 * request->every_days, broken);
}

bool set_request_check_spread(const struct set_request *request, int64_t shortest_period_ns,
                              struct broken_rule *broken)
{
    static const int64_t unit_seconds[] = {86400, 3600, 60, 1};
    int unit = 0;

    if (request->spread_ns <= shortest_period_ns)
        return true;
    /* The library links this file but not duration_format, so take the largest unit that fits. */
    while (unit_seconds[unit] > 1 && shortest_period_ns % (unit_seconds[unit] * NS_PER_SECOND) != 0)
        unit++;
    return break_rule(
        broken, NULL, "the spread is longer than the timer's shortest period, which is %.10g%c",
        (double)shortest_period_ns / (double)(unit_seconds[unit] * NS_PER_SECOND), "dhms"[unit]);
}

bool set_request_check(const struct set_request *request, struct broken_rule *broken)
{
    bool repeats = set_request_repeats(request);

    if (!check_extras(request, broken))
        return false;
    if (!request->has_delay && !request->has_at_ns && !repeats)
        return break_rule(broken, "a timer needs 'in', 'at', 'every' or 'cron'",
                          "a timer needs a first deadline, a repetition or both");
    if (request->has_delay && request->has_at_ns)
        return break_rule(broken, "a timer has 'in' or 'at', not both",
                          "a timer is first due after a delay or at a date, not both");
    if (request->has_period && request->cron.data)
        return break_rule(broken, "a timer has 'every' or 'cron', not both",
                          "a timer repeats by a period or by cron, not both");
    if (request->frames && set_request_is_dated(request))
        return break_rule(broken, NULL, "a timer counts frames or keeps dates, not both");
    if (request->frames && request->spread_ns)
        return break_rule(broken, NULL, "a timer that counts frames has no spread");
    if (request->tz.data && !set_request_has_calendar(request))
        return break_rule(
            broken, "a timer with 'tz' needs 'cron' or 'at'",
            "only a cron timer has a time zone, or one that repeats by calendar days");
    if (request->has_period && request->period < (request->frames ? 1 : NS_PER_MILLISECOND))
        return break_rule(broken, NULL, "a period must be at least 1ms, or one frame");
    if (request->has_count && (request->count == 0 || request->count > INT64_MAX))
        return break_rule(broken, NULL, "the count must be from 1 to 2^63 - 1");
    if (request->count > 1 && !repeats)
        return break_rule(broken, "a count above 1 needs 'every' or 'cron'",
                          "a count above 1 needs a period");
    if (request->has_grace_ns && request->missed != MISSED_SKIP)
        return break_rule(broken, "a timer with 'grace' needs \"missed\":\"skip\"",
                          "only a timer that skips late fires has a grace");
    if (request->has_every_days)
        return check_every_days(request, broken);
    return !request->has_period || request->frames ||
           set_request_check_spread(request, request->period, broken);
}

/* `fps` is 0 unless the amount counts frames of a known length. */
static bool check_amount(const char *what, int64_t amount, uint32_t fps, struct broken_rule *broken)
{
    const char *fault = duration_fault(fps ? frame_start(0, fps, amount) : amount);

    /* An import has checked the range of each amount already, and so fails only by its frames. */
    return !fault ||
           break_rule(broken, "so many frames take longer than 100 years", "%s %s", what, fault);
}

static bool refuse_clock(struct broken_rule *broken, const char *in_export, const char *phrase)
{
    break_rule(broken, in_export, "%s", phrase);
    broken->is_about_clock = true;
    return false;
}

static bool is_in_1970(int64_t date_ns)
{
    return date_ns > 0 && date_ns < END_OF_1970_NS;
}

bool set_request_check_clock(const struct set_request *request, const struct clock_traits *clock,
                             struct broken_rule *broken)
{
    uint32_t fps = request->frames ? clock->fps : 0;

    if (set_request_is_dated(request) && !clock->is_dated)
        return refuse_clock(broken, "does not tell the date",
                            "does not tell the date: use 'wall', or a clock that starts at a date");
    /* A date in seconds, milliseconds or microseconds falls in 1970 when read as nanoseconds. */
    if (clock->suspects_1970 && (is_in_1970(request->at_ns) || is_in_1970(request->until_ns)))
        return break_rule(broken,
                          "the date is in 1970: was it made from a number in the wrong unit?",
                          "the date is in 1970: a date counts nanoseconds since 1970, not seconds "
                          "or milliseconds; in C, write TIMERD_SECONDS(a time_t)");
    if (request->frames && !clock->fps && !clock->is_ticked)
        return refuse_clock(broken, NULL,
                            "has no frames: it has no fps, and no manual clock ticks it");
    return check_amount("the delay", request->delay, fps, broken) &&
           check_amount("the period", request->period, fps, broken);
}

bool set_request_check_past(const struct set_request *request, struct broken_rule *broken)
{
    const struct timer_past *past = request->past;
    bool repeats = set_request_repeats(request);
    uint64_t periods = !repeats ? 1 : request->count ? request->count : INT64_MAX;

    if (!request->queue.data || request->progress ||
        (request->if_exists != IF_EXISTS_KEEP && request->if_exists != IF_EXISTS_REPLACE))
        return break_rule(
            broken, NULL,
            "only a durable timer is imported, and it keeps or replaces one that is there");
    /* `if_id` may withdraw the very tasks that a finished timer lives by. */
    if (past->finished && request->if_id)
        return break_rule(broken, NULL, "a finished timer is imported without if_id");
    if (past->dropped > past->n || (past->has_left && set_request_is_dated(request)))
        return break_rule(broken, NULL, "the timer cannot have been in that state");
    if (past->first_by_period && !repeats)
        return break_rule(broken, "a timer with 'first_by_period' needs 'every' or 'cron'",
                          "only a timer that repeats is first_by_period");
    if (past->n >= periods + past->finished || (past->finished && past->n == 0))
        return break_rule(broken,
                          past->n ? "the timer cannot have had that many periods ('n')"
                                  : "a finished timer has had a period ('n')",
                          "the timer cannot have had %" PRIu64 " periods", past->n);
    return true;
}
