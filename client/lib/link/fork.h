/*
 * Telling that a handle has been inherited through fork. The child shares the socket and the poller
 * with its parent, so whatever it did with them would be done to the parent's handle.
 */
#ifndef CLIENT_LIB_LINK_FORK_H
#define CLIENT_LIB_LINK_FORK_H

/* Makes fork_generation work from now on. Returns 0 or -ENOMEM. */
int fork_start_counting(void);

/* A number that is higher in a child than in its parent. It takes no system call. */
unsigned fork_generation(void);

/* Closes the child's descriptor of a socket, and leaves the connection to the parent. */
void fork_close_inherited(int fd);

#endif
