/*
 * Tab completion. The scripts in completions/ call `timerctl --complete LINE`, and hand what it
 * prints to the shell. The line is split and parsed as if it were run, which tells what may come
 * next: a command, an option, an option's value, or a name, which is fetched from the daemon.
 */
#include <stdio.h>
#include <stdlib.h>

#include "client/cli/command.h"
#include "client/cli/upstream.h"
#include "client/cli/words.h"
#include "common/utf8.h"

#define NAMES_PATIENCE TIMERD_SECONDS(1)

struct completion {
    const char *socket;
    const char *space;
    struct bytes lead; /* "--option=" if the word starts with that; else empty */
    const char *typed; /* the rest of the word */
    bool for_bash;
    size_t kept; /* how many bytes at the start of the word bash will not replace */
    char quote;  /* the quote that is open after those bytes, or 0 */
    bool wants_file;
    struct text latest; /* the last word offered, so that it is not repeated */
    struct text out;
};

/*
 * Splits a line that is still being typed. Its last word, which may be empty, is taken off the list
 * and returned. Returns NULL if that word is the program's name, or the line ends in a comment.
 */
static const char *split_partial(struct words *words, const char *line)
{
    if (*words_add(words, line) == '#' || words->count == 0)
        return NULL;
    words->in_word = true;
    words_finish(words);

    const char *last = words->list[--words->count];

    words->list[words->count] = NULL;
    return last;
}

/* Appends text as bash must see it, inside the quote `quote` or, if that is 0, outside any. */
static void append_quoted(struct text *out, const char *text, char quote)
{
    for (; *text; text++) {
        if (quote == '\'' ? *text == '\'' : quote == '"' && *text == '!')
            text_format(out, "%c\\%c%c", quote, *text, quote);
        else if (quote != '\'' && strchr(quote ? "\"$\\`" : " !\"#$&'()*;<>?[\\]^`{|}~", *text))
            text_format(out, "\\%c", *text);
        else
            text_append(out, (struct bytes){text, 1});
    }
}

/* Adds `word` to the output if it starts with what was typed. */
static void offer(struct completion *completion, struct bytes word, const char *description)
{
    size_t typed = strlen(completion->typed);
    struct text whole = {0};

    if (word.size < typed || strncmp(word.data, completion->typed, typed) != 0 ||
        bytes_equal(word, (struct bytes){completion->latest.data, completion->latest.size}))
        return;
    completion->latest.size = 0;
    text_append(&completion->latest, word);
    text_append(&whole, completion->lead);
    text_append(&whole, word);
    if (completion->for_bash)
        append_quoted(&completion->out, whole.data + completion->kept, completion->quote);
    else
        text_format(&completion->out, "%s%s%s", whole.data, description ? "\t" : "",
                    description ? description : "");
    text_append(&completion->out, bytes_of("\n"));
    text_free(&whole);
}

/* ---- Names ---------------------------------------------------------------------------------- */

/* Offers a name up to its next slash, as a shell does with the path of a file. */
static void offer_name(struct completion *completion, const char *name)
{
    const char *slash = strchr(name + strnlen(name, strlen(completion->typed)), '/');
    struct bytes word = slash ? (struct bytes){name, (size_t)(slash + 1 - name)} : bytes_of(name);

    /* The shell would print control characters unescaped, so such a name is not offered. */
    if (utf8_is_harmless(word))
        offer(completion, word, NULL);
}

static void offer_timer(timerd *td, const timerd_timer_row *row, void *completion)
{
    (void)td;
    offer_name(completion, row->name);
}

static void offer_clock(timerd *td, const timerd_clock_row *row, void *completion)
{
    (void)td;
    offer_name(completion, row->name);
}

static void offer_queue(timerd *td, const timerd_queue_row *row, void *completion)
{
    (void)td;
    offer_name(completion, row->name);
}

/*
 * Offers names from the daemon. If they do not all arrive in time it offers none, since the shell
 * would complete a partial list to the wrong name.
 */
static void offer_names(struct completion *completion, unsigned names)
{
    const timerd_list_options *everyones = TIMERD_LIST(.client = TIMERD_ALL_CLIENTS);
    const char *slash = strrchr(completion->typed, '/');
    struct text group = {0};
    timerd *td;

    if (upstream_choose_socket(&completion->socket) < 0 ||
        timerd_open(&td,
                    TIMERD_OPTIONS(.socket = completion->socket, .space = completion->space,
                                   .name = "timerctl", .guest = true, .patience = TIMERD_ZERO)) < 0)
        return;
    if (slash)
        text_format(&group, "%.*s", (int)(slash + 1 - completion->typed), completion->typed);
    if (names & NAMES_OF_TIMERS)
        timerd_list_timers(td, group.data, everyones, offer_timer, completion);
    if (names & NAMES_OF_CLOCKS)
        timerd_list_clocks(td, group.data, everyones, offer_clock, completion);
    if (names & NAMES_OF_QUEUES)
        timerd_list_queues(td, group.data, NULL, offer_queue, completion);

    bool whole = timerd_sync(td, NAMES_PATIENCE) == TIMERD_OK;

    timerd_close(td);
    if (!whole)
        text_free(&completion->out);
    text_free(&group);
}

