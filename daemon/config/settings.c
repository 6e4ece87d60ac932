#include "daemon/config/settings.h"

#include <arpa/inet.h>
#include <assert.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "common/scale.h"
#include "common/typed.h"
#include "common/url.h"
#include "daemon/config/config_values.h"

enum {
    NODE_BYTES_MAX = 255,
    VARIABLE_NAME_SIZE = 32,
};

/* ---- The readers ---------------------------------------------------------------------------- */

/* A value that is being read. */
struct reading {
    const char *text;
    bool is_in_file;
    void *member; /* of struct config, which gets the value */
    struct result *result;
};

static bool keep_text(struct reading reading)
{
    char **member = reading.member;

    free(*member);
    return (*member = strdup(reading.text)) || REFUSE_NO_MEMORY(reading.result);
}

/* Keeps the text unless there is a `fault`. */
static bool keep_checked(struct reading reading, const char *fault)
{
    return fault ? INVALID(reading.result, "%s", fault) : keep_text(reading);
}

/* A file is read from any working directory, so a path in it cannot be relative. */
static bool read_path(struct reading reading)
{
    return reading.text[0] == '/' || !reading.is_in_file
               ? keep_text(reading)
               : INVALID(reading.result, "'%s' is not a path that starts with /", reading.text);
}

static bool read_store(struct reading reading)
{
    const char *fault = config_check_store(reading.text);

    if (reading.is_in_file && strcasecmp(reading.text, "none") == 0)
        reading.text = "none";
    else if (!fault && !config_is_url(reading.text))
        return read_path(reading);
    return keep_checked(reading, fault);
}

static bool read_node(struct reading reading)
{
    return *reading.text && strlen(reading.text) <= NODE_BYTES_MAX
               ? keep_text(reading)
               : INVALID(reading.result, "a node has 1 to %d bytes", NODE_BYTES_MAX);
}

static bool read_address(struct reading reading)
{
    return keep_checked(reading, address_parse(reading.text, &(struct address){0}));
}

static bool is_wildcard(const char *host)
{
    struct in_addr v4;
    struct in6_addr v6;

    return (inet_aton(host, &v4) && v4.s_addr == INADDR_ANY) ||
           (inet_pton(AF_INET6, host, &v6) == 1 && IN6_IS_ADDR_UNSPECIFIED(&v6));
}

static bool read_advertise(struct reading reading)
{
    struct host_port address;
    const char *fault = host_port_parse(bytes_of(reading.text), &address);

    if (!fault && is_wildcard(address.host))
        fault = "no host can dial 0.0.0.0 or [::]; give this host's own name or address";
    return keep_checked(reading, fault);
}

static bool read_upstream(struct reading reading)
{
    return keep_checked(reading, url_parse(reading.text, &(struct url){0}));
}

static bool read_group(struct reading reading)
{
    struct id_list list = {0};
    bool is_valid =
        config_read_ids(reading.text, true, &list, reading.result) &&
        ((list.count == 1 && !list.everyone) || INVALID(reading.result, "a socket has one group"));

    if (is_valid)
        *(uint32_t *)reading.member = list.ids[0];
    free(list.ids);
    return is_valid;
}

/* Asking for the owner's rights also catches a mode that YAML has made decimal, as 432 for 0660. */
static bool read_mode(struct reading reading)
{
    unsigned long mode = strtoul(reading.text, NULL, 8);

    *(uint32_t *)reading.member = (uint32_t)mode;
    return (!reading.text[strspn(reading.text, "01234567")] && mode >= 0600 && mode <= 0777) ||
           INVALID(reading.result, "'%s' is not an octal mode from 0600 to 0777", reading.text);
}

static bool read_lease(struct reading reading)
{
    return config_read_duration(reading.text, NS_PER_SECOND, 600 * NS_PER_SECOND, reading.member,
                                reading.result);
}

static bool read_duration(struct reading reading)
{
    return config_read_duration(reading.text, 0, TIME_NEVER, reading.member, reading.result);
}

static bool read_log_level(struct reading reading)
{
    return config_read_log_level(reading.text, reading.member, reading.result);
}

static bool read_history(struct reading reading)
{
    uint64_t *bytes = reading.member;

    return config_read_size(reading.text, bytes, reading.result) &&
           (*bytes <= UINT64_C(1) << 40 || INVALID(reading.result, "the history takes at most 1T"));
}

static bool read_memory(struct reading reading)
{
    uint64_t *bytes = reading.member;

    *bytes = 0;
    return strcasecmp(reading.text, "auto") == 0 ||
           (config_read_size(reading.text, bytes, reading.result) &&
            (*bytes >= CONFIG_MEMORY_MIN ||
             INVALID(reading.result, "the memory must be at least 1M")));
}

