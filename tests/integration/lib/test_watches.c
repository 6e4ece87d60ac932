/* Watching timers and queues. */
#include "tests/support/story.h"

#define TIMERS_AS(text)                                                                            \
    TIMERD_WATCH(.on_fire = note_time, .on_timer_end = note_end, .data = label(text))

START_TEST(a_watch_sees_durable_timers_and_those_of_other_clients)
{
    timerd *other = open_client("other");

    ok(game, timerd_watch_timers(game, "mob/", TIMERS_AS("watch")));
    timerd_set(other, "mob/own", ON_SIM(.every = MS(10)));
    timerd_set(other, "mob/durable", ON_SIM(.in = MS(5), .queue = "q"));
    timerd_set(other, "mob/doomed", ON_SIM(.in = MS(5)));
    timerd_set(other, "elsewhere", ON_SIM(.in = MS(5)));
    ok(other, timerd_cancel(other, "mob/doomed", NULL));
    advance(MS(10));
    close_client(other);
    await_story("watch: mob/doomed ended: cancelled; watch: mob/durable at 5; "
                "watch: mob/own at 10; watch: mob/own ended: lost");
}
END_TEST

START_TEST(the_longest_name_gets_the_event)
{
    timerd_watch_timers(game, "/", TIMERS_AS("all"));
    timerd_watch_timers(game, "mob/", TIMERS_AS("mobs"));
    timerd_set(game, "mob/a", ON_SIM(.every = MS(10)));
    advance(MS(10));
    timerd_watch_timers(game, "mob/", NULL);
    advance(MS(10));
    expect_story("mobs: mob/a at 10; all: mob/a at 20");
}
END_TEST

START_TEST(old_callbacks_are_not_called_for_events_on_their_way)
{
    timerd_watch_timers(game, "a", TIMERS_AS("old"));
    ok(game, timerd_set(game, "a", ON_SIM(.every = MS(10))));
    advance_unread(MS(10));
    timerd_watch_timers(game, "a", TIMERS_AS("new"));
    expect_story("new: a at 10");
    advance_unread(MS(10));
    timerd_watch_timers(game, "a", NULL);
    expect_story("");
}
END_TEST

static void note_watched_end(timerd *td, const timerd_task_end *end, void *data)
{
    (void)data;
    note_task_end(td, end, label(end->also_pushed ? "watched too" : "watched"));
}

START_TEST(a_queue_watch_sees_every_end_and_the_drain)
{
    timerd *other = open_client("other");

    timerd_watch_queues(game, "mail/",
                        TIMERD_WATCH(.on_task_end = note_watched_end, .on_drained = note_drained));
    push_work(game, "mail/1", "mine");
    ok(other, timerd_push(other, "mail/1", NULL));
    timerd_queue_clear(other, "mail/1", "x");
    expect_story("mine: cancelled(x); watched too: cancelled(x); watched: cancelled(x); "
                 "drained mail/1");
}
END_TEST

struct tally {
    unsigned seen; /* first, for count_fire */
    uint64_t lost;
};

static void count_lost(timerd *td, uint64_t lost, void *data)
{
    (void)td;
    ((struct tally *)data)->lost += lost;
}

START_TEST(a_slow_watcher_is_told_how_many_events_it_lost)
{
    static char payload[TIMERD_PAYLOAD_MAX];
    static struct tally tally;
    timerd *watcher = open_client("watcher");

    ok(watcher, timerd_watch_timers(
                    watcher, "/",
                    TIMERD_WATCH(.on_fire = count_fire, .on_overrun = count_lost, .data = &tally)));
    timerd_set(game, "a", ON_SIM(.every = MS(1), .bytes = payload, .bytes_size = sizeof payload));
    advance(MS(300));
    while (tally.lost == 0)
        ck_assert_int_eq(timerd_run(watcher, PATIENCE_NS), 0);
    settle();
    ck_assert_uint_eq(tally.seen + tally.lost, 300);
}
END_TEST

START_TEST(without_a_callback_for_it_an_overrun_is_an_error)
{
    static char payload[TIMERD_PAYLOAD_MAX];
    timerd *watcher = open_client("watcher");

    timerd_watch_queues(watcher, "/", TIMERD_WATCH(.data = NULL));
    ok(watcher, timerd_watch_timers(watcher, "/", TIMERD_WATCH(.data = NULL)));
    timerd_set(game, "a", ON_SIM(.every = MS(1), .bytes = payload, .bytes_size = sizeof payload));
    advance(MS(300));
    await_story("refused: limit");
}
END_TEST

Suite *test_suite(void)
{
    return story_suite(
        "watches", a_watch_sees_durable_timers_and_those_of_other_clients,
        the_longest_name_gets_the_event, old_callbacks_are_not_called_for_events_on_their_way,
        a_queue_watch_sees_every_end_and_the_drain, a_slow_watcher_is_told_how_many_events_it_lost,
        without_a_callback_for_it_an_overrun_is_an_error);
}
