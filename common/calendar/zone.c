/*
 * Nanoseconds in an int64_t run out in 2262, so a zone has only so many changes. All of them, those
 * of the closing rule too, are worked out when it is read, and a look-up is one binary search.
 */
#include "common/calendar/zone.h"

#include <errno.h>
#include <stdlib.h>

#include "common/calendar/civil.h"
#include "common/calendar/reading.h"
#include "common/calendar/zone_rule.h"
#include "common/scale.h"

#define CUT_SHORT "the file is cut short"
#define NS_PER_DAY (SECONDS_PER_DAY * NS_PER_SECOND)

enum {
    HEADER_SIZE = 44,
    HEADER_COUNTS_AT = 20,
    TYPE_SIZE = 6,

    /* A year's changes can fall in its neighbours, so the rule starts early and ends late. */
    RULE_YEAR_FIRST = CIVIL_YEAR_MIN - 3,
    RULE_YEAR_LAST = CIVIL_YEAR_MAX + 2,
    RULE_CHANGES_MAX = 2 * (RULE_YEAR_LAST - RULE_YEAR_FIRST + 1),
};

struct entry {
    int64_t start_ns;
    int32_t offset_s;
    int32_t jump_s;
};

struct zone {
    size_t source_size; /* the file's bytes follow the entries */
    size_t count;
    struct entry entries[]; /* in order from INT64_MIN; neighbours differ in offset */
};

/* The parts of one data block of a TZif file that matter here. They are borrowed from the file. */
struct block {
    struct bytes times;
    struct bytes type_indexes; /* one byte for each time */
    struct bytes types;
    bool has_leap_seconds;
};

int offset_take(struct bytes *text, int32_t *offset_s)
{
    char sign = take_one(text, "+-");
    int hours;
    int minutes = 0;

    if (!sign || !take_digits(text, 2, &hours))
        return -EINVAL;

    bool has_colon = take_one(text, ":");

    if (!take_digits(text, 2, &minutes) && has_colon)
        return -EINVAL;
    if (hours > 23 || minutes > 59)
        return -ERANGE;
    *offset_s = (sign == '-' ? -1 : 1) * (hours * SECONDS_PER_HOUR + minutes * SECONDS_PER_MINUTE);
    return 0;
}

bool offset_is_ambiguous(struct bytes text)
{
    if (!take_word(&text, "UTC") && !take_word(&text, "GMT"))
        return false;
    take_while(&text, BLANKS);
    return take_one(&text, "+-") && take_one(&text, DIGITS);
}

bool zone_name_is_offset(struct bytes name, int32_t *offset_s)
{
    return offset_take(&name, offset_s) == 0 && name.size == 0;
}

const char *zone_name_check(struct bytes name)
{
    struct bytes rest = name;

    if (name.size == 0)
        return "is empty";
    if (name.size > ZONE_NAME_BYTES_MAX)
        return "is longer than 64 bytes";
    if (zone_name_is_offset(rest, &(int32_t){0}))
        return NULL;
    if (equal_in_any_case(rest, bytes_of("localtime")))
        return "would mean another zone on another machine: use one such as Europe/Berlin";

    bool has_word;

    do
        has_word = take_while(&rest, LETTERS DIGITS "_+-").size > 0;
    while (has_word && take_one(&rest, "/"));
    if (has_word && rest.size == 0)
        return NULL;
    return offset_is_ambiguous(name)
               ? OFFSET_IS_AMBIGUOUS
               : "is not an IANA name, such as America/New_York, or an offset, such as +08:00";
}

static uint64_t big_endian(const char *bytes, size_t size)
{
    uint64_t value = 0;

    for (size_t i = 0; i < size; i++)
        value = value << 8 | (unsigned char)bytes[i];
    return value;
}

static int64_t time_at(const struct block *block, size_t index)
{
    return (int64_t)big_endian(block->times.data + index * 8, 8);
}

static int32_t offset_of_type(const struct block *block, size_t type)
{
    return (int32_t)big_endian(block->types.data + type * TYPE_SIZE, 4);
}

static size_t type_at(const struct block *block, size_t index)
{
    return (unsigned char)block->type_indexes.data[index];
}

