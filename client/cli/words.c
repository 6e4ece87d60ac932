#include "client/cli/words.h"

#include <stdlib.h>

#include "client/cli/text.h"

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

/* Returns the quote that is open at the end, and whether a backslash there awaits its character. */
static char scan(const char *line, bool *escapes)
{
    char quote = 0;
    bool in_word = false;

    *escapes = false;
    for (const char *at = line; *at && (in_word || *at != '#'); at++) {
        in_word = *escapes || quote || !strchr(BLANKS, *at);
        if (*escapes)
            *escapes = false;
        else if (*at == '\\' && quote != '\'')
            *escapes = true;
        else if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
    }
    return quote;
}

bool words_continue(const char *line)
{
    bool escapes;

    scan(line, &escapes);
    return escapes;
}

char words_open_quote(const char *line)
{
    bool escapes;

    return scan(line, &escapes);
}
