#include "client/lib/mirror/listing.h"

#include "client/lib/mirror/clocks.h"
#include "client/lib/rows.h"

struct listing {
    struct list link;
    timerd_request request; /* the number that the application knows it by */
    struct completion completion;
    timerd_event_type row_type;
    void (*on_row)(void);
    void *data;
    uint64_t rows; /* delivered so far */
    uint64_t
        client_id;  /* the handle's id on the connection of its cursor; 0 before it has a cursor */
    bool continues; /* the next page has been asked for */

    /* Only while it waits for a cursor: a copy of its first request, to be sent again. */
    struct list waiting_link;
    struct buffer first_frame;
};

struct completion *listing_completion(timerd *td, timerd_request request)
{
    const struct slot *slot = outbox_find(&td->outbox, (uint64_t)request);

    if (slot)
        return &slot->listing->completion;
    list_for_each(listing, &td->listings.all, struct listing, link) {
        if (listing->request == request)
            return &listing->completion;
    }
    return NULL;
}

timerd_request listing_oldest(const timerd *td)
{
    const struct listing *oldest = list_first(&td->listings.all, struct listing, link);

    return oldest ? oldest->request : INT64_MAX;
}

static bool has_more(const Timerd__Answer *answer)
{
    return (answer->page && answer->page->cursor) || (answer->backup && !answer->backup->last);
}

/* Submits a request whose answer goes to the listing. Returns false if that fails. */
static bool submit_for(timerd *td, struct listing *listing, Timerd__Request *request)
{
    timerd_request number = outbox_submit_internal(td, request);

    if (number > 0)
        outbox_find(&td->outbox, (uint64_t)number)->listing = listing;
    return number > 0;
}

static bool ask_for_next_page(timerd *td, struct listing *listing, const Timerd__Answer *answer)
{
    Timerd__List list = TIMERD__LIST__INIT;
    Timerd__ListSpaces spaces = TIMERD__LIST_SPACES__INIT;
    Timerd__Backup backup = TIMERD__BACKUP__INIT;
    Timerd__Request *more = listing->row_type == TIMERD_EVENT_SPACE_ROW
                                ? REQUEST(LIST_SPACES, list_spaces, &spaces)
                                : REQUEST(LIST, list, &list);

    PUT(list, cursor, answer->page ? answer->page->cursor : 0);
    PUT(spaces, cursor, list.cursor);
    PUT(backup, offset, answer->backup ? answer->backup->next : 0);
    td->listings.paging += listing->client_id == 0;
    listing->client_id = td->link.client_id;
    return submit_for(td, listing, answer->backup ? REQUEST(BACKUP, backup, &backup) : more);
}

/* Sends the request of the listing that has waited longest again. Returns false without memory. */
static bool give_next_turn(timerd *td)
{
    struct listing *listing = list_first(&td->listings.waiting, struct listing, waiting_link);
    struct bytes body;

    if (!listing || td->closing || td->link.for_good)
        return true;
    frame_peek(&listing->first_frame, &body);

    const Timerd__Request *first = frame_unpack(&timerd__request__descriptor, &td->scratch, body);

    if (!first || !submit_for(td, listing, REQUEST(LIST, list, first->list)))
        return false;
    list_remove(&listing->waiting_link);
    buffer_free(&listing->first_frame);
    return true;
}

/* Makes an event of the listing's answer, and frees the listing. */
static void complete(timerd *td, struct listing *listing, const Timerd__Answer *answer,
                     struct delivery *delivery)
{
    bool cut_short =
        has_more(answer) || (listing->client_id && listing->client_id != td->link.client_id &&
                             answer->status == TIMERD__STATUS__NOT_FOUND);

    delivery->answer = (timerd_answer){
        .request = listing->request,
        .status = cut_short ? TIMERD_UNAVAILABLE : read_status(answer),
        .message = cut_short ? "the listing was cut short" : text_of(answer->message),
        .count = listing->rows,
    };
    /* After the first page, NOT_FOUND means that the daemon has had to close the cursor. */
    if (delivery->answer.status == TIMERD_NOT_FOUND && listing->client_id)
        delivery->answer.status = TIMERD_LIMIT;
    td->listings.paging -= listing->client_id != 0;
    list_remove(&listing->link);
    list_remove(&listing->waiting_link);
    answers_complete(td, listing->completion, delivery);
    buffer_free(&listing->first_frame);
    free(listing);
}

bool listing_end_one(timerd *td, const Timerd__Answer *answer, struct delivery *delivery)
{
    struct listing *listing = list_first(&td->listings.waiting, struct listing, waiting_link);

    if (listing)
        complete(td, listing, answer, delivery);
    return listing != NULL;
}

enum handling listing_on_page(timerd *td, struct message *message, struct delivery *delivery)
{
    const Timerd__Answer *answer = message->reply->answer;
    struct listing *listing = message->listing;

    /* Ask first, so that the daemon makes the next page while the application reads this one. */
    if (message->step == 0)
        listing->continues =
            has_more(answer) && !td->closing && ask_for_next_page(td, listing, answer);
    if (rows_read(answer, listing->row_type, message->step,
                  mirrored_clock_now(clocks_find(td, CLOCK_ID_WALL)), delivery)) {
        delivery->event.data = listing->data;
        delivery->callback = listing->on_row;
        listing->rows++;
        return HANDLE_AGAIN;
    }
    if (listing->continues)
        return HANDLED;
    if (!give_next_turn(td))
        return HANDLE_NO_MEMORY;
    complete(td, listing, answer, delivery);
    return HANDLED;
}

enum handling listing_on_answer(timerd *td, struct slot *slot, struct message *message,
                                struct delivery *delivery)
{
    const Timerd__Answer *answer = message->reply->answer;
    struct listing *listing = slot->listing;
    bool lacks_cursor = slot->op == TIMERD__REQUEST__OP_LIST &&
                        answer->status == TIMERD__STATUS__LIMIT && listing->client_id == 0 &&
                        td->listings.paging > 0 && !td->closing;

    if (lacks_cursor && !outbox_copy_frame(&td->outbox, answer->seq, &listing->first_frame))
        return HANDLE_NO_MEMORY;
    outbox_mark_answered(&td->outbox, slot);
    if (lacks_cursor) {
        list_append(&td->listings.waiting, &listing->waiting_link);
        return HANDLED;
    }
    message->listing = listing;
    return listing_on_page(td, message, delivery);
}

timerd_request listing_start(timerd *td, Timerd__Request *request, timerd_event_type row_type,
                             void (*on_row)(void), void *data)
{
    if (td->rejection)
        return outbox_reject(td, td->rejection);

    struct listing *listing = malloc(sizeof *listing);
    timerd_request number =
        listing ? outbox_submit(td, request) : outbox_reject(td, FAIL_NO_MEMORY(td));

    if (!listing || number < 0) {
        free(listing);
        return number;
    }
    *listing =
        (struct listing){.request = number, .row_type = row_type, .on_row = on_row, .data = data};
    list_init(&listing->waiting_link);
    list_append(&td->listings.all, &listing->link);
    outbox_find(&td->outbox, (uint64_t)number)->listing = listing;
    return number;
}
