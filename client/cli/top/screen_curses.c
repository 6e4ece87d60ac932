/* The screen of `top`, on a terminal. */
#include <curses.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "client/cli/cli.h"
#include "client/cli/top/screen.h"

enum {
    DEFAULT_COLOUR = -1,
    CONTROL_L = 'L' & 0x1f,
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

static SCREEN *terminal;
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

bool screen_open(void)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return false;
    terminal = newterm(NULL, stdout, stdin);
    if (!terminal)
        return false;
    if (!tigetstr("cup")) {
        screen_close();
        return false;
    }
    handle_signals(on_signal);
    cbreak();
    noecho();
    nodelay(stdscr, TRUE);
    curs_set(0);
    coloured =
        cli_has_colour() && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (short style = 1; coloured && style < STYLES; style++)
        init_pair(style, looks[style].colour, DEFAULT_COLOUR);
    return true;
}

void screen_close(void)
{
    endwin();
    delscreen(terminal);
    handle_signals(SIG_DFL);
}

struct canvas screen_canvas(void)
{
    return canvas_new(COLS, LINES, canvas_may_use_unicode());
}

void screen_show(const struct canvas *canvas, bool afresh)
{
    erase();
    for (int y = 0; y < canvas->height; y++) {
        for (int x = 0; x < canvas->width; x++) {
            const struct cell *cell = canvas_cell(canvas, x, y);

            wattr_set(stdscr, looks[cell->style].attributes, coloured ? cell->style : 0, NULL);
            mvaddstr(y, x, cell->text);
        }
    }
    clearok(stdscr, afresh);
    refresh();
}

enum screen_event screen_wait(int fd, int timeout_ms)
{
    struct pollfd watched[] = {{STDIN_FILENO, POLLIN, 0}, {fd, POLLIN, 0}};
    enum screen_event event = SCREEN_NOTHING;

    poll(watched, 2, timeout_ms);
    if (told_to_quit || (watched[0].revents & (POLLHUP | POLLERR)))
        return SCREEN_QUIT;
    for (int key; (key = getch()) != ERR;) {
        if (key == 'q' || key == 'Q')
            return SCREEN_QUIT;
        if (key == KEY_RESIZE || key == CONTROL_L)
            event = SCREEN_REPAINT;
    }
    return event;
}
