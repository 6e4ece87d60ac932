#include "daemon/service/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/utf8.h"

static enum log_level most_detail = LOG_LEVEL_INFO;
static bool goes_to_journal;

/* A message may quote a path or a damaged file, and must stay one line of text. */
static void make_printable(char *line)
{
    for (size_t size; *line; line += size) {
        size = utf8_harmless_size(bytes_of(line));
        if (size == 0) {
            *line = '?';
            size = 1;
        }
    }
}

void log_set_level(enum log_level level)
{
    most_detail = level;
}

void log_set_journal(bool is_journal)
{
    goes_to_journal = is_journal;
}

void log_write(enum log_level level, const char *format, ...)
{
    static const char *const prefixes[] = {"error: ", "warning: ", ""};
    static const char *const priorities[] = {"<3>", "<4>", "<6>"}; /* syslog's */
    char line[2048];
    va_list arguments;

    if (level > most_detail)
        return;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    make_printable(line);
    fprintf(stderr, "%s%s%s\n", goes_to_journal ? priorities[level] : "timerd: ", prefixes[level],
            line);
}
