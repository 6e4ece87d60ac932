#include "client/cli/command.h"

const struct command_family command_families[] = {
    {"Timers", timer_commands},
    {"Calendars", cron_commands},
    {"Clocks", clock_commands},
    {"Queues", queue_commands},
    {"Tasks", task_commands},
    {"Transactions", transaction_commands},
    {"Finding out", inspect_commands},
    {"The live view", top_commands},
    {"Export and import", transfer_commands},
    {"Moving a group", move_commands},
    {"The daemon", daemon_commands},
    {"Spaces", space_commands},
    {NULL, NULL},
};

struct bytes command_next_word(const struct command *command, const char *prefix)
{
    if (!starts_with(command->name, prefix))
        return bytes_of(NULL);

    const char *rest = command->name + strlen(prefix);

    return (struct bytes){rest, strcspn(rest, " ")};
}

const char *command_option_help(const struct command *command, enum option option)
{
    for (size_t i = 0; command && command->options[i].option; i++) {
        if (command->options[i].option == option)
            return command->options[i].help ? command->options[i].help : option_specs[option].help;
    }
    return NULL;
}

bool command_takes(const struct command *command, enum option option)
{
    if (option == OPT_ONCE || option == OPT_ONCE_FOR)
        return command && (command->change || command->takes_once);
    return option <= OPT_SPACE || command_option_help(command, option);
}

enum option command_option(const struct command *command, enum option option)
{
    for (size_t i = 0; option && command && command->options[i].option; i++) {
        if (strcmp(option_name(command->options[i].option), option_name(option)) == 0)
            return command->options[i].option;
    }
    return option;
}

unsigned command_names(const struct command *command)
{
    if (command->names)
        return command->names;
    if (strstr(command->name, "queue ") || strstr(command->operands, "QUEUE"))
        return NAMES_OF_QUEUES;
    return strstr(command->name, "clock ") ? NAMES_OF_CLOCKS : NAMES_OF_TIMERS;
}

/* Counts the operands in a command's usage: all of them, or only those that are not in brackets. */
static int count_operands(const struct command *command, bool with_optional)
{
    int count = 0;

    for (const char *at = command->operands; *at && strncmp(at, "[--", 3) != 0;) {
        count += with_optional || *at != '[';
        at += strcspn(at, " ");
        at += strspn(at, " ");
    }
    return count;
}

/* Reads a word that comes before the command is known: "help", or a word of a command's name. */
static void read_command_word(struct command_line *parsed, const char *word)
{
    if (!*parsed->prefix && !parsed->wants_help && strcmp(word, "help") == 0) {
        parsed->wants_help = true;
        return;
    }
    for_each_command(command) {
        struct bytes next = command_next_word(command, parsed->prefix);

        if (next.data && bytes_equal(next, bytes_of(word))) {
            if (next.data[next.size] == ' ')
                snprintf(parsed->prefix, sizeof parsed->prefix, "%s ", word);
            else
                parsed->command = command;
            return;
        }
    }
    explain_unknown_command(&parsed->fault, parsed->prefix, word);
}

static void keep_rename(struct command_line *parsed)
{
    struct arguments *arguments = &parsed->arguments;

    if (arguments->rename_count == RENAMES_MAX)
        text_format(&parsed->fault, "--rename can be given at most %d times", RENAMES_MAX);
    else
        arguments->renames[arguments->rename_count++] = arguments->option[OPT_RENAME].text;
}

static void read_option(struct command_line *parsed, char **words, int *index)
{
    const struct command *command = parsed->command;
    enum option option = command_option(command, option_named(words[*index]));

    if (option != OPT_END && command_takes(command, option))
        option_read(option, words, index, &parsed->arguments.option[option], &parsed->fault);
    else if (command)
        explain_unknown_option(&parsed->fault, command, words[*index]);
    else
        text_format(&parsed->fault, "'%s' is not an option that comes before the command",
                    words[*index]);
    if (option == OPT_RENAME && parsed->fault.size == 0)
        keep_rename(parsed);
}

/* A word such as "-5" is an operand, so that the command can say what is wrong with its value. */
static bool looks_like_option(const char *word)
{
    return word[0] == '-' && word[1] != '\0' && !strchr("0123456789.", word[1]);
}

