#include "client/cli/command.h"

#include <stdio.h>

#include "client/cli/hints.h"
#include "client/cli/suggest.h"

const struct command_family command_families[] = {
    {"Timers", timer_commands},
    {"Calendars", cron_commands},
    {"Clocks", clock_commands},
    {"Queues", queue_commands},
    {"Tasks", task_commands},
    {"Finding out", insight_commands},
    {"The live view", top_commands},
    {"Export and import", transfer_commands},
    {"The daemon", daemon_commands},
    {"Spaces", space_commands},
    {NULL, NULL},
};

static const struct command *find_command(const char *family_word, const char *word)
{
    char name[64];

    snprintf(name, sizeof name, "%s%s%s", family_word ? family_word : "", family_word ? " " : "",
             word);
    for_each_command(command) {
        if (strcmp(command->name, name) == 0 && !strchr(word, ' '))
            return command;
    }
    return NULL;
}

static bool starts_commands(const char *word)
{
    for_each_command(command) {
        if (strncmp(command->name, word, strlen(word)) == 0 && command->name[strlen(word)] == ' ')
            return true;
    }
    return false;
}

bool command_takes(const struct command *command, enum option option)
{
    if (option == OPT_ONCE || option == OPT_ONCE_FOR)
        return command->changes;
    for (const struct command_option *own = command->options; own->option; own++) {
        if (own->option == option)
            return true;
    }
    return option <= OPT_SPACE;
}

unsigned command_names(const struct command *command)
{
    if (command->names)
        return command->names;
    if (strstr(command->name, "queue ") || strstr(command->operands, "QUEUE"))
        return NAMES_OF_QUEUES;
    return strstr(command->name, "clock ") ? NAMES_OF_CLOCKS : NAMES_OF_TIMERS;
}

static void count_operands(const struct command *command, int *least, int *most)
{
    *least = *most = 0;
    for (const char *at = command->operands; *at && strncmp(at, "[--", 3) != 0;) {
        *least += *at != '[';
        ++*most;
        at += strcspn(at, " ");
        at += strspn(at, " ");
    }
}

static void read_command_word(struct reading *reading, const char *word)
{
    if (!reading->family && !reading->wants_help && strcmp(word, "help") == 0) {
        reading->wants_help = true;
        return;
    }
    reading->command = find_command(reading->family, word);
    if (reading->command)
        return;
    if (!reading->family && starts_commands(word)) {
        reading->family = word;
        return;
    }

    const char *family = reading->family ? reading->family : "";
    const char *gap = reading->family ? " " : "";

    text_format(&reading->fault, "there is no command '%s%s%s'", family, gap, word);
    if (!suggest_command(&reading->fault, reading->family, word))
        text_format(&reading->fault, "; see 'timerctl %s%s--help'", family, gap);
}

static void read_operand(struct reading *reading, const char *word)
{
    struct arguments *arguments = &reading->arguments;
    int least;
    int most;

    count_operands(reading->command, &least, &most);
    if (arguments->operands < most)
        arguments->operand[arguments->operands++] = word;
    else
        text_format(&reading->fault, "unexpected argument '%s'; usage: timerctl %s %s", word,
                    reading->command->name, reading->command->operands);
}

static void read_option(struct reading *reading, char **words, int *index)
{
    const struct command *command = reading->command;
    enum option option = option_named(words[*index]);

    if (option != OPT_END && (command ? command_takes(command, option) : option <= OPT_SPACE)) {
        option_read(option, words, index, &reading->arguments.option[option], &reading->fault);
    } else if (command) {
        text_format(&reading->fault, "%s has no option '%s'", command->name, words[*index]);
        if (!suggest_option(&reading->fault, command, words[*index]))
            text_format(&reading->fault, "; see 'timerctl %s --help'", command->name);
    } else {
        text_format(&reading->fault, "'%s' is not an option that comes before the command",
                    words[*index]);
    }
}

/* A negative number is an operand, to be refused or accepted for what it is. */
static bool looks_like_option(const char *word)
{
    return word[0] == '-' && word[1] != '\0' && !strchr("0123456789.", word[1]);
}

void command_read(struct reading *reading, char **words)
{
    bool options_ended = false;

    for (int i = 0; words[i]; i++) {
        if (reading->fault.size > 0) {
            /* Only the form in which the fault is to be shown still matters. */
            reading->arguments.option[OPT_JSON].given |= strcmp(words[i], "--json") == 0;
        } else if (!options_ended && strcmp(words[i], "--") == 0) {
            options_ended = true;
            if (reading->command && reading->command->runs_program) {
                reading->arguments.program = words + i + 1;
                return;
            }
        } else if (!options_ended && looks_like_option(words[i])) {
            read_option(reading, words, &i);
        } else if (reading->command) {
            read_operand(reading, words[i]);
        } else {
            read_command_word(reading, words[i]);
        }
    }
}

