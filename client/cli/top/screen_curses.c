/* `top` on a terminal: shows each frame with ncurses, and reads the keys. See top.h. */
#include <curses.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cli/top/top.h"

/* A sample that takes longer than this is shown as a wait for the daemon. */
#define SILENCE_NOTICED TIMERD_SECONDS(2)

enum {
    DEFAULT_COLOUR = -1,
    CONTROL_L = 'L' & 0x1f,
    /* A signal that comes just before a wait is noticed at most this late. */
    WAIT_MS_MAX = 250,
    DISPATCH_BATCH = 1024,
};

static const struct {
    attr_t attributes;
    short colour;
} looks[STYLES] = {
    [STYLE_PLAIN] = {A_NORMAL, DEFAULT_COLOUR}, [STYLE_STRONG] = {A_BOLD, DEFAULT_COLOUR},
    [STYLE_LABEL] = {A_NORMAL, COLOR_CYAN},     [STYLE_TITLE] = {A_REVERSE, COLOR_CYAN},
    [STYLE_BAR] = {A_NORMAL, COLOR_GREEN},      [STYLE_WARNING] = {A_BOLD, COLOR_YELLOW},
    [STYLE_ALARM] = {A_BOLD, COLOR_RED},        [STYLE_BANNER] = {A_BOLD | A_REVERSE, COLOR_RED},
};

static bool coloured;
static volatile sig_atomic_t told_to_quit;

static void on_signal(int number)
{
    (void)number;
    told_to_quit = true;
}

static void handle_signals(void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler};

    sigaction(SIGHUP, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

/* `repaint` is for when something else may have written to the terminal. */
static void show_frame(const struct top *top, bool waiting, bool repaint)
{
    struct canvas canvas = canvas_new(COLS, LINES);
    struct pen first_line = {&canvas, 0, 0, canvas.width};

    if (top->frames > 0)
        view_draw(&canvas, &top->report, top->cli);
    if (waiting) {
        pen_fill(&first_line, STYLE_BANNER, " Waiting for the daemon. These figures are old.");
    }
    erase();
    for (int y = 0; y < canvas.height; y++) {
        for (int x = 0; x < canvas.width; x++) {
            const struct cell *cell = canvas_cell(&canvas, x, y);

            wattr_set(stdscr, looks[cell->style].attributes, coloured ? cell->style : 0, NULL);
            mvaddstr(y, x, cell->text);
        }
    }
    clearok(stdscr, repaint);
    refresh();
    free(canvas.cells);
}

/* Waits for the daemon, the user or the next sample. Returns false if the user wants to quit. */
static bool await_event(const struct top *top, bool *repaint)
{
    struct pollfd watched[] = {{STDIN_FILENO, POLLIN, 0}, {timerd_fd(top->cli->td), POLLIN, 0}};
    timerd_ns wait_ms = top_time_to_wait(top) / TIMERD_MILLIS(1) + 1;

    poll(watched, 2, wait_ms < WAIT_MS_MAX ? (int)wait_ms : WAIT_MS_MAX);
    if (told_to_quit || (watched[0].revents & (POLLHUP | POLLERR)))
        return false;
    for (int key; (key = getch()) != ERR;) {
        if (key == 'q' || key == 'Q')
            return false;
        *repaint |= key == KEY_RESIZE || key == CONTROL_L;
    }
    return true;
}

/*
 * Sets the terminal up, and shows frames. Returns 0 when the user quits, or else the failure of
 * top_advance or of the library.
 */
static int show_frames(struct top *top)
{
    int64_t shown = 0;
    bool was_waiting = false;

    handle_signals(on_signal);
    cbreak();
    noecho();
    nodelay(stdscr, TRUE);
    curs_set(0);
    coloured =
        cli_has_colour() && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (short style = 1; coloured && style < STYLES; style++)
        init_pair(style, looks[style].colour, DEFAULT_COLOUR);

    for (bool repaint = false; await_event(top, &repaint); repaint = false) {
        uint64_t client_id = top->cli->client_id;
        int outcome = timerd_dispatch(top->cli->td, DISPATCH_BATCH);

        if (outcome < 0 || (outcome = top_advance(top)) != 0)
            return outcome;

        /* If the daemon is away or silent, the figures on the screen are old. */
        bool waiting = top->cli->link_message[0] ||
                       (top->asking && steady_now() - top->asked_at > SILENCE_NOTICED);

        /* A change of the connection is also reported on standard error, which spoils the frame. */
        repaint |= waiting != was_waiting || client_id != top->cli->client_id;
        if (repaint || shown < top->frames)
            show_frame(top, waiting, repaint);
        shown = top->frames;
        was_waiting = waiting;
    }
    return 0;
}

int screen_run(struct top *top)
{
    SCREEN *terminal =
        isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) ? newterm(NULL, stdout, stdin) : NULL;

    if (!terminal)
        return -ENOTTY;

    /* A terminal that cannot move its cursor ("cup") gets printed frames instead. */
    int outcome = tigetstr("cup") ? show_frames(top) : -ENOTTY;

    endwin();
    delscreen(terminal);
    handle_signals(SIG_DFL);
    return outcome;
}
