#include "daemon/server/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "proto/name.h"

/* A message may quote a path or a damaged file, and must stay one line of text. */
static void make_printable(char *line)
{
    for (size_t size; *line; line += size) {
        size = utf8_character_size(bytes_of(line));
        if (size == 0 || (unsigned char)*line < ' ' || *line == 0x7f) {
            *line = '?';
            size = 1;
        }
    }
}

void log_write(enum log_level level, const char *format, ...)
{
    static const char *const prefixes[] = {"error: ", "warning: ", ""};
    char line[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    make_printable(line);
    fprintf(stderr, "timerd: %s%s\n", prefixes[level], line);
}
