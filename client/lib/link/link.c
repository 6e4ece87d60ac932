#include "client/lib/link/link.h"

#include <limits.h>
#include <stdio.h>

#include "client/lib/link/outbox.h"
#include "client/lib/loop/restore.h"
#include "client/lib/mirror/held_fires.h"
#include "client/lib/mirror/lease_renewal.h"
#include "client/lib/mirror/real_time.h"
#include "client/lib/mirror/tasks.h"
#include "common/socket_path.h"

#define BACKOFF_MIN_NS INT64_C(5000000)
#define BACKOFF_MAX_NS INT64_C(250000000)

enum {
    READ_BYTES = 64 << 10
};

int timerd_default_socket(unsigned index, char *path, size_t size)
{
    const char *chosen = secure_getenv("TIMERD_SOCKET");
    bool has_chosen = chosen && chosen[0];

    if (index > (has_chosen ? 0U : 1U))
        return -ENOENT;
    if (!has_chosen && index == 0)
        return socket_path_of_user(path, size);

    int length = snprintf(path, size, "%s", has_chosen ? chosen : SOCKET_PATH_SYSTEM);

    return (size_t)length < size ? 0 : -ENAMETOOLONG;
}

/* Of several failures, reports the one that says more than "nothing there". */
static int connect_to_default(struct link *link)
{
    char path[PATH_MAX];
    char users[PATH_MAX] = "";
    int failure = -ENOENT;

    (void)socket_path_of_user(users, sizeof users);
    for (unsigned index = 0;; index++) {
        int fd = timerd_default_socket(index, path, sizeof link->path);

        if (fd == -ENOENT)
            return failure;
        if (fd == 0 && strcmp(path, users) == 0)
            fd = socket_path_check_folder(path);
        if (fd == 0)
            fd = transport_connect(path);
        if (fd >= 0) {
            memcpy(link->path, path, strlen(path) + 1);
            return fd;
        }
        if (fd != -ENOENT)
            failure = fd;
    }
}

static int connect_socket(struct link *link)
{
    int fd = link->path[0] ? transport_connect(link->path) : connect_to_default(link);

    if (fd < 0)
        return fd;
    link->fd = fd;
    link->connected_ns = system_boottime_ns();
    link->state = LINK_GREETING;
    link->full = false;
    link->refused = false;
    return 0;
}

int link_open(timerd *td, const char *path, int64_t patience_ns)
{
    struct link *link = &td->link;

    if (path && (!*path || strlen(path) >= sizeof link->path))
        return *path ? -ENAMETOOLONG : -EINVAL;
    snprintf(link->path, sizeof link->path, "%s", path ? path : "");
    link->patience_ns = patience_ns;

    Timerd__Hello hello = reconnect_hello(td);
    timerd_request greeting = outbox_submit_internal(td, REQUEST(HELLO, hello, &hello));
    int error = greeting < 0 ? (int)greeting : connect_socket(link);
    bool absent = error == -ENOENT || error == -ECONNREFUSED || error == -EAGAIN;

    if (error < 0 && (!absent || patience_ns <= 0))
        return error;
    td->reconnect.last_send_ns = system_boottime_ns();
    if (absent)
        link_break(td, TIMERD_UNAVAILABLE, "no daemon is listening");
    link_send(td);
    return 0;
}

void link_break(timerd *td, timerd_status status, const char *message)
{
    struct link *link = &td->link;

    /* The daemon's own words may be handled after the end of the stream has been seen. */
    if (link->state == LINK_ENDING || link->state == LINK_DOWN)
        return;
    link->state = LINK_BROKEN;
    link->status = (int)status <= TIMERD_OK ? TIMERD_UNAVAILABLE : status;
    link->for_good |= link->patience_ns <= 0 ||
                      (link->status != TIMERD_UNAVAILABLE && link->status != TIMERD_LIMIT);
    link->awaits_pair = false;
    if (message != link->message)
        snprintf(link->message, sizeof link->message, "%s", message);
    if (link_has_socket(td)) {
        poller_set(&td->poller, -1, false, 0);
        transport_close(link->fd);
        link->fd = -1;
    }
}

