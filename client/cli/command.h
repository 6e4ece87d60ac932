/*
 * The table of timerctl's commands, and the way from a command line to running one.
 *
 * Each command is one row, in the file of its topic under commands/. The row is all that the
 * parser, --help, the manual page and the shells' completion know about it. command_run does this
 * with a line:
 *
 * 1. It parses the words, and checks the options and the number of operands against the row.
 * 2. It connects to the daemon, unless the row needs none, and prints any hints (hints.c).
 * 3. It calls the row's function, waits for the answer, and prints it.
 *
 * To add a request, write a function that sends it, and a row that has the function as `change` or
 * `list`. Such a function neither waits nor prints, so it suits any caller that has a handle.
 */
#ifndef CLIENT_CLI_COMMAND_H
#define CLIENT_CLI_COMMAND_H

#include <stdio.h>

#include "client/cli/options.h"
#include "client/cli/output/output.h"

enum {
    LISTING_LIMIT_MAX = 10000 /* the highest limit that the daemon takes for a listing */
};

/* An option that a command takes, with what it means for that command. */
struct command_option {
    enum option option;
    const char *help; /* NULL to use the help in the option's own row: see options.def */
};

/* The kinds of things that a name can refer to, as bits. Completion and hints use them. */
enum names {
    NAMES_OF_TIMERS = 1 << 0,
    NAMES_OF_CLOCKS = 1 << 1,
    NAMES_OF_QUEUES = 1 << 2,
};

/* Runs a command whose options and operands have been checked. Prints its answer or its failure. */
typedef enum exit_code command_fn(struct cli *cli, const struct arguments *arguments);

struct command {
    const char *name; /* one word, or two */
    /*
     * The operands as the help shows them, with an optional one in brackets; empty if it has none.
     * The placeholders also tell how they are completed (NAME, GROUP/, QUEUE, FILE) and parsed (ID,
     * TOKEN, X, DT).
     */
    char operands[32];
    const char *summary;
    const char *details;               /* more lines of help, or NULL */
    const char *examples;              /* one a line, without "timerctl" */
    struct command_option options[32]; /* the first unused entry ends the list */
    unsigned names;    /* what its first operand names, if command_names would guess wrong */
    unsigned shown;    /* for `change`: the fields of the answer to print, from enum shown */
    bool takes_once;   /* its `run` changes something, so it takes --once; `change` implies this */
    bool is_step;      /* it can be a step of a transaction, and must then end in cli_finish */
    bool only_asks;    /* its `run` only prints, so it runs at once inside a transaction */
    bool frames_steps; /* it begins or ends a transaction */
    bool stays;        /* it runs until it is stopped, and so waits for the daemon for ever */
    bool only_looks;   /* it works even where the daemon does not serve the space */
    bool no_relay;     /* it is about the daemon on the socket, wherever the space is */
    bool ends_clients; /* it disconnects the clients of a space, a shell among them */
    bool runs_program; /* the words after "--" are a program to run */
    bool needs_no_daemon;   /* command_run does not connect for it */
    bool takes_unused_name; /* it accepts a name that nothing has, so hints come before it runs */

    /* A row has exactly one of `change`, `list` and `run`. */

    /* Sends the one request that changes something. The caller sets the once key and waits. */
    timerd_request (*change)(timerd *td, const struct arguments *arguments);
    const char *progress_label; /* if the request may take long; else NULL */

    /* Sends the one request whose rows go to `listing`. The caller waits, and prints them. */
    timerd_request (*list)(timerd *td, const struct arguments *arguments, void *listing);
    const char *columns; /* `columns` and `if_empty` are as in struct listing */
    const char *if_empty;

    /* For any other command. It does its own waiting and printing. */
    command_fn *run;
};

/* The rows of each topic. Each array ends with a row that has no name. */
extern const struct command timer_commands[];
extern const struct command cron_commands[];
extern const struct command clock_commands[];
extern const struct command queue_commands[];
extern const struct command task_commands[];
extern const struct command transaction_commands[];
extern const struct command inspect_commands[];
extern const struct command top_commands[];
extern const struct command transfer_commands[];
extern const struct command move_commands[];
extern const struct command daemon_commands[];
extern const struct command space_commands[];

/* The commands whose code is not in the file of their row. */
command_fn run_backup, run_export, run_import, run_move, run_queue_wait, run_serve, run_shell;

/* One section of the help. */
struct command_family {
    const char *title;
    const struct command *commands;
};

/* All the sections, in the order of the help. The last entry has no title. */
extern const struct command_family command_families[];

/* Loops over every command. In the body, `family` is the section that `command` is in. */
#define for_each_command(command)                                                                  \
    for (const struct command_family *family = command_families; family->title; family++)          \
        for (const struct command *(command) = family->commands; (command)->name; (command)++)

