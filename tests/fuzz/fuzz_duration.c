/* The input is a duration, or one of the other values that people type for timerctl. */
#include "client/cli/options.h"
#include "common/calendar/amount.h"
#include "common/scale.h"
#include "tests/fuzz/fuzz.h"

static void check_round_trip(int64_t ns)
{
    char text[DURATION_SIZE];
    struct duration read;

    REQUIRE(!parse_duration(duration_format_exactly(ns, text), &read));
    REQUIRE(read.amount == ns && !read.frames);

    /* Rounding may take the very longest out of range. */
    if (!parse_duration(duration_format(ns, text), &read))
        REQUIRE(llabs(read.amount - ns) <= llabs(ns) / 100);
    else
        REQUIRE(llabs(ns) > INT64_MAX - TIMERD_MINUTES(1));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct duration duration;
    timerd_token token;
    int64_t number;

    if (!parse_duration(text, &duration))
        check_round_trip(duration.amount);
    if (!parse_integer(text, &number) && number != INT64_MIN)
        check_round_trip(number);
    if (!parse_scale(text, &number))
        REQUIRE(number == (int64_t)(strtod(text, NULL) * (double)SCALE_ONE + 0.5));
    if (!parse_token(text, &token))
        REQUIRE(token.task < UINT64_MAX && token.fence < UINT64_MAX);
    free(text);
    return 0;
}