static bool read_count(struct reading reading)
{
    return config_read_count(reading.text, reading.member, reading.result);
}

/* ---- The table ------------------------------------------------------------------------------ */

struct setting {
    const char *key;
    bool (*read)(struct reading reading);
    size_t offset; /* of its member in struct config */
    size_t size;
    bool is_text;   /* that member is a string, which the config owns */
    bool reloads;   /* a reload applies it. Otherwise it takes effect at the next start */
    bool takes_url; /* its reader never quotes the value, which may hold a secret */
};

#define MEMBER(name)                                                                               \
    .offset = offsetof(struct config, name), .size = sizeof config_defaults.name,                  \
    .is_text = _Generic(config_defaults.name, char * : true, default : false)

static const struct setting settings[] = {
    {"socket", read_path, MEMBER(socket)},
    {"socket_group", read_group, MEMBER(socket_group)},
    {"socket_mode", read_mode, MEMBER(socket_mode)},
    {"store", read_store, MEMBER(store), .takes_url = true},
    {"upstream", read_upstream, MEMBER(upstream), .takes_url = true},
    {"listen", read_address, MEMBER(listen)},
    {"advertise", read_advertise, MEMBER(advertise)},
    {"metrics", read_address, MEMBER(metrics)},
    {"history", read_history, MEMBER(history_bytes)},
    {"node", read_node, MEMBER(node)},
    {"space_lease", read_lease, MEMBER(lease_ns)},
    {"tls_cert", read_path, MEMBER(tls_cert), .reloads = true},
    {"tls_key", read_path, MEMBER(tls_key), .reloads = true},
    {"release_after", read_duration, MEMBER(release_after_ns), .reloads = true},
    {"log_level", read_log_level, MEMBER(log_level), .reloads = true},
    {"memory", read_memory, MEMBER(memory_bytes), .reloads = true},
    {"clients", read_count, MEMBER(clients_max), .reloads = true},
    {"spaces", read_count, MEMBER(spaces_max), .reloads = true},
};

static_assert(sizeof settings / sizeof *settings == SETTING_COUNT, "SETTING_COUNT counts the rows");

int settings_find(const char *key)
{
    for (int i = 0; i < SETTING_COUNT; i++) {
        if (strcmp(key, settings[i].key) == 0)
            return i;
    }
    return -1;
}

static void *member_of(const struct config *config, const struct setting *setting)
{
    return (char *)config + setting->offset;
}

static bool read_setting(const struct setting *setting, const char *text, bool is_in_file,
                         struct config *config, struct result *result)
{
    if (!setting->takes_url && config_may_hold_password(text))
        return REFUSE_URL(result, setting->key);
    return setting->read((struct reading){text, is_in_file, member_of(config, setting), result});
}

bool settings_read_line(int index, const char *text, struct config *config, struct result *result)
{
    return read_setting(&settings[index], text, true, config, result);
}

void settings_free_texts(struct config *config)
{
    for (int i = 0; i < SETTING_COUNT; i++) {
        if (settings[i].is_text)
            free(*(char **)member_of(config, &settings[i]));
    }
}

/* ---- Flags and variables -------------------------------------------------------------------- */

