/* Takes the place of screen_curses.c in a build without ncurses, where `top` always prints. */
#include "client/cli/top/top.h"

#include <errno.h>

int screen_run(struct top *top)
{
    (void)top;
    return -ENOTTY;
}
