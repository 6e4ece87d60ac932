/*
 * Writes the `timerctl pause` command that `top` suggests against a flood. The user copies it from
 * the screen into a shell, so every name must survive that exactly.
 */
#include "client/cli/top/top.h"

#include <ctype.h>
#include <stdio.h>

#include "common/utf8.h"

struct writer {
    struct text *out;
    bool unicode;
    size_t width;
    const char *open; /* the opening quote of the word being written, or "" */
};

/*
 * Appends text, first continuing on a new line if it would not fit. The command must never be cut
 * off: a shortened group name could name a larger group.
 */
static void put(struct writer *writer, struct bytes text)
{
    const char *newline = strrchr(writer->out->data, '\n');
    size_t column = display_width(bytes_of(newline ? newline + 1 : writer->out->data));

    if (writer->width > 0 && column + display_width(text) + strlen("'\\") > writer->width)
        text_format(writer->out, "%s\\\n%s", *writer->open ? "'" : "", writer->open);
    text_append(writer->out, text);
}

static bool needs_quotes(const char *word)
{
    for (const unsigned char *byte = (const unsigned char *)word; *byte; byte++)
        if (*byte < 0x80 && !isalnum(*byte) && !strchr("/._-+:,@%", *byte))
            return true;
    return false;
}

/* Appends the first character of `text`, escaped as needed. Returns how many bytes it took. */
static size_t put_character(struct writer *writer, const char *text, bool in_bytes)
{
    unsigned char byte = (unsigned char)*text;
    size_t size = in_bytes ? 1 : utf8_character_size(bytes_of(text));
    char escaped[sizeof "\\xff"];

    snprintf(escaped, sizeof escaped, "\\x%02x", byte);
    if (in_bytes && (byte < 0x20 || byte > 0x7e || byte == '\'' || byte == '\\'))
        put(writer, bytes_of(escaped));
    else
        put(writer, byte == '\'' ? bytes_of("'\\''") : (struct bytes){text, size});
    return size;
}

static void put_word(struct writer *writer, const char *word)
{
    /*
     * A character that the screen cannot show cannot be copied, so such a word is written as
     * $'\xNN'.
     */
    bool in_bytes = !canvas_shows_as_it_is(word, writer->unicode);
    const char *open = in_bytes ? "$'" : needs_quotes(word) ? "'" : "";

    if (writer->out->size > 0)
        put(writer, bytes_of(" "));
    put(writer, bytes_of(open));
    writer->open = open;
    while (*word)
        word += put_character(writer, word, in_bytes);
    text_append(writer->out, bytes_of(*open ? "'" : ""));
    writer->open = "";
}

bool remedy_write(struct text *out, const struct cli *cli, const char *group, bool unicode,
                  size_t width)
{
    struct writer writer = {.out = out, .unicode = unicode, .width = width, .open = ""};

    if (strcmp(group, "/") == 0)
        return false;
    text_append(out, bytes_of("")); /* so that `put` finds a string there */
    put_word(&writer, "timerctl");
    if (cli->socket) {
        put_word(&writer, "--socket");
        put_word(&writer, cli->socket);
    }
    if (cli->space) {
        put_word(&writer, "--space");
        put_word(&writer, cli->space);
    }
    put_word(&writer, "pause");
    if (group[0] == '-')
        put_word(&writer, "--");
    put_word(&writer, group);
    return true;
}
