/* The rows that say what has happened, why something waits, and what is to come. */
#ifndef DAEMON_SERVICE_REPLY_INSIGHT_ROWS_H
#define DAEMON_SERVICE_REPLY_INSIGHT_ROWS_H

#include "daemon/service/reply/rows.h"
#include "proto/timerd.pb-c.h"

/* Room for the strings of one message. */
struct happening_texts {
    char name[NAME_SIZE];
    char timer[NAME_SIZE];
    char actor[LABEL_BYTES_MAX + 1];
    char detail[HAPPENING_DETAIL_SIZE];
};

Timerd__Happening describe_history_row(const struct happening *happening, int64_t now_date_ns,
                                       struct happening_texts *texts);

/* As row_describe. */
void *happening_row(struct row_memory *memory, void *thing);
void *cause_row(struct row_memory *memory, void *thing);
void *forecast_row(struct row_memory *memory, void *thing);

#endif
