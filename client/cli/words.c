#include "client/cli/words.h"

#include <stdlib.h>

#include "client/cli/output/text.h"

#define BLANKS " \t"

void words_free(struct words *words)
{
    free(words->word);
    *words = (struct words){0};
}

/* Copies one word from `*from` to `to`, without its quotes. Returns its end, or NULL if one is
 * open. */
static char *unquote(char **from, char *to)
{
    char *at = *from;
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
    return quote ? NULL : to;
}

const char *words_split(struct words *words, char *line)
{
    words->word = must_realloc(words->word, (strlen(line) / 2 + 2) * sizeof(char *));
    words->count = 0;
    for (line += strspn(line, BLANKS); *line && *line != '#'; line += strspn(line, BLANKS)) {
        char *word = line;
        char *end = unquote(&line, word);

        if (!end)
            return "a quote is not closed";
        *end = '\0';
        words->word[words->count++] = word;
    }
    words->word[words->count] = NULL;
    return NULL;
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

bool words_continue(const char *line)
{
    return words_scan(&(struct word_state){0}, line);
}

char words_open_quote(const char *line)
{
    struct word_state state = {0};

    words_scan(&state, line);
    return state.quote;
}
