/* Takes the place of screen_curses.c in a build without ncurses, where `top` always prints. */
#include "client/cli/top/top.h"

/* NOLINTNEXTLINE(readability-non-const-parameter): screen_curses.c writes to `outcome`. */
bool screen_run(struct top *top, int *outcome)
{
    (void)top;
    (void)outcome;
    return false;
}
