/*
 * Listings. To the application a listing is one request, with an event for each row and then an
 * answer. On the wire it is one request for each page.
 *
 * A listing's first request is sent at once, so a listing that fits in one page is in order with
 * the other requests. A longer one needs a cursor in the daemon, which keeps 16 for a client and
 * refuses a listing that needs one more. The refused listing waits here, and is sent again when
 * another has ended. A cursor ends with its connection, so a reconnect cuts a listing short.
 */
#ifndef CLIENT_LIB_MIRROR_LISTING_H
#define CLIENT_LIB_MIRROR_LISTING_H

#include "client/lib/delivery.h"
#include "client/lib/link/link.h"

/*
 * Submits the first request of a listing. `on_row` may be NULL, and is called as the type that goes
 * with `row_type`. Returns as outbox_submit does.
 */
timerd_request listing_start(timerd *td, Timerd__Request *request, timerd_event_type row_type,
                             void (*on_row)(void), void *data);

/* Takes the first step with the answer in `message`, which is for the request in `slot`. */
enum handling listing_on_answer(timerd *td, struct slot *slot, struct message *message,
                                struct delivery *delivery);

/*
 * Takes a further step with that answer. It makes an event of one row, or of the listing's answer
 * after the last row of the last page.
 */
enum handling listing_on_page(timerd *td, struct message *message, struct delivery *delivery);

/*
 * For a link that is down for good: completes one waiting listing with `answer`. Returns false if
 * none is left.
 */
bool listing_end_one(timerd *td, const Timerd__Answer *answer, struct delivery *delivery);

/* Who is to be told the answer to a listing, or NULL if it has completed. */
struct completion *listing_completion(timerd *td, timerd_request request);

/* The number of the oldest listing that has not completed, or INT64_MAX. */
timerd_request listing_oldest(const timerd *td);

#endif
