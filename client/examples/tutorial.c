/*
 * A game's tutorial, as a sequence of tasks on a serial queue. All the steps are pushed at once,
 * and each starts when the one before has ended. A step ends when its callback returns, when its
 * sleep is over, or when the player has acted.
 */
#include <stdio.h>
#include <string.h>

#include <timerd.h>

#define QUEUE "player/42/tutorial"

struct tutorial {
    timerd_token prompt; /* the step that waits for the player */
    bool over;
};

static void show_line(timerd *td, const timerd_task *task, void *data)
{
    (void)td;
    (void)data;
    printf("guide: %s\n", (const char *)task->payload);
}

static void on_player_acts(timerd *td, const timerd_fire *fire, void *data)
{
    struct tutorial *tutorial = data;

    (void)fire;
    puts("(the player does so)");
    timerd_done(td, tutorial->prompt, NULL, 0);
}

static void show_prompt(timerd *td, const timerd_task *task, void *data)
{
    struct tutorial *tutorial = data;

    show_line(td, task, NULL);
    tutorial->prompt = task->token;
    /* A timer stands in for the player here. */
    timerd_after(td, NULL, TIMERD_MILLIS(200), on_player_acts, tutorial);
}

static void on_over(timerd *td, const timerd_task_end *end, void *data)
{
    struct tutorial *tutorial = data;

    (void)td;
    puts(end->outcome == TIMERD_OUTCOME_DONE ? "tutorial complete" : "tutorial skipped");
    tutorial->over = true;
}

/* ---- The three kinds of step. */

static void say(timerd *td, const char *line)
{
    timerd_push(td, QUEUE,
                TIMERD_PUSH(.payload = line, .on_start = show_line, .done_on_return = true));
}

static void ask(timerd *td, struct tutorial *tutorial, const char *line)
{
    timerd_push(td, QUEUE, TIMERD_PUSH(.payload = line, .on_start = show_prompt, .data = tutorial));
}

static void linger(timerd *td, timerd_ns duration)
{
    timerd_push(td, QUEUE, TIMERD_PUSH(.sleep = duration, .ephemeral = true));
}

int main(void)
{
    struct tutorial tutorial = {0};
    timerd *td;

    int result =
        timerd_open(&td, TIMERD_OPTIONS(.space = "tutorial", .patience = TIMERD_SECONDS(5)));
    if (result < 0) {
        fprintf(stderr, "tutorial: cannot reach timerd: %s\n", strerror(-result));
        return 1;
    }

    say(td, "Welcome to the arena.");
    linger(td, TIMERD_MILLIS(300));
    ask(td, &tutorial, "Draw your sword.");
    ask(td, &tutorial, "Strike the dummy.");
    linger(td, TIMERD_MILLIS(300));
    say(td, "You are ready.");
    /* A "skip" button would call timerd_queue_clear, which ends this barrier too. */
    timerd_push(td, QUEUE,
                TIMERD_PUSH(.kind = TIMERD_TASK_BARRIER, .ephemeral = true, .on_end = on_over,
                            .data = &tutorial));

    while (!tutorial.over && result == 0)
        result = timerd_run(td, TIMERD_FOREVER);

    if (result < 0)
        fprintf(stderr, "tutorial: %s\n", timerd_last_error(td));
    return timerd_close(td) == 0 && result == 0 ? 0 : 1;
}