void command_parse(struct command_line *parsed, char **words)
{
    struct arguments *arguments = &parsed->arguments;
    bool options_ended = false;

    parsed->words = words;
    for (int i = 0; words[i]; i++) {
        if (parsed->fault.size > 0) {
            /* After a mistake only --json matters, since it decides how the mistake is printed. */
            arguments->option[OPT_JSON].given |= strcmp(words[i], "--json") == 0;
        } else if (!options_ended && strcmp(words[i], "--") == 0) {
            options_ended = true;
            if (parsed->command && parsed->command->runs_program) {
                arguments->program = words + i + 1;
                return;
            }
        } else if (!options_ended && looks_like_option(words[i])) {
            read_option(parsed, words, &i);
        } else if (!parsed->command) {
            read_command_word(parsed, words[i]);
        } else if (arguments->operands < count_operands(parsed->command, true)) {
            arguments->operand[arguments->operands++] = words[i];
        } else {
            text_format(&parsed->fault, "unexpected argument '%s'; usage: timerctl %s %s", words[i],
                        parsed->command->name, parsed->command->operands);
        }
    }
}

/* Finds the mistakes that show only when the whole line has been read. */
static void check_complete(struct command_line *parsed, const struct cli *cli)
{
    const struct value *option = parsed->arguments.option;
    const struct command *command = parsed->command;

    if (!command)
        text_format(&parsed->fault, "a command is missing; see 'timerctl %s--help'",
                    parsed->prefix);
    else if (parsed->arguments.operands < count_operands(command, false))
        text_format(&parsed->fault, "an argument is missing; usage: timerctl %s %s", command->name,
                    command->operands);
    else if (option[OPT_ONCE_FOR].given && !option[OPT_ONCE].given)
        text_format(&parsed->fault, "--once-for needs --once");
    else if (command_takes(command, OPT_DEAD) && !option[OPT_DEAD].given &&
             (option[OPT_LIMIT].given || option[OPT_DRY_RUN].given))
        text_format(&parsed->fault, "--limit and --dry-run need --dead");
    else if (option[OPT_EPHEMERAL].given && option[OPT_DURABLE].given)
        text_format(&parsed->fault, "give only one of --ephemeral and --durable");
    else if (cli->transaction && (option[OPT_SOCKET].given || option[OPT_SPACE].given))
        text_format(&parsed->fault, "a transaction has one socket and one space");
    else if (cli->in_shell && (option[OPT_SOCKET].given || option[OPT_SPACE].given))
        text_format(&parsed->fault, "a shell keeps the socket and the space that it started with");
}

/* A listing's cursor ends with its connection, so one that a reconnect cuts short starts again. */
static enum exit_code run_listing(struct cli *cli, const struct command *command,
                                  const struct arguments *arguments)
{
    struct listing listing = {.cli = cli,
                              .columns = command->columns,
                              .if_empty = command->if_empty,
                              .limit = (size_t)arguments->option[OPT_LIMIT].number};
    int tries_left = 3;
    uint64_t client_id;
    int status;

    do {
        client_id = cli->client_id;
        listing_clear(&listing);
        cli_may_take_long(cli, "Reading rows", &listing.count);
        status = cli_wait(cli, command->list(cli->td, arguments, &listing), NULL);
    } while (status == TIMERD_UNAVAILABLE && cli->client_id != client_id && --tries_left > 0);
    return listing_end(&listing, status == TIMERD_OK ? EXIT_OK : cli_fail(cli, status));
}

/* Runs a command in whichever of the three ways its row gives. */
static enum exit_code execute(struct cli *cli, struct command_line *parsed)
{
    const struct command *command = parsed->command;
    struct arguments *arguments = &parsed->arguments;
    enum exit_code code = arguments_parse_operands(cli, command->operands, arguments);

    if (code != EXIT_OK)
        return code;
    if (transaction_takes(cli, command))
        return transaction_note(cli, parsed);
    if (command->run)
        return command->run(cli, arguments);
    if (command->list)
        return run_listing(cli, command, arguments);
    cli_may_take_long(cli, command->progress_label, NULL);
    command_use_once_key(cli, arguments);
    return cli_finish(cli, command->change(cli->td, arguments), command->shown);
}

/* Connects, unless that has been done, and runs a command with its hints. */
static enum exit_code connect_and_execute(struct cli *cli, struct command_line *parsed)
{
    const struct command *command = parsed->command;

