/*
 * A grid of styled characters on which `top` draws a frame. The same canvas can be shown with
 * ncurses or printed as text. Whatever is drawn outside the grid is dropped, and characters that
 * could disturb a terminal are escaped.
 */
#ifndef CLIENT_CLI_TOP_CANVAS_H
#define CLIENT_CLI_TOP_CANVAS_H

#include "client/cli/output/text.h"

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_LABEL,
    STYLE_TITLE,
    STYLE_BAR,
    STYLE_WARNING,
    STYLE_ALARM,
    STYLE_BANNER,
    STYLES,
};

struct cell {
    /* One character and its combining marks; "" in the right half of a wide character. */
    char text[15];
    uint8_t style;
};

struct canvas {
    int width;
    int height;
    bool unicode; /* if false, the terminal takes only ASCII */
    struct cell *cells;
};

/* A place to write: on line `y`, from column `x` up to but not including column `end`. */
struct pen {
    struct canvas *canvas;
    int x;
    int y;
    int end;
};

/* A blank canvas, whose `cells` the caller frees. The user's locale decides `unicode`. */
struct canvas canvas_new(int width, int height);

static inline struct cell *canvas_cell(const struct canvas *canvas, int x, int y)
{
    return &canvas->cells[y * canvas->width + x];
}

/*
 * Appends the canvas as plain text, without blanks at the ends of lines or blank lines at the end.
 */
void canvas_as_text(const struct canvas *canvas, struct text *out);

/* Whether `text` can be drawn without escaping any of it. */
bool canvas_shows_as_it_is(const char *text, bool unicode);

/*
 * These write at the pen and move it on. Text that does not fit ends in an ellipsis. pen_fill
 * follows its text with blanks up to the pen's end.
 */
void pen_write(struct pen *pen, enum style style, const char *text);
__attribute__((format(printf, 3, 4))) void pen_format(struct pen *pen, enum style style,
                                                      const char *format, ...);
void pen_fill(struct pen *pen, enum style style, const char *text);

/*
 * Writes text against the pen's end, and moves the end to its left. Text that does not fit is left
 * out.
 */
void pen_write_right(struct pen *pen, enum style style, const char *text);

#endif
