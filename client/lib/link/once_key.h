/*
 * The key that timerd_once gives to the next request.
 *
 * A call that finds the buffer full is to be made again after a dispatch. If it then went without
 * its key, it could be applied twice. So the key of such a call is kept for that very request.
 */
#ifndef CLIENT_LIB_LINK_ONCE_KEY_H
#define CLIENT_LIB_LINK_ONCE_KEY_H

#include "client/lib/handle.h"

/*
 * Takes the key for a request that has no number or tag yet. Returns 1 if it has filled in `key`, 0
 * if there is none, -EINVAL or -ENOMEM.
 */
int once_take(timerd *td, const Timerd__Request *request, struct once_key *key);

/* Keeps the key that was taken for a request that found no room. Returns false without memory. */
bool once_keep_for_retry(timerd *td, const Timerd__Request *request, const struct once_key *key);

void once_free(timerd *td);

#endif
