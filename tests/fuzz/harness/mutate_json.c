/* Changes one field of one line of an import, since few changes of its bytes leave it JSON. */
#include <jansson.h>

#include "client/cli/transfer/entry.h"
#include "tests/fuzz/harness/mutator.h"

static const char *const texts[] = {"a",
                                    "b",
                                    "g/a",
                                    "g/",
                                    "/",
                                    "c",
                                    "m",
                                    "q",
                                    "real",
                                    "wall",
                                    "",
                                    "skip",
                                    "all",
                                    "delay",
                                    "block",
                                    "freeze",
                                    "0s",
                                    "1ns",
                                    "1ms",
                                    "-1s",
                                    "1h",
                                    "36500d",
                                    "36501d",
                                    "106751d23h47m16.854775807s",
                                    "-106751d",
                                    "0f",
                                    "1f",
                                    "9223372036854775807f",
                                    "1678-01-01T00:00:00Z",
                                    "2027-01-15T08:00:00Z",
                                    "2261-12-31T23:59:59Z",
                                    "2027-03-28T02:30",
                                    "* * * * * *",
                                    "0 0 29 2 *",
                                    "Europe/Berlin"};

static const json_int_t numbers[] = {0,
                                     1,
                                     2,
                                     20,
                                     -1,
                                     1000000,
                                     1000001,
                                     INT32_MAX,
                                     INT32_MIN,
                                     UINT32_MAX,
                                     INT64_C(1) << 53,
                                     INT64_MAX,
                                     INT64_MIN};

/* Mostly of the type that was there. */
static json_t *new_value(const json_t *old)
{
    size_t kind = roll(4) == 0 || !old ? roll(8) : json_is_string(old) ? 7 : 2;

    if (kind == 0)
        return json_true();
    if (kind == 1)
        return json_real((double)ONE_OF(numbers) / 8);
    return kind < 4 ? json_integer(ONE_OF(numbers)) : json_string(ONE_OF(texts));
}

static void change_object(json_t *object)
{
    const struct entry_format *format = &entry_formats[roll(ENTRY_KINDS)];

    for (int kind = 0; kind < ENTRY_KINDS; kind++) {
        if (json_object_get(object, entry_formats[kind].fields[0].name) && roll(4))
            format = &entry_formats[kind];
    }

    size_t count = 1;

    while (format->fields[count].name)
        count++;

    const struct option_spec *spec = &format->fields[roll(count)];
    const char *key = spec->key ? spec->key : spec->name;

    if (roll(3) > 0 || json_object_del(object, key) < 0)
        json_object_set_new(object, key, new_value(json_object_get(object, key)));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    srandom(seed);

    size_t start = roll(size + 1);
    size_t end = start;

    while (start > 0 && data[start - 1] != '\n')
        start--;
    while (end < size && data[end] != '\n')
        end++;

    json_t *object = roll(4) ? json_loadb((const char *)data + start, end - start, 0, NULL) : NULL;

    if (!json_is_object(object)) {
        json_decref(object);
        return LLVMFuzzerMutate(data, size, room);
    }
    change_object(object);

    char *line = json_dumps(object, JSON_COMPACT);
    size_t length = strlen(line);

    if (size - (end - start) + length <= room) {
        memmove(data + start + length, data + end, size - end);
        bytes_copy(data + start, bytes_of(line));
        size = size - (end - start) + length;
    }
    free(line);
    json_decref(object);
    return size;
}
