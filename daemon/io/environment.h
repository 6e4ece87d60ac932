/* The variables by which a service manager speaks to the daemon. */
#ifndef DAEMON_IO_ENVIRONMENT_H
#define DAEMON_IO_ENVIRONMENT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

/* 0 unless the variable holds a number. */
static inline uint64_t environment_number(const char *variable)
{
    const char *text = getenv(variable);
    char *end = NULL;
    uint64_t number = text && *text != '-' ? strtoull(text, &end, 10) : 0;

    return end && !*end ? number : 0;
}

/* A variable may have been meant for a process that started this one. */
static inline bool environment_names_us(const char *variable)
{
    return environment_number(variable) == (uint64_t)getpid();
}

#endif
