#include "client/cli/words.h"

#include <stdlib.h>

static void end_word(struct words *words)
{
    if (words->in_word)
        text_append(&words->text, (struct bytes){"", 1});
    words->count += words->in_word;
    words->in_word = false;
}

const char *words_add(struct words *words, const char *piece)
{
    const char *at = piece;

    for (; *at && (words->in_word || *at != '#'); at++) {
        bool escapes = *at == '\\' && words->quote != '\'';

        if (escapes && !at[1])
            break;
        if (!words->quote && strchr(" \t", *at)) {
            end_word(words);
            continue;
        }
        words->in_word = true;
        /* Between double quotes, a backslash escapes only these four characters. */
        if (escapes && (!words->quote || strchr("$`\"\\", at[1])))
            text_append(&words->text, (struct bytes){++at, 1});
        else if (*at == words->quote)
            words->quote = 0;
        else if (!words->quote && strchr("'\"", *at))
            words->quote = *at;
        else
            text_append(&words->text, (struct bytes){at, 1});
    }
    return at;
}

void words_finish(struct words *words)
{
    end_word(words);
    words->list = must_have(calloc(words->count + 1, sizeof *words->list));
    for (size_t i = 0; i < words->count; i++)
        words->list[i] = i == 0 ? words->text.data : strchr(words->list[i - 1], '\0') + 1;
}

void words_free(struct words *words)
{
    text_free(&words->text);
    free(words->list);
    *words = (struct words){0};
}
