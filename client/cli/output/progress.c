/* The progress line on standard error. See output.h. */
#include "client/cli/output/output.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define QUIET_AT_FIRST TIMERD_MILLIS(400)

/* Whether the line is on the terminal. A process has one standard error, and so one line. */
static bool is_shown;

struct progress progress_start(void)
{
    timerd_ns now = steady_now();

    return (struct progress){
        .wanted = isatty(STDERR_FILENO), .started = now, .next = now + QUIET_AT_FIRST};
}

void progress_show(struct progress *progress, const char *format, ...)
{
    timerd_ns now = progress->wanted ? steady_now() : 0;
    va_list arguments;

    if (!progress->wanted || now < progress->next)
        return;
    progress->next = now + PROGRESS_REDRAW_EVERY;
    is_shown = true;
    fputc('\r', stderr);
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fprintf(stderr, " (%ds)\033[K", (int)((now - progress->started) / TIMERD_SECONDS(1)));
}

void progress_clear(void)
{
    if (is_shown)
        fputs("\r\033[K", stderr);
    is_shown = false;
}
