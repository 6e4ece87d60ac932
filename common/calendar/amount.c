#include "common/calendar/amount.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/scale.h"

#define DIGITS "0123456789"
#define NOT_ISO "is not an ISO 8601 duration, such as PT1H30M or P1DT12H"
#define NO_FIXED_LENGTH "has no fixed length: use days"
#define UNITS_HINT "use ns, us, ms, s, m, h, d, w, or f for frames"

enum {
    DIGITS_MAX = 20
};

/* An exact decimal number, whose value is digits / divisor. */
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

/* The functions below return NULL, or a phrase that says what is wrong with the text. */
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
        return NO_FIXED_LENGTH;
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        *ns = units[i].ns;
        if (is_among(word, size, units[i].names))
            return NULL;
    }
    return "has an unknown unit: " UNITS_HINT;
}

static const char *add_to(struct duration *sum, struct decimal number, int64_t unit)
{
    wide_int scaled = number.digits * unit;

    if (scaled % number.divisor != 0)
        return sum->frames ? "is not a whole number of frames" : "is finer than a nanosecond";
    if (scaled / number.divisor > INT64_MAX - sum->amount)
        return "is longer than 100 years";
    sum->amount += (int64_t)(scaled / number.divisor);
    return NULL;
}

/* Reads numbers with units, as in "1h15m". */
static const char *read_terms(const char *text, struct duration *sum)
{
    for (bool first = true; first || *text; first = false, text = skip_spaces(text)) {
        struct decimal number;
        int64_t unit_ns;
        const char *fault = take_decimal(&text, &number);

        if (fault)
            return strspn(text, DIGITS ".") ? fault
                                            : "is not a duration, such as 250ms, 1h15m or 30f";
        text = skip_spaces(text);
        if (first && number.digits == 0 && *text == '\0')
            return NULL; /* a lone 0 needs no unit */
        if ((fault = take_unit(&text, &unit_ns)))
            return fault;
        if (!first && sum->frames != (unit_ns == 0))
            return "mixes time and frames";
        sum->frames = unit_ns == 0;
        if ((fault = add_to(sum, number, sum->frames ? 1 : unit_ns)))
            return fault;
    }
    return NULL;
}

/* Reads what follows the "P" of "P1DT2H30M". Each unit comes at most once, in the table's order. */
static const char *read_iso(const char *text, struct duration *sum)
{
    static const struct {
        char letter;
        bool is_after_t;
        int64_t seconds; /* 0 for years and months */
    } parts[] = {{'Y', false, 0},   {'M', false, 0}, {'W', false, 604800}, {'D', false, 86400},
                 {'H', true, 3600}, {'M', true, 60}, {'S', true, 1}};
    bool is_after_t = false;
    bool is_complete = false;

    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        if (parts[i].is_after_t && !is_after_t) {
            if (toupper((unsigned char)*text) != 'T')
                break;
            text++;
            is_after_t = true;
            is_complete = false;
        }

        const char *unit = text;
        struct decimal number;
        const char *fault;

        if (take_decimal(&unit, &number) || toupper((unsigned char)*unit) != parts[i].letter)
            continue;
        if (parts[i].seconds == 0 && number.digits != 0)
            return NO_FIXED_LENGTH;
        if ((fault = add_to(sum, number, parts[i].seconds * NS_PER_SECOND)))
            return fault;
        text = unit + 1;
        is_complete = true;
    }
    return is_complete && *skip_spaces(text) == '\0' ? NULL : NOT_ISO;
}

static bool starts_with_sixtieths(const char *text)
{
    return strspn(text, DIGITS) == 2 && *text < '6';
}