static const char *name_variable(int index, char name[static VARIABLE_NAME_SIZE])
{
    snprintf(name, VARIABLE_NAME_SIZE, "TIMERD_%s", settings[index].key);
    for (char *letter = name; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return name;
}

/*
 * Clients read TIMERD_SOCKET too, so it may have been exported to lead them to another daemon.
 * That is why it alone gives way to the file.
 */
static bool gives_way(const struct setting_sources *sources, int index, const struct config *config)
{
    return settings[index].offset == offsetof(struct config, socket) && config->socket &&
           !sources->overrides[index].is_flag &&
           strcmp(config->socket, sources->overrides[index].text) != 0;
}

static bool apply_override(const struct setting_sources *sources, int index, struct config *config,
                           struct result *result)
{
    const char *text = sources->overrides[index].text;
    char name[VARIABLE_NAME_SIZE];
    struct result fault;

    if (!text || gives_way(sources, index, config) ||
        read_setting(&settings[index], text, false, config, &fault))
        return true;
    return sources->overrides[index].is_flag
               ? INVALID(result, "--%s: %.600s", settings[index].key, fault.message)
               : INVALID(result, "%s: %.600s", name_variable(index, name), fault.message);
}

static bool add_override(struct setting_sources *sources, int index, struct bytes text,
                         bool is_flag, struct result *result)
{
    struct config trial = config_defaults;

    free(sources->overrides[index].text);
    sources->overrides[index].text = strndup(text.data, text.size);
    sources->overrides[index].is_flag = is_flag;

    bool is_valid = check_allocated(result, sources->overrides[index].text) &&
                    apply_override(sources, index, &trial, result);

    config_free(&trial);
    return is_valid;
}

bool settings_add_flag(struct setting_sources *sources, const char *key, const char *text,
                       struct result *result)
{
    int index = settings_find(key);

    assert(index >= 0);
    return add_override(sources, index, bytes_of(text), true, result);
}

bool settings_add_variables(struct setting_sources *sources, struct result *result)
{
    char name[VARIABLE_NAME_SIZE];

    for (int i = 0; i < SETTING_COUNT; i++) {
        struct bytes text = typed_variable(name_variable(i, name));

        if (text.size > 0 && !sources->overrides[i].text &&
            !add_override(sources, i, text, false, result))
            return false;
    }
    return true;
}

void settings_find_typos(void (*report)(struct bytes typed, const char *meant))
{
    char name[VARIABLE_NAME_SIZE];

    for (char **entry = environ; *entry; entry++) {
        struct bytes typed = {*entry, strcspn(*entry, "=")};

        /* This one is the clients', and only looks like TIMERD_SPACES. */
        if (bytes_equal(typed, bytes_of("TIMERD_SPACE")))
            continue;
        for (int i = 0; i < SETTING_COUNT; i++) {
            struct bytes known = bytes_of(name_variable(i, name));

            if (!bytes_equal(typed, known) && typed_is_within(typed, known, 1))
                report(typed, name);
        }
    }
}

const char *settings_override(const struct setting_sources *sources, const char *key)
{
    int index = settings_find(key);

    assert(index >= 0);
    return sources->overrides[index].text;
}

const char *settings_name_variables(const struct setting_sources *sources,
                                    const struct config *config, char names[static MESSAGE_SIZE])
{
    static_assert(SETTING_COUNT * (VARIABLE_NAME_SIZE + 2) < MESSAGE_SIZE, "all names fit");
    char name[VARIABLE_NAME_SIZE];
    char *end = names;

    *end = '\0';
    for (int i = 0; i < SETTING_COUNT; i++) {
        if (sources->overrides[i].text && !sources->overrides[i].is_flag &&
            !gives_way(sources, i, config))
            end = stpcpy(stpcpy(end, end > names ? ", " : ""), name_variable(i, name));
    }
    return names;
}

void settings_free_sources(struct setting_sources *sources)
{
    for (int i = 0; i < SETTING_COUNT; i++)
        free(sources->overrides[i].text);
}

/* ---- Loading and reloading ------------------------------------------------------------------ */

static bool check_together(const struct config *config, struct result *result)
{
    if (config->tls_cert && !config->tls_key)
        return INVALID(result, "'tls_cert' needs 'tls_key'");
    if (config->upstream && config->store && strcmp(config->store, "none") != 0)
        return INVALID(result, "'upstream' does not go with 'store': the upstream has the store");
    if (config->upstream && (config->listen || config->advertise || config->tls_cert))
        return INVALID(result, "'upstream' does not go with '%s': such a daemon has no TLS port",
                       config->listen      ? "listen"
                       : config->advertise ? "advertise"
                                           : "tls_cert");
    return true;
}

bool settings_load(const struct setting_sources *sources, struct config *config,
                   struct result *result)
{
    *config = config_defaults;

    bool loaded = !sources->file || config_load(sources->file, config, result);

    for (int i = 0; loaded && i < SETTING_COUNT; i++)
        loaded = apply_override(sources, i, config, result);
    return loaded && check_together(config, result);
}

static struct bytes value_of(const struct config *config, const struct setting *setting)
{
    const void *member = member_of(config, setting);

    return setting->is_text ? bytes_of(*(char *const *)member)
                            : (struct bytes){member, setting->size};
}

const char *settings_need_restart(const struct config *old, const struct config *new)
{
    for (const struct setting *setting = settings; setting < settings + SETTING_COUNT; setting++) {
        if (!setting->reloads && !bytes_equal(value_of(old, setting), value_of(new, setting)))
            return setting->key;
    }
    return NULL;
}

void settings_keep_fixed(struct config *old, struct config *new)
{
    const struct config given = *new;

    for (const struct setting *setting = settings; setting < settings + SETTING_COUNT; setting++) {
        if (setting->reloads)
            continue;
        memcpy(member_of(new, setting), member_of(old, setting), setting->size);
        memcpy(member_of(old, setting), member_of(&given, setting), setting->size);
    }
}
