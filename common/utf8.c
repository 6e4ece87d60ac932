#include "common/utf8.h"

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
