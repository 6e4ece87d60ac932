/* The thread that commits, so that the loop never waits for a disk. It has one commit at a time. */
#ifndef DAEMON_STORE_WRITER_H
#define DAEMON_STORE_WRITER_H

#include "daemon/store/commit.h"

struct writer;

/* Until it is stopped, nobody else may use the store. Returns NULL with errno set. */
struct writer *writer_start(struct store *store);

/* Lets it finish what it has. NULL is ignored. */
void writer_stop(struct writer *writer);

/* Readable when writer_collect has something. */
int writer_fd(const struct writer *writer);

/* The commit is the writer's until it has been collected. */
void writer_submit(struct writer *writer, struct commit *commit);

/* The commit with its outcome. If it is not done, this waits for it or returns NULL. */
struct commit *writer_collect(struct writer *writer, bool wait);

/* After an I/O error outside a commit, the store's message; otherwise NULL. */
const char *writer_failure(struct writer *writer);

#endif
