#include "daemon/config/ini_file.h"

#include <ctype.h>
#include <ini.h>
#include <stdio.h>

#include "proto/utf8.h"

enum {
    LINE_SIZE = 200 /* inih splits longer lines */
};

struct reading {
    struct bytes rest;
    const struct ini_listener *listener;
    struct result *result;
    int line;
};

static bool has_failed(const struct reading *reading)
{
    return reading->result->answer.status != STATUS_OK;
}

static bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

static struct bytes trim(struct bytes text)
{
    while (text.size > 0 && is_blank(text.data[0]))
        text = (struct bytes){text.data + 1, text.size - 1};
    while (text.size > 0 && is_blank(text.data[text.size - 1]))
        text.size--;
    return text;
}

static bool starts_comment(char character)
{
    return character == '#' || character == ';';
}

/* A lone CR ends a line too, or a file of such lines could pass for one comment. */
static struct bytes take_whole_line(struct bytes *rest)
{
    struct bytes line = {rest->data, 0};

    while (line.size < rest->size && line.data[line.size] != '\n' && line.data[line.size] != '\r')
        line.size++;

    size_t left = rest->size - line.size;
    size_t ending = left >= 2 && memcmp(line.data + line.size, "\r\n", 2) == 0 ? 2 : left > 0;

    *rest = (struct bytes){line.data + line.size + ending, left - ending};
    return line;
}

/* Without its indentation, which inih takes for a continuation, and without a comment. */
static struct bytes take_line(struct reading *reading)
{
    struct bytes line = take_whole_line(&reading->rest);
    size_t size = 0;

    reading->line++;
    while (size < line.size &&
           !(starts_comment(line.data[size]) && (size == 0 || is_blank(line.data[size - 1]))))
        size++;
    return trim((struct bytes){line.data, size});
}

static bool check_line(struct bytes line, size_t room, struct result *result)
{
    if (line.size + 2 > room)
        return REFUSE(result, STATUS_INVALID, "the line has more than %zu bytes", room - 2);
    for (size_t size; line.size > 0; line = (struct bytes){line.data + size, line.size - size}) {
        size = utf8_character_size(line);
        if (size == 0 || ((unsigned char)line.data[0] < ' ' && line.data[0] != '\t'))
            return REFUSE(result, STATUS_INVALID, "this is not UTF-8 text");
        if (size == 2 && memcmp(line.data, "\u00a0", 2) == 0)
            return REFUSE(result, STATUS_INVALID, "the line has a no-break space; use a plain one");
    }
    return true;
}

/* inih would cut a long title short, and say nothing of a section that is empty. */
static void read_section(const struct reading *reading, struct bytes line)
{
    char title[LINE_SIZE];

    if (line.data[line.size - 1] != ']') {
        result_refuse(reading->result, STATUS_INVALID, "a section's title ends with ']'");
        return;
    }
    snprintf(title, sizeof title, "%.*s",
             BYTES_ARG(trim((struct bytes){line.data + 1, line.size - 2})));
    reading->listener->on_section(reading->listener->context, title, reading->result);
}

static char *read_line(char *buffer, int size, void *context)
{
    struct reading *reading = context;

    if (reading->rest.size == 0 || has_failed(reading))
        return NULL;

    struct bytes line = take_line(reading);

    if (!check_line(line, size < LINE_SIZE ? (size_t)size : LINE_SIZE, reading->result))
        return NULL;
    if (line.size > 0 && line.data[0] == '[') {
        read_section(reading, line);
        line.size = 0;
    } else if (line.size > 0 && !memchr(line.data, '=', line.size) &&
               !memchr(line.data, ':', line.size)) {
        result_refuse(reading->result, STATUS_INVALID, "expected 'key = value', or a [section]");
        return NULL;
    }
    snprintf(buffer, (size_t)size, "%.*s\n", BYTES_ARG(line));
    return buffer;
}

static int on_pair(void *context, const char *section, const char *name, const char *value)
{
    struct reading *reading = context;
    struct bytes given = bytes_of(value);
    char key[LINE_SIZE];
    char bare[LINE_SIZE];

    (void)section;
    snprintf(key, sizeof key, "%s", name);
    for (char *letter = key; *letter; letter++)
        *letter = (char)(*letter == '-' ? '_' : tolower((unsigned char)*letter));
    if (given.size >= 2 && strchr("\"'", value[0]) && value[given.size - 1] == value[0])
        given = (struct bytes){value + 1, given.size - 2};
    snprintf(bare, sizeof bare, "%.*s", BYTES_ARG(given));
    return reading->listener->on_setting(reading->listener->context, key, bare, reading->result);
}

int ini_file_read(struct bytes text, const struct ini_listener *listener, struct result *result)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct reading reading = {.rest = text, .listener = listener, .result = result};

    if (text.size >= 3 && memcmp(text.data, byte_order_mark, 3) == 0)
        reading.rest = (struct bytes){text.data + 3, text.size - 3};

    int line = ini_parse_stream(read_line, &reading, on_pair, &reading);

    if (has_failed(&reading))
        return reading.line;
    if (line != 0)
        result_refuse(result, STATUS_INVALID, "the line cannot be read");
    return line < 0 ? 1 : line;
}
