/* The layout of a frame, for people. */
#ifndef CLIENT_CLI_TOP_VIEW_H
#define CLIENT_CLI_TOP_VIEW_H

#include "client/cli/cli.h"
#include "client/cli/top/canvas.h"
#include "client/cli/top/report.h"

void view_draw(struct canvas *canvas, const struct report *report, const struct cli *cli);

/* Writes over the first line. */
void view_draw_notice(struct canvas *canvas, const char *notice);

#endif
