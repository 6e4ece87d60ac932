#include "proto/calendar/amount.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "proto/scale.h"

#define DIGITS "0123456789"
#define UNITS_HINT "use ns, us, ms, s, m, h, d, w, or f for frames"

enum {
    DIGITS_MAX = 20
};

/* digits / divisor */
struct decimal {
    wide_int digits;
    wide_int divisor;
};

static const struct {
    int64_t ns; /* 0 for frames */
    const char *names;
} units[] = {
    {1, "ns nsec nsecs nanosecond nanoseconds"},
    {1000, "us \u00b5s \u03bcs usec usecs microsecond microseconds"},
    {1000000, "ms msec msecs millisecond milliseconds"},
    {NS_PER_SECOND, "s sec secs second seconds"},
    {60 * NS_PER_SECOND, "m min mins minute minutes"},
    {3600 * NS_PER_SECOND, "h hr hrs hour hours"},
    {86400 * NS_PER_SECOND, "d day days"},
    {604800 * NS_PER_SECOND, "w wk wks week weeks"},
    {0, "f frame frames"},
};

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

static const char *take_decimal(const char **text, struct decimal *decimal)
{
    const char *at = *text;
    size_t whole = strspn(at, DIGITS);
    size_t places = at[whole] == '.' ? strspn(at + whole + 1, DIGITS) : 0;

    if (whole + places == 0)
        return "is not a number";

    const char *end = at + whole + (places > 0) + places;

    while (places > 0 && at[whole + places] == '0')
        places--;
    if (whole + places > DIGITS_MAX)
        return "has too many digits";
    *text = end;
    *decimal = (struct decimal){0, 1};
    for (size_t i = 0; i < whole + places; i++) {
        decimal->digits = decimal->digits * 10 + (at[i + (i >= whole)] - '0');
        decimal->divisor *= i >= whole ? 10 : 1;
    }
    return NULL;
}

static bool is_among(const char *word, size_t size, const char *names)
{
    for (size_t length; *names; names = skip_spaces(names + length)) {
        length = strcspn(names, " ");
        if (length == size && strncasecmp(word, names, size) == 0)
            return true;
    }
    return false;
}

static const char *take_unit(const char **text, int64_t *ns)
{
    const char *word = *text;
    size_t size = strcspn(word, DIGITS " \t.");

    *text += size;
    if (size == 0)
        return "needs a unit: " UNITS_HINT;
    if (size == 1 && *word == 'M')
        return "could mean minutes or months: use m or d";
    if (is_among(word, size, "mo mon month months y yr yrs year years"))
        return "has no fixed length: use days";
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        *ns = units[i].ns;
        if (is_among(word, size, units[i].names))
            return NULL;
    }
    return "has an unknown unit: " UNITS_HINT;
}

/* Adds one number with its unit. */
static const char *take_term(const char **text, bool first, struct duration *sum)
{
    struct decimal number;
    int64_t unit_ns;
    const char *fault = take_decimal(text, &number);

    if (fault)
        return strspn(*text, DIGITS ".") ? fault : "is not a duration, such as 250ms, 1h15m or 30f";
    *text = skip_spaces(*text);
    if (first && number.digits == 0 && **text == '\0')
        return NULL;
    if ((fault = take_unit(text, &unit_ns)))
        return fault;
    if (!first && sum->frames != (unit_ns == 0))
        return "mixes time and frames";
    sum->frames = unit_ns == 0;

    wide_int scaled = number.digits * (sum->frames ? 1 : unit_ns);

    if (scaled % number.divisor != 0)
        return sum->frames ? "is not a whole number of frames" : "is finer than a nanosecond";
    if (scaled / number.divisor > INT64_MAX - sum->amount)
        return "is longer than 100 years";
    sum->amount += (int64_t)(scaled / number.divisor);
    *text = skip_spaces(*text);
    return NULL;
}

const char *parse_duration(const char *text, struct duration *duration)
{
    text = skip_spaces(text);

    bool negative = *text == '-';
    const char *fault = NULL;

    text += negative || *text == '+';
    *duration = (struct duration){0};
    for (bool first = true; !fault && (first || *text); first = false)
        fault = take_term(&text, first, duration);
    duration->amount *= negative ? -1 : 1;
    return fault;
}

const char *parse_integer(const char *text, int64_t *value)
{
    const char *digits = text + (*text == '-' || *text == '+');

    if (*digits == '\0' || digits[strspn(digits, DIGITS)] != '\0')
        return "is not a whole number";
    errno = 0;
    *value = strtoll(text, NULL, 10);
    return errno ? "is out of range" : NULL;
}

const char *parse_scale(const char *text, int64_t *millionths)
{
    struct decimal number;

    if (take_decimal(&text, &number) || *text || number.digits > number.divisor * SCALE_ONE)
        return "is not a number from 0 to 1000000";
    if (number.divisor > SCALE_ONE)
        return "has more than six decimal places";
    *millionths = (int64_t)(number.digits * SCALE_ONE / number.divisor);
    return NULL;
}
