/* The real service, on a clock that stands still until it is moved, and with a store in memory. */
#ifndef TESTS_FUZZ_HARNESS_HOST_H
#define TESTS_FUZZ_HARNESS_HOST_H

#include "daemon/service/session.h"
#include "tests/fuzz/fuzz.h"

enum {
    HOST_CLIENTS = 4,
    HOST_GUEST = 3, /* the client that is not root */
};

struct host {
    struct service service;
    struct moment now;
    uint64_t boot;
    struct session *sessions[HOST_CLIENTS]; /* NULL while not connected */
    bool disk_stalled;
    bool disk_low;
    int job_steps; /* as in struct core, for each start */
};

extern struct host host;

/* With an empty store, and no daemon yet. */
void host_begin(void);
void host_end(void);

/* Adds to the store, before the daemon starts. */
void host_store_batch(const char *space, struct bytes body);

/* Returns false if the store is refused. Ids start small, so that an input can hit them. */
bool host_start(void);

/* Only a clean stop commits what is left. */
void host_stop(bool cleanly);

/* The turns that the daemon wants now, but no more than a few. Returns whether it wanted any. */
bool host_run(void);

/* These two keep to the times that a machine can have. */
void host_pass_time(int64_t ns);
void host_step_date(int64_t date_ns);

void host_connect(size_t client);
void host_hang_up(size_t client);
void host_send(size_t client, struct bytes bytes);

/* Moves what the daemon has for a client to `into`, and hangs up if the session is over. */
void host_receive(size_t client, struct buffer *into);

void append_bytes(struct buffer *to, struct bytes bytes);

static inline struct bytes bytes_in(const struct buffer *buffer)
{
    size_t size = buffer_size(buffer);

    return (struct bytes){size > 0 ? (const char *)buffer_data(buffer) : "", size};
}

#endif
