/* The service reads the time zones in use again by itself, on injected time. */
#include <errno.h>
#include <stdio.h>

#include "common/calendar/zone.h"
#include "tests/unit/support/rig.h"
#include "tests/unit/support/suites.h"

#define MINUTES(n) MS((n)*INT64_C(60000))

static const char *installed; /* the zone that "Realm" stands for, or NULL while it is missing */

static int load_realm(char *name, struct zone **zone, char message[static CALENDAR_MESSAGE_SIZE])
{
    bytes_copy(name, bytes_of("Realm"));
    snprintf(message, CALENDAR_MESSAGE_SIZE, "it is missing");
    return installed ? zone_load(installed, zone, message) : -ENOENT;
}

/* Daily at 04:00 in "Realm". With a `state`, as a client restores it. */
static void set_reset(struct session *session, Timerd__TimerState *state)
{
    Timerd__Set set = TIMERD__SET__INIT;

    service.core.cron_cache.zones.load = load_realm;
    PUT_BYTES(set, name, bytes_of("reset"));
    PUT_BYTES(set, cron, bytes_of("0 4 * * *"));
    PUT_BYTES(set, tz, bytes_of("realm"));
    set.restore = state;
    SEND(session, set, SET, &set);
    run_until_idle();
    ck_assert_uint_eq(read_all(session).answers, 1);
}

/* Takes only the turns that the service asks for, and returns how many fires `first` has had. */
static unsigned run_until(int64_t end_ns)
{
    for (int64_t next_ns; (next_ns = service_next_turn(&service)) <= end_ns;) {
        now_ns = time_max(now_ns, next_ns);
        service_turn(&service);
        run_until_idle();
    }
    now_ns = end_ns;
    return read_all(&first).fires;
}

static void restore_without_zone(void)
{
    Timerd__TimerState state = TIMERD__TIMER_STATE__INIT;

    PUT(state, id, 7);
    PUT(state, clock_id, 2);
    PUT(state, due, MINUTES(240));
    installed = NULL;
    set_reset(&first, &state);
    ck_assert_uint_eq(run_until(MINUTES(300)), 0);
    installed = "+00:00";
}

START_TEST(new_rules_are_noticed_without_a_signal)
{
    installed = "Africa/Abidjan";
    set_reset(&first, NULL);
    installed = "Africa/Lagos";
    ck_assert_uint_eq(run_until(MINUTES(180) - 1), 0);
    ck_assert_uint_eq(run_until(MINUTES(180)), 1);
}
END_TEST

START_TEST(a_waiting_timer_fires_within_a_minute_of_its_zone)
{
    restore_without_zone();
    ck_assert_uint_eq(run_until(MINUTES(301)), 1);
}
END_TEST

START_TEST(or_as_soon_as_a_request_finds_the_zone)
{
    restore_without_zone();
    set_reset(&second, NULL);
    ck_assert_uint_eq(read_all(&first).fires, 1);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_WITH(
        "zone reload", rig_setup, rig_teardown, new_rules_are_noticed_without_a_signal,
        a_waiting_timer_fires_within_a_minute_of_its_zone, or_as_soon_as_a_request_finds_the_zone);
}
