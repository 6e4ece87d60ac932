/*
 * The help of `timerctl export` and `timerctl import`. export.c and import/import.h have the code.
 */
#include "client/cli/command.h"

const struct command transfer_commands[] = {
    {
        .name = "export",
        .operands = "[GROUP/]",
        .summary = "Write the durable clocks, pauses, settings, timers and tasks as JSON Lines",
        .details = "With a group, it writes what is named in the group, the tasks that its timers\n"
                   "fired, and the clocks that these need. The daemon goes on meanwhile.",
        .examples = "export > timers.jsonl\nexport city/7/",
        .run = run_export,
    },
    {
        .name = "import",
        .operands = "[FILE]",
        .summary = "Create what an export has and the daemon lacks",
        .details = "It checks the whole input, from FILE or standard input, before it changes\n"
                   "anything. What exists is skipped, so an import that was cut short can be run\n"
                   "again; but a clock, or a line with an id, that differs from it is an error.\n"
                   "A line written by hand needs only what set would:\n"
                   "  {\"timer\":\"city/7/barracks\",\"in\":\"8h\",\"queue\":\"builds/7\"}",
        .examples = "import timers.jsonl\nimport --prune city/ --dry-run cities.jsonl\n"
                    "import --rename realm/=realm-2/ --on-conflict keep zone-2.jsonl",
        .options =
            {
                {OPT_DRY_RUN, "check and count, and change nothing"},
                {OPT_ON_CONFLICT,
                 "if a line differs from what exists: fail (default), keep or replace"},
                {OPT_PRUNE, "also cancel the group's durable timers that are not in the input"},
                {OPT_RENAME, "merge a zone, with this group renamed; may be repeated"},
                {OPT_YES, "do not ask before pruning"},
            },
        .run = run_import,
    },
    {0},
};
