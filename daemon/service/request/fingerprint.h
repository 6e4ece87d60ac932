/*
 * A hash of what a request means, by which a once key tells its own request from another.
 *
 * Clients spell one request in many ways: one sends `priority: 0` where another leaves it out, and
 * `timerctl` says `client: "all"` where a program says nothing. Fingerprints are stored with their
 * keys, so the way that they are computed is part of the stored format.
 */
#ifndef DAEMON_SERVICE_REQUEST_FINGERPRINT_H
#define DAEMON_SERVICE_REQUEST_FINGERPRINT_H

#include "daemon/core/durable/once_key.h"
#include "proto/frame.h"
#include "proto/timerd.pb-c.h"

/* Fills in the fingerprints of `once`. `scratch` is used for packing, and stays empty. Returns
 * false without memory. */
bool fingerprint_request(struct client *caller, const Timerd__Request *request,
                         struct buffer *scratch, struct once_request *once);

#endif
