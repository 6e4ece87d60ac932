/* A number of bytes, as people write it. */
#ifndef DAEMON_CONFIG_SIZE_H
#define DAEMON_CONFIG_SIZE_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Reads "4096", "512M", "512 MiB" or "1.5gb". K, M, G and T are powers of 1,024 however they are
 * spelled. Returns false if it is something else, or 2^62 or more.
 */
bool size_parse(const char *text, uint64_t *size);

#endif
