/*
 * The idempotency key that timerd_once gives to the next request.
 *
 * A call that fails with -ENOBUFS is meant to be made again after a dispatch. If the second call
 * went without its key, it could be applied twice. So the key is kept beside a copy of the packed
 * request, and goes to the next request that has the same bytes.
 */
#ifndef CLIENT_LIB_LINK_ONCE_KEY_H
#define CLIENT_LIB_LINK_ONCE_KEY_H

#include "client/lib/handle.h"

/*
 * Takes the key for a request, which must have no number or tag yet: the key just given, or else
 * one that was kept for it. Returns 1 if it has left it in td->once.key, 0 if there is no key, or
 * fails with -EINVAL or -ENOMEM.
 */
int once_take(timerd *td, const Timerd__Request *request);

/* Keeps td->once.key for a request that found no room in the outbox. Returns false without memory.
 */
bool once_keep_for_retry(timerd *td, const Timerd__Request *request);

/* Frees the keys that are still kept. */
void once_free(timerd *td);

#endif
