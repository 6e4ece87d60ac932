/*
 * The small steps that the calendar's parsers are made of. Each take_ function removes something
 * from the front of `*text`, and leaves `*text` as it was if that is not there. Nothing here
 * depends on the locale.
 */
#ifndef COMMON_CALENDAR_READING_H
#define COMMON_CALENDAR_READING_H

#include <stdint.h>
#include <stdio.h>

#include "common/bytes.h"
#include "common/calendar/zone.h"

#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define BLANKS " \t\r\n"

/* Writes a message for people, and has the value `error`. */
#define EXPLAIN(error, message, ...)                                                               \
    (snprintf(message, CALENDAR_MESSAGE_SIZE, __VA_ARGS__), (error))

static inline bool is_one_of(char byte, const char *set)
{
    return byte != '\0' && strchr(set, byte);
}

static inline int lower_case(char byte)
{
    return byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte;
}

static inline bool equal_in_any_case(struct bytes a, struct bytes b)
{
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++) {
        if (lower_case(a.data[i]) != lower_case(b.data[i]))
            return false;
    }
    return true;
}

/* Takes `size` bytes, which the text must have. */
static inline struct bytes take_bytes(struct bytes *text, size_t size)
{
    struct bytes taken = {text->data, size};

    if (size > 0)
        *text = (struct bytes){text->data + size, text->size - size};
    return taken;
}

/* Takes one byte if it is in `set`. Returns the byte, or 0. */
static inline char take_one(struct bytes *text, const char *set)
{
    if (text->size == 0 || !is_one_of(*text->data, set))
        return '\0';
    return *take_bytes(text, 1).data;
}

/* Takes `word`, in any letter case. Returns whether it was there. */
static inline bool take_word(struct bytes *text, const char *word)
{
    size_t size = strlen(word);

    return text->size >= size &&
           equal_in_any_case((struct bytes){text->data, size}, bytes_of(word)) &&
           take_bytes(text, size).size > 0;
}

/* Takes the longest run of bytes that are all in `set` or, unless `inside`, all outside it. */
static inline struct bytes take_span(struct bytes *text, const char *set, bool inside)
{
    size_t size = 0;

    while (size < text->size && is_one_of(text->data[size], set) == inside)
        size++;
    return take_bytes(text, size);
}

static inline struct bytes take_while(struct bytes *text, const char *set)
{
    return take_span(text, set, true);
}

static inline struct bytes take_until(struct bytes *text, const char *set)
{
    return take_span(text, set, false);
}

/* The value of decimal digits, capped at a billion. */
static inline int value_of_digits(struct bytes digits)
{
    int value = 0;

    for (size_t i = 0; i < digits.size; i++)
        value = value < 100000000 ? value * 10 + (digits.data[i] - '0') : 1000000000;
    return value;
}

/* Takes all the digits that come next. Returns their value, or -1 if there are none. */
static inline int take_number(struct bytes *text)
{
    struct bytes digits = take_while(text, DIGITS);

    return digits.size > 0 ? value_of_digits(digits) : -1;
}

/* Takes exactly `count` digits, even if more follow. Returns false if there are fewer. */
static inline bool take_digits(struct bytes *text, size_t count, int *value)
{
    struct bytes ahead = *text;

    if (take_while(&ahead, DIGITS).size < count)
        return false;
    *value = value_of_digits(take_bytes(text, count));
    return true;
}

/* ---- Offsets from UTC, in zone.c ------------------------------------------------------------- */

/* Completes a sentence about a text such as "UTC+8". */
#define OFFSET_IS_AMBIGUOUS                                                                        \
    "means east of Greenwich to most people and west to POSIX: write an offset such as +08:00, "   \
    "which is east, or use a time zone such as Asia/Shanghai"

/*
 * Takes "+08:00", "+0800" or "+08" off the front of `*text`, as seconds east of Greenwich. Returns
 * 0, -EINVAL if something else is there, or -ERANGE for too many hours or minutes.
 */
int offset_take(struct bytes *text, int32_t *offset_s);

/* Whether the text starts like "UTC+8" or "GMT-5". */
bool offset_is_ambiguous(struct bytes text);

#endif
