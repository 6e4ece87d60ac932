#include "daemon/config/config.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "common/scale.h"
#include "daemon/config/settings.h"

const struct config config_defaults = {
    .socket_mode = 0660,
    .socket_group = CONFIG_NO_GROUP,
    .log_level = LOG_LEVEL_INFO,
    .history_bytes = 8 << 20,
    .lease_ns = 10 * NS_PER_SECOND,
    .release_after_ns = 30 * NS_PER_SECOND,
    .clients_max = 16384,
    .spaces_max = 4096,
};

bool config_is_url(const char *store)
{
    return starts_with(store, "postgresql://") || starts_with(store, "postgres://");
}

bool config_may_hold_password(const char *text)
{
    const char *word = strcasestr(text, "password");
    const char *after = word ? word + strlen("password") : "";
    const char *colon = strchr(text, ':');
    bool is_path = text[0] == '/' || text[0] == '.';

    return strstr(text, "://") || token_is_in(text) || after[strspn(after, " ")] == '=' ||
           (!is_path && colon && strchr(colon, '@'));
}

const char *config_check_store(const char *store)
{
    bool is_folder = *store && !config_may_hold_password(store) && !strstr(store, "dbname=") &&
                     !starts_with(store, "postgresql:") && !starts_with(store, "postgres:");

    return is_folder || config_is_url(store) ? NULL
                                             : "a store is a folder, postgresql://... or 'none'";
}

void config_free(struct config *config)
{
    for (size_t i = 0; i < config->section_count; i++) {
        free(config->sections[i].pattern);
        for (int list = 0; list < ID_LISTS; list++)
            free(config->sections[i].id_lists[list].ids);
        free(config->sections[i].tokens.tokens);
        free(config->sections[i].read_tokens.tokens);
    }
    free(config->tokens.tokens);
    free(config->sections);
    settings_free_texts(config);
    *config = config_defaults;
}

static bool covers(const struct space_section *section, const char *space)
{
    return strcmp(section->pattern, space) == 0 ||
           (section->has_wildcard && fnmatch(section->pattern, space, 0) == 0);
}

struct quotas config_quotas(const struct config *config, const char *space)
{
    struct quotas quotas = quotas_default();

    for (size_t i = 0; i < config->section_count; i++) {
        const struct space_section *section = &config->sections[i];

        if (!covers(section, space))
            continue;
        for (int quota = 0; quota < QUOTAS; quota++) {
            if (section->has_quota[quota])
                quotas.most[quota] = section->quotas.most[quota];
        }
        if (section->has_advance)
            quotas.may_advance = section->quotas.may_advance;
    }
    return quotas;
}

static bool has_id(const struct id_list *list, uint32_t id)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->ids[i] == id)
            return true;
    }
    return list->everyone;
}

static bool is_given(const struct id_list holders[static 2])
{
    return holders[0].given || holders[1].given;
}

/*
 * Finds the most specific section that says who has a right, and returns its pair of lists: the
 * users and then the groups. Returns NULL if no section says. The pair is taken as a whole, or
 * `users = *` for all spaces would undo `groups = admins` for one.
 */
static const struct id_list *find_holders(const struct config *config, const char *space, int users)
{
    for (size_t i = config->section_count; i > 0; i--) {
        const struct space_section *section = &config->sections[i - 1];
        const struct id_list *holders = &section->id_lists[users];

        if (is_given(holders) && covers(section, space))
            return holders;
    }
    return NULL;
}

static bool is_among(const struct id_list holders[static 2], const struct credentials *who)
{
    bool found = has_id(&holders[0], who->uid) || has_id(&holders[1], who->gid);

    for (size_t i = 0; i < who->group_count && !found; i++)
        found = has_id(&holders[1], who->groups[i]);
    return found;
}

enum access config_access(const struct config *config, const char *space,
                          const struct credentials *who)
{
    const struct id_list *writers = find_holders(config, space, ID_LIST_USERS);
    const struct id_list *readers = find_holders(config, space, ID_LIST_READ_USERS);

    if (writers ? is_among(writers, who) : !readers)
        return ACCESS_WRITE;
    return readers && is_among(readers, who) ? ACCESS_READ : ACCESS_NONE;
}

bool config_leaves_out(const struct config *config, const struct credentials *who)
{
    for (size_t i = 0; i < config->section_count; i++) {
        const struct id_list *writers = &config->sections[i].id_lists[ID_LIST_USERS];
        const struct id_list *readers = &config->sections[i].id_lists[ID_LIST_READ_USERS];

        if ((is_given(writers) || is_given(readers)) && !is_among(writers, who) &&
            !is_among(readers, who))
            return true;
    }
    return false;
}

enum access config_token_access(const struct config *config, const char *space, const char *token)
{
    bool writes = false;
    bool reads = false;

    /* For each of the two lists, the most specific section that has it comes last, and decides. */
    for (size_t i = 0; i < config->section_count; i++) {
        const struct space_section *section = &config->sections[i];

        if (section->tokens.given && covers(section, space))
            writes = tokens_find_name(&section->tokens, token);
        if (section->read_tokens.given && covers(section, space))
            reads = tokens_find_name(&section->read_tokens, token);
    }
    return writes ? ACCESS_WRITE : reads ? ACCESS_READ : ACCESS_NONE;
}
