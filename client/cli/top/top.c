/* The `top` command: when to take a sample, and the printing of frames. See top.h. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "client/cli/command.h"
#include "client/cli/top/top.h"
#include "common/scale.h"

#define INTERVAL_DEFAULT TIMERD_SECONDS(1)
#define INTERVAL_MIN TIMERD_MILLIS(100)
#define INTERVAL_MAX TIMERD_DAYS(1)
/* The first frame has no earlier sample, and takes its rates from at least this much history. */
#define FIRST_WINDOW_MIN TIMERD_SECONDS(1)

enum {
    PRINTED_WIDTH = 80,
    PRINTED_HEIGHT = 28,
};

/* Sends the requests of the next sample. Returns 0 or the library's error. */
static int start_sample(struct top *top)
{
    timerd_ns now = steady_now();

    if (top->before && top->before->own_id != top->cli->client_id)
        top->before = NULL;

    timerd_ns window =
        top->before ? now - top->asked_at : time_max(top->interval, FIRST_WINDOW_MIN);

    top->asking = true;
    top->asked_at = now;
    return sample_start(top->sample, top->cli, window);
}

static void make_frame(struct top *top)
{
    timerd_ns took = steady_now() - top->asked_at;

    report_make(&top->report, top->sample, top->before);
    top->frames++;
    top->before = top->sample;
    top->sample = &top->samples[top->sample == &top->samples[0]];
    /* If sampling is slow, wait as long again, so that top never keeps the daemon busy. */
    top->next_at = top->asked_at + time_max(top->interval, 2 * took);
}

int top_advance(struct top *top)
{
    timerd_status status = top->sample->status;

    if (top->asking && top->sample->open_requests == 0) {
        if (status != TIMERD_OK && status != TIMERD_UNAVAILABLE && status != TIMERD_UNKNOWN)
            return (int)status;
        top->asking = false;
        if (status == TIMERD_OK && top->sample->own_id == top->cli->client_id) {
            make_frame(top);
        } else {
            /* The connection was lost, and the counters may have restarted, so sample afresh. */
            top->before = NULL;
            top->next_at = steady_now() + INTERVAL_MIN;
        }
    }
    return !top->asking && steady_now() >= top->next_at ? start_sample(top) : 0;
}

timerd_ns top_time_to_wait(const struct top *top)
{
    return top->asking ? TIMERD_FOREVER : time_max(top->next_at - steady_now(), 0);
}

static void print_frame(const struct top *top)
{
    struct text text = {0};
    struct winsize size;

    if (top->cli->json) {
        report_as_json(&top->report, top->cli, &text);
    } else {
        bool has_width = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
        struct canvas canvas = canvas_new(has_width ? size.ws_col : PRINTED_WIDTH, PRINTED_HEIGHT);

        view_draw(&canvas, &top->report, top->cli);
        text_format(&text, "%s", top->frames > 1 ? "\n" : "");
        canvas_as_text(&canvas, &text);
        free(canvas.cells);
    }
    fputs(text.data, stdout);
    cli_flush();
    text_free(&text);
}

/* Prints `count` frames, or goes on for ever if that is 0. Returns as top_advance does. */
static int print_frames(struct top *top, int64_t count)
{
    for (int64_t printed = 0; count == 0 || printed < count; printed = top->frames) {
        int outcome = timerd_run(top->cli->td, top_time_to_wait(top));

        if (outcome == 0 || outcome == -ETIMEDOUT || outcome == -EINTR)
            outcome = top_advance(top);
        if (outcome != 0)
            return outcome;
        if (printed < top->frames)
            print_frame(top);
    }
    return 0;
}

static enum exit_code run_top(struct cli *cli, const struct arguments *arguments)
{
    struct value interval = arguments->option[OPT_INTERVAL];
    struct value count = arguments->option[OPT_COUNT];

    if (interval.given && (interval.number < INTERVAL_MIN || interval.number > INTERVAL_MAX))
        return cli_invalid(cli, "--interval: '%s' is not from 100ms to 1d", interval.text);

    struct top top = {.cli = cli,
                      .interval = interval.given ? interval.number : INTERVAL_DEFAULT,
                      .sample = &top.samples[0]};
    int64_t frames = count.given ? count.number : cli->in_shell;
    int outcome = frames == 0 && !cli->json ? screen_run(&top) : -ENOTTY;

    if (outcome == -ENOTTY)
        outcome = print_frames(&top, frames);

    enum exit_code code = outcome > 0
                              ? cli_refuse(cli, top.sample->status, "%s", top.sample->message)
                          : outcome < 0 ? cli_fail(cli, outcome)
                                        : cli_done(cli);

    /*
     * Answers that are still to come would be written to the sample after it is gone. Closing the
     * handle cancels them, and loses nothing, since the requests only read.
     */
    if (top.sample->open_requests > 0) {
        cli->closing = true;
        timerd_close(cli->td);
        cli->td = NULL;
    }
    sample_free(&top.samples[0]);
    sample_free(&top.samples[1]);
    return code;
}

const struct command top_commands[] = {
    {
        .name = "top",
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
