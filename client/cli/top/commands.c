#include "client/cli/command.h"

const struct command top_commands[] = {
    {0},
};
