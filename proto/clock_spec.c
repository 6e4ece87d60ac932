#include "proto/clock_spec.h"

static bool past_makes_sense(const struct clock_create_request *request)
{
    const struct clock_past *past = request->past;

    return !request->ephemeral && past->now_ns <= TIME_END && past->ticks >= 0 &&
           past->ticks <= TIME_END / 2 && (!request->has_fps || past->now_ns >= request->start_ns);
}

static bool check_next_scale(const struct clock_create_request *request, struct broken_rule *broken)
{
    const struct clock_past *past = request->past;

    if (request->manual && past->scale_left_ns != 0)
        return break_rule(broken, "a clock has 'manual' or 'scale_left', not both",
                          "a manual clock has no parent whose time could end a scale");
    if (duration_fault(past->scale_left_ns))
        return break_rule(broken, NULL, "the duration of a scale %s",
                          duration_fault(past->scale_left_ns));
    return (past->next_scale >= 0 && past->next_scale <= SCALE_MAX) ||
           break_rule(broken, NULL, "a scale must be from 0 to 1,000,000");
}

bool clock_request_check(const struct clock_create_request *request, struct broken_rule *broken)
{
    if (request->manual && request->parent.data)
        return break_rule(broken, "a clock has 'manual' or 'parent', not both",
                          "a manual clock has no parent");
    if (request->has_max_step_ns && !request->manual)
        return break_rule(broken, "a clock with 'max_step' needs 'manual'",
                          "only a manual clock has a maximum step");
#define EXTRA_NUMBER(ID, member, field, type, ...)                                                 \
    if (request->has_##field &&                                                                    \
        !option_check_number(SPEC_OF(member, __VA_ARGS__), request->field, broken))                \
        return false;
#include "proto/clock_spec.def"
    if (request->freeze && request->ephemeral)
        return break_rule(broken, NULL, "only a durable clock can freeze while the daemon is down");
    if (request->while_held && request->ephemeral)
        return break_rule(broken, NULL, "only a durable clock can run while it is held");
    if (request->dated && !request->has_start_ns)
        return break_rule(broken, NULL, "a dated clock needs the date that it starts at");
    if (request->past && !past_makes_sense(request))
        return break_rule(broken, "a clock with 'fps' cannot read less than its 'start'",
                          "an imported clock is durable, and has not gone back since its start");
    if (request->start_ns > TIME_END)
        return break_rule(broken, NULL, "the start is past the end of a clock's range");
    return !request->past || check_next_scale(request, broken);
}
