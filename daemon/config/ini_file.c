/*
 * Splits INI text into sections and settings, and knows nothing of what they mean. It accepts what
 * editors and people produce: a byte order mark, any line ending, comments after # or ;, quoted
 * values, and ":" for "=".
 */
#include "daemon/config/config_values.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/typed.h"
#include "common/utf8.h"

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

/* A comment or a quotation begins only at the start of a word. A quotation hides any # or ;. */
static struct bytes without_comment(struct bytes line)
{
    for (size_t i = 0; i < line.size; i++) {
        const char *here = &line.data[i];
        bool starts_word = i == 0 || isblank((unsigned char)here[-1]);

        if (starts_word && (*here == '#' || *here == ';'))
            return typed_trim((struct bytes){line.data, i});
        if ((starts_word || here[-1] == '=') && typed_is_quote(*here)) {
            const char *end = memchr(here + 1, *here, line.size - i - 1);

            i = end ? (size_t)(end - line.data) : i;
        }
    }
    return typed_trim(line);
}

static bool check_line(struct bytes line, struct result *result)
{
    if (line.size > INI_LINE_BYTES_MAX)
        return INVALID(result, "the line has more than %d bytes", INI_LINE_BYTES_MAX);
    for (size_t size; line.size > 0; line = (struct bytes){line.data + size, line.size - size}) {
        size = utf8_character_size(line);
        if (size == 0 || ((unsigned char)line.data[0] < ' ' && line.data[0] != '\t'))
            return INVALID(result, "this is not UTF-8 text");
        if (size == 2 && memcmp(line.data, "\u00a0", 2) == 0)
            return INVALID(result, "the line has a no-break space; use a plain one");
    }
    return true;
}

static bool read_section(struct bytes text, struct ini_line *line, struct result *result)
{
    if (text.data[text.size - 1] != ']')
        return INVALID(result, "a section's title ends with ']'");
    text = typed_trim((struct bytes){text.data + 1, text.size - 2});
    snprintf(line->value, sizeof line->value, "%.*s", BYTES_ARG(text));
    return true;
}

static bool read_setting(struct bytes text, struct ini_line *line, struct result *result)
{
    size_t sign = 0;

    while (sign < text.size && text.data[sign] != '=' && text.data[sign] != ':')
        sign++;
    if (sign == text.size)
        return INVALID(result, "expected 'key = value', or a [section]");

    struct bytes key = typed_trim((struct bytes){text.data, sign});
    struct bytes value = typed_unwrap((struct bytes){text.data + sign + 1, text.size - sign - 1});

    snprintf(line->key, sizeof line->key, "%.*s", BYTES_ARG(key));
    for (char *letter = line->key; *letter; letter++)
        *letter = (char)(*letter == '-' ? '_' : tolower((unsigned char)*letter));
    snprintf(line->value, sizeof line->value, "%.*s", BYTES_ARG(value));
    return true;
}

bool ini_file_next(struct bytes *text, struct ini_line *line, struct result *result)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct bytes next = {0};

    if (line->number == 0 && text->size >= 3 && memcmp(text->data, byte_order_mark, 3) == 0)
        *text = (struct bytes){text->data + 3, text->size - 3};
    for (; next.size == 0 && text->size > 0; line->number++)
        next = without_comment(take_line(text));
    if (next.size == 0 || !check_line(next, result))
        return false;
    line->is_section = next.data[0] == '[';
    return line->is_section ? read_section(next, line, result) : read_setting(next, line, result);
}
