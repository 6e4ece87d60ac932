/* The rows with their targets, and the forms in which they are written. */
#ifndef TESTS_BENCH_RESULTS_H
#define TESTS_BENCH_RESULTS_H

#include <stdio.h>

/* Each writes the rows that have been measured: the median of each system's samples. */
void results_write_table(FILE *out);
void results_write_json(FILE *out);
void results_write_chart(FILE *out);

#endif