/* The functions from here to read_footer() return NULL, or what is wrong with the file. */
static const char *take_block(struct bytes *file, size_t time_size, struct block *block)
{
    enum {
        UT_FLAGS,
        STANDARD_FLAGS,
        LEAPS,
        TIMES,
        TYPES,
        CHARACTERS,
        COUNTS
    };
    uint64_t count[COUNTS];

    if (file->size < HEADER_SIZE)
        return CUT_SHORT;

    const char *header = take_bytes(file, HEADER_SIZE).data;

    if (memcmp(header, "TZif", 4) != 0)
        return "the file is not in the TZif format";
    if (header[4] < '2')
        return "the file is of version 1, which ends in 2038";
    for (size_t i = 0; i < COUNTS; i++)
        count[i] = big_endian(header + HEADER_COUNTS_AT + 4 * i, 4);

    uint64_t unused = count[CHARACTERS] + count[LEAPS] * (time_size + 4) + count[STANDARD_FLAGS] +
                      count[UT_FLAGS];

    if (count[TIMES] * (time_size + 1) + count[TYPES] * TYPE_SIZE + unused > file->size)
        return CUT_SHORT;
    block->times = take_bytes(file, count[TIMES] * time_size);
    block->type_indexes = take_bytes(file, count[TIMES]);
    block->types = take_bytes(file, count[TYPES] * TYPE_SIZE);
    block->has_leap_seconds = count[LEAPS] > 0;
    take_bytes(file, unused);
    return NULL;
}

static bool is_offset(int32_t offset_s)
{
    return offset_s > -SECONDS_PER_DAY && offset_s < SECONDS_PER_DAY;
}

static const char *check_block(const struct block *block)
{
    size_t types = block->types.size / TYPE_SIZE;

    if (block->has_leap_seconds)
        return "the file counts leap seconds, which the system's clock does not: use the zone "
               "without \"right/\"";
    if (types == 0)
        return "the file has no offsets";
    for (size_t type = 0; type < types; type++) {
        if (!is_offset(offset_of_type(block, type)))
            return "the file has an offset of a day or more";
    }
    for (size_t i = 0; i < block->type_indexes.size; i++) {
        if (type_at(block, i) >= types)
            return "the file has a transition to an offset that it lacks";
        if (i > 0 && time_at(block, i) <= time_at(block, i - 1))
            return "the file's transitions are out of order";
    }
    return NULL;
}

static const char *read_footer(struct bytes footer, struct zone_rule *rule, bool *has_rule)
{
    bool opens = take_one(&footer, "\n");
    struct bytes text = take_until(&footer, "\n");

    /* Later versions may add more after the second newline. */
    if (footer.size == 0)
        return CUT_SHORT;
    *has_rule = text.size > 0;
    if (!opens || (*has_rule && !zone_rule_parse(text, rule)))
        return "the file's closing rule is malformed";
    if (!is_offset(rule->standard_offset_s) || !is_offset(rule->daylight_offset_s))
        return "the file's closing rule has an offset of a day or more";
    return NULL;
}

/* Makes `offset_s` hold from `at_s` on, in place of any entries for that time and later. */
static void change_offset(struct zone *zone, int64_t at_s, int32_t offset_s)
{
    struct entry entry = {time_narrow((wide_int)at_s * NS_PER_SECOND), offset_s, 0};

    if (entry.start_ns == INT64_MAX)
        return;
    while (zone->count > 0 && zone->entries[zone->count - 1].start_ns >= entry.start_ns)
        zone->count--;
    if (zone->count > 0) {
        const struct entry *before = &zone->entries[zone->count - 1];
        int64_t length_s = time_subtract(entry.start_ns, before->start_ns) / NS_PER_SECOND;
        int32_t still_behind_s = (int32_t)time_min(before->jump_s + length_s, 0);

        if (offset_s == before->offset_s)
            return;
        entry.jump_s = offset_s - before->offset_s + still_behind_s;
    }
    zone->entries[zone->count++] = entry;
}

