/* Once keys across clients, across time, and while their request is still at work. */
#include "daemon/core/durable/once_key.h"
#include "daemon/core/space_run.h"
#include "tests/unit/support/world.h"

#define KEY(text) ((struct once_request){.key = bytes_of(text), .keep_ns = SECONDS(60)})

static void cancel_once(struct client *caller, struct once_request key, const char *name,
                        struct result *result)
{
    key.fingerprint = hash_bytes(world.core.hash_key, bytes_of(name));

    struct once_key *once = once_key_begin(caller, &key, result);

    if (once) {
        timer_cancel(caller, CANCEL(NAMED(name)), result);
        once_key_end(caller, once, result);
    }
}

static void set_build(void)
{
    DO(&admin, timer_set, TIMER("build", IN(SECONDS(3600)), INTO("q")));
}

START_TEST(a_key_outlives_its_client)
{
    set_build();
    ck_assert(!ASK(&game, cancel_once, KEY("k"), "build").replayed);
    leave(&game);
    set_build();
    DO(&other, cancel_once, KEY("k"), "build");
    ck_assert(other.result.answer.replayed);
    ck_assert_ptr_nonnull(look_up(&other, "build"));
    REFUSED(STATUS_CONFLICT, "different request", &other, cancel_once, KEY("k"), "else");
}
END_TEST

START_TEST(a_refusal_is_repeated_with_its_cause_until_the_key_expires)
{
    REFUSED(STATUS_NOT_FOUND, "'build'", &game, cancel_once, KEY("k"), "build");
    set_build();
    elapse(SECONDS(60) - 1);
    REFUSED(STATUS_NOT_FOUND, "'build'", &game, cancel_once, KEY("k"), "build");
    elapse(1);
    DO(&game, cancel_once, KEY("k"), "build");
    ck_assert_ptr_null(look_up(&game, "build"));
}
END_TEST

START_TEST(a_key_that_was_stored_with_the_literal_fingerprint_still_matches)
{
    struct once_request key = KEY("k");
    struct result first;

    result_init(&first);
    key.fingerprint = 77;
    once_key_remember(world.space, once_key_restore(world.space, &key), &first);
    REFUSED(STATUS_CONFLICT, "different request", &game, cancel_once, key, "build");
    key.literal_fingerprint = 77;
    ck_assert(ASK(&game, cancel_once, key, "build").replayed);
}
END_TEST

START_TEST(an_invalid_request_does_not_use_up_its_key)
{
    set_build();
    REFUSED(STATUS_INVALID, "empty segment", &game, cancel_once, KEY("k"), "a//b");
    DO(&game, cancel_once, KEY("k"), "build");
}
END_TEST

START_TEST(a_repeat_waits_for_the_first_answer_even_if_its_client_left)
{
    set_many(&game, TIMER("mob/", IN(SECONDS(1)), INTO("q")));
    BEGIN(&game, cancel_once, KEY("k"), "mob/");
    leave(&game);
    ck_assert(!SEND(&other, cancel_once, KEY("k"), "mob/"));
    run_until_idle();
    ck_assert_uint_eq(other.heard[EVENT_RETRY], 1);
    ck_assert_uint_eq(ASK(&other, cancel_once, KEY("k"), "mob/").count, MANY);
}
END_TEST

START_TEST(expired_keys_are_forgotten_unasked)
{
    for (unsigned i = 0; i < MANY; i++)
        DO(&game, cancel_once, KEY(numbered("k", i)), "/");
    ck_assert_int_eq(space_next_run(world.space), SECONDS(60));
    elapse(SECONDS(60));
    run_until_idle();
    ck_assert_uint_eq(world.space->once_keys.by_key.count, 0);
}
END_TEST

Suite *test_suite(void)
{
    return WORLD_SUITE("once", a_key_outlives_its_client,
                       a_refusal_is_repeated_with_its_cause_until_the_key_expires,
                       an_invalid_request_does_not_use_up_its_key,
                       a_repeat_waits_for_the_first_answer_even_if_its_client_left,
                       expired_keys_are_forgotten_unasked,
                       a_key_that_was_stored_with_the_literal_fingerprint_still_matches);
}