void link_end(timerd *td, const char *message)
{
    td->link.for_good = true;
    link_break(td, TIMERD_UNAVAILABLE, message);
}

static void drop_input(timerd *td)
{
    buffer_consume(&td->link.input, buffer_size(&td->link.input));
    lease_renewal_free(td);
}

void link_abandon(timerd *td, const char *message)
{
    drop_input(td);
    link_end(td, message);
}

void link_start_over(timerd *td, const char *message)
{
    drop_input(td);
    link_break(td, TIMERD_UNAVAILABLE, message);
}

static void plan_retry(struct link *link, int64_t now)
{
    link->backoff_ns = time_min(time_max(2 * link->backoff_ns, BACKOFF_MIN_NS), BACKOFF_MAX_NS);
    link->retry_ns = time_min(now + link->backoff_ns, link->give_up_ns);
}

static void reconnect_if_due(timerd *td)
{
    struct link *link = &td->link;
    int64_t now = system_boottime_ns();

    if (now < link->retry_ns)
        return;
    if (connect_socket(link) == 0) {
        if (!reconnect_greet(td))
            link_break(td, TIMERD_UNAVAILABLE, "out of memory");
    } else if (now >= link->give_up_ns) {
        link_end(td, link->message);
    } else {
        plan_retry(link, now);
    }
}

bool link_has_unsent(const timerd *td)
{
    const struct reconnect *restore = &td->reconnect;

    if (!link_has_socket(td))
        return false;
    return restore->in_progress ? buffer_size(&restore->bytes) > 0 || link_can_restore(td)
                                : outbox_has_unsent(&td->outbox);
}

/* A failure shows when reading, after whatever the daemon still had to say. */
static size_t send_bytes(timerd *td, const uint8_t *bytes, size_t size)
{
    ssize_t sent = size > 0 ? transport_send(td->link.fd, bytes, size) : 0;

    td->link.full = sent != (ssize_t)size;
    if (sent > 0 && (td->link.state == LINK_UP || !td->reconnect.in_progress))
        td->reconnect.last_send_ns = system_boottime_ns();
    return sent > 0 ? (size_t)sent : 0;
}

/* One portion, so that restoring a million timers does not hold up a frame. */
static void send_restoration(timerd *td)
{
    struct reconnect *restore = &td->reconnect;

    if (!reconnect_continue(td)) {
        link_break(td, TIMERD_UNAVAILABLE, "out of memory");
        return;
    }
    if (buffer_size(&restore->bytes) > 0)
        buffer_consume(&restore->bytes,
                       send_bytes(td, buffer_data(&restore->bytes), buffer_size(&restore->bytes)));
    if (td->link.state == LINK_UP && restore->stage == STAGE_DONE && !link_has_unsent(td))
        reconnect_finish(td);
}

void link_send_requests(timerd *td)
{
    struct outbox *outbox = &td->outbox;

    if (!td->reconnect.in_progress && link_has_unsent(td))
        outbox->sent += send_bytes(td, buffer_data(&outbox->bytes) + outbox->sent,
                                   buffer_size(&outbox->bytes) - outbox->sent);
}

void link_send(timerd *td)
{
    if (td->link.state == LINK_WAITING && !handle_is_inherited(td))
        reconnect_if_due(td);
    if (td->reconnect.in_progress && link_has_socket(td))
        send_restoration(td);
    link_send_requests(td);
}

int link_receive(timerd *td)
{
    if (!link_has_socket(td))
        return 0;

    uint8_t *room = buffer_reserve(&td->link.input, READ_BYTES);

    if (!room)
        return -ENOMEM;

    ssize_t size = transport_receive(td->link.fd, room, READ_BYTES);

    if (size > 0 && frame_peek(&td->link.input, &(struct bytes){0}) == 0)
        td->link.unread_since_ns = system_boottime_ns();
    if (size > 0)
        buffer_commit(&td->link.input, (size_t)size);
    else if (size != -EAGAIN)
        link_break(td, TIMERD_UNAVAILABLE, "the daemon closed the connection");
    td->link.awaits_pair &= size <= 0;
    return size == READ_BYTES;
}

