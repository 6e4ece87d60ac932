/* Makes a checked input ready to be sent. */
#ifndef CLIENT_CLI_TRANSFER_ARRANGE_H
#define CLIENT_CLI_TRANSFER_ARRANGE_H

#include "client/cli/transfer/input.h"

/* Brings timers into line with their tasks, and sorts each kind into the order of its requests. */
void input_arrange(struct input *input);

#endif
