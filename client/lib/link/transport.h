/*
 * The library's calls to the operating system. The simulator and some tests link their own versions
 * of these functions. Failures are negative errno values.
 */
#ifndef CLIENT_LIB_LINK_TRANSPORT_H
#define CLIENT_LIB_LINK_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The descriptor that timerd_fd returns: an epoll that watches the socket and a timerfd. */
struct poller {
    int fd; /* -1 until timerd_fd is first called */
    int timer_fd;

    /* What poller_set last arranged, so that no system call is made if nothing has changed. */
    int64_t wake_ns;
    int socket_fd;
    bool writing;
};

/* Boot time never steps, and goes on while the machine is suspended. */
int64_t system_boottime_ns(void);

/* UTC since 1970. */
int64_t system_date_ns(void);

/* Never blocks or fails. The bytes differ between handles, but may not be secret. */
void system_random(void *bytes, size_t size);
const char *system_program_name(void);

/* Connects to a Unix socket. Returns a non-blocking descriptor, which is the caller's to close. */
int transport_connect(const char *path);

/* Ends the connection, even if a child process still has a descriptor of it. */
void transport_close(int fd);

/*
 * Sending and receiving return how many bytes moved, or -EAGAIN rather than block. Receiving 0
 * bytes means the end of the stream.
 */
ssize_t transport_send(int fd, const void *bytes, size_t size);
ssize_t transport_receive(int fd, void *bytes, size_t size);

/*
 * Blocks until `fd` can be read or, with `writing`, written. An `fd` of -1 is never ready. Returns
 * 0, -ETIMEDOUT or -EINTR.
 */
int transport_wait(int fd, bool writing, int64_t until_boottime_ns);

/* Returns 0 or a failure. Closing a poller that is not open does nothing. */
int poller_open(struct poller *poller);
void poller_close(struct poller *poller);

/*
 * Makes the poller readable while the socket can be read or, with `writing`, written; and from the
 * boot time `wake_ns` on. `socket_fd` may be -1, and `wake_ns` may be TIME_NEVER.
 */
void poller_set(struct poller *poller, int socket_fd, bool writing, int64_t wake_ns);

#endif
