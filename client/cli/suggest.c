#include "client/cli/suggest.h"

#include <ctype.h>

enum {
    SHORT_WORD_BYTES = 2, /* any two words this short are close, so no typo is allowed */
    LONG_WORD_BYTES = 8,
};

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static struct bytes skip(struct bytes text, size_t count)
{
    return (struct bytes){text.data + count, text.size - count};
}

/*
 * Whether at most `typos` edits turn `a` into `b`, ignoring letter case. An edit inserts, drops or
 * changes a byte, or swaps two neighbours.
 */
static bool is_within(struct bytes a, struct bytes b, size_t typos)
{
    while (a.size > 0 && b.size > 0 && same_letter(*a.data, *b.data)) {
        a = skip(a, 1);
        b = skip(b, 1);
    }
    if (a.size == 0 || b.size == 0)
        return a.size + b.size <= typos;
    if (typos-- == 0)
        return false;

    bool swapped = a.size > 1 && b.size > 1 && same_letter(a.data[0], b.data[1]) &&
                   same_letter(a.data[1], b.data[0]);

    return is_within(skip(a, 1), b, typos) || is_within(a, skip(b, 1), typos) ||
           is_within(skip(a, 1), skip(b, 1), typos) ||
           (swapped && is_within(skip(a, 2), skip(b, 2), typos));
}

void spelling_consider(struct spelling *spelling, struct bytes candidate)
{
    size_t size = spelling->typed.size;
    size_t typos_max = size <= SHORT_WORD_BYTES ? 0 : size < LONG_WORD_BYTES ? 1 : 2;

    if (bytes_equal(spelling->typed, candidate)) {
        spelling->is_known = true;
        return;
    }
    for (size_t typos = 0; typos <= typos_max && candidate.size < sizeof spelling->best; typos++) {
        if ((!*spelling->best || typos < spelling->distance) &&
            is_within(spelling->typed, candidate, typos)) {
            bytes_copy(spelling->best, candidate);
            spelling->best[candidate.size] = '\0';
            spelling->distance = typos;
        }
    }
}

/*
 * What other tools call our commands. The first row that fits wins: it must list the typed word,
 * and `meant` must be a command here, so `queue delete` finds `queue clear`.
 */
static const struct {
    const char *words; /* each has a space before and after it */
    const char *meant;
} synonyms[] = {
    {" list timers timer ", "ls"},
    {" rm remove delete del ", "rm"},
    {" rm remove delete del stop kill ", "cancel"},
    {" rm remove delete del cancel purge ", "clear"},
    {" add create new schedule ", "create"},
    {" add create new enqueue ", "push"},
    {" add create new schedule ", "set"},
    {" get info describe inspect status ", "show"},
    {" unpause continue ", "resume"},
    {" log logs ", "history"},
    {" tasks ", "task ls"},
    {" queues ", "queue ls"},
    {" clocks ", "clock ls"},
    {" spaces ", "space ls"},
    {" push enqueue ", "task push"},
};

static const struct command *find_by_synonym(const char *first_word, const char *word)
{
    char padded[NAME_SIZE];

    snprintf(padded, sizeof padded, " %s ", word);
    for (size_t i = 0; i < sizeof synonyms / sizeof *synonyms && !strchr(word, ' '); i++) {
        for_each_command(command) {
            const char *rest = command_name_after(command, first_word);

            if (rest && strcmp(rest, synonyms[i].meant) == 0 && strstr(synonyms[i].words, padded))
                return command;
        }
    }
    return NULL;
}

void explain_unknown_command(struct text *message, const char *first_word, const char *word)
{
    const struct command *synonym = find_by_synonym(first_word, word);
    struct spelling spelling = {.typed = bytes_of(word)};
    const char *first = first_word ? first_word : "";
    const char *gap = first_word ? " " : "";

    for_each_command(command) {
        const char *rest = command_name_after(command, first_word);

        if (rest)
            spelling_consider(&spelling, (struct bytes){rest, strcspn(rest, " ")});
    }
    text_format(message, "there is no command '%s%s%s'", first, gap, word);
    if (synonym)
        text_format(message, "; did you mean '%s'?", synonym->name);
    else if (*spelling.best)
        text_format(message, "; did you mean '%s%s%s'?", first, gap, spelling.best);
    else
        text_format(message, "; see 'timerctl %s%s--help'", first, gap);
}

void explain_unknown_option(struct text *message, const struct command *command, const char *word)
{
    struct spelling spelling = {.typed = {word, strcspn(word, "=")}};

    for (enum option option = OPT_HELP; option < OPTIONS; option++) {
        if (command_takes(command, option))
            spelling_consider(&spelling, bytes_of(option_name(option)));
    }
    text_format(message, "%s has no option '%s'", command->name, word);
    if (*spelling.best)
        text_format(message, "; did you mean '%s'?", spelling.best);
    else
        text_format(message, "; see 'timerctl %s --help'", command->name);
}
