/*
 * The fingerprint of a request that has a once key: a hash of what the request means. It is stored
 * with the key, to tell a repeat of the request from another request under the same key.
 *
 * Clients spell one request in many ways: one sends `priority: 0` where another leaves it out, and
 * `timerctl` says `client: "all"` where a program says nothing. So the request is simplified first.
 * Since fingerprints are stored, the way that they are computed is part of the stored format.
 */
#ifndef DAEMON_SERVICE_REQUEST_FINGERPRINT_H
#define DAEMON_SERVICE_REQUEST_FINGERPRINT_H

#include "daemon/core/durable/once_key.h"
#include "daemon/service/request/request.h"

/* For a handler's `simplify`: leave a field out if it has the value that its absence stands for. */
#define OMIT(message, field, value) ((message)->has_##field &= (message)->field != (value))
#define OMIT_TEXT(message, field, text)                                                            \
    ((message)->has_##field &= !bytes_equal(GET_BYTES(*(message), field), bytes_of(text)))

/* The same for the default of an option, given its spec. An option without a default stays. */
#define OMIT_DEFAULT(message, field, spec)                                                         \
    ((message)->has_##field &=                                                                     \
     (spec)->has_no_default || (int64_t)(message)->field != (spec)->default_value)
#define OMIT_DEFAULT_TEXT(message, field, spec)                                                    \
    ((spec)->default_text ? (void)OMIT_TEXT(message, field, (spec)->default_text) : (void)0)

/*
 * Fills in the fingerprints of `once`. `scratch` is used for packing, and stays empty. Returns
 * false without memory.
 */
bool fingerprint_request(const struct call *call, struct buffer *scratch,
                         struct once_request *once);

#endif
