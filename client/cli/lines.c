#include "client/cli/lines.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
    READ_BYTES = 16 << 10,
    LINE_BYTES_MAX = 1 << 20, /* the longest line, counting the lines that continue it */
};

static void pass_on(struct lines *lines)
{
    if (strlen(lines->line.data) < lines->line.size)
        lines->on_fault(lines->context, TIMERD_INVALID,
                        "a line has a 0 byte: is the input UTF-16, not UTF-8?");
    else if (lines->words.quote)
        lines->on_fault(lines->context, TIMERD_INVALID, "a quote is not closed");
    else if (lines->words.count > 0)
        lines->on_words(lines->context, lines->words.list);
}

/*
 * At a line's end: passes the line on, or drops its final backslash and waits for the rest. The
 * last line of the input can have no rest, so there a final backslash stands for itself.
 */
static void end_line(struct lines *lines, bool is_last)
{
    struct text *line = &lines->line;

    text_append(line, bytes_of("")); /* so that even an empty line is a string */

    size_t start = lines->scanned > 0 ? lines->scanned : text_mark_size(line->data);
    bool is_continued = *words_add(&lines->words, line->data + start) == '\\';

    lines->ended++;
    if (is_continued && !is_last) {
        lines->scanned = --line->size;
        return;
    }
    words_add(&lines->words, is_continued ? "\\\\" : "");
    words_finish(&lines->words);
    pass_on(lines);
    words_free(&lines->words);
    lines->scanned = line->size = 0;
}

/* A line that is too long ends the reading. Skipping to its end is no option: it may never come. */
static void add_to_line(struct lines *lines, char byte)
{
    if (lines->line.size == 0)
        lines->number = lines->ended + 1;
    if (lines->line.size < LINE_BYTES_MAX) {
        text_append(&lines->line, (struct bytes){&byte, 1});
        return;
    }
    lines->on_fault(lines->context, TIMERD_LIMIT,
                    "a line is longer than 1 MiB; the rest of the input was not read");
    lines->over = true;
}

void lines_read(struct lines *lines, int fd)
{
    char bytes[READ_BYTES];
    ssize_t size = read(fd, bytes, sizeof bytes);

    if (size < 0 && (errno == EINTR || errno == EAGAIN))
        return;
    if (size < 0) {
        snprintf(bytes, sizeof bytes, "cannot read: %s", strerror(errno));
        lines->on_fault(lines->context, TIMERD_UNAVAILABLE, bytes);
    }
    for (ssize_t i = 0; i < size && !lines->over; i++) {
        if (bytes[i] == '\r' || (bytes[i] == '\n' && !lines->after_return))
            end_line(lines, false);
        else if (bytes[i] != '\n')
            add_to_line(lines, bytes[i]);
        lines->after_return = bytes[i] == '\r';
    }
    if (size == 0)
        end_line(lines, true);
    lines->over |= size <= 0;
}

void lines_free(struct lines *lines)
{
    text_free(&lines->line);
    words_free(&lines->words);
}
