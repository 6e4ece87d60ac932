#include "common/name.h"

#include "common/utf8.h"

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

struct bytes name_clean_reason(struct bytes reason, char buffer[static REASON_SIZE])
{
    size_t used = 0;

    for (struct bytes rest = reason; rest.size > 0;) {
        size_t size = rest.data[0] != '\0' ? utf8_character_size(rest) : 0;
        struct bytes character =
            size > 0 ? (struct bytes){rest.data, size} : bytes_of("\xef\xbf\xbd");
        size_t taken = size > 0 ? size : 1;

        if (used + character.size > REASON_BYTES_MAX)
            break;
        bytes_copy(buffer + used, character);
        used += character.size;
        rest = (struct bytes){rest.data + taken, rest.size - taken};
    }
    buffer[used] = '\0';
    return (struct bytes){reason.data ? buffer : NULL, used};
}

bool name_covers(struct bytes path, struct bytes name)
{
    if (!name_is_group(path))
        return bytes_equal(path, name);
    return path.size == 1 ||
           (name.size >= path.size && memcmp(path.data, name.data, path.size) == 0);
}
