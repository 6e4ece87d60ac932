/*
 * Stored records, as if each batch had matched its checksum. The daemon must refuse them, or else
 * work with them and be able to start again from what it then stores.
 */
#include "proto/frame.h"
#include "tests/fuzz/harness/script.h"
#include "tests/fuzz/harness/steps.h"

const ProtobufCMessageDescriptor *const script_type = &fuzz__store__descriptor;

static void add_record(struct buffer *batch, const Stored__Record *record)
{
    REQUIRE(frame_write(batch, &record->base) == 0);
    if (record->kind_case == STORED__RECORD__KIND_MARK) {
        host_store_batch("default", bytes_in(batch));
        buffer_free(batch);
    }
}

static void fill_store(const Fuzz__Store *store)
{
    Stored__Record last = STORED__RECORD__INIT;
    Stored__Mark mark = STORED__MARK__INIT;
    struct buffer batch = {0};

    for (size_t i = 0; i < store->n_records; i++)
        add_record(&batch, store->records[i]);
    append_bytes(&batch, GET_BYTES(*store, raw));
    PUT(mark, wall_ns, host.now.wall_ns);
    last.kind_case = STORED__RECORD__KIND_MARK;
    last.mark = &mark;
    if (buffer_size(&batch) > 0)
        add_record(&batch, &last);
}

void script_play(const void *script)
{
    const Fuzz__Store *store = script;

    host_begin();
    fill_store(store);
    if (host_start()) {
        host_run();
        steps_play(store->steps, store->n_steps);
        host_stop(true);
        REQUIRE(host_start());
    }
    host_end();
}
