/*
 * Reads timerd.conf into a struct config. ini_file.c splits the text into sections and settings,
 * config_values.c reads each kind of value, and this file knows which keys there are.
 */
#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "common/name.h"
#include "common/scale.h"
#include "daemon/config/config_values.h"

enum {
    FILE_BYTES_MAX = 1 << 20,
    NODE_BYTES_MAX = 255,
};

/* The keys of [daemon]. read_daemon_setting has a branch for each. */
static const char *const daemon_keys[] = {"socket",      "socket_group",  "store",     "node",
                                          "space_lease", "release_after", "log_level", "metrics",
                                          "history",     "memory",        "clients",   "spaces",
                                          NULL};
static const char *const id_list_keys[] = {"users", "groups", "read_users", "read_groups", NULL};

struct parser {
    struct config *config;
    bool in_daemon;
    struct space_section *section; /* the [space] that is being read, or NULL */
    bool seen[sizeof daemon_keys / sizeof *daemon_keys];
};

static bool check_first(bool *seen, const char *key, struct result *result)
{
    if (*seen)
        return INVALID(result, "'%s' is given twice", key);
    *seen = true;
    return true;
}

/* ---- [daemon] ------------------------------------------------------------------------------- */

static bool keep_text(const char *value, char **place, struct result *result)
{
    return (*place = strdup(value)) || REFUSE_NO_MEMORY(result);
}

static bool keep_path(const char *path, char **place, struct result *result)
{
    return path[0] == '/' ? keep_text(path, place, result)
                          : INVALID(result, "'%s' is not a path that starts with /", path);
}

static bool read_metrics(const char *value, char **metrics, struct result *result)
{
    const char *fault = address_parse(value, &(struct address){0});

    return fault ? INVALID(result, "%s", fault) : keep_text(value, metrics, result);
}

static bool read_store(const char *value, char **store, struct result *result)
{
    const char *fault = config_check_store(value);

    if (fault)
        return INVALID(result, "%s", fault);
    if (strcasecmp(value, "none") == 0)
        return keep_text("none", store, result);
    return config_is_url(value) ? keep_text(value, store, result) : keep_path(value, store, result);
}

static bool read_daemon_setting(struct config *config, const char *key, const char *value,
                                struct result *result)
{
    if (strcmp(key, "socket") == 0)
        return keep_path(value, &config->socket, result);
    if (strcmp(key, "socket_group") == 0)
        return config_read_ids(value, true, &config->socket_group, result) &&
               ((config->socket_group.count == 1 && !config->socket_group.everyone) ||
                INVALID(result, "a socket has one group"));
    if (strcmp(key, "store") == 0)
        return read_store(value, &config->store, result);
    if (strcmp(key, "node") == 0)
        return *value && strlen(value) <= NODE_BYTES_MAX
                   ? keep_text(value, &config->node, result)
                   : INVALID(result, "a node has 1 to %d bytes", NODE_BYTES_MAX);
    if (strcmp(key, "space_lease") == 0)
        return config_read_duration(value, NS_PER_SECOND, 600 * NS_PER_SECOND, &config->lease_ns,
                                    result);
    if (strcmp(key, "release_after") == 0)
        return config_read_duration(value, 0, TIME_NEVER, &config->release_after_ns, result);
    if (strcmp(key, "log_level") == 0)
        return config_read_log_level(value, &config->log_level, result);
    if (strcmp(key, "metrics") == 0)
        return read_metrics(value, &config->metrics, result);
    if (strcmp(key, "history") == 0)
        return config_read_size(value, &config->history_bytes, result) &&
               (config->history_bytes <= UINT64_C(1) << 40 ||
                INVALID(result, "the history takes at most 1T"));
    if (strcmp(key, "memory") == 0)
        return strcasecmp(value, "auto") == 0 ||
               (config_read_size(value, &config->memory_bytes, result) &&
                (config->memory_bytes >= CONFIG_MEMORY_MIN ||
                 INVALID(result, "the memory must be at least 1M")));
    if (strcmp(key, "clients") == 0)
        return config_read_count(value, &config->clients_max, result);
    assert(strcmp(key, "spaces") == 0);
    return config_read_count(value, &config->spaces_max, result);
}

/* ---- [space PATTERN] ------------------------------------------------------------------------ */

static bool read_space_setting(struct space_section *section, const char *key, const char *value,
                               struct result *result)
{
    int list = config_find_word(key, id_list_keys);

    if (list >= 0)
        return config_read_ids(value, list == ID_LIST_GROUPS || list == ID_LIST_READ_GROUPS,
                               &section->id_lists[list], result);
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
                   config_find_word(key, daemon_keys) >= 0 ? "; that is for [daemon]" : "");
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
    if (parser->in_daemon)
        return true;
    if (word != strlen("space") || strncasecmp(title, "space", word) != 0 || size == 0)
        return INVALID(result, "a section is [daemon] or [space NAME], not [%s]", title);

    size_t quoted = size >= 2 && strchr("\"'", pattern[0]) && pattern[size - 1] == pattern[0];

    snprintf(bare, sizeof bare, "%.*s", (int)(size - 2 * quoted), pattern + quoted);
    return (quoted || check_unquoted(bare, result)) && add_section(parser, bare, result);
}

static bool take_setting(struct parser *parser, const char *key, const char *value,
                         struct result *result)
{
    int known = config_find_word(key, daemon_keys);

    /* The later refusals quote the key or the value, so first refuse what may hold a password. */
    if (strchr(key, '@'))
        return INVALID(result, "this is no setting; a URL must be on one line");
    if (strcmp(key, "store") != 0 && config_may_hold_password(value))
        return INVALID(result, "only 'store' takes a URL, and '%s' does not", key);
    if (parser->section)
        return read_space_setting(parser->section, key, value, result);
    if (!parser->in_daemon)
        return INVALID(result, "'%s' is in no section: put [daemon] or [space NAME] above it", key);
    if (known < 0)
        return INVALID(result, "[daemon] has no setting '%s'", key);
    return check_first(&parser->seen[known], key, result) &&
           read_daemon_setting(parser->config, key, value, result);
}

bool config_parse(const char *path, struct bytes text, struct config *config, struct result *result)
{
    struct parser parser = {.config = config};
    struct ini_line line = {0};
    struct result fault;

    *config = config_defaults;
    result_init(&fault);
    while (fault.answer.status == STATUS_OK && ini_file_next(&text, &line, &fault)) {
        if (line.is_section)
            start_section(&parser, line.value, &fault);
        else
            take_setting(&parser, line.key, line.value, &fault);
    }
    if (fault.answer.status == STATUS_OK)
        return true;
    config_free(config);
    return REFUSE(result, fault.answer.status, "%.300s:%d: %.400s", path, line.number,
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
