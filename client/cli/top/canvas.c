#include "client/cli/top/canvas.h"

#include <langinfo.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

#include "common/utf8.h"

enum {
    UNSHOWN = -1
};

/* The first character of a text. */
struct glyph {
    struct bytes bytes;
    int width; /* in columns, or UNSHOWN if it must be escaped */
};

/* Whether the user's locale asks for UTF-8, and this process can measure it. */
static bool may_use_unicode(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};

    /* Go by the locale's name, since over ssh the user's locale is often not installed here. */
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *locale = getenv(variables[i]);

        if (locale && *locale)
            return (strcasestr(locale, "utf-8") || strcasestr(locale, "utf8")) &&
                   strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    }
    return false;
}

struct canvas canvas_new(int width, int height)
{
    size_t count = (size_t)width * (size_t)height;
    struct cell *cells = must_have(malloc((count + 1) * sizeof *cells));

    for (size_t i = 0; i < count; i++)
        cells[i] = (struct cell){.text = " "};
    return (struct canvas){width, height, may_use_unicode(), cells};
}

static void trim(struct text *text, char blank)
{
    while (text->size > 0 && text->data[text->size - 1] == blank)
        text->data[--text->size] = '\0';
}

void canvas_as_text(const struct canvas *canvas, struct text *out)
{
    for (int y = 0; y < canvas->height; y++) {
        for (int x = 0; x < canvas->width; x++)
            text_append(out, bytes_of(canvas_cell(canvas, x, y)->text));
        trim(out, ' ');
        text_append(out, bytes_of("\n"));
    }
    trim(out, '\n');
    text_append(out, bytes_of("\n"));
}

static struct glyph first_glyph(const char *text, bool unicode)
{
    size_t size = utf8_harmless_size((struct bytes){text, strnlen(text, 4)});
    struct glyph glyph = {{text, size ? size : 1}, UNSHOWN};
    wchar_t character;

    if (size > 0 && (size == 1 || unicode) &&
        mbrtowc(&character, text, size, &(mbstate_t){0}) == size)
        glyph.width = wcwidth(character);
    return glyph;
}

bool canvas_shows_as_it_is(const char *text, bool unicode)
{
    for (struct glyph glyph; *text; text += glyph.bytes.size)
        if ((glyph = first_glyph(text, unicode)).width == UNSHOWN)
            return false;
    return true;
}

/* Returns `text` with \xNN for each byte that cannot be shown. The caller frees the result. */
static struct text escape(const char *text, bool unicode)
{
    struct text out = {0};

    text_append(&out, bytes_of(""));
    for (struct glyph glyph; *text; text += glyph.bytes.size) {
        glyph = first_glyph(text, unicode);
        if (glyph.width != UNSHOWN)
            text_append(&out, glyph.bytes);
        for (size_t i = 0; glyph.width == UNSHOWN && i < glyph.bytes.size; i++)
            text_format(&out, "\\x%02x", (unsigned char)text[i]);
    }
    return out;
}

/* Adds a combining mark to the character before the pen, if its cell has room. */
static void add_mark(const struct pen *pen, struct bytes mark)
{
    struct cell *cell = canvas_cell(pen->canvas, pen->x - 1, pen->y);

    if (!cell->text[0])
        cell--;

    size_t size = strlen(cell->text);

    if (size + mark.size < sizeof cell->text)
        bytes_copy(cell->text + size, mark);
}

static void put_glyph(struct pen *pen, enum style style, struct glyph glyph)
{
    bool visible =
        pen->y < pen->canvas->height && pen->x >= 0 && pen->x + glyph.width <= pen->canvas->width;

    if (visible && glyph.width == 0 && pen->x > 0)
        add_mark(pen, glyph.bytes);
    for (int i = 0; visible && i < glyph.width; i++) {
        struct cell *cell = canvas_cell(pen->canvas, pen->x + i, pen->y);

        *cell = (struct cell){.style = (uint8_t)style};
        if (i == 0)
            bytes_copy(cell->text, glyph.bytes);
    }
    pen->x += glyph.width;
}

/* Writes text that has been escaped, and stops at column `end`. */
static void put_text(struct pen *pen, enum style style, const char *text, int end)
{
    for (struct glyph glyph; *text; text += glyph.bytes.size) {
        glyph = first_glyph(text, true);
        if (pen->x + glyph.width > end)
            break;
        put_glyph(pen, style, glyph);
    }
}

void pen_write(struct pen *pen, enum style style, const char *text)
{
    struct text escaped = escape(text, pen->canvas->unicode);
    bool fits = pen->x + (int)display_width(bytes_of(escaped.data)) <= pen->end;

    put_text(pen, style, escaped.data, fits ? pen->end : pen->end - 1);
    /* The blank fills the column that is left over if the cut came before a wide character. */
    if (!fits)
        put_text(pen, style, pen->canvas->unicode ? "… " : "> ", pen->end);
    text_free(&escaped);
}

void pen_format(struct pen *pen, enum style style, const char *format, ...)
{
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pen_write(pen, style, text);
}

void pen_fill(struct pen *pen, enum style style, const char *text)
{
    pen_write(pen, style, text);
    while (pen->x < pen->end)
        put_text(pen, style, " ", pen->end);
}

void pen_write_right(struct pen *pen, enum style style, const char *text)
{
    struct text escaped = escape(text, pen->canvas->unicode);
    struct pen right = *pen;

    right.x = pen->end - (int)display_width(bytes_of(escaped.data));
    if (right.x >= pen->x) {
        pen->end = right.x;
        put_text(&right, style, escaped.data, right.end);
    }
    text_free(&escaped);
}
