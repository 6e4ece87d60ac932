/* Listings: one request of the application's, and as many of the protocol's as it has pages. */
#ifndef CLIENT_LIB_LISTING_H
#define CLIENT_LIB_LISTING_H

#include "client/lib/delivery.h"

/* Makes an event of a row of the answer in `message`, or after the last row, of the whole answer.
 */
enum handling listing_on_page(timerd *td, struct message *message, struct delivery *delivery);

/* That of a listing that is under way, or NULL. */
struct completion *listing_completion(timerd *td, timerd_request request);

/* The number of the oldest that is under way, or INT64_MAX. */
timerd_request listing_oldest(const timerd *td);

#endif