/* ---- Words ---------------------------------------------------------------------------------- */

/*
 * Offers what fits a placeholder of the help, such as FILE or CLOCK. `names` says what a NAME or a
 * GROUP/ refers to.
 */
static void offer_by_placeholder(struct completion *completion, const char *placeholder,
                                 unsigned names)
{
    placeholder += *placeholder == '[';
    if (starts_with(placeholder, "FILE") || starts_with(placeholder, "PATH"))
        completion->wants_file = true;
    else if (starts_with(placeholder, "CLOCK"))
        offer_names(completion, NAMES_OF_CLOCKS);
    else if (starts_with(placeholder, "QUEUE"))
        offer_names(completion, NAMES_OF_QUEUES);
    else if (names && (starts_with(placeholder, "NAME") || starts_with(placeholder, "GROUP/")))
        offer_names(completion, names);
}

static void offer_values(struct completion *completion, enum option option)
{
    for (const char *const *choice = option_specs[option].words; choice && *choice; choice++) {
        if (**choice)
            offer(completion, bytes_of(*choice), NULL);
    }
    offer_by_placeholder(completion, option_placeholder(option),
                         option == OPT_SPACE ? 0 : NAMES_OF_TIMERS);
}

static void offer_options(struct completion *completion, const struct command *command)
{
    for (enum option option = OPT_HELP; option < OPTIONS; option++) {
        if (command_takes(command, option))
            offer(completion, bytes_of(option_name(option)), command_option_help(command, option));
    }
}

/* The first word of two-word names is offered once, for the section that starts with it. */
static void offer_commands(struct completion *completion, const char *prefix)
{
    for_each_command(command) {
        struct bytes next = command_next_word(command, prefix);

        if (next.data && next.data[next.size] != ' ')
            offer(completion, next, command->summary);
        else if (next.data && command == family->commands)
            offer(completion, next, family->title);
    }
}

/*
 * Returns the option whose value is being typed, or OPT_END. It takes the option's name off the
 * line, where it would be parsed as an option that lacks its value.
 */
static enum option take_open_option(struct completion *completion, struct words *line)
{
    const char *before = line->list[line->count - 1];
    const char *equals = strchr(completion->typed, '=');
    enum option option = option_named(before);

    if (option && option_placeholder(option) && !strchr(before, '=') && line->count > 1) {
        line->list[--line->count] = NULL;
        return option;
    }
    option = option_named(completion->typed);
    if (!equals || !option || !option_placeholder(option))
        return OPT_END;
    completion->lead = (struct bytes){completion->typed, (size_t)(equals + 1 - completion->typed)};
    completion->typed = equals + 1;
    return option;
}

static void offer_next(struct completion *completion, struct words *line)
{
    enum option open = take_open_option(completion, line);
    struct command_line parsed = {0};
    const struct value *option = parsed.arguments.option;

    command_parse(&parsed, line->list + 1);
    open = command_option(parsed.command, open);
    completion->socket = option[OPT_SOCKET].text;
    if (option[OPT_SPACE].given)
        completion->space = option[OPT_SPACE].text;
    if (parsed.fault.size > 0)
        text_free(&parsed.fault);
    else if (parsed.arguments.program)
        completion->wants_file = true;
    else if (open)
        offer_values(completion, open);
    else if (*completion->typed == '-')
        offer_options(completion, parsed.command);
    else if (!parsed.command)
        offer_commands(completion, parsed.prefix);
    else if (parsed.arguments.operands == 0)
        offer_by_placeholder(completion, parsed.command->operands, command_names(parsed.command));
}

/*
 * Bash also breaks words at "=", ":" and an open quote, and replaces only the last piece, `tail`.
 * This finds how much of our word comes before it. Returns false if `tail` is not the end of the
 * word.
 */
static bool measure_kept(struct completion *completion, const char *line, const char *tail)
{
    if (strlen(tail) > strlen(line))
        return false;

    struct words words = {0};
    char *head = must_have(strndup(line, strlen(line) - strlen(tail)));
    const char *kept = split_partial(&words, head);
    bool fits = kept && starts_with(completion->typed, kept);

    completion->kept = bytes_of(kept).size;
    completion->quote = words.quote;
    words_free(&words);
    free(head);
    return fits;
}

enum exit_code completion_print(const struct cli *cli, const char *line, const char *tail)
{
    struct words words = {0};
    struct completion completion = {
        .space = cli->space, .typed = split_partial(&words, line), .for_bash = tail != NULL};

    if (completion.typed && (!tail || measure_kept(&completion, line, tail)))
        offer_next(&completion, &words);
    if (completion.out.data)
        fputs(completion.out.data, stdout);
    text_free(&completion.out);
    text_free(&completion.latest);
    words_free(&words);
    upstream_stop();
    return completion.wants_file ? EXIT_NOT_FOUND : EXIT_OK;
}
