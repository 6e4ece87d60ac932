/* timerctl top: when to take a sample, and where its frame goes. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "client/cli/command.h"
#include "client/cli/top/json.h"
#include "client/cli/top/screen.h"
#include "client/cli/top/view.h"

#define INTERVAL_DEFAULT TIMERD_SECONDS(1)
#define INTERVAL_MIN TIMERD_MILLIS(100)
#define INTERVAL_MAX TIMERD_DAYS(1)
#define FIRST_WINDOW_MIN TIMERD_SECONDS(1)
#define SILENCE_NOTICED TIMERD_SECONDS(2)

enum {
    PRINTED_WIDTH = 80,
    PRINTED_HEIGHT = 28,
    /* Also how late a signal is noticed that comes just before a wait. */
    SCREEN_WAIT_MS_MAX = 250,
    DISPATCH_BATCH = 1024,
};

struct top {
    struct cli *cli;
    timerd_ns interval;
    struct sample samples[2];
    struct sample *sample; /* under way, or the next to be */
    struct sample *before; /* NULL if there is none to compare it with */
    bool asking;
    uint64_t asked_as; /* the client's id, which changes with each connection */
    timerd_ns asked_at;
    timerd_ns next_at;
    struct report report;
    int64_t frames; /* so far */
};

/* Returns 0 or the library's error. */
static int ask(struct top *top)
{
    timerd_ns now = steady_now();
    timerd_ns first_window = top->interval > FIRST_WINDOW_MIN ? top->interval : FIRST_WINDOW_MIN;

    if (top->asked_as != top->cli->client_id)
        top->before = NULL;

    int error =
        sample_start(top->sample, top->cli->td, top->before ? now - top->asked_at : first_window);

    top->asking = true;
    top->asked_as = top->cli->client_id;
    top->asked_at = now;
    return error;
}

static void make_frame(struct top *top)
{
    timerd_ns took = steady_now() - top->asked_at;

    report_make(&top->report, top->sample, top->before, top->asked_as);
    top->frames++;
    top->before = top->sample;
    top->sample = &top->samples[top->sample == &top->samples[0]];
    /* However much there is to list, the daemon is left alone for half of the time. */
    top->next_at = top->asked_at + (top->interval > 2 * took ? top->interval : 2 * took);
}

/* A sample that a restart of the daemon got into is taken again. Returns false for a refusal. */
static bool take_answers(struct top *top)
{
    timerd_status status = top->sample->status;

    top->asking = false;
    if (status == TIMERD_OK && top->asked_as == top->cli->client_id) {
        make_frame(top);
        return true;
    }
    top->before = NULL;
    top->next_at = steady_now() + INTERVAL_MIN;
    return status == TIMERD_OK || status == TIMERD_UNAVAILABLE || status == TIMERD_UNKNOWN;
}

/* Does what is due. Returns 0, the library's error, or the status of a refusal. */
static int advance(struct top *top)
{
    if (top->asking && top->sample->open_requests == 0 && !take_answers(top))
        return (int)top->sample->status;
    return !top->asking && steady_now() >= top->next_at ? ask(top) : 0;
}

static timerd_ns time_to_wait(const struct top *top)
{
    timerd_ns left = top->next_at - steady_now();

    return top->asking ? TIMERD_FOREVER : left > 0 ? left : 0;
}

/* Of what advance returned. */
static enum exit_code explain(const struct top *top, int outcome)
{
    if (outcome > 0)
        return cli_refuse(top->cli, top->sample->status, "%s", top->sample->message);
    return outcome < 0 ? cli_fail(top->cli, outcome) : EXIT_OK;
}

static int printed_width(void)
{
    struct winsize size;

    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col
                                                                       : PRINTED_WIDTH;
}

/* Returns false if the output fails. */
static bool print_frame(const struct top *top)
{
    struct text text = {0};

    if (top->cli->json) {
        report_as_json(&top->report, top->cli, &text);
    } else {
        struct canvas canvas =
            canvas_new(printed_width(), PRINTED_HEIGHT, canvas_may_use_unicode());

        view_draw(&canvas, &top->report, top->cli);
        text_format(&text, "%s", top->frames > 1 ? "\n" : "");
        canvas_as_text(&canvas, &text);
        canvas_free(&canvas);
    }

    bool printed = fputs(text.data, stdout) >= 0 && fflush(stdout) == 0;

    text_free(&text);
    return printed;
}

