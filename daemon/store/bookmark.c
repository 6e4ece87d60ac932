#include "daemon/store/bookmark.h"

#include <stdlib.h>

#include "common/hash.h"
#include "daemon/core/durable/once_key.h"
#include "daemon/core/queue/task.h"
#include "daemon/core/timer/timer.h"
#include "daemon/store/encode.h"
#include "proto/frame.h"

/* The kind of object with which a compaction goes on from each stage. */
static const enum change_type kind_of_stage[] = {
    [STORED__BOOKMARK__STAGE__BEGUN] = CHANGE_CLOCK_PUT,
    [STORED__BOOKMARK__STAGE__TIMERS] = CHANGE_TIMER_PUT,
    [STORED__BOOKMARK__STAGE__TASKS] = CHANGE_TASK_PUT,
    [STORED__BOOKMARK__STAGE__ONCE_KEYS] = CHANGE_ONCE_PUT,
};

enum {
    STAGES = sizeof kind_of_stage / sizeof *kind_of_stage
};

static bool encode(struct buffer *out, Stored__Bookmark__Stage stage, uint64_t bytes_left)
{
    Stored__Bookmark bookmark = STORED__BOOKMARK__INIT;

    PUT(bookmark, stage, stage);
    PUT(bookmark, bytes_left, bytes_left);
    return ENCODE_RECORD(out, BOOKMARK, bookmark, &bookmark);
}

bool bookmark_encode_start(struct buffer *out, uint64_t bytes_left)
{
    return encode(out, STORED__BOOKMARK__STAGE__BEGUN, bytes_left);
}

bool bookmark_encode_progress(struct buffer *out, enum change_type kind, uint64_t bytes_left)
{
    for (unsigned stage = STORED__BOOKMARK__STAGE__TIMERS; stage < STAGES; stage++) {
        if (kind_of_stage[stage] == kind)
            return encode(out, (Stored__Bookmark__Stage)stage, bytes_left);
    }
    return true;
}

bool bookmark_encode_end(struct buffer *out, uint32_t bytes_per_thousand)
{
    Stored__Bookmark bookmark = STORED__BOOKMARK__INIT;

    PUT(bookmark, bytes_per_thousand, bytes_per_thousand);
    return ENCODE_RECORD(out, BOOKMARK, bookmark, &bookmark);
}

/* A timer's id alone would not do: format 1 let an import give two timers the same. */
static uint64_t key_of(uint64_t id, struct bytes name)
{
    return hash_bytes((struct hash_key){.k0 = id}, name);
}

/*
 * A whole record counts as written even if a request made it and not the compaction, because the
 * compaction has already written every kind that the record can refer to.
 */
static void follow_put(struct bookmark *bookmark, const Stored__Record *record)
{
    enum change_type kind = bookmark->kind;
    uint64_t key;

    if (record->kind_case == STORED__RECORD__KIND_TIMER && kind == CHANGE_TIMER_PUT)
        key = key_of(record->timer->id, GET_BYTES(*record->timer, name));
    else if (record->kind_case == STORED__RECORD__KIND_TASK && kind == CHANGE_TASK_PUT)
        key = record->task->id;
    else if (record->kind_case == STORED__RECORD__KIND_ONCE && kind == CHANGE_ONCE_PUT)
        key = key_of(0, GET_BYTES(*record->once, key));
    else
        return;
    /* If there is no memory to note an object, the compaction merely writes it a second time. */
    buffer_append(&bookmark->written, &key, sizeof key);
}

static void follow_bookmark(struct bookmark *bookmark, const Stored__Bookmark *found,
                            uint64_t number, uint64_t bytes_before)
{
    if (found->has_bytes_per_thousand)
        bookmark->bytes_per_thousand = found->bytes_per_thousand;
    if (!found->has_stage || (unsigned)found->stage >= STAGES)
        return;
    /* A compaction that began in the log's first batch has finished, or had nothing to drop. */
    if (found->stage == STORED__BOOKMARK__STAGE__BEGUN && bytes_before > 0) {
        bookmark->first = number;
        bookmark->bytes_before = bytes_before;
    }
    if (bookmark->kind != kind_of_stage[found->stage])
        buffer_free(&bookmark->written);
    bookmark->kind = kind_of_stage[found->stage];
    bookmark->bytes_left = found->bytes_left < INT64_MAX / 2 ? (int64_t)found->bytes_left : 0;
}

void bookmark_follow(struct bookmark *bookmark, const struct record_run *run, uint64_t number,
                     uint64_t bytes_before)
{
    for (size_t i = 0; i < run->count; i++) {
        const Stored__Record *record = run->records[i];

        if (record->kind_case == STORED__RECORD__KIND_BOOKMARK)
            follow_bookmark(bookmark, record->bookmark, number, bytes_before);
        else if (bookmark->first > 0)
            follow_put(bookmark, record);
    }
}

static int compare_keys(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a;
    uint64_t second = *(const uint64_t *)b;

    return (first > second) - (first < second);
}

static size_t count_written(const struct bookmark *bookmark)
{
    return buffer_size(&bookmark->written) / sizeof(uint64_t);
}

void bookmark_sort(struct bookmark *bookmark)
{
    if (count_written(bookmark) > 0)
        qsort(bookmark->written.block, count_written(bookmark), sizeof(uint64_t), compare_keys);
}

bool bookmark_has_written(const struct bookmark *bookmark, enum change_type type,
                          const void *object)
{
    const struct timer *timer = object;
    const struct task *task = object;
    const struct once_key *once = object;
    char name[NAME_SIZE];

    if (count_written(bookmark) == 0 || type != bookmark->kind)
        return false;

    uint64_t key = type == CHANGE_TIMER_PUT
                       ? key_of(timer->alarm.id, name_entry_path(&timer->entry, name))
                   : type == CHANGE_TASK_PUT ? task->alarm.id
                                             : key_of(0, (struct bytes){once->key, once->key_size});

    return bsearch(&key, bookmark->written.block, count_written(bookmark), sizeof key,
                   compare_keys);
}

void bookmark_free(struct bookmark *bookmark)
{
    buffer_free(&bookmark->written);
    *bookmark = (struct bookmark){0};
}
