/* Frames, and the arena that they are unpacked into. */
#include <errno.h>

#include "proto/frame.h"
#include "proto/timerd.pb-c.h"
#include "tests/unit/support/suites.h"

static struct buffer buffer;
static struct arena arena;

static void teardown(void)
{
    buffer_free(&buffer);
    arena_free(&arena);
}

static void append(const char *data, size_t size)
{
    memcpy(buffer_reserve(&buffer, size), data, size);
    buffer_commit(&buffer, size);
}

START_TEST(a_frame_is_a_little_endian_length_and_a_body)
{
    Timerd__Once once = TIMERD__ONCE__INIT;

    PUT_BYTES(once, key, bytes_of("abc"));
    ck_assert_int_eq(frame_write(&buffer, &once.base), 0);
    ck_assert_uint_eq(buffer_size(&buffer), 9);
    ck_assert_mem_eq(buffer_data(&buffer), "\5\0\0\0\n\3abc", 9);
}
END_TEST

START_TEST(a_frame_is_found_only_when_it_is_whole)
{
    static const char frame[] = "\5\0\0\0\n\3abc";
    struct bytes body;

    for (size_t i = 0; i < 9; i++) {
        ck_assert_int_eq(frame_peek(&buffer, &body), 0);
        append(&frame[i], 1);
    }
    ck_assert_int_eq(frame_peek(&buffer, &body), 1);

    const Timerd__Once *once = frame_unpack(&timerd__once__descriptor, &arena, body);

    buffer_free(&buffer);
    ck_assert_str_eq((const char *)once->key.data, "abc");
}
END_TEST

START_TEST(a_body_has_at_most_1_mib)
{
    static const char key[FRAME_BODY_MAX];
    Timerd__Once once = TIMERD__ONCE__INIT;
    struct bytes body;

    /* The field's number and length take 4 bytes. */
    PUT_BYTES(once, key, ((struct bytes){key, sizeof key - 3}));
    ck_assert_int_eq(frame_write(&buffer, &once.base), -EMSGSIZE);
    ck_assert_uint_eq(buffer_size(&buffer), 0);
    once.key.len--;
    ck_assert_int_eq(frame_write(&buffer, &once.base), 0);
    ck_assert_int_eq(frame_peek(&buffer, &body), 1);
    buffer_consume(&buffer, buffer_size(&buffer));
    append("\1\0\20\0", 4);
    ck_assert_int_eq(frame_peek(&buffer, &body), -EMSGSIZE);
}
END_TEST

START_TEST(unpacking_fails_for_a_cut_or_an_inflating_body)
{
    ck_assert_ptr_null(frame_unpack(&timerd__once__descriptor, &arena, bytes_of("\n\3ab")));
    for (int i = 0; i < FRAME_BODY_MAX / 2; i++)
        append("\22\0", 2);

    struct bytes empty_features = {(const char *)buffer_data(&buffer), buffer_size(&buffer)};

    ck_assert_ptr_null(frame_unpack(&timerd__hello__descriptor, &arena, empty_features));
    ck_assert_uint_le(arena.total, ARENA_BYTES_MAX);
}
END_TEST

START_TEST(an_arena_aligns_is_capped_and_shrinks_on_reset)
{
    char *first = arena_allocate(&arena, 1);

    ck_assert_ptr_eq(arena_allocate(&arena, 1), first + 8);
    ck_assert_ptr_null(arena_allocate(&arena, SIZE_MAX));
    ck_assert_ptr_nonnull(arena_allocate(&arena, ARENA_BYTES_MAX / 2));
    ck_assert_ptr_null(arena_allocate(&arena, ARENA_BYTES_MAX / 2));
    arena_reset(&arena);
    ck_assert_uint_le(arena.total, 16 << 10);
    ck_assert_ptr_eq(arena_allocate(&arena, 1), first);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_WITH("frame", NULL, teardown, a_frame_is_a_little_endian_length_and_a_body,
                      a_frame_is_found_only_when_it_is_whole, a_body_has_at_most_1_mib,
                      unpacking_fails_for_a_cut_or_an_inflating_body,
                      an_arena_aligns_is_capped_and_shrinks_on_reset);
}
