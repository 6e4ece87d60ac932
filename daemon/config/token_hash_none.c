/* Stands in for token_hash.c in a build without OpenSSL. */
#include "daemon/config/tokens.h"

const bool token_can_hash = false;

bool token_hash(struct bytes secret, struct digest *hash)
{
    (void)secret;
    (void)hash;
    return false;
}
