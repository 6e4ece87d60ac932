/*
 * Reads the file of an import into its input, and checks that each export in it has both its first
 * and its last line. A file may be several exports joined, or lines with neither of the two.
 */
#include <inttypes.h>

#include "client/cli/transfer/import/import.h"

enum {
    FAULTS_MAX = 1000 /* a file with more errors is not an export, and may never end */
};

struct scan {
    struct input *input;
    uint64_t line;         /* on which the latest value starts */
    uint32_t place;        /* of that value, among those on its line */
    uint64_t open_header;  /* the line of a header whose export has not ended yet, or 0 */
    int64_t newer_version; /* of an export that is too new to read, or 0 */
};

static void note_if_cut_short(struct scan *scan, uint64_t last_line)
{
    if (scan->open_header)
        input_fault(scan->input, &(struct entry){.line = last_line},
                    "the export that starts on line %" PRIu64
                    " was cut short: its last line, {\"end\":true}, is missing",
                    scan->open_header);
}

static void take_object(struct scan *scan, json_t *object)
{
    const char *version_key = entry_formats[ENTRY_HEADER].fields[HEADER_VERSION].name;
    int64_t version = json_integer_value(json_object_get(object, version_key));
    struct entry entry = {.line = scan->line, .place = scan->place};

    if (version > FORMAT_VERSION) {
        scan->newer_version = version;
        return;
    }
    if (!entry_read(scan->input, object, &entry))
        return;
    rename_entry(scan->input, &entry);
    if (entry.kind == ENTRY_HEADER) {
        note_if_cut_short(scan, scan->place > 0 ? scan->line : scan->line - 1);
        scan->open_header = scan->line;
    } else if (entry.kind == ENTRY_END) {
        if (!scan->open_header)
            input_fault(scan->input, &entry,
                        "this ends an export whose first line, {\"%s\":%d}, is missing",
                        version_key, FORMAT_VERSION);
        scan->open_header = 0;
    }
    entries_add(&scan->input->of[entry.kind], &entry);
}

/* Reads values until it must stop. Returns the last result: JSON_GOT_END if all is read. */
static enum json_result take_values(struct scan *scan, struct json_stream *stream,
                                    struct progress *progress)
{
    enum json_result result;

    do {
        struct json_item item;

        if ((result = json_stream_next(stream, &item)) == JSON_GOT_END)
            break;
        scan->place = item.line == scan->line ? scan->place + 1 : 0;
        scan->line = item.line;
        if (result == JSON_GOT_VALUE)
            take_object(scan, item.value);
        else if (result != JSON_GOT_TOO_MUCH)
            input_fault(scan->input, &(struct entry){.line = scan->line, .place = scan->place},
                        "not valid JSON: %s", item.error.text);
        json_decref(item.value);
        progress_show(progress, "read %" PRIu64 " lines", scan->line);
    } while (result <= JSON_GOT_BAD_LINE && !scan->newer_version &&
             scan->input->fault_count < FAULTS_MAX);
    progress_clear();
    return result;
}

/* Tells UTF-16 by its byte-order mark, or by the 0 byte in its first character. */
static bool is_utf16(struct bytes start)
{
    return start.size >= 2 &&
           (memcmp(start.data, "\xff\xfe", 2) == 0 || memcmp(start.data, "\xfe\xff", 2) == 0 ||
            !start.data[0] != !start.data[1]);
}

enum exit_code import_read(struct importer *importer, FILE *file)
{
    const struct cli *cli = importer->cli;
    struct input *input = &importer->input;
    struct json_stream *stream = input->stream = json_stream_new(file);
    struct scan scan = {.input = input};

    /* A failed export leaves an empty file. An export of an empty space still has two lines. */
    if (stream->unread.size == 0 && !stream->error)
        return cli_invalid(cli, "%s is empty", input->source);
    if (is_utf16(stream->unread))
        return cli_invalid(cli, "%s is in UTF-16; save it as UTF-8", input->source);

    enum json_result result = take_values(&scan, stream, &importer->progress);

    if (stream->error)
        return cli_refuse(cli, TIMERD_UNAVAILABLE, "cannot read %s: %s", input->source,
                          strerror(stream->error));
    if (scan.newer_version)
        return cli_refuse(cli, TIMERD_UNSUPPORTED,
                          "%s:%" PRIu64 ": the export has version %" PRId64
                          ", and this timerctl reads up to %d; use a newer one",
                          input->source, scan.line, scan.newer_version, FORMAT_VERSION);
    if (result == JSON_GOT_TOO_MUCH)
        return cli_refuse(cli, TIMERD_LIMIT,
                          "%s:%" PRIu64 ": the record is longer than 1 MiB; nothing was changed",
                          input->source, scan.line);
    input->is_partial = result != JSON_GOT_END;
    if (!input->is_partial)
        note_if_cut_short(&scan, scan.line);
    return EXIT_OK;
}
