/* Stands in for the PostgreSQL back end in a build without libpq. */
#include <stdio.h>

#include "daemon/store/backend.h"

static const char absent[] = "this timerd was built without PostgreSQL";

const char *postgres_store_name(const char *url, char name[static STORE_NAME_SIZE])
{
    (void)url;
    name[0] = '\0';
    return absent;
}

struct store *postgres_store_open(const char *url, const struct lease_holder *lease_holder,
                                  bool may_create, char message[static MESSAGE_SIZE])
{
    (void)url;
    (void)lease_holder;
    (void)may_create;
    snprintf(message, MESSAGE_SIZE, "%s", absent);
    return NULL;
}