/* A command line, as far as command_parse has understood it. */
struct command_line {
    char **words;
    struct arguments arguments;
    const struct command *command; /* NULL until its whole name has come */
    char prefix[16]; /* the first word of a two-word name and a space, such as "clock "; or "" */
    bool wants_help;
    struct text fault; /* the first mistake in the line, or empty; the caller frees it */
};

/*
 * Parses `words`, which ends in NULL, into `parsed`, which must start zeroed and then points into
 * the words. The line may be incomplete. It prints nothing, and runs nothing.
 */
void command_parse(struct command_line *parsed, char **words);

/* Parses and runs a command line. `words` has no program name, and ends in NULL. */
enum exit_code command_run(struct cli *cli, char **words);

/* The command's help for an option. NULL if its row does not list it, or `command` is NULL. */
const char *command_option_help(const struct command *command, enum option option);

/* Of the options that share a flag, the one that `command` takes. Otherwise `option` itself. */
enum option command_option(const struct command *command, enum option option);

/* Whether `command` accepts `option`. With NULL, whether the option may precede any command. */
bool command_takes(const struct command *command, enum option option);

/*
 * The word of the command's name that comes after `prefix`, which is as in struct command_line. The
 * result points into the name. Its `data` is NULL if the name does not start with `prefix`.
 */
struct bytes command_next_word(const struct command *command, const char *prefix);

/* The kinds of things, from enum names, that the command's first operand names if it is a name. */
unsigned command_names(const struct command *command);

/*
 * Gives the key of --once, if there is one, to the next request. A `run` that changes something
 * must call this directly before that request, after anything that can fail: in the shell, an
 * unused key would go to the next command.
 */
void command_use_once_key(struct cli *cli, const struct arguments *arguments);

/*
 * The lifetime that --ephemeral chooses. Outside the shell it warns that what is ephemeral will end
 * with this command.
 */
timerd_lifetime command_lifetime(const struct cli *cli, const struct arguments *arguments);

/*
 * help.c: prints the help of `command`. If that is NULL, it lists the commands whose names start
 * with `prefix`, which may be empty.
 */
void help_print(FILE *out, const struct command *command, const char *prefix);

/*
 * completion.c: prints the ways to finish the last word of `line`, one a line. Nothing in `line` is
 * expanded or run.
 *
 * For zsh, `tail` is NULL, and each line is a plain word, perhaps with a tab and a description. For
 * bash, `tail` is the end of `line` that bash will replace, and each line is the quoted text to put
 * there. Returns EXIT_NOT_FOUND if the word is a file's name, which the shell completes itself.
 */
enum exit_code completion_print(const struct cli *cli, const char *line, const char *tail);

/* ---- commands/transaction.c: the open transaction ------------------------------------------- */

/*
 * Whether a line is meant as a step of an open transaction, and is not to be run now. `command` is
 * NULL if the line has none.
 */
bool transaction_takes(const struct cli *cli, const struct command *command);

/* Notes such a line, or refuses it. */
enum exit_code transaction_note(struct cli *cli, const struct command_line *parsed);

/* Makes the commit fail, because a step could not be noted. It does nothing if none is open. */
void transaction_spoil(struct cli *cli);

/*
 * Call when a `begin` has been refused. The shell then opens a transaction that cannot be
 * committed, since a script's steps would otherwise be applied one by one.
 */
void transaction_refuse_begin(struct cli *cli);

/* Drops the open transaction. */
void transaction_close(struct cli *cli);

/* ---- hints.c: what the user probably meant -------------------------------------------------- */

/*
 * Each appends a message that says that `word` is unknown, and then either what was probably meant
 * or where to find help. `prefix` is as in struct command_line.
 */
void explain_unknown_command(struct text *message, const char *prefix, const char *word);
void explain_unknown_option(struct text *message, const struct command *command, const char *word);

/* Whether `typed` is the word `meant`, or a misspelling of it. */
bool was_meant_as(const char *typed, const char *meant);

/*
 * Hints if a command that is about to run names a space or a queue that is not in use. Spaces and
 * queues are created on first use, so the daemon would not refuse a mistyped name.
 */
void hint_unused_names(struct cli *cli, const struct command *command,
                       const struct arguments *arguments);

/* The same for the space alone, on a connection that a command has opened itself. */
void hint_unused_space(struct cli *cli);

/*
 * Hints if a command that accepts a group got a name that nothing has, and the name either contains
 * a * or would be a group in use if it ended in a slash.
 */
void hint_group(struct cli *cli, const struct command *command, const struct arguments *arguments);

/* Hints if the timer or group that was just resumed is still covered by a durable pause. */
void hint_still_paused(struct cli *cli, const char *path);

/* Hints if the task that was just pushed could start, but no worker serves its queue. */
void hint_no_worker(struct cli *cli, uint64_t task);

#endif