/* Reads "01:30:00", whose seconds may have a fraction. The text starts with digits and a colon. */
static const char *read_clock_face(const char *text, struct duration *sum)
{
    static const char malformed[] = "is not hours, minutes and seconds, such as 01:30:00";
    const char *minutes = strchr(text, ':') + 1;
    const char *fault = NULL;

    if (!strchr(minutes, ':'))
        return "could be hours and minutes, or minutes and seconds: write 01:30:00, or 1h30m";
    if (!starts_with_sixtieths(minutes) || minutes[2] != ':' || !starts_with_sixtieths(minutes + 3))
        return malformed;
    for (int64_t seconds = 3600; !fault && seconds > 0; seconds /= 60) {
        struct decimal number;

        if (!(fault = take_decimal(&text, &number)))
            fault = add_to(sum, number, seconds * NS_PER_SECOND);
        text += seconds > 1;
    }
    return fault || *skip_spaces(text) == '\0' ? fault : malformed;
}

const char *parse_duration(const char *text, struct duration *duration)
{
    text = skip_spaces(text);

    bool negative = *text == '-';
    const char *fault;

    text += negative || *text == '+';
    *duration = (struct duration){0};

    size_t digits = strspn(text, DIGITS);

    if (*text == 'P' || *text == 'p')
        fault = read_iso(text + 1, duration);
    else if (digits > 0 && text[digits] == ':')
        fault = read_clock_face(text, duration);
    else
        fault = read_terms(text, duration);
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

const char *parse_percentage(const char *text, int64_t *millionths)
{
    const int64_t one_percent = SCALE_ONE / 100;
    int sign = *text == '-' ? -1 : 1;
    struct decimal number;

    text += *text == '-' || *text == '+';
    if (take_decimal(&text, &number) || strcmp(text, "%") != 0)
        return "is not a percentage, such as -1% or 2.5%";
    if (number.divisor > one_percent)
        return "has more than four decimal places";
    *millionths = sign * time_narrow(number.digits * one_percent / number.divisor);
    return NULL;
}

/* ---- Writing --------------------------------------------------------------------------------- */

struct unit {
    uint64_t ns;
    const char *name;
};

/* Appends `ns` as a number of `unit`. Only a unit that is a power of ten may leave a fraction. */
static void append(char *text, uint64_t ns, struct unit unit)
{
    size_t size = strlen(text);

    size += (size_t)snprintf(text + size, DURATION_SIZE - size, "%" PRIu64 "%s", ns / unit.ns,
                             ns % unit.ns ? "." : "");
    for (ns %= unit.ns; ns > 0; ns %= unit.ns) {
        unit.ns /= 10;
        text[size++] = (char)('0' + ns / unit.ns);
    }
    snprintf(text + size, DURATION_SIZE - size, "%s", unit.name);
}

static char *format(char *text, bool negative, uint64_t ns)
{
    static const struct unit large[] = {
        {86400 * NS_PER_SECOND, "d"}, {3600 * NS_PER_SECOND, "h"}, {60 * NS_PER_SECOND, "m"}};
    static const struct unit small[] = {
        {NS_PER_SECOND, "s"}, {1000000, "ms"}, {1000, "us"}, {1, "ns"}};
    const struct unit *last = small;

    snprintf(text, DURATION_SIZE, "%s", negative ? "-" : ns == 0 ? "0s" : "");
    while (ns > 0 && ns < last->ns)
        last++;
    for (size_t i = 0; i < sizeof large / sizeof *large; i++) {
        if (ns >= large[i].ns)
            append(text, ns - ns % large[i].ns, large[i]);
        ns %= large[i].ns;
    }
    if (ns > 0)
        append(text, ns, *last);
    return text;
}

static uint64_t magnitude(int64_t ns)
{
    return ns < 0 ? -(uint64_t)ns : (uint64_t)ns;
}

static uint64_t roughly(uint64_t ns)
{
    uint64_t step = 1;

    if (ns >= 60 * NS_PER_SECOND)
        step = ns >= 86400 * NS_PER_SECOND ? 60 * NS_PER_SECOND : NS_PER_SECOND;
    while (step < NS_PER_SECOND && ns / step >= 10000)
        step *= 10;
    return (ns + step / 2) / step * step;
}

char *duration_format(int64_t ns, char text[static DURATION_SIZE])
{
    return format(text, ns < 0, roughly(magnitude(ns)));
}

char *duration_format_exactly(int64_t ns, char text[static DURATION_SIZE])
{
    return format(text, ns < 0, magnitude(ns));
}
