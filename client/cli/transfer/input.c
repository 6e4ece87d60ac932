#include "client/cli/transfer/input.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "client/cli/transfer/entry_read.h"

struct scan {
    struct input *input;
    uint64_t line;
    uint64_t open_header; /* the line of one whose end has not come, or 0 */
    int64_t newer_version;
    struct entry_reader reader;
};

static void note_if_cut_short(struct scan *scan, uint64_t last_line)
{
    if (scan->open_header)
        faults_add(&scan->input->faults, &(struct entry){.line = last_line},
                   "the export that starts on line %" PRIu64
                   " was cut short: its last line, {\"end\":true}, is missing",
                   scan->open_header);
}

static void take_object(struct scan *scan, json_t *object)
{
    const char *version_key = entry_formats[ENTRY_HEADER].fields[HEADER_VERSION].key;
    int64_t version = json_integer_value(json_object_get(object, version_key));
    struct entry entry = {.line = scan->line};

    if (version > FORMAT_VERSION) {
        scan->newer_version = version;
        return;
    }
    if (!entry_read(&scan->reader, object, &entry))
        return;
    if (entry.kind == ENTRY_HEADER) {
        note_if_cut_short(scan, scan->line - 1);
        scan->open_header = scan->line;
    } else if (entry.kind == ENTRY_END) {
        if (!scan->open_header)
            faults_add(&scan->input->faults, &entry,
                       "this ends an export whose first line, {\"%s\":%d}, is missing", version_key,
                       FORMAT_VERSION);
        scan->open_header = 0;
    }
    entries_add(&scan->input->of[entry.kind], &entry);
}

/* `text` ends in a 0 byte. Files that were joined may have a mark on any line. */
static void take_line(struct scan *scan, const char *text, size_t size)
{
    size_t start = text_mark_size(text);
    json_error_t error;

    start += strspn(text + start, " \t\r\n");
    if (start == size)
        return;

    json_t *object =
        json_loadb(text + start, size - start, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);

    if (object)
        take_object(scan, object);
    else
        faults_add(&scan->input->faults, &(struct entry){.line = scan->line},
                   "not one whole object of JSON: %s", error.text);
    json_decref(object);
}

static bool is_utf16(const char *text, size_t size)
{
    return size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0 ||
                         memcmp(text, "{\0", 2) == 0 || memcmp(text, "\0{", 2) == 0);
}

enum exit_code input_read(struct input *input, FILE *file, const struct cli *cli,
                          struct progress *progress)
{
    struct scan scan = {.input = input,
                        .reader = {.faults = &input->faults, .zones = &input->zones}};
    bool wide = false;
    char *text = NULL;
    size_t capacity = 0;
    ssize_t size;

    while (!scan.newer_version && (size = getline(&text, &capacity, file)) >= 0) {
        if (++scan.line == 1 && (wide = is_utf16(text, (size_t)size)))
            break;
        take_line(&scan, text, (size_t)size);
        progress_show(progress, "read %" PRIu64 " lines", scan.line);
    }

    int error = errno;

    free(text);
    progress_clear(progress);
    if (wide)
        return cli_invalid(cli, "%s is in UTF-16; save it as UTF-8", input->source);
    if (scan.newer_version)
        return cli_refuse(cli, TIMERD_UNSUPPORTED,
                          "%s:%" PRIu64 ": the export has version %" PRId64
                          ", and this timerctl reads up to %d; use a newer one",
                          input->source, scan.line, scan.newer_version, FORMAT_VERSION);
    if (!feof(file))
        return cli_refuse(cli, TIMERD_UNAVAILABLE, "cannot read %s: %s", input->source,
                          strerror(error));
    /* That is what an export that failed leaves. One of nothing still has two lines. */
    if (scan.line == 0)
        return cli_invalid(cli, "%s is empty", input->source);
    note_if_cut_short(&scan, scan.line);
    return EXIT_OK;
}

void input_free(struct input *input)
{
    for (int kind = 0; kind < ENTRY_KINDS; kind++)
        entries_free(&input->of[kind]);
    entries_free(&input->daemon_clocks);
    faults_free(&input->faults);
    zones_free(&input->zones);
}
