/* Naming a store in messages without giving away the password in its URL. */
#include <libpq-fe.h>
#include <stdio.h>

#include "daemon/store/postgres/postgres_store.h"

static const char *option_of(const PQconninfoOption *options, const char *keyword)
{
    while (options->keyword && strcmp(options->keyword, keyword) != 0)
        options++;
    return options->keyword && options->val ? options->val : "";
}

/*
 * After a slip in a URL's punctuation, libpq takes the password for a part of something else:
 * "/db&password=x" is a database's name to it. Both libpq and the server quote such values in their
 * messages, so a URL like that must not be used at all.
 */
static bool has_stray_password(const PQconninfoOption *options)
{
    const char *port = option_of(options, "port");

    for (const PQconninfoOption *option = options; option->keyword; option++) {
        if (option->val && strcasestr(option->val, "password="))
            return true;
    }
    return strpbrk(option_of(options, "user"), "?&;=:") ||
           strpbrk(option_of(options, "host"), "?&;=@") ||
           strpbrk(option_of(options, "dbname"), "?&;=@") ||
           port[strspn(port, "0123456789,")] != '\0';
}

const char *postgres_store_name(const char *url, char name[static STORE_NAME_SIZE])
{
    /* libpq's own account of a fault would quote the URL. */
    static const char malformed[] =
        "the store's URL is malformed, or has an unknown option. The first option follows a ?, and "
        "the others an &. In a password, write @ as %40, / as %2F, & as %26 and % as %25";
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    bool is_sound = options && !has_stray_password(options);

    name[0] = '\0';
    if (is_sound) {
        const char *user = option_of(options, "user");
        const char *port = option_of(options, "port");

        snprintf(name, STORE_NAME_SIZE, "postgresql://%s%s%s%s%s/%s", user, *user ? "@" : "",
                 option_of(options, "host"), *port ? ":" : "", port, option_of(options, "dbname"));
    }
    PQconninfoFree(options);
    return is_sound ? NULL : malformed;
}
