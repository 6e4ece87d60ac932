/* A frame, for programs. */
#ifndef CLIENT_CLI_TOP_JSON_H
#define CLIENT_CLI_TOP_JSON_H

#include "client/cli/cli.h"
#include "client/cli/top/report.h"

/* Appends one object and a newline. */
void report_as_json(const struct report *report, const struct cli *cli, struct text *out);

#endif
