#include "proto/option.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/name.h"

bool break_rule(struct broken_rule *broken, const char *in_export, const char *format, ...)
{
    va_list arguments;

    *broken = (struct broken_rule){.in_export = in_export};
    va_start(arguments, format);
    vsnprintf(broken->message, sizeof broken->message, format, arguments);
    va_end(arguments);
    return false;
}

/* `phrase` completes a sentence about the option. Returns false. */
static bool refuse(const struct option_spec *spec, const char *phrase, struct broken_rule *broken)
{
    return break_rule(broken, NULL, "the %s %s", option_noun(spec), phrase);
}

static bool is_in_range(const struct option_spec *spec, int64_t value)
{
    if (spec->type == VALUE_WORD)
        return value >= 0 && word_at(spec->words, (uint64_t)option_from_wire(spec, value));
    return (value >= spec->least && value <= spec->most) || spec->type == VALUE_FLAG ||
           (spec->type == VALUE_LIMIT && value == 0);
}

bool option_check_number(const struct option_spec *spec, int64_t value, struct broken_rule *broken)
{
    char range[64];

    if (is_in_range(spec, value))
        return true;
    if (spec->refusal)
        return break_rule(broken, NULL, "%s", spec->refusal);
    if (spec->type == VALUE_WORD)
        return refuse(spec, "has an unknown value", broken);
    if (spec->type == VALUE_TIME && (value == 0 || duration_fault(value)))
        return refuse(spec, value == 0 ? "must be longer than 0" : duration_fault(value), broken);
    snprintf(range, sizeof range, "must be from %" PRId64 " to %" PRId64, spec->least, spec->most);
    return refuse(spec, range, broken);
}

const char *text_fault(enum value_type type, struct bytes text)
{
    if (type == VALUE_TEXT)
        return name_check_reason(text);
    if (type == VALUE_GROUP && !name_is_group(text))
        return "is not a group, which ends in /";
    return type == VALUE_NAME ? name_check(text) : name_check_path(text);
}

bool option_check_text(const struct option_spec *spec, struct bytes text,
                       struct broken_rule *broken)
{
    const char *phrase = text_fault(spec->type, text);

    return !phrase || refuse(spec, phrase, broken);
}

static bool words_start_at_one(const struct option_spec *spec)
{
    return spec->type == VALUE_WORD && !*spec->words[0];
}

int64_t option_to_wire(const struct option_spec *spec, int64_t value)
{
    return spec->type == VALUE_LIMIT && value == INT64_MAX ? 0 : value - words_start_at_one(spec);
}

int64_t option_from_wire(const struct option_spec *spec, int64_t value)
{
    return spec->type == VALUE_LIMIT && value == 0 ? INT64_MAX
                                                   : time_add(value, words_start_at_one(spec));
}
