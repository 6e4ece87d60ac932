/*
 * Reads timerd.conf into a struct config. ini_file.c splits the text into sections and settings,
 * config_values.c reads each kind of value, settings.c knows the keys of [daemon], and tokens.c
 * those about tokens.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "common/name.h"
#include "daemon/config/config_values.h"
#include "daemon/config/settings.h"

enum {
    FILE_BYTES_MAX = 1 << 20
};

#define SECRET_IN_FILE "this line has a token's secret; the daemon needs only its name and its hash"

static const char *const id_list_keys[] = {"users", "groups", "read_users", "read_groups", NULL};

struct parser {
    struct config *config;
    struct ini_line line;
    bool in_daemon;
    bool in_token;
    struct space_section *section; /* the [space] that is being read, or NULL */
    bool seen[SETTING_COUNT];
};

static bool check_first(bool *seen, const char *key, struct result *result)
{
    if (*seen)
        return INVALID(result, "'%s' is given twice", key);
    *seen = true;
    return true;
}

static bool keep_text(const char *value, char **place, struct result *result)
{
    return (*place = strdup(value)) || REFUSE_NO_MEMORY(result);
}

/* ---- [space PATTERN] ------------------------------------------------------------------------ */

static bool read_space_setting(struct space_section *section, const struct ini_line *line,
                               struct result *result)
{
    const char *key = line->key;
    const char *value = line->value;
    int list = config_find_word(key, id_list_keys);

    if (list >= 0)
        return config_read_ids(value, list == ID_LIST_GROUPS || list == ID_LIST_READ_GROUPS,
                               &section->id_lists[list], result);
    if (strcmp(key, "tokens") == 0)
        return tokens_read_list(&section->tokens, value, line->number, result);
    if (strcmp(key, "read_tokens") == 0)
        return tokens_read_list(&section->read_tokens, value, line->number, result);
    if (strcmp(key, "advance") == 0)
        return check_first(&section->has_advance, key, result) &&
               config_read_switch(value, &section->quotas.may_advance, result);
    for (enum quota quota = 0; quota < QUOTAS; quota++) {
        if (strcmp(key, quota_name(quota)) == 0)
            return check_first(&section->has_quota[quota], key, result) &&
                   (quota == QUOTA_BYTES ? config_read_size : config_read_count)(
                       value, &section->quotas.most[quota], result);
    }
    return INVALID(result, "a [space] has no setting '%s'%s", key,
                   settings_find(key) >= 0 ? "; that is for [daemon]" : "");
}

/*
 * Sections are sorted by this number. A name beats every pattern, and a long pattern a short one.
 */
static size_t specificity(const char *pattern)
{
    return strpbrk(pattern, "*?[") ? strlen(pattern) : SIZE_MAX;
}

static bool add_section(struct parser *parser, const char *pattern, struct result *result)
{
    struct config *config = parser->config;
    const char *fault = name_check_space(bytes_of(pattern));
    size_t place = 0;

    if (fault)
        return INVALID(result, "the space's name or pattern %s", fault);
    for (size_t i = 0; i < config->section_count; i++) {
        if (strcmp(config->sections[i].pattern, pattern) == 0)
            return INVALID(result, "[space %s] is given twice", pattern);
        place += specificity(config->sections[i].pattern) <= specificity(pattern);
    }

    struct space_section *sections =
        reallocarray(config->sections, config->section_count + 1, sizeof *sections);

    if (!sections)
        return REFUSE_NO_MEMORY(result);
    config->sections = sections;
    memmove(sections + place + 1, sections + place,
            (config->section_count++ - place) * sizeof *sections);
    parser->section = &sections[place];
    *parser->section = (struct space_section){.has_wildcard = specificity(pattern) != SIZE_MAX};
    return keep_text(pattern, &parser->section->pattern, result);
}

/*
 * Refuses a pattern that is probably a typing mistake, such as two names with a comma between. A
 * section that matches nothing would silently leave the intended spaces open to everyone.
 */
