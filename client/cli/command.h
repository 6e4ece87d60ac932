/* The commands: how each is described, and how a line of words finds and runs one. */
#ifndef CLIENT_CLI_COMMAND_H
#define CLIENT_CLI_COMMAND_H

#include <stdio.h>

#include "client/cli/options.h"
#include "client/cli/output/describe.h"
#include "client/cli/output/listing.h"

enum {
    COMMAND_OPTIONS_MAX = 32
};

struct command_option {
    enum option option;
    const char *help; /* NULL for the help in the option's row of timer_spec.def or its kin */
};

/* Kinds of names. */
enum names {
    NAMES_OF_TIMERS = 1 << 0,
    NAMES_OF_CLOCKS = 1 << 1,
    NAMES_OF_QUEUES = 1 << 2,
};

/* Runs a command whose options and number of operands have been checked. */
typedef enum exit_code command_fn(struct cli *cli, const struct arguments *arguments);

struct command {
    const char *name;     /* one word, or two */
    const char *operands; /* as the help shows them; an optional one is in brackets */
    const char *summary;
    const char *details;  /* or NULL */
    const char *examples; /* one a line, without "timerctl" */
    struct command_option options[COMMAND_OPTIONS_MAX];
    unsigned names;    /* that complete its first operand, if its name and `operands` do not tell */
    bool takes_once;   /* its `run` changes something; `change` implies this */
    bool stays;        /* it runs until it is stopped, and so waits for the daemon for ever */
    bool only_looks;   /* at the daemon, which need not serve the space for that */
    bool runs_program; /* after "--" */
    bool needs_no_daemon;
    bool takes_unused_name; /* so a mistake in the name gets no `not_found` */

    /* A row has exactly one of `change`, `list` and `run`. */

    /* Sends the one request that changes something. The caller sets the once key and waits. */
    timerd_request (*change)(timerd *td, const struct arguments *arguments);
    unsigned shown;             /* the fields of the answer to print, from enum shown */
    const char *progress_label; /* for the progress line, if the request may take long; or NULL */

    /* Sends the one request whose rows go to `listing`. The caller waits, and prints them. */
    timerd_request (*list)(timerd *td, const struct arguments *arguments, void *listing);
    const char *columns; /* as in struct listing */
    const char *if_empty;

    /* For any other command. It does its own waiting and printing. */
    command_fn *run;
};

/* Each of these ends with an entry that has no name. */
extern const struct command timer_commands[];
extern const struct command cron_commands[];
extern const struct command clock_commands[];
extern const struct command queue_commands[];
extern const struct command task_commands[];
extern const struct command inspect_commands[];
extern const struct command top_commands[];
extern const struct command transfer_commands[];
extern const struct command daemon_commands[];
extern const struct command space_commands[];

/* The commands whose code is not in the file of their row. */
command_fn run_backup, run_export, run_import, run_queue_wait, run_serve, run_shell;

struct command_family {
    const char *title;
    const struct command *commands;
};

/* It ends with an entry that has no title. */
extern const struct command_family command_families[];

#define for_each_command(command)                                                                  \
    for (const struct command_family *family = command_families; family->title; family++)          \
        for (const struct command *(command) = family->commands; (command)->name; (command)++)

#define CLIENT_OPTION                                                                              \
    {                                                                                              \
        OPT_CLIENT, "whose: a client's id or name, 'all', or 'own' with the durable ones"          \
    }

/* A line of words, as far as it has been read. */
struct command_line {
    struct arguments arguments;
    const struct command *command;
    const char *first_word; /* the first word of a command that has two, until the second comes */
    bool wants_help;
    struct text fault; /* for the caller to free */
};

/* In these two, `words` ends in NULL. The first starts with a zeroed `parsed`, and runs nothing. */
void command_parse(struct command_line *parsed, char **words);
enum exit_code command_run(struct cli *cli, char **words);

/* The help that a row gives for an option. NULL if it does not list the option, or is NULL. */
const char *command_option_help(const struct command *command, enum option option);

/* Whether `command` accepts `option`. With NULL, whether the option may precede any command. */
bool command_takes(const struct command *command, enum option option);

/*
 * If the command's name is `first_word` and one more word, returns that word; otherwise NULL. With
 * a NULL `first_word`, returns the whole name.
 */
const char *command_name_after(const struct command *command, const char *first_word);

/* The kinds of names that its first operand is, if that is a name. */
unsigned command_names(const struct command *command);

/* To be called just before the request that a changing command is about. */
void command_use_once_key(struct cli *cli, const struct arguments *arguments);

/* Outside the shell, warns that what --ephemeral makes ends with this command. */
timerd_lifetime command_lifetime(const struct cli *cli, const struct arguments *arguments);

/* For a command; else for the commands that start with a word; with neither, for everything. */
void help_print(FILE *out, const struct command *command, const char *first_word);

/*
 * Prints the ways to finish the last word of `line`, one a line. Nothing in it is expanded.
 *
 * With a NULL `tail` each is a plain word, and perhaps a tab and its description. Otherwise `tail`
 * is the end of the line that bash will replace, and each is the quoted text to put there.
 * Returns EXIT_NOT_FOUND if the word is a file's name, which the shell knows better.
 */
enum exit_code completion_print(const struct cli *cli, const char *line, const char *tail);

#endif
