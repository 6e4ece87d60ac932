/* Reading a store, with a second thread and without. */
#include "daemon/store/encode.h"
#include "daemon/store/reader.h"
#include "proto/frame.h"
#include "tests/unit/support/suites.h"

enum {
    BATCHES = 200,
    RECORDS = 100, /* in each, so that all do not fit in the reader's ring */
};

static struct {
    uint64_t unreadable; /* the batch at which the store fails */
    uint64_t refused;    /* the record at which the visitor does */
    uint64_t records;
    uint64_t batches;
} trial;

static void write_batch(struct buffer *body, uint64_t number)
{
    for (uint64_t i = 1; i <= RECORDS; i++) {
        Stored__Record record = STORED__RECORD__INIT;

        record.kind_case = STORED__RECORD__KIND_TASK_DELETE;
        record.task_delete = (number - 1) * RECORDS + i;
        frame_write(body, &record.base);
    }
    encode_mark(body, &(struct mark){0});
}

static bool load(struct store *store, struct store_meta *meta, batch_visitor *visit, void *context)
{
    *meta = (struct store_meta){.store_id = 7};
    for (uint64_t number = 1; number <= BATCHES; number++) {
        struct batch batch = {0};

        write_batch(&batch.body, number);

        const char *fault = number == trial.unreadable
                                ? "it is missing"
                                : visit(context, "zone", number, batch_body(&batch));

        buffer_free(&batch.body);
        if (fault)
            return store_fail_batch(store, "zone", number, fault);
    }
    return true;
}

static const char *check_part(void *context, const struct batch_part *part)
{
    (void)context;
    trial.batches += part->is_first;
    REQUIRE(part->number == trial.batches && strcmp(part->space, "zone") == 0);
    for (size_t i = 0; i < part->run.count; i++) {
        REQUIRE(part->run.records[i]->task_delete == ++trial.records);
        if (trial.records == trial.refused)
            return "it is odd";
    }
    REQUIRE(!part->run.mark || trial.records % RECORDS == 0);
    return part->run.fault;
}

static void expect_message(uint64_t unreadable, uint64_t refused, const char *expected)
{
    for (int ahead = 0; ahead < 2; ahead++) {
        struct store store = {.load = load, .reads_ahead = ahead, .place = "here"};
        struct store_meta meta;

        trial.unreadable = unreadable;
        trial.refused = refused;
        trial.records = trial.batches = 0;
        ck_assert_int_eq(store_read(&store, &meta, check_part, NULL), !*expected);
        ck_assert_str_eq(store.message, expected);
        ck_assert_uint_eq(meta.store_id, 7);
    }
}

START_TEST(every_record_arrives_in_order)
{
    expect_message(0, 0, "");
    ck_assert_uint_eq(trial.records, (uint64_t)BATCHES * RECORDS);
}
END_TEST

START_TEST(a_refusal_names_its_own_batch_and_stops_the_reading)
{
    expect_message(0, 250, "here: is damaged at batch 3 of space 'zone': it is odd");
    expect_message(0, (uint64_t)BATCHES * RECORDS,
                   "here: is damaged at batch 200 of space 'zone': it is odd");
}
END_TEST

START_TEST(of_two_faults_the_earlier_is_named)
{
    expect_message(4, 250, "here: is damaged at batch 3 of space 'zone': it is odd");
    expect_message(3, 350, "here: is damaged at batch 3 of space 'zone': it is missing");
}
END_TEST

/* The fault of a batch that has one record, given as its packed bytes, and a mark. */
static const char *fault_of(struct bytes record)
{
    struct buffer batch = {0};
    struct record_run run = {0};
    uint8_t *frame = buffer_reserve(&batch, FRAME_HEADER_BYTES + record.size);

    memset(frame, 0, FRAME_HEADER_BYTES);
    frame[0] = (uint8_t)record.size;
    bytes_copy(frame + FRAME_HEADER_BYTES, record);
    buffer_commit(&batch, FRAME_HEADER_BYTES + record.size);
    encode_mark(&batch, &(struct mark){0});
    record_run_take(&run, &(struct bytes){(const char *)buffer_data(&batch), buffer_size(&batch)},
                    2);

    const char *fault = run.fault;

    arena_free(&run.arena);
    buffer_free(&batch);
    return fault;
}

START_TEST(a_field_from_a_later_release_is_refused_at_any_depth)
{
#define FIELD_99 "\x98\x06\x01"
    static const char *const records[] = {
        FIELD_99,                                    /* as the kind of record */
        "\x30\x01" FIELD_99,                         /* beside a task_delete */
        "\x0a\x05\x10\x01" FIELD_99,                 /* in a timer */
        "\x22\x05\x4a\x03" FIELD_99,                 /* in a task's fire */
        "\x5a\x09\x12\x02\x08\x01\x12\x03" FIELD_99, /* in a rule's second setting */
        "\x7a\x03" FIELD_99,                         /* in a mark */
    };

    expect_fault("a rule", fault_of(bytes_of("\x5a\x04\x12\x02\x08\x01")), NULL);
    for (size_t i = 0; i < COUNT_OF(records); i++)
        expect_fault("a record", fault_of(bytes_of(records[i])), "only a later timerd knows");
}
END_TEST

Suite *test_suite(void)
{
    return SUITE("store reader", a_field_from_a_later_release_is_refused_at_any_depth,
                 every_record_arrives_in_order, a_refusal_names_its_own_batch_and_stops_the_reading,
                 of_two_faults_the_earlier_is_named);
}
