/*
 * The simulated sockets, in place of daemon/io and of the library's transport. A wire leads to a
 * session of a daemon. At its other end is either a handle on the same host, or a relay of another
 * daemon; that second kind is a link.
 *
 * In rough times a wire moves a random number of bytes at a time, and its end is noticed late.
 */
#ifndef TESTS_SIM_WIRE_H
#define TESTS_SIM_WIRE_H

#include "tests/sim/host.h"

/* Starts without wires. A relay reaches one of the `count` hosts by its name. */
void wires_begin(struct host *hosts, size_t count);

/* For a host's turn: gives its sessions and relays the bytes that have come for them. */
void wires_carry_in(struct host *host);

/* For a host's turn: dials for its relays, sends its output, and frees sessions that are over. */
void wires_carry_out(struct host *host);

/* Tells a daemon's clients that it is stopping, and closes its sessions and links. */
void wires_close(struct host *host);

/* Frees the sessions of a daemon that has died. See host_crash. */
void wires_crash(struct host *host, bool silently);

/* Picks a wire at random, and resets it if it is in use. The daemon may not notice for a while. */
void wires_cut_one(void);

/*
 * Picks a link at random, and lets nothing through it for so long, not even its end. What was sent
 * meanwhile arrives afterwards, although its sender may have given up and connected again.
 */
void wires_silence_one(int64_t for_ns);

/* Does the same to the next link that is dialled, before its Hello arrives. 0 takes that back. */
void wires_silence_next(int64_t for_ns);

/* How many of the links that a host has dialled are still open, at either end. */
size_t wires_count_links(const struct host *from, bool only_silent);

/* Resets the wires of a host's handles whose relays still wait for the Welcome. */
void wires_cut_greeting(const struct host *host);

/* While `favour` is set, each new wire of a handle is one that is never cut or slowed. */
void wires_favour(bool favour);

#endif
