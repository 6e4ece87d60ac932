/* The text of --help, made from the table of commands in command.h. */
#include "client/cli/command.h"

static const char introduction[] =
    "Usage: timerctl [--socket PATH] [--space NAME] [--json] COMMAND\n"
    "\n"
    "Sets, inspects and cancels the timers, clocks and task queues of timerd.\n";

static const char conclusion[] =
    "\n"
    "Options:\n"
    "  --socket PATH  the daemon's socket; default $TIMERD_SOCKET. Without either, the daemon at\n"
    "                 $TIMERD_URL if that is set, or else the user's and then the system's\n"
    "  --space NAME   default $TIMERD_SPACE, then 'default'\n"
    "  --json         one JSON object a line\n"
    "  --help         after a command: its options and examples\n"
    "  --version\n"
    "\n"
    "A name is a path such as player/42/haste. One that ends in / is a group; / is everything.\n"
    "A duration D is such as 250ms, 0.25s, 1h15m, '2 days', or 30f for frames.\n"
    "Exit codes: 0 ok; 2 invalid; 3 not found; 4 conflict, too late or lease lost; 5 daemon not\n"
    "reached; 1 anything else.\n";

/* Lists the commands that start with `prefix`. If that is empty, they come under their titles. */
static void print_summaries(FILE *out, const char *prefix)
{
    for_each_command(command) {
        if (!*prefix && command == family->commands)
            fprintf(out, "\n%s:\n", family->title);
        if (starts_with(command->name, prefix))
            fprintf(out, "  %-15s%s\n", command->name, command->summary);
    }
}

static void print_option(FILE *out, enum option option, const char *help)
{
    const char *placeholder = option_placeholder(option);
    char synopsis[64];

    snprintf(synopsis, sizeof synopsis, "%s%s%s", option_name(option), placeholder ? " " : "",
             placeholder ? placeholder : "");
    fprintf(out, "  %-21s%s\n", synopsis, help);
}

static void print_command(FILE *out, const struct command *command)
{
    bool has_options = command->options[0].option || command_takes(command, OPT_ONCE);

    fprintf(out, "Usage: timerctl %s%s%s%s\n\n%s.\n", command->name,
            has_options ? " [OPTIONS]" : "", *command->operands ? " " : "", command->operands,
            command->summary);
    if (command->details)
        fprintf(out, "%s\n", command->details);
    fputs(has_options ? "\nOptions:\n" : "", out);
    for (const struct command_option *option = command->options; option->option; option++)
        print_option(out, option->option, command_option_help(command, option->option));
    if (command_takes(command, OPT_ONCE)) {
        print_option(out, OPT_ONCE, "apply it once, however often it is sent with this key");
        print_option(out, OPT_ONCE_FOR, "how long the key is remembered; default and at most 24h");
    }
    fputs("\nExamples:\n", out);
    for (const char *line = command->examples; *line;) {
        size_t length = strcspn(line, "\n");

        fprintf(out, "  timerctl %.*s\n", (int)length, line);
        line += length + (line[length] == '\n');
    }
}

void help_print(FILE *out, const struct command *command, const char *prefix)
{
    if (command) {
        print_command(out, command);
    } else if (*prefix) {
        fprintf(out, "Usage: timerctl %sCOMMAND\n\n", prefix);
        print_summaries(out, prefix);
        fprintf(out, "\nFor options and examples: timerctl %sCOMMAND --help\n", prefix);
    } else {
        fputs(introduction, out);
        print_summaries(out, "");
        fputs(conclusion, out);
    }
}