static void check_complete(struct reading *reading, const struct cli *cli)
{
    const struct value *option = reading->arguments.option;
    const struct command *command = reading->command;
    int least = 0;
    int most;

    if (command)
        count_operands(command, &least, &most);
    if (!command)
        text_format(&reading->fault, "a command is missing; see 'timerctl %s%s--help'",
                    reading->family ? reading->family : "", reading->family ? " " : "");
    else if (reading->arguments.operands < least)
        text_format(&reading->fault, "an argument is missing; usage: timerctl %s %s", command->name,
                    command->operands);
    else if (option[OPT_ONCE_FOR].given && !option[OPT_ONCE].given)
        text_format(&reading->fault, "--once-for needs --once");
    else if (option[OPT_EPHEMERAL].given && option[OPT_DURABLE].given)
        text_format(&reading->fault, "give only one of --ephemeral and --durable");
    else if (cli->in_shell && (option[OPT_SOCKET].given || option[OPT_SPACE].given))
        text_format(&reading->fault, "a shell keeps the socket and the space that it started with");
}

static enum exit_code run_with_hint(struct cli *cli, const struct command *command,
                                    const struct arguments *arguments)
{
    hint_unused_names(cli, command, arguments);
    if (command->takes_unused_name)
        hint_group(cli, command, arguments);

    enum exit_code code = command->run(cli, arguments);

    if (code == EXIT_NOT_FOUND && !command->takes_unused_name)
        hint_group(cli, command, arguments);
    return code;
}

static enum exit_code run_reading(struct cli *cli, struct reading *reading)
{
    const struct value *option = reading->arguments.option;

    if (reading->fault.size == 0 && (reading->wants_help || option[OPT_HELP].given)) {
        help_print(cli->in_shell && cli->json ? stderr : stdout, reading->command, reading->family);
        return cli_answer(cli, &(timerd_answer){0}, SHOW_NOTHING);
    }
    if (reading->fault.size == 0)
        check_complete(reading, cli);
    if (reading->fault.size > 0 || !reading->command)
        return cli_invalid(cli, "%s", reading->fault.data);
    if (option[OPT_SOCKET].given)
        cli->socket = option[OPT_SOCKET].text;
    if (option[OPT_SPACE].given)
        cli->space = option[OPT_SPACE].text;

    /* The --timeout of a command that runs a program is that program's. */
    bool has_deadline = option[OPT_TIMEOUT].given && !reading->command->runs_program;

    cli->deadline = has_deadline && option[OPT_TIMEOUT].number < TIMERD_DAYS(36500)
                        ? steady_now() + option[OPT_TIMEOUT].number
                        : TIMERD_FOREVER;
    cli->stays |= reading->command->stays;
    cli->only_looks = reading->command->only_looks;
    cli->changes = reading->command->changes;

    enum exit_code code = reading->command->needs_no_daemon ? EXIT_OK : cli_connect(cli);

    return code == EXIT_OK ? run_with_hint(cli, reading->command, &reading->arguments) : code;
}

enum exit_code command_run(struct cli *cli, char **words)
{
    struct reading reading = {0};
    bool was_json = cli->json;

    command_read(&reading, words);
    cli->json |= reading.arguments.option[OPT_JSON].given;

    enum exit_code code = run_reading(cli, &reading);

    cli->json = was_json;
    cli->change_sent = false;
    text_free(&reading.fault);
    return code;
}

void command_use_once_key(struct cli *cli, const struct arguments *arguments)
{
    if (arguments->option[OPT_ONCE].given)
        timerd_once(cli->td, arguments->option[OPT_ONCE].text,
                    exactly(arguments->option[OPT_ONCE_FOR]));
}

const char *command_client(const struct cli *cli, const struct arguments *arguments)
{
    if (arguments->option[OPT_CLIENT].given)
        return arguments->option[OPT_CLIENT].text;
    return cli->in_shell ? NULL : TIMERD_ALL_CLIENTS;
}

timerd_lifetime command_lifetime(const struct cli *cli, const struct arguments *arguments)
{
    if (!arguments->option[OPT_EPHEMERAL].given)
        return TIMERD_DURABLE;
    if (!cli->in_shell && !arguments->option[OPT_CLIENT].given)
        fputs("timerctl: what --ephemeral makes ends with this command; in 'timerctl shell' it "
              "lasts\n",
              stderr);
    return TIMERD_EPHEMERAL;
}
