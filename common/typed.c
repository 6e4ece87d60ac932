#include "common/typed.h"

#include <ctype.h>
#include <stdlib.h>

struct bytes typed_trim(struct bytes text)
{
    while (text.size > 0 && isspace((unsigned char)text.data[0]))
        text = (struct bytes){text.data + 1, text.size - 1};
    while (text.size > 0 && isspace((unsigned char)text.data[text.size - 1]))
        text.size--;
    return text;
}

struct bytes typed_unwrap(struct bytes value)
{
    value = typed_trim(value);
    if (value.size >= 2 && typed_is_quote(value.data[0]) &&
        value.data[value.size - 1] == value.data[0])
        return (struct bytes){value.data + 1, value.size - 2};
    return value;
}

struct bytes typed_variable(const char *name)
{
    return typed_unwrap(bytes_of(getenv(name)));
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static struct bytes skip(struct bytes text, size_t count)
{
    return (struct bytes){text.data + count, text.size - count};
}

bool typed_is_within(struct bytes a, struct bytes b, size_t typos)
{
    while (a.size > 0 && b.size > 0 && same_letter(*a.data, *b.data)) {
        a = skip(a, 1);
        b = skip(b, 1);
    }
    if (a.size == 0 || b.size == 0)
        return a.size + b.size <= typos;
    if (typos-- == 0)
        return false;

    bool swapped = a.size > 1 && b.size > 1 && same_letter(a.data[0], b.data[1]) &&
                   same_letter(a.data[1], b.data[0]);

    return typed_is_within(skip(a, 1), b, typos) || typed_is_within(a, skip(b, 1), typos) ||
           typed_is_within(skip(a, 1), skip(b, 1), typos) ||
           (swapped && typed_is_within(skip(a, 2), skip(b, 2), typos));
}
