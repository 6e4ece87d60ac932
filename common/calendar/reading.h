/*
 * What the calendar's parsers share. Each take_ function removes something from the front of
 * `*text`, or leaves that as it was if it is not there. None depends on the locale.
 */
#ifndef COMMON_CALENDAR_READING_H
#define COMMON_CALENDAR_READING_H

#include <stdio.h>

#include "common/bytes.h"

#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define BLANKS " \t\r\n"

/* Writes a message for people, and has the value `error`. */
#define EXPLAIN(error, message, message_size, ...)                                                 \
    (snprintf(message, message_size, __VA_ARGS__), (error))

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

/* `size` is at most text->size. */
static inline struct bytes take_bytes(struct bytes *text, size_t size)
{
    struct bytes taken = {text->data, size};

    if (size > 0)
        *text = (struct bytes){text->data + size, text->size - size};
    return taken;
}

/* One byte of `set`. Returns it, or 0. */
static inline char take_one(struct bytes *text, const char *set)
{
    if (text->size == 0 || !is_one_of(*text->data, set))
        return '\0';
    return *take_bytes(text, 1).data;
}

/* The letters of `word`, in any case. */
static inline bool take_word(struct bytes *text, const char *word)
{
    size_t size = strlen(word);

    return text->size >= size &&
           equal_in_any_case((struct bytes){text->data, size}, bytes_of(word)) &&
           take_bytes(text, size).size > 0;
}

/* As many bytes as are in `set`, or as are not. */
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

/* The value of decimal digits, or a billion if that is less. */
static inline int value_of_digits(struct bytes digits)
{
    int value = 0;

    for (size_t i = 0; i < digits.size; i++)
        value = value < 100000000 ? value * 10 + (digits.data[i] - '0') : 1000000000;
    return value;
}

/* All the digits that come next. Returns their value, or -1 if there are none. */
static inline int take_number(struct bytes *text)
{
    struct bytes digits = take_while(text, DIGITS);

    return digits.size > 0 ? value_of_digits(digits) : -1;
}

/* Exactly so many digits, even if more follow. */
static inline bool take_digits(struct bytes *text, size_t count, int *value)
{
    struct bytes ahead = *text;

    if (take_while(&ahead, DIGITS).size < count)
        return false;
    *value = value_of_digits(take_bytes(text, count));
    return true;
}

#endif
