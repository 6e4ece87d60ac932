/*
 * Listings: one request of the application's, and as many of the protocol's as it has pages.
 *
 * Every listing is sent at once, so one that fits a page is in order with the other requests. The
 * daemon keeps 16 cursors for a client, and refuses a listing that needs one more. That one waits
 * here, and is sent again when another has ended.
 */
#ifndef CLIENT_LIB_MIRROR_LISTING_H
#define CLIENT_LIB_MIRROR_LISTING_H

#include "client/lib/delivery.h"
#include "client/lib/link/outbox.h"

timerd_request listing_start(timerd *td, Timerd__Request *request, timerd_event_type row_type,
                             void (*on_row)(void), void *data);

enum handling listing_on_answer(timerd *td, struct slot *slot, struct message *message,
                                struct delivery *delivery);

/* Makes an event of a row of the answer in `message`, or after the last row, of the whole answer.
 */
enum handling listing_on_page(timerd *td, struct message *message, struct delivery *delivery);

/* After the link has gone: gives one that waits this answer. Returns false if none is left. */
bool listing_end_one(timerd *td, const Timerd__Answer *answer, struct delivery *delivery);

/* That of a listing that is under way, or NULL. */
struct completion *listing_completion(timerd *td, timerd_request request);

/* The number of the oldest that is under way, or INT64_MAX. */
timerd_request listing_oldest(const timerd *td);

#endif