static void follow_rule(struct zone *zone, const struct zone_rule *rule, int64_t from_s)
{
    change_offset(zone, from_s, rule->standard_offset_s);
    for (int year = RULE_YEAR_FIRST; rule->has_daylight && year <= RULE_YEAR_LAST; year++) {
        struct zone_change changes[2];

        zone_rule_changes(rule, year, changes);
        for (size_t i = 0; i < 2; i++)
            change_offset(zone, time_max(changes[i].at_s, from_s), changes[i].offset_s);
    }
}

/* `rule` may be NULL. Returns NULL without memory. */
static struct zone *make_zone(const struct block *block, const struct zone_rule *rule,
                              struct bytes source)
{
    size_t transitions = block->type_indexes.size;
    size_t room = 1 + transitions + RULE_CHANGES_MAX;
    struct zone *zone = malloc(sizeof *zone + room * sizeof(struct entry) + source.size);
    int64_t last_s = INT64_MIN;

    if (!zone)
        return NULL;
    zone->count = 0;
    change_offset(zone, last_s, offset_of_type(block, 0));
    for (size_t i = 0; i < transitions; i++) {
        last_s = time_at(block, i);
        change_offset(zone, last_s, offset_of_type(block, type_at(block, i)));
    }
    if (rule)
        follow_rule(zone, rule, last_s);
    zone->source_size = source.size;
    bytes_copy(zone->entries + zone->count, source);

    struct zone *fitted =
        realloc(zone, sizeof *zone + zone->count * sizeof(struct entry) + source.size);

    return fitted ? fitted : zone;
}

int zone_parse(struct bytes source, struct zone **zone, char message[static CALENDAR_MESSAGE_SIZE])
{
    struct bytes file = source;
    struct block block;
    struct zone_rule rule = {0};
    bool has_rule;
    const char *fault;

    *zone = NULL;
    /* The first block, of 32-bit times, is for old readers. */
    if ((fault = take_block(&file, 4, &block)) || (fault = take_block(&file, 8, &block)) ||
        (fault = check_block(&block)) || (fault = read_footer(file, &rule, &has_rule)))
        return EXPLAIN(-EINVAL, message, "%s", fault);
    *zone = make_zone(&block, has_rule ? &rule : NULL, source);
    return *zone ? 0 : EXPLAIN(-ENOMEM, message, "there is no memory for it");
}

struct zone *zone_fixed(int32_t offset_s)
{
    struct zone *zone = calloc(1, sizeof *zone + sizeof(struct entry));

    if (zone)
        change_offset(zone, INT64_MIN, offset_s);
    return zone;
}

void zone_free(struct zone *zone)
{
    free(zone);
}

struct bytes zone_source(const struct zone *zone)
{
    if (!zone)
        return (struct bytes){0};
    return (struct bytes){(const char *)(zone->entries + zone->count), zone->source_size};
}

struct zone_span zone_span_at(const struct zone *zone, int64_t at_ns)
{
    if (!zone)
        return (struct zone_span){.start_ns = INT64_MIN, .end_ns = INT64_MAX};

    size_t found = 0;
    size_t later = zone->count;

    while (later - found > 1) {
        size_t middle = found + (later - found) / 2;

        if (zone->entries[middle].start_ns <= at_ns)
            found = middle;
        else
            later = middle;
    }
    return (struct zone_span){
        .start_ns = zone->entries[found].start_ns,
        .end_ns = later < zone->count ? zone->entries[later].start_ns : INT64_MAX,
        .offset_s = zone->entries[found].offset_s,
        .jump_s = zone->entries[found].jump_s,
    };
}

int zone_instants(const struct zone *zone, int64_t local_ns, int64_t instants_ns[2])
{
    int64_t latest_ns = time_add(local_ns, NS_PER_DAY);
    int count = 0;

    for (int64_t from_ns = time_subtract(local_ns, NS_PER_DAY); from_ns < latest_ns && count < 2;) {
        struct zone_span span = zone_span_at(zone, from_ns);
        wide_int instant_ns = (wide_int)local_ns - span.offset_s * NS_PER_SECOND;

        if (instant_ns >= span.start_ns && instant_ns < span.end_ns)
            instants_ns[count++] = (int64_t)instant_ns;
        from_ns = span.end_ns;
    }
    return count;
}
