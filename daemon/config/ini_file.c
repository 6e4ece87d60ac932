/*
 * Splits INI text into sections and settings, and knows nothing of what they mean. It accepts what
 * editors and people produce: a byte order mark, any line ending, comments after # or ;, quoted
 * values, and ":" for "=".
 */
#include "daemon/config/config_values.h"

#include <ctype.h>
#include <stdio.h>

#include "common/utf8.h"

enum {
    LINE_BYTES_MAX = 4096 /* without indentation and comment */
};

static struct bytes trim(struct bytes text)
{
    while (text.size > 0 && isblank((unsigned char)text.data[0]))
        text = (struct bytes){text.data + 1, text.size - 1};
    while (text.size > 0 && isblank((unsigned char)text.data[text.size - 1]))
        text.size--;
    return text;
}

/* A lone CR ends a line too, or a file of such lines could pass for one comment. */
static struct bytes take_line(struct bytes *rest)
{
    struct bytes line = {rest->data, 0};

    while (line.size < rest->size && line.data[line.size] != '\n' && line.data[line.size] != '\r')
        line.size++;

    size_t left = rest->size - line.size;
    size_t ending = left >= 2 && memcmp(line.data + line.size, "\r\n", 2) == 0 ? 2 : left > 0;

    *rest = (struct bytes){line.data + line.size + ending, left - ending};
    return line;
}

static bool is_quote(char character)
{
    return character == '"' || character == '\'';
}

/* A comment or a quotation begins only at the start of a word. A quotation hides any # or ;. */
static struct bytes without_comment(struct bytes line)
{
    for (size_t i = 0; i < line.size; i++) {
        const char *here = &line.data[i];
        bool starts_word = i == 0 || isblank((unsigned char)here[-1]);

        if (starts_word && (*here == '#' || *here == ';'))
            return trim((struct bytes){line.data, i});
        if ((starts_word || here[-1] == '=') && is_quote(*here)) {
            const char *end = memchr(here + 1, *here, line.size - i - 1);

            i = end ? (size_t)(end - line.data) : i;
        }
    }
    return trim(line);
}

static bool check_line(struct bytes line, struct result *result)
{
    if (line.size > LINE_BYTES_MAX)
        return REFUSE(result, STATUS_INVALID, "the line has more than %d bytes", LINE_BYTES_MAX);
    for (size_t size; line.size > 0; line = (struct bytes){line.data + size, line.size - size}) {
        size = utf8_character_size(line);
        if (size == 0 || ((unsigned char)line.data[0] < ' ' && line.data[0] != '\t'))
            return REFUSE(result, STATUS_INVALID, "this is not UTF-8 text");
        if (size == 2 && memcmp(line.data, "\u00a0", 2) == 0)
            return REFUSE(result, STATUS_INVALID, "the line has a no-break space; use a plain one");
    }
    return true;
}

static bool read_section(struct bytes line, const struct ini_listener *listener,
                         struct result *result)
{
    char title[LINE_BYTES_MAX];

    if (line.data[line.size - 1] != ']')
        return REFUSE(result, STATUS_INVALID, "a section's title ends with ']'");
    snprintf(title, sizeof title, "%.*s",
             BYTES_ARG(trim((struct bytes){line.data + 1, line.size - 2})));
    return listener->on_section(listener->context, title, result);
}

static struct bytes without_quotes(struct bytes value)
{
    bool is_quoted =
        value.size >= 2 && is_quote(value.data[0]) && value.data[value.size - 1] == value.data[0];

    return is_quoted ? (struct bytes){value.data + 1, value.size - 2} : value;
}

static bool read_setting(struct bytes line, const struct ini_listener *listener,
                         struct result *result)
{
    char key[LINE_BYTES_MAX];
    char value[LINE_BYTES_MAX];
    size_t sign = 0;

    while (sign < line.size && line.data[sign] != '=' && line.data[sign] != ':')
        sign++;
    if (sign == line.size)
        return REFUSE(result, STATUS_INVALID, "expected 'key = value', or a [section]");

    struct bytes before = trim((struct bytes){line.data, sign});
    struct bytes after =
        without_quotes(trim((struct bytes){line.data + sign + 1, line.size - sign - 1}));

    snprintf(key, sizeof key, "%.*s", BYTES_ARG(before));
    for (char *letter = key; *letter; letter++)
        *letter = (char)(*letter == '-' ? '_' : tolower((unsigned char)*letter));
    snprintf(value, sizeof value, "%.*s", BYTES_ARG(after));
    return listener->on_setting(listener->context, key, value, result);
}

int ini_file_read(struct bytes text, const struct ini_listener *listener, struct result *result)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";

    if (text.size >= 3 && memcmp(text.data, byte_order_mark, 3) == 0)
        text = (struct bytes){text.data + 3, text.size - 3};
    for (int number = 1; text.size > 0; number++) {
        struct bytes line = without_comment(take_line(&text));

        if (line.size > 0 &&
            !(check_line(line, result) &&
              (line.data[0] == '[' ? read_section : read_setting)(line, listener, result)))
            return number;
    }
    return 0;
}
