/* operations.def agrees with timerd.proto. */
#include "proto/operation.h"
#include "tests/unit/support/suites.h"

static const ProtobufCMessageDescriptor *const request = &timerd__request__descriptor;

START_TEST(each_operation_has_a_row_and_no_other_field_has)
{
    for (const ProtobufCFieldDescriptor *field = request->fields;
         field < request->fields + request->n_fields; field++) {
        bool is_operation = field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;

        ck_assert_msg((operation_of(field->id) != NULL) == is_operation,
                      "proto/operations.def is wrong about '%s'", field->name);
    }
    ck_assert_ptr_null(operation_of(0));
    ck_assert_ptr_null(operation_of(UINT64_MAX));
}
END_TEST

/* The daemon's prefetch reads it from there without unpacking the request. */
START_TEST(the_subject_is_in_the_first_field)
{
    for (const ProtobufCFieldDescriptor *field = request->fields;
         field < request->fields + request->n_fields; field++) {
        const struct operation *operation = operation_of(field->id);
        const ProtobufCMessageDescriptor *type = field->descriptor;

        if (operation && operation->subject != ABOUT_OTHER)
            ck_assert_str_eq(protobuf_c_message_descriptor_get_field(type, 1)->name,
                             operation->subject == ABOUT_TASK ? "task" : "name");
    }
}
END_TEST

/* proto/transaction.c turns a step into a request by its number alone. */
START_TEST(each_field_of_a_step_is_that_of_a_request)
{
    const ProtobufCMessageDescriptor *step = &timerd__step__descriptor;

    for (const ProtobufCFieldDescriptor *field = step->fields;
         field < step->fields + step->n_fields; field++) {
        const ProtobufCFieldDescriptor *twin =
            protobuf_c_message_descriptor_get_field(request, field->id);

        ck_assert_str_eq(twin->name, field->name);
        ck_assert_ptr_eq(twin->descriptor, field->descriptor);
    }
}
END_TEST

Suite *test_suite(void)
{
    return SUITE("operation", each_operation_has_a_row_and_no_other_field_has,
                 the_subject_is_in_the_first_field, each_field_of_a_step_is_that_of_a_request);
}
