#include "client/lib/link/fork.h"

#include <pthread.h>
#include <unistd.h>

/* The library's only global state. It changes only in a new child, which has a single thread. */
static unsigned generation;
static int registration_error;

static void count_fork(void)
{
    generation++;
}

static void register_handler(void)
{
    registration_error = pthread_atfork(NULL, NULL, count_fork);
}

int fork_start_counting(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, register_handler);
    return -registration_error;
}

unsigned fork_generation(void)
{
    return generation;
}

void fork_close_inherited(int fd)
{
    close(fd);
}
