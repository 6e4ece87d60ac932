#include "client/cli/output/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

#include "common/base64.h"
#include "common/calendar/date.h"
#include "common/utf8.h"

void *must_have(void *memory)
{
    if (!memory) {
        fputs("timerctl: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}

void text_free(struct text *text)
{
    free(text->data);
    *text = (struct text){0};
}

static char *extend(struct text *text, size_t size)
{
    if (text->size + size >= text->capacity) {
        text->capacity = 2 * (text->size + size) + 64;
        text->data = must_have(realloc(text->data, text->capacity));
    }
    text->size += size;
    text->data[text->size] = '\0';
    return text->data + text->size - size;
}

void text_append(struct text *text, struct bytes bytes)
{
    bytes_copy(extend(text, bytes.size), bytes);
}

void text_format(struct text *text, const char *format, ...)
{
    va_list arguments;
    char *formatted;

    va_start(arguments, format);
    if (vasprintf(&formatted, format, arguments) < 0)
        formatted = NULL;
    va_end(arguments);
    text_append(text, bytes_of(must_have(formatted)));
    free(formatted);
}

void text_escaped(struct text *text, struct bytes bytes)
{
    extend(text, 0);
    while (bytes.size > 0) {
        unsigned char byte = (unsigned char)bytes.data[0];
        size_t size = utf8_harmless_size(bytes);

        if (size > 0)
            text_append(text, (struct bytes){bytes.data, size});
        else if (byte == '\n' || byte == '\t')
            text_append(text, bytes_of(byte == '\n' ? "\\n" : "\\t"));
        else
            text_format(text, "\\x%02x", byte);
        size += size == 0;
        bytes = (struct bytes){bytes.data + size, bytes.size - size};
    }
}

int text_take_json(const char *json, size_t size, void *text)
{
    for (size_t at = 0; at < size;) {
        size_t start = at;

        while (at < size && json[at] >= ' ' && json[at] <= '~')
            at++;
        text_append(text, (struct bytes){json + start, at - start});
        if (at == size)
            break;

        struct bytes character = {json + at,
                                  utf8_character_size((struct bytes){json + at, size - at})};

        if (character.size == 0)
            return -1;
        if (utf8_is_harmless(character))
            text_append(text, character);
        else
            text_format(text, "\\u%04" PRIX32, utf8_code_point(character.data, character.size));
        at += character.size;
    }
    return 0;
}

size_t text_mark_size(const char *line)
{
    static const char mark[] = "\xef\xbb\xbf";

    return starts_with(line, mark) ? strlen(mark) : 0;
}

void text_base64(struct text *text, struct bytes bytes)
{
    base64_encode(bytes, extend(text, base64_size(bytes.size)));
}

void text_date_to_second(struct text *text, int64_t ns)
{
    char date[DATE_SIZE];

    date_format(NULL, ns, date);
    text_format(text, "%.*sZ", (int)strcspn(date, ".Z"), date);
}

size_t display_width(struct bytes bytes)
{
    size_t width = 0;

    for (size_t i = 0; i < bytes.size;) {
        wchar_t character;
        size_t size = (unsigned char)bytes.data[i] < 0x80
                          ? 1
                          : mbrtowc(&character, bytes.data + i, bytes.size - i, &(mbstate_t){0});
        int columns = size > 1 && size <= 4 ? wcwidth(character) : 1;

        width += columns < 0 ? 1 : (size_t)columns;
        i += size <= 4 ? size : 1;
    }
    return width;
}
