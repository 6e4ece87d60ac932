/* The system calls that the library makes, apart from fork.h's. Failures are negative errno values.
 */
#ifndef CLIENT_LIB_LINK_TRANSPORT_H
#define CLIENT_LIB_LINK_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The descriptor that the application polls: an epoll of the socket and of a timer. */
struct poller {
    int fd; /* -1 until it is asked for */
    int timer_fd;
    int64_t wake_ns;
    int socket_fd;
    bool writing;
};

int64_t system_boottime_ns(void);
int64_t system_date_ns(void);
void system_random(void *bytes, size_t size);
const char *system_program_name(void);

/* Returns a non-blocking socket. */
int transport_connect(const char *path);

/* Ends the connection, even if a child process still has a descriptor of it. */
void transport_close(int fd);

/* These return -EAGAIN rather than block. Receiving 0 bytes is the end of the stream. */
ssize_t transport_send(int fd, const void *bytes, size_t size);
ssize_t transport_receive(int fd, void *bytes, size_t size);

/* Blocks until `fd` is ready, which -1 never is. Returns 0, -ETIMEDOUT or -EINTR. */
int transport_wait(int fd, bool writing, int64_t until_boottime_ns);

int poller_open(struct poller *poller);
void poller_close(struct poller *poller);

/* Makes it readable when the socket is, which may be -1, and from `wake_ns` (boot time) on. */
void poller_set(struct poller *poller, int socket_fd, bool writing, int64_t wake_ns);

#endif
