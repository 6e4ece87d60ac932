/* The input is a configuration file, and is also tried as a URL. */
#include "common/url.h"
#include "daemon/config/settings.h"
#include "tests/fuzz/fuzz.h"

#define PATH "fuzz.conf"

static bool parse(const char *text, size_t size, struct config *config)
{
    struct result result;

    result_init(&result);
    if (config_parse(PATH, (struct bytes){text, size}, config, &result))
        return true;
    REQUIRE(strncmp(result.message, PATH ":", strlen(PATH ":")) == 0);
    REQUIRE(!token_is_in(result.message) && config->tokens.count == 0);
    REQUIRE(config->section_count == 0 && !settings_need_restart(&config_defaults, config));
    return false;
}

static void check_same(const struct config *a, const struct config *b, const char *space)
{
    const struct credentials who = {1000, 100, 2, (const uint32_t[]){0, 7}};
    struct quotas first = config_quotas(a, space);
    struct quotas second = config_quotas(b, space);

    REQUIRE(!settings_need_restart(a, b) && a->section_count == b->section_count);
    REQUIRE(config_access(a, space, &who) == config_access(b, space, &who));
    REQUIRE(config_token_access(a, space, "shop") == config_token_access(b, space, "shop"));
    REQUIRE(memcmp(first.most, second.most, sizeof first.most) == 0);
    REQUIRE(first.may_advance == second.may_advance);
}

/* It means the same with CRLF and indentation. */
static void check_resaved(const uint8_t *data, size_t size, const struct config *config)
{
    char *text = malloc(3 * size + 1);
    char *end = text;
    struct config resaved;

    for (size_t i = 0; i < size; i++)
        end = data[i] == '\n' ? stpcpy(end, "\r\n\t") : mempcpy(end, &data[i], 1);
    REQUIRE(parse(text, (size_t)(end - text), &resaved));
    check_same(config, &resaved, "default");
    check_same(config, &resaved, "live-7");
    config_free(&resaved);
    free(text);
}

static void check_url(const char *text)
{
    struct url url;
    struct host_port again;

    if (url_parse(text, &url))
        return;
    REQUIRE(*url.token && !(url.has_pin && *url.ca) && !strchr(url_for_log(&url).text, '@'));
    REQUIRE(!host_port_parse(bytes_of(host_port_format(&url.daemon).text), &again));
    REQUIRE(strcmp(again.host, url.daemon.host) == 0 && again.port == url.daemon.port);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct config config;
    char *text = strndup((const char *)data, size);

    check_url(text);
    free(text);
    if (parse((const char *)data, size, &config))
        check_resaved(data, size, &config);
    config_free(&config);
    return 0;
}
