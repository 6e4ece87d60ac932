#include "client/cli/words.h"

#include <stdlib.h>

#include "client/cli/output/text.h"

#define BLANKS " \t"

/*
 * Removes the quotes and backslashes of the word at `*from`, in place, and moves `*from` past it.
 * Returns false if the line ends inside a quote.
 */
static bool unquote(char **from)
{
    char *at = *from;
    char *to = at;
    char quote = 0;

    for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
        if (*at == '\\' && quote != '\'' && at[1] && (!quote || strchr("$`\"\\", at[1])))
            *to++ = *++at;
        else if (quote && *at == quote)
            quote = 0;
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
        else
            *to++ = *at;
    }
    *from = at + (*at != '\0');
    *to = '\0';
    return !quote;
}

char **words_split(char *line, int *count)
{
    char **words = must_realloc(NULL, (strlen(line) / 2 + 2) * sizeof *words);

    *count = 0;
    for (line += strspn(line, BLANKS); *line && *line != '#'; line += strspn(line, BLANKS)) {
        words[(*count)++] = line;
        if (!unquote(&line)) {
            free(words);
            return NULL;
        }
    }
    words[*count] = NULL;
    return words;
}

bool words_scan(struct word_state *state, const char *text)
{
    for (const char *at = text; *at && (state->in_word || *at != '#'); at++) {
        bool escapes = *at == '\\' && state->quote != '\'';

        if (escapes && !at[1])
            return true;
        state->in_word = state->quote || !strchr(BLANKS, *at);
        if (escapes)
            at++;
        else if (*at == state->quote)
            state->quote = 0;
        else if (!state->quote && (*at == '\'' || *at == '"'))
            state->quote = *at;
    }
    return false;
}
