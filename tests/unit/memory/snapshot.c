#include "tests/unit/memory/snapshot.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "daemon/core/durable/once_key.h"
#include "daemon/core/timer/timer.h"
#include "daemon/service/reply/rows.h"
#include "proto/frame.h"
#include "tests/unit/memory/faults.h"

void text_clear(struct text *text)
{
    text->size = 0;
    text->bytes[0] = '\0';
}

void text_add(struct text *text, const char *format, ...)
{
    size_t room = sizeof text->bytes - text->size;
    va_list arguments;

    va_start(arguments, format);
    text->size += (size_t)vsnprintf(text->bytes + text->size, room, format, arguments);
    va_end(arguments);
    REQUIRE(text->size < sizeof text->bytes, "a text is too long");
}

static size_t line_size(const char *line)
{
    return strcspn(line, "\n") + 1;
}

static int count_line(const struct text *text, const char *wanted)
{
    size_t size = line_size(wanted);
    int count = 0;

    for (const char *line = text->bytes; *line; line += line_size(line))
        count += strncmp(line, wanted, size) == 0;
    return count;
}

const char *text_surplus(const struct text *text, const struct text *other)
{
    static char found[1024];

    if (strcmp(text->bytes, other->bytes) == 0)
        return NULL;
    for (const char *line = text->bytes; *line; line += line_size(line)) {
        if (count_line(text, line) > count_line(other, line)) {
            snprintf(found, sizeof found, "%.*s", (int)line_size(line) - 1, line);
            return found;
        }
    }
    return NULL;
}

static void add_message(struct text *text, const ProtobufCMessage *message);

static void add_field(struct text *text, const ProtobufCFieldDescriptor *field, const void *member)
{
    const ProtobufCBinaryData *binary = member;

    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        add_message(text, *(ProtobufCMessage *const *)member);
        break;
    case PROTOBUF_C_TYPE_STRING:
        text_add(text, " %s=%s", field->name, *(char *const *)member);
        break;
    case PROTOBUF_C_TYPE_BYTES:
        text_add(text, " %s=%.*s", field->name, (int)binary->len, (const char *)binary->data);
        break;
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_UINT64:
        text_add(text, " %s=%" PRId64, field->name, *(const int64_t *)member);
        break;
    default:
        text_add(text, " %s=%" PRId32, field->name, *(const int32_t *)member);
    }
}

static void add_message(struct text *text, const ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;

    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++) {
        const void *member = (const char *)message + field->offset;
        const void *flag = (const char *)message + field->quantifier_offset;
        bool present = field->quantifier_offset ? *(const protobuf_c_boolean *)flag != 0
                                                : *(void *const *)member != NULL;

        if (present && strcmp(field->name, "id") != 0 && !strstr(field->name, "_id"))
            add_field(text, field, member);
    }
}

/* Built-in clocks come and go with their space, and a finished timer with its tasks. */
static bool is_left_out(enum list_subject subject, const void *object, bool lasting_only)
{
    if (subject == LIST_CLOCKS)
        return clock_is_built_in(object);
    return subject == LIST_TIMERS && lasting_only && ((const struct timer *)object)->finished;
}

static void add_rows(struct text *text, struct space *space, enum list_subject subject,
                     bool lasting_only)
{
    bool is_owned = subject == LIST_TIMERS || subject == LIST_CLOCKS || subject == LIST_PAUSES;
    struct list_request all = {subject, .target.client = bytes_of(is_owned ? "all" : NULL)};
    struct arena arena = {0};
    struct result result;
    struct listing *listing = listing_open(&space->durable, &all, &result);

    REQUIRE(listing, "%s", result.message);
    for (void *object; listing_step(listing, &object);) {
        if (!object || is_left_out(subject, object, lasting_only))
            continue;

        void *rows[1];
        struct page_builder builder = {.rows = rows, .arena = &arena};

        page_add(&builder, subject, object);

        const ProtobufCMessage *row = rows[0];

        text_add(text, "%s", row->descriptor->short_name);
        add_message(text, row);
        text_add(text, "\n");
    }
    listing_close(listing);
    arena_free(&arena);
}

static void add_count(struct text *text, const char *what, size_t count)
{
    if (count > 0)
        text_add(text, "%zu %s\n", count, what);
}

void snapshot_take(struct text *text, struct service *service, bool lasting_only)
{
    bool was_exposed = faults_expose(false);

    text_clear(text);
    list_for_each(space_host, &service->space_hosts, struct space_host, link) {
        struct space *space = space_host->space;

        space_host_set_time(space_host, service_now(service));
        add_rows(text, space, LIST_TIMERS, lasting_only);
        add_rows(text, space, LIST_CLOCKS, lasting_only);
        add_rows(text, space, LIST_PAUSES, lasting_only);
        add_rows(text, space, LIST_SETTINGS, lasting_only);
        add_count(text, "once keys", space->once_keys.by_key.count);
        add_count(text, "routes", space->queues.routes.count);
        for (int subject = 0; subject < WATCH_PAUSES; subject++)
            add_count(text, "watched names", space->watches.topics[subject].count);
        if (lasting_only)
            continue;
        list_for_each(once, &space->once_keys.all, struct once_key, link)
            add_count(text, "bytes of a once key's message",
                      bytes_of(kept_message(&once->answer, once->detail)).size);
        add_rows(text, space, LIST_QUEUES, lasting_only);
        add_rows(text, space, LIST_TASKS, lasting_only);
        add_count(text, "watched pauses", space->watches.topics[WATCH_PAUSES].count);
    }
    faults_expose(was_exposed);
}
