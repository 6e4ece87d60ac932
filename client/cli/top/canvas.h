/* A grid of characters, to be shown on a screen or printed. Nothing drawn on it can leave it. */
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
    char text[15]; /* a character with its marks; "" in the right half of a wide one */
    uint8_t style;
};

struct canvas {
    int width;
    int height;
    bool unicode; /* if not, it holds only ASCII */
    struct cell *cells;
};

/* Where text goes: from column `x` of line `y`, and up to column `end`. */
struct pen {
    struct canvas *canvas;
    int x;
    int y;
    int end;
};

struct canvas canvas_new(int width, int height);
void canvas_free(struct canvas *canvas);

static inline struct cell *canvas_cell(const struct canvas *canvas, int x, int y)
{
    return &canvas->cells[y * canvas->width + x];
}

/* Appends its lines, without the blanks at their ends and below them. */
void canvas_as_text(const struct canvas *canvas, struct text *out);

/* If not, drawing escapes some of it. */
bool canvas_shows_as_it_is(const char *text, bool unicode);

/* Each moves the pen on. Text that does not fit ends in an ellipsis. */
void pen_write(struct pen *pen, enum style style, const char *text);
__attribute__((format(printf, 3, 4))) void pen_format(struct pen *pen, enum style style,
                                                      const char *format, ...);
void pen_fill(struct pen *pen, enum style style);

/* Writes at the pen's end, and moves that back. */
void pen_write_right(struct pen *pen, enum style style, const char *text);

#endif
