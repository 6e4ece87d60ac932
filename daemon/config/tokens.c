#include "daemon/config/tokens.h"

#include <ctype.h>
#include <stdlib.h>

#include "daemon/config/config_values.h"

const char *token_check_name(const char *name)
{
    size_t size = 0;

    while (isalnum((unsigned char)name[size]) ||
           (size > 0 && name[size] && strchr("._-", name[size])))
        size++;
    return size > 0 && size <= TOKEN_NAME_BYTES_MAX && !name[size]
               ? NULL
               : "a token's name has 1 to 32 letters, digits and '._-', and starts with a letter "
                 "or digit";
}

bool token_is_in(const char *text)
{
    while ((text = strstr(text, TOKEN_PREFIX))) {
        text += strlen(TOKEN_PREFIX);
        if (strspn(text, "0123456789abcdef") == (size_t)2 * TOKEN_RANDOM_BYTES)
            return true;
    }
    return false;
}

const struct token *tokens_find_name(const struct token_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->tokens[i].name, name) == 0)
            return &list->tokens[i];
    }
    return NULL;
}

const struct token *tokens_find_hash(const struct token_list *list, const struct digest *hash)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->tokens[i].has_hash && digest_equal(&list->tokens[i].hash, hash))
            return &list->tokens[i];
    }
    return NULL;
}

static bool append(struct token_list *list, struct token token, struct result *result)
{
    struct token *tokens = reallocarray(list->tokens, list->count + 1, sizeof *tokens);

    if (!tokens)
        return REFUSE_NO_MEMORY(result);
    list->tokens = tokens;
    list->tokens[list->count++] = token;
    return true;
}

static bool append_name(struct token_list *list, const char *name, int line, struct result *result)
{
    const char *fault = token_check_name(name);
    struct token token = {.line = line};

    if (fault)
        return INVALID(result, "%s", fault);
    bytes_copy(token.name, bytes_of(name));
    return append(list, token, result);
}

bool tokens_start_section(struct token_list *defined, const char *name, int line,
                          struct result *result)
{
    if (!token_can_hash)
        return INVALID(result, "tokens need OpenSSL, and this timerd was built without it");
    if (tokens_find_name(defined, name))
        return INVALID(result, "[token %s] is given twice", name);
    return append_name(defined, name, line, result);
}

bool tokens_read_setting(struct token_list *defined, const char *key, const char *value,
                         struct result *result)
{
    struct token *last = &defined->tokens[defined->count - 1];
    struct token token = *last;

    if (strcmp(key, "sha256") != 0)
        return INVALID(result, "a [token] has only the setting 'sha256'; its rights are listed "
                               "in a [space], under 'tokens' or 'read_tokens'");
    if (!digest_parse(bytes_of(value), &token.hash))
        return INVALID(result,
                       "'sha256' takes 64 hex digits, as 'timerd --make-token' prints them");

    const struct token *same = tokens_find_hash(defined, &token.hash);

    if (same)
        return INVALID(result, "[token %s] has this hash already", same->name);
    token.has_hash = true;
    if (last->has_hash)
        return append(defined, token, result);
    *last = token;
    return true;
}

bool tokens_read_list(struct token_list *list, const char *text, int line, struct result *result)
{
    static const char separators[] = ", \t";
    char name[TOKEN_NAME_BYTES_MAX + 2]; /* so that a name that is too long stays too long */

    list->given = true;
    while (*(text += strspn(text, separators))) {
        size_t size = strcspn(text, separators);

        snprintf(name, sizeof name, "%.*s", (int)size, text);
        if (strcmp(name, "*") == 0)
            return INVALID(result, "'*' does not stand for all tokens; list each by its name");
        if (!append_name(list, name, line, result))
            return false;
        text += size;
    }
    return true;
}

static bool check_defined(const struct token_list *list, const struct token_list *defined,
                          int *line, struct result *result)
{
    for (size_t i = 0; i < list->count; i++) {
        if (!tokens_find_name(defined, list->tokens[i].name)) {
            *line = list->tokens[i].line;
            return INVALID(result, "there is no [token %s]", list->tokens[i].name);
        }
    }
    return true;
}

bool tokens_check(const struct config *config, int *line, struct result *result)
{
    const struct token_list *defined = &config->tokens;

    for (size_t i = 0; i < config->section_count; i++) {
        const struct space_section *section = &config->sections[i];

        if (!check_defined(&section->tokens, defined, line, result) ||
            !check_defined(&section->read_tokens, defined, line, result))
            return false;
    }
    return true;
}
