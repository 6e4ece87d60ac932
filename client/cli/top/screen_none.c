/* In place of screen_curses.c, in a build without ncurses. */
#include <stdlib.h>

#include "client/cli/top/screen.h"

bool screen_open(void)
{
    return false;
}

void screen_close(void)
{
    abort();
}

struct canvas screen_canvas(void)
{
    abort();
}

void screen_show(const struct canvas *canvas, bool afresh)
{
    (void)canvas;
    (void)afresh;
    abort();
}

enum screen_event screen_wait(int fd, int timeout_ms)
{
    (void)fd;
    (void)timeout_ms;
    abort();
}
