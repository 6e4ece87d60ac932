#include "daemon/core/result.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/name.h"
#include "common/utf8.h"

void result_refuse(struct result *result, enum status status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(result->message, sizeof result->message, format, arguments);
    va_end(arguments);
    /* A message that was cut short may end in half a character. */
    result->message[utf8_valid_size(bytes_of(result->message))] = '\0';
    result->answer.status = status;
}

static bool check_text(struct result *result, const char *what, const char *fault)
{
    return !fault || REFUSE(result, STATUS_INVALID, "%s %s", what, fault);
}

bool check_name(struct result *result, const char *what, struct bytes name)
{
    return check_text(result, what, name_check(name));
}

bool check_path(struct result *result, const char *what, struct bytes path)
{
    return check_text(result, what, name_check_path(path));
}

bool check_reason(struct result *result, struct bytes reason)
{
    return check_text(result, "the reason", name_check_reason(reason));
}

bool check_payload(struct result *result, const char *what, struct bytes payload)
{
    return payload.size <= PAYLOAD_BYTES_MAX ||
           REFUSE(result, STATUS_LIMIT, "%s has %zu bytes; the most is 64 KiB", what, payload.size);
}

bool check_duration(struct result *result, const char *what, int64_t duration_ns)
{
    return check_text(result, what, duration_fault(duration_ns));
}

bool refuse_by_rule(struct result *result, const struct broken_rule *broken)
{
    return REFUSE(result, STATUS_INVALID, "%s", broken->message);
}
