/* The rows that say what has happened, why something waits, and what is to come. */
#ifndef DAEMON_SERVICE_REPLY_INSIGHT_ROWS_H
#define DAEMON_SERVICE_REPLY_INSIGHT_ROWS_H

#include "daemon/service/reply/rows.h"
#include "proto/timerd.pb-c.h"

/* Room for the strings of one message. */
struct history_texts {
    char name[NAME_SIZE];
    char timer[NAME_SIZE];
    char actor[LABEL_BYTES_MAX + 1];
    char detail[HISTORY_DETAIL_SIZE];
};

Timerd__Happening describe_history_row(const struct history_entry *history_entry,
                                       int64_t now_date_ns, struct history_texts *texts);

/* As row_describe. */
void *history_row(struct row_memory *memory, void *object);
void *cause_row(struct row_memory *memory, void *object);
void *forecast_row(struct row_memory *memory, void *object);

#endif
