#include "proto/name.h"

size_t utf8_character_size(struct bytes text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *byte = (const unsigned char *)text.data;

    if (text.size == 0)
        return 0;
    if (byte[0] < 0x80)
        return 1;

    size_t size = byte[0] >= 0xf0 ? 4 : byte[0] >= 0xe0 ? 3 : 2;

    if (byte[0] < 0xc0 || byte[0] > 0xf4 || size > text.size)
        return 0;

    for (size_t i = 1; i < size; i++) {
        if ((byte[i] & 0xc0) != 0x80)
            return 0;
    }

    uint32_t code = utf8_code_point(text.data, size);
    bool surrogate = code >= 0xd800 && code <= 0xdfff;

    return code < least[size] || code > 0x10ffff || surrogate ? 0 : size;
}

size_t utf8_valid_size(struct bytes text)
{
    size_t valid = 0;

    while (valid < text.size) {
        size_t size = utf8_character_size((struct bytes){text.data + valid, text.size - valid});

        if (size == 0)
            break;
        valid += size;
    }
    return valid;
}

uint32_t utf8_code_point(const char *character, size_t size)
{
    const unsigned char *byte = (const unsigned char *)character;
    uint32_t code = size == 1 ? byte[0] : byte[0] & (0x7fU >> size);

    for (size_t i = 1; i < size; i++)
        code = code << 6 | (byte[i] & 0x3fU);
    return code;
}

size_t utf8_harmless_size(struct bytes text)
{
    size_t size = utf8_character_size(text);
    uint32_t code = size > 0 ? utf8_code_point(text.data, size) : 0;
    bool is_control = code < 0x20 || (code >= 0x7f && code < 0xa0);
    bool ends_line = code == 0x2028 || code == 0x2029;
    bool sets_direction = code == 0x061c || code == 0x200e || code == 0x200f ||
                          (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

    return is_control || ends_line || sets_direction ? 0 : size;
}

bool utf8_is_harmless(struct bytes text)
{
    for (size_t size; (size = utf8_harmless_size(text)) > 0;)
        text = (struct bytes){text.data + size, text.size - size};
    return text.size == 0;
}

static const char *check_printable(struct bytes text)
{
    const unsigned char *byte = (const unsigned char *)text.data;

    for (size_t i = 0; i < text.size;) {
        if (byte[i] >= 0x20 && byte[i] < 0x7f) {
            i++;
            continue;
        }

        size_t size = utf8_character_size((struct bytes){text.data + i, text.size - i});

        if (size == 0)
            return "is not valid UTF-8";
        /* C0 and DEL, then C1. */
        if (size == 1 || (byte[i] == 0xc2 && byte[i + 1] < 0xa0))
            return "has a control character";
        i += size;
    }
    return NULL;
}

const char *name_check_path(struct bytes path)
{
    if (path.size == 0)
        return "is empty";
    if (path.size > NAME_BYTES_MAX)
        return "is longer than 255 bytes";
    if (path.size == 1 && path.data[0] == '/')
        return NULL;

    size_t segments = name_is_group(path) ? 0 : 1;
    bool plain = true;

    for (size_t i = 0; i < path.size; i++) {
        /* Letters and digits, which is nearly all. */
        if ((unsigned char)(path.data[i] - '0') <= '~' - '0')
            continue;
        if (path.data[i] != '/')
            plain = false;
        else if (i == 0 || path.data[i - 1] == '/')
            return "has an empty segment";
        else
            segments++;
    }
    if (segments > NAME_SEGMENTS_MAX)
        return "has more than 16 segments";
    return plain ? NULL : check_printable(path);
}

const char *name_check(struct bytes name)
{
    return name_is_group(name) ? "ends in \"/\", which makes it a group" : name_check_path(name);
}

static const char *check_label(struct bytes label)
{
    if (label.size == 0)
        return "is empty";
    if (label.size > LABEL_BYTES_MAX)
        return "is longer than 64 bytes";
    return check_printable(label);
}

const char *name_check_space(struct bytes name)
{
    const char *fault = check_label(name);

    if (!fault && memchr(name.data, '/', name.size))
        return "has a \"/\"";
    /* It goes into metrics' labels, which have no way to escape these. */
    if (!fault && !utf8_is_harmless(name))
        return "has a control character";
    return fault;
}

const char *name_check_client(struct bytes name)
{
    const char *fault = check_label(name);
    size_t digits = 0;

    if (fault)
        return fault;
    while (digits < name.size && name.data[digits] >= '0' && name.data[digits] <= '9')
        digits++;
    if (digits == name.size)
        return "is a number, which would read as an id";
    if (bytes_equal(name, bytes_of("all")) || bytes_equal(name, bytes_of("own")))
        return "is a reserved word";
    return NULL;
}

const char *name_check_reason(struct bytes reason)
{
    if (reason.size > REASON_BYTES_MAX)
        return "is longer than 1,024 bytes";
    if (utf8_valid_size(reason) < reason.size)
        return "is not valid UTF-8";
    if (reason.size > 0 && memchr(reason.data, 0, reason.size))
        return "has a 0 byte";
    return NULL;
}

bool name_covers(struct bytes path, struct bytes name)
{
    if (!name_is_group(path))
        return bytes_equal(path, name);
    return path.size == 1 ||
           (name.size >= path.size && memcmp(path.data, name.data, path.size) == 0);
}
