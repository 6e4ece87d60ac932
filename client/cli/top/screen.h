/* The whole terminal. A process has one, so this has no handle. */
#ifndef CLIENT_CLI_TOP_SCREEN_H
#define CLIENT_CLI_TOP_SCREEN_H

#include "client/cli/top/canvas.h"

enum screen_event {
    SCREEN_NOTHING,
    SCREEN_REPAINT,
    SCREEN_QUIT,
};

/* Returns false if there is no terminal fit for it, or no ncurses. The rest is then not to be used.
 */
bool screen_open(void);
void screen_close(void);

/* A blank canvas of its present size. */
struct canvas screen_canvas(void);

/* `afresh` is for when something else may have written to the terminal. */
void screen_show(const struct canvas *canvas, bool afresh);

/* Waits until `fd` is readable or the user acts, but at most so long. */
enum screen_event screen_wait(int fd, int timeout_ms);

#endif