static int64_t next_attempt(const timerd *td)
{
    return td->link.state == LINK_WAITING ? td->link.retry_ns : TIME_NEVER;
}

int link_wait(timerd *td, int64_t until_boottime_ns)
{
    int64_t until = time_min(until_boottime_ns, next_attempt(td));
    int result = transport_wait(td->link.fd, link_has_unsent(td), until);

    return result == -ETIMEDOUT && until < until_boottime_ns ? 0 : result;
}

void link_update_poller(timerd *td)
{
    if (td->poller.fd < 0 || td->depth > 0 || handle_is_inherited(td))
        return;

    bool unsent = link_has_unsent(td);
    bool work = delivery_has_work(td) || (unsent && !td->link.full);

    poller_set(&td->poller, td->link.fd, unsent && td->link.full, work ? 0 : next_attempt(td));
}

int timerd_fd(timerd *td)
{
    int error = check_process(td);

    if (error < 0)
        return error;
    if (td->poller.fd < 0 && (error = poller_open(&td->poller)) < 0)
        return FAIL(td, -error, "cannot make a descriptor to poll: %s", strerror(-error));
    link_update_poller(td);
    return td->poller.fd;
}

void link_on_welcome(timerd *td, const Timerd__Answer *answer, struct delivery *delivery)
{
    const Timerd__Welcome *welcome = answer->welcome;
    struct link *link = &td->link;
    struct slot *first_hello = outbox_find(&td->outbox, 1);

    if (answer->status != TIMERD__STATUS__OK || !welcome) {
        link->for_good |= answer->status == TIMERD__STATUS__OK;
        link->refused = true;
        link_break(td, (timerd_status)answer->status, text_of(answer->message));
        return;
    }
    if (first_hello)
        outbox_mark_answered(&td->outbox, first_hello);
    link->client_id = welcome->client_id;
    link->store_id = welcome->store_id;
    link->tenure = welcome->tenure;
    link->reported_down = link->reported_refusal = false;
    if (link->state == LINK_GREETING) {
        link->state = LINK_UP;
        if (td->reconnect.in_progress)
            restore_begin(td);
    }
    real_time_on_welcome(td, welcome);
    delivery->link = (timerd_link){.up = true, .client_id = welcome->client_id, .message = ""};
    if (!td->closing)
        DELIVER(delivery, LINK, link, td->on_link, td->data);
}

static void wait_to_reconnect(timerd *td)
{
    struct link *link = &td->link;
    int64_t now = system_boottime_ns();

    if (!link->reported_down) {
        link->give_up_ns = time_add(now, link->patience_ns);
        link->backoff_ns = 0;
        td->reconnect.broke_ns = now;
    }
    link->state = LINK_WAITING;
    plan_retry(link, now);
    drop_input(td);
    reconnect_note_break(td);
    tasks_lose_ephemeral(td);
    /* Durable flags no longer count: see pauses.c. */
    held_fires_review_group(td, bytes_of("/"));
}

void link_report_down(timerd *td, struct delivery *delivery)
{
    struct link *link = &td->link;

    link->for_good |= link->reported_down && system_boottime_ns() >= link->give_up_ns;
    if (link->for_good)
        link->state = LINK_ENDING;
    else
        wait_to_reconnect(td);
    delivery->link = (timerd_link){.for_good = link->for_good,
                                   .refused = link->refused,
                                   .status = link->status,
                                   .message = link->message};
    if (!td->closing &&
        (link->for_good || !link->reported_down || (link->refused && !link->reported_refusal)))
        DELIVER(delivery, LINK, link, td->on_link, td->data);
    link->reported_down = true;
    link->reported_refusal |= link->refused;
}
