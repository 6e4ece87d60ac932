/* A private PostgreSQL server, which tests/support/python/cluster.py runs. */
#ifndef TESTS_BENCH_CLUSTER_H
#define TESTS_BENCH_CLUSTER_H

#include <libpq-fe.h>
#include <stdio.h>

#include "tests/bench/bench.h"

struct cluster {
    pid_t pid;
    FILE *link; /* it ends when this is closed */
    char url[2 * TEXT_BYTES];
    PGconn *connection;
};

void cluster_start(struct cluster *cluster);
void cluster_stop(struct cluster *cluster);

/* Runs a statement, and returns the number that its first row starts with, or 0. */
double cluster_ask(const struct cluster *cluster, const char *sql);

#endif