    cli->only_looks = command->only_looks;
    cli->no_relay = command->no_relay;
    cli->is_check = parsed->arguments.option[OPT_CHECK].given;
    cli->changes = command_takes(command, OPT_ONCE);

    enum exit_code code = command->needs_no_daemon ? EXIT_OK : cli_connect(cli);

    if (code != EXIT_OK)
        return code;
    hint_unused_names(cli, command, &parsed->arguments);
    if (command->takes_unused_name)
        hint_group(cli, command, &parsed->arguments);
    code = execute(cli, parsed);
    if (code == EXIT_NOT_FOUND && !command->takes_unused_name)
        hint_group(cli, command, &parsed->arguments);
    return code;
}

/*
 * Runs a shell's command on a connection of its own. If that is refused the shell goes on, since
 * its own connection is not affected.
 */
static enum exit_code execute_apart(const struct cli *shell, struct command_line *parsed)
{
    struct cli apart = cli_another(shell, shell->socket, shell->space);
    enum exit_code code = connect_and_execute(&apart, parsed);

    timerd_close(apart.td);
    return code == EXIT_UNREACHED ? EXIT_OTHER : code;
}

static enum exit_code run_parsed(struct cli *cli, struct command_line *parsed)
{
    const struct value *option = parsed->arguments.option;
    const struct command *command = parsed->command;

    if (parsed->fault.size == 0 && (parsed->wants_help || option[OPT_HELP].given)) {
        help_print(cli->in_shell && cli->json ? stderr : stdout, command, parsed->prefix);
        return cli_done(cli);
    }
    if (parsed->fault.size == 0)
        check_complete(parsed, cli);
    if (parsed->fault.size > 0 || !command)
        return cli_invalid(cli, "%s", parsed->fault.data);
    if (option[OPT_SOCKET].given)
        cli->socket = option[OPT_SOCKET].text;
    if (option[OPT_SPACE].given)
        cli->space = option[OPT_SPACE].text;

    /* For a command that runs a program, --timeout limits the program and not the command. */
    bool has_deadline = option[OPT_TIMEOUT].given && !command->runs_program;

    cli->deadline = has_deadline && option[OPT_TIMEOUT].number < TIMERD_DAYS(36500)
                        ? steady_now() + option[OPT_TIMEOUT].number
                        : TIMERD_FOREVER;
    cli->stays |= command->stays;
    /* By default a name reaches every client's objects, except in the shell and in a step. */
    parsed->arguments.client = option[OPT_CLIENT].given || cli->in_shell || cli->transaction
                                   ? option[OPT_CLIENT].text
                                   : TIMERD_ALL_CLIENTS;
    if (cli->in_shell && command->no_relay && !transaction_takes(cli, command) &&
        (command->ends_clients || cli_is_elsewhere(cli)))
        return execute_apart(cli, parsed);
    return connect_and_execute(cli, parsed);
}

enum exit_code command_run(struct cli *cli, char **words)
{
    struct command_line parsed = {0};
    bool was_json = cli->json;

    command_parse(&parsed, words);
    cli->json |= parsed.arguments.option[OPT_JSON].given;

    const char *first_word = parsed.command ? parsed.command->name : words[0];
    enum exit_code code = run_parsed(cli, &parsed);

    if (code != EXIT_OK && transaction_takes(cli, parsed.command))
        transaction_spoil(cli);
    if (code != EXIT_OK && first_word && was_meant_as(first_word, "begin"))
        transaction_refuse_begin(cli);
    cli->json = was_json;
    cli->change_sent = false;
    text_free(&parsed.fault);
    return code;
}

void command_use_once_key(struct cli *cli, const struct arguments *arguments)
{
    if (arguments->option[OPT_ONCE].given)
        timerd_once(cli->td, arguments->option[OPT_ONCE].text,
                    exactly(arguments->option[OPT_ONCE_FOR]));
}

timerd_lifetime command_lifetime(const struct cli *cli, const struct arguments *arguments)
{
    if (!arguments->option[OPT_EPHEMERAL].given)
        return TIMERD_DURABLE;
    if (!cli->in_shell && !cli->step && !arguments->option[OPT_CLIENT].given)
        cli_warn("what --ephemeral makes ends with this command; in 'timerctl shell' it lasts");
    return TIMERD_EPHEMERAL;
}
