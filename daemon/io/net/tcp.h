/*
 * The TCP sockets under TLS: their options, and how a peer whose host has vanished is noticed.
 *
 * On an idle connection, the kernel's keepalive notices that. While bytes are on their way there is
 * no keepalive, and TCP_USER_TIMEOUT would also end a connection whose peer is alive but does not
 * read, like a game that is loading a level. So the daemon keeps that time-out itself: see
 * tcp_check.
 */
#ifndef DAEMON_IO_NET_TCP_H
#define DAEMON_IO_NET_TCP_H

#define TCP_CHECK_SECONDS 2
#define TCP_SILENCE_FAULT "its host has not answered for 15 seconds"

/* Sets the options of a socket that is accepted or dialled. */
void tcp_prepare(int fd);

enum tcp_health {
    TCP_IS_IDLE,    /* all that was sent has been acknowledged */
    TCP_IS_SENDING, /* check it again after TCP_CHECK_SECONDS */
    TCP_IS_SILENT,  /* the peer's host has vanished */
    TCP_IS_CLOSED,  /* by a reset, or by the keepalive */
};

enum tcp_health tcp_check(int fd);

/* Closes a socket, in a way that lets the peer read what it was sent last. -1 is ignored. */
void tcp_close(int fd);

#endif