/* With a `count` of 0, for ever. */
static enum exit_code print_frames(struct top *top, int64_t count)
{
    for (int64_t printed = 0; count == 0 || printed < count;) {
        int outcome = timerd_run(top->cli->td, time_to_wait(top));

        if (outcome == 0 || outcome == -ETIMEDOUT || outcome == -EINTR)
            outcome = advance(top);
        if (outcome != 0)
            return explain(top, outcome);
        if (printed < top->frames && !print_frame(top))
            return EXIT_OTHER;
        printed = top->frames;
    }
    return cli_done(top->cli);
}

static bool is_waiting(const struct top *top)
{
    return top->cli->link_message[0] ||
           (top->asking && steady_now() - top->asked_at > SILENCE_NOTICED);
}

static void show_frame(const struct top *top, bool waiting, bool afresh)
{
    struct canvas canvas = screen_canvas();

    if (top->frames > 0)
        view_draw(&canvas, &top->report, top->cli);
    if (waiting)
        view_draw_notice(&canvas, "Waiting for the daemon. These figures are old.");
    screen_show(&canvas, afresh);
    canvas_free(&canvas);
}

/* Until the user quits. Returns as advance does. */
static int show_frames(struct top *top)
{
    timerd *td = top->cli->td;
    int64_t shown = 0;
    bool was_waiting = false;

    for (;;) {
        timerd_ns wait_ms = time_to_wait(top) / TIMERD_MILLIS(1) + 1;
        enum screen_event event = screen_wait(
            timerd_fd(td), wait_ms < SCREEN_WAIT_MS_MAX ? (int)wait_ms : SCREEN_WAIT_MS_MAX);
        uint64_t client_id = top->cli->client_id;

        if (event == SCREEN_QUIT)
            return 0;

        int outcome = timerd_dispatch(td, DISPATCH_BATCH);

        if (outcome < 0 || (outcome = advance(top)) != 0)
            return outcome;

        /* Each change of the link is also told on standard error, over the frame. */
        bool waiting = is_waiting(top);
        bool afresh =
            event == SCREEN_REPAINT || waiting != was_waiting || client_id != top->cli->client_id;

        if (afresh || shown < top->frames)
            show_frame(top, waiting, afresh);
        shown = top->frames;
        was_waiting = waiting;
    }
}

static enum exit_code run_on_screen(struct top *top)
{
    int outcome = show_frames(top);

    screen_close();
    return explain(top, outcome);
}

static void top_free(struct top *top)
{
    /* Answers that are still to come would go to the sample, and nothing is lost with them. */
    if (top->sample->open_requests > 0) {
        top->cli->closing = true;
        timerd_close(top->cli->td);
        top->cli->td = NULL;
    }
    sample_free(&top->samples[0]);
    sample_free(&top->samples[1]);
    free(top);
}

static enum exit_code run_top(struct cli *cli, const struct arguments *arguments)
{
    struct value interval = arguments->option[OPT_INTERVAL];
    struct value count = arguments->option[OPT_COUNT];

    if (interval.given && (interval.number < INTERVAL_MIN || interval.number > INTERVAL_MAX))
        return cli_invalid(cli, "--interval: '%s' is not from 100ms to 1d", interval.text);

    struct top *top = must_have(calloc(1, sizeof *top));

    top->cli = cli;
    top->interval = interval.given ? interval.number : INTERVAL_DEFAULT;
    top->sample = &top->samples[0];

    int64_t frames = count.given ? count.number : cli->in_shell;
    enum exit_code code =
        frames == 0 && !cli->json && screen_open() ? run_on_screen(top) : print_frames(top, frames);

    top_free(top);
    return code;
}

const struct command top_commands[] = {
    {
        .name = "top",
        .operands = "",
        .summary = "Watch rates, lateness, what is due, and who is busiest",
        .details = "It names a client that floods a group with fresh names, and the command that "
                   "stops it.\n"
                   "On a terminal it takes the screen until q or Ctrl-C. Elsewhere, or with "
                   "--count or\n"
                   "--json, it prints one frame after another.",
        .examples = "top\ntop --count 1\n--json top --interval 10s",
        .options =
            {
                {OPT_INTERVAL, "between frames; default 1s"},
                {OPT_COUNT, "print so many frames, and stop"},
            },
        .stays = true,
        .run = run_top,
    },
    {0},
};
