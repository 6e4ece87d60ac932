/* The errors of an import, each with its line. */
#ifndef CLIENT_CLI_TRANSFER_FAULTS_H
#define CLIENT_CLI_TRANSFER_FAULTS_H

#include "client/cli/cli.h"
#include "client/cli/transfer/entry.h"

/* Zeroed is empty. */
struct faults {
    struct fault *at;
    size_t count;
    size_t capacity;
};

/* Notes one on the entry's line, and marks the entry as faulty. */
__attribute__((format(printf, 3, 4))) void faults_add(struct faults *faults, struct entry *entry,
                                                      const char *format, ...);

/* The same as an expression that is false: `return is_right || FAULT(...)`. */
#define FAULT(...) (faults_add(__VA_ARGS__), false)

/* In the order of their lines. `source` names the input. */
void faults_print(struct faults *faults, const struct cli *cli, const char *source);
void faults_free(struct faults *faults);

#endif
