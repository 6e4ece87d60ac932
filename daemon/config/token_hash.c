/* The hash of a token's secret, in a build with OpenSSL. See tokens.h. */
#include <openssl/evp.h>

#include "daemon/config/tokens.h"

const bool token_can_hash = true;

bool token_hash(struct bytes secret, struct digest *hash)
{
    return EVP_Digest(secret.data, secret.size, hash->bytes, NULL, EVP_sha256(), NULL) == 1;
}
