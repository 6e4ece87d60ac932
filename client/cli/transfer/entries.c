#include "client/cli/transfer/entries.h"

#include <stdlib.h>

#include "client/cli/output/text.h"

enum {
    TEXT_BLOCK_BYTES = 16 * TIMERD_PAYLOAD_MAX
};

struct text_block {
    struct text_block *older;
    size_t used;
    char data[TEXT_BLOCK_BYTES];
};

/* No field is longer than a payload. */
static const char *keep_text(struct entries *entries, struct bytes text)
{
    struct text_block *block = entries->texts;

    if (!block || block->used + text.size >= TEXT_BLOCK_BYTES) {
        block = must_have(malloc(sizeof *block));
        block->older = entries->texts;
        block->used = 0;
        entries->texts = block;
    }

    char *copy = block->data + block->used;

    bytes_copy(copy, text);
    copy[text.size] = '\0';
    block->used += text.size + 1;
    return copy;
}

void entries_add(struct entries *entries, const struct entry *entry)
{
    const struct field_format *formats = entry_formats[entry->kind].fields;

    if (entries->count == entries->capacity) {
        entries->capacity = 2 * entries->capacity + 16;
        entries->at = must_realloc(entries->at, entries->capacity * sizeof *entries->at);
    }

    struct entry *copy = &entries->at[entries->count++];

    *copy = *entry;
    for (int i = 0; formats[i].key; i++) {
        if (!entry_has(entry, i) || formats[i].type > VALUE_PAYLOAD)
            continue;

        const char *text = entry_text(entry, i);
        size_t size = formats[i].type == VALUE_PAYLOAD ? entry->payload_size : strlen(text);

        copy->field[i].text = keep_text(entries, (struct bytes){text, size});
    }
}

void entries_free(struct entries *entries)
{
    for (struct text_block *block; (block = entries->texts);) {
        entries->texts = block->older;
        free(block);
    }
    free(entries->at);
    *entries = (struct entries){0};
}

int64_t entry_id(const struct entry *entry)
{
    return entry_number(entry, entry->kind == ENTRY_TASK ? (int)TASK_ID : (int)TIMER_ID);
}

int entry_by_line(const void *a, const void *b)
{
    const struct entry *first = a;
    const struct entry *second = b;

    return first->line != second->line ? COMPARE(first->line, second->line)
                                       : COMPARE(first->place, second->place);
}

static int compare_name(const void *name, const void *entry)
{
    return strcmp(name, entry_text(entry, ENTRY_NAME));
}

int entry_by_name(const void *a, const void *b)
{
    int order = compare_name(entry_text(a, ENTRY_NAME), b);

    return order != 0 ? order : entry_by_line(a, b);
}

int entry_by_id(const void *a, const void *b)
{
    int order = COMPARE(entry_id(a), entry_id(b));

    return order != 0 ? order : entry_by_line(a, b);
}

void entries_sort(struct entries *entries, entry_order *order)
{
    if (entries->count > 1)
        qsort(entries->at, entries->count, sizeof *entries->at, order);
}

struct entry *entries_find(const struct entries *entries, const char *name)
{
    if (entries->count == 0)
        return NULL;
    return bsearch(name, entries->at, entries->count, sizeof *entries->at, compare_name);
}