static bool check_unquoted(const char *pattern, struct result *result)
{
    const char *bracket = strrchr(pattern, '[');

    if (bracket && !strchr(bracket, ']'))
        return INVALID(result, "the pattern '%s' lacks a ']'", pattern);
    for (const char *rest = pattern; *rest; rest++) {
        if (strchr(" \t,|\"'", *rest) || (unsigned char)*rest > 0x7f)
            return INVALID(
                result,
                "a section is for one name or pattern; if this is one, write [space \"%s\"]",
                pattern);
    }
    return true;
}

/* ---- The file ------------------------------------------------------------------------------- */

static bool start_section(struct parser *parser, const char *title, struct result *result)
{
    size_t word = strcspn(title, " \t");
    const char *pattern = title + word + strspn(title + word, " \t");
    size_t size = strlen(pattern);
    char bare[MESSAGE_SIZE];

    parser->section = NULL;
    parser->in_daemon = strcasecmp(title, "daemon") == 0;
    parser->in_token = word == strlen("token") && strncasecmp(title, "token", word) == 0;
    if (parser->in_daemon)
        return true;
    if (token_is_in(title))
        return INVALID(result, SECRET_IN_FILE);
    if (!parser->in_token &&
        (word != strlen("space") || strncasecmp(title, "space", word) != 0 || size == 0))
        return INVALID(result, "a section is [daemon], [space NAME] or [token NAME], not [%s]",
                       title);

    size_t quoted = size >= 2 && strchr("\"'", pattern[0]) && pattern[size - 1] == pattern[0];

    snprintf(bare, sizeof bare, "%.*s", (int)(size - 2 * quoted), pattern + quoted);
    if (parser->in_token)
        return tokens_start_section(&parser->config->tokens, bare, parser->line.number, result);
    return (quoted || check_unquoted(bare, result)) && add_section(parser, bare, result);
}

static bool take_setting(struct parser *parser, const char *key, const char *value,
                         struct result *result)
{
    int known = settings_find(key);

    /* The later refusals quote the key or the value, so first refuse what may hold a password. */
    if (strchr(key, '@'))
        return INVALID(result, "this is no setting; a URL must be on one line");
    if (token_is_in(key) || (token_is_in(value) && strcmp(key, "upstream") != 0))
        return INVALID(result, SECRET_IN_FILE);
    if (parser->in_token)
        return tokens_read_setting(&parser->config->tokens, key, value, result);
    if (parser->in_daemon && known >= 0)
        return check_first(&parser->seen[known], key, result) &&
               settings_read_line(known, value, parser->config, result);
    if (known < 0 && config_may_hold_password(value))
        return REFUSE_URL(result, key);
    if (parser->section)
        return read_space_setting(parser->section, &parser->line, result);
    if (!parser->in_daemon)
        return INVALID(result, "'%s' is in no section: put [daemon] or [space NAME] above it", key);
    return INVALID(result, "[daemon] has no setting '%s'", key);
}

bool config_parse(const char *path, struct bytes text, struct config *config, struct result *result)
{
    struct parser parser = {.config = config};
    struct ini_line *line = &parser.line;
    struct result fault;

    *config = config_defaults;
    result_init(&fault);
    while (fault.answer.status == STATUS_OK && ini_file_next(&text, line, &fault)) {
        if (line->is_section)
            start_section(&parser, line->value, &fault);
        else
            take_setting(&parser, line->key, line->value, &fault);
    }
    if (fault.answer.status == STATUS_OK && tokens_check(config, &line->number, &fault))
        return true;
    config_free(config);
    return REFUSE(result, fault.answer.status, "%.300s:%d: %.400s", path, line->number,
                  fault.message);
}

bool config_load(const char *path, struct config *config, struct result *result)
{
    char *text = malloc(FILE_BYTES_MAX);
    FILE *file = text ? fopen(path, "re") : NULL;
    size_t size = file ? fread(text, 1, FILE_BYTES_MAX, file) : 0;
    int error = !file || ferror(file) ? errno : size == FILE_BYTES_MAX ? EFBIG : 0;

    *config = config_defaults;

    bool loaded = error ? INVALID(result, "%.600s: %s", path, strerror(error))
                        : config_parse(path, (struct bytes){text, size}, config, result);

    if (file)
        fclose(file);
    free(text);
    return loaded;
}
