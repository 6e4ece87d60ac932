/*
 * `timerctl export`: lists the daemon's durable things, and writes each row as a line of JSON as it
 * arrives, so that memory does not grow with their number.
 *
 * The daemon goes on meanwhile. A line never names a clock that the export lacks: each clock is
 * written before its first use, or at the end if it was created during the export. If anything
 * fails, the last line is left out, and an import refuses the file as cut short.
 */
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "client/cli/command.h"
#include "client/cli/transfer/entry.h"
#include "common/calendar/amount.h"
#include "common/calendar/date.h"
#include "common/name.h"
#include "common/utf8.h"

static json_t *json_of_date(int64_t at_ns)
{
    char text[DATE_SIZE];

    return date_has_text(at_ns) ? json_string_nocheck(date_format(NULL, at_ns, text))
                                : json_integer(at_ns);
}

/* An amount is written as text, because many readers of JSON would round nanoseconds. */
static json_t *json_of_amount(int64_t amount, bool frames)
{
    char text[DURATION_SIZE];

    if (frames)
        snprintf(text, sizeof text, "%" PRId64 "f", amount);
    else
        duration_format_exactly(amount, text);
    return json_string_nocheck(text);
}

static json_t *json_of_number(const struct option_spec *spec, int64_t number, bool marked)
{
    switch (spec->type) {
    case VALUE_FLAG:
        return json_boolean(number);
    case VALUE_LIMIT:
        return number == TIMERD_FOREVER ? json_string_nocheck("forever") : json_integer(number);
    case VALUE_WORD:
        return json_string_nocheck(name_of(spec->words, (unsigned)number));
    case VALUE_SCALE:
        return json_real((double)number / (double)SCALE_ONE);
    case VALUE_TIME:
    case VALUE_AMOUNT:
        return json_of_amount(number, marked);
    case VALUE_DATE:
        return json_of_date(number);
    case VALUE_READING:
        return marked ? json_of_date(number) : json_of_amount(number, false);
    default:
        return json_integer(number);
    }
}

static void put(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new_nocheck(object, key, value) < 0)
        must_have(NULL);
}

/* Uses base64 for a payload that is not UTF-8, or has a 0 byte, which many readers refuse. */
static void put_payload(json_t *object, const char *key, struct bytes payload)
{
    struct text digits = {0};

    if (utf8_valid_size(payload) == payload.size && !memchr(payload.data, 0, payload.size)) {
        put(object, key, json_stringn_nocheck(payload.data, payload.size));
        return;
    }
    text_base64(&digits, payload);
    put(object, PAYLOAD_BASE64_KEY, json_stringn_nocheck(digits.data, digits.size));
    text_free(&digits);
}

/* Appends the entry as JSON, without a final newline. */
static void entry_write(const struct entry *entry, struct text *out)
{
    json_t *object = must_have(json_object());

    for (int i = 0; entry_spec(entry, i)->name; i++) {
        const struct option_spec *spec = entry_spec(entry, i);
        const char *key = entry_key(entry, i);

        if (!entry_has(entry, i))
            continue;
        if (spec->type < VALUE_PAYLOAD)
            put(object, key, json_string_nocheck(entry_text(entry, i)));
        else if (spec->type == VALUE_PAYLOAD)
            put_payload(object, key, (struct bytes){entry_text(entry, i), entry->payload_size});
        else
            put(object, key,
                json_of_number(spec, entry_number(entry, i), entry_is_marked(entry, i)));
    }
    if (json_dump_callback(object, text_take_json, out, JSON_COMPACT | JSON_REAL_PRECISION(15)) < 0)
        must_have(NULL);
    json_decref(object);
}

struct exporter {
    struct cli *cli;
    const char *group;
    struct entries clocks;
    struct entries late_clocks; /* the names of clocks that were created after the listing */
    struct text line;
    struct progress progress;
    uint64_t lines;
    int error; /* the errno value of the first write that failed, or 0 */
};

static void write_line(struct exporter *exporter, const struct entry *entry)
{
    if (exporter->error)
        return;
    exporter->line.size = 0;
    entry_write(entry, &exporter->line);
    if (puts(exporter->line.data) < 0)
        exporter->error = errno;
    progress_show(&exporter->progress, "exported %" PRIu64 " lines", ++exporter->lines);
}

/* Writes a clock after the clocks above it, unless it has been written. `name` may be NULL. */
static void write_clock(struct exporter *exporter, const char *name)
{
    if (!name || clock_is_built_in(name))
        return;

    struct entry *clock = entries_find(&exporter->clocks, name);

    if (!clock) {
        struct entry late = {.kind = ENTRY_CLOCK};

        entry_put_text(&late, ENTRY_NAME, name);
        entries_add(&exporter->late_clocks, &late);
    } else if (!clock->written) {
        clock->written = true;
        write_clock(exporter, entry_text(clock, CLOCK_PARENT));
        write_line(exporter, clock);
    }
}

static void write_after_clock(struct exporter *exporter, struct entry entry, int clock_field)
{
    write_clock(exporter, entry_text(&entry, clock_field));
    write_line(exporter, &entry);
}

static bool is_in_group(const struct exporter *exporter, const char *name)
{
    return name && name_covers(bytes_of(exporter->group), bytes_of(name));
}

static void on_pause(timerd *td, const timerd_pause_row *row, void *exporter)
{
    struct entry entry = entry_of_pause(row);

    (void)td;
    if (!row->client)
        write_line(exporter, &entry);
}

static void on_settings(timerd *td, const timerd_settings_row *row, void *exporter)
{
    (void)td;
    write_after_clock(exporter, entry_of_queue(row), QUEUE_LEASE_CLOCK);
}

static void on_timer(timerd *td, const timerd_timer_row *row, void *exporter)
{
    (void)td;
    if (row->queue)
        write_after_clock(exporter, entry_of_timer(row), TIMER_CLOCK);
}

static void on_task(timerd *td, const timerd_task_row *row, void *exporter)
{
    (void)td;
    if (!row->client && (is_in_group(exporter, row->queue) || is_in_group(exporter, row->timer)))
        write_after_clock(exporter, entry_of_task(row), TASK_CLOCK);
}

static void on_verdict(timerd *td, const timerd_verdict_row *row, void *exporter)
{
    struct entry entry = {.kind = ENTRY_VERDICT};

    (void)td;
    entry_put_text(&entry, ENTRY_NAME, row->text);
    write_line(exporter, &entry);
}

/*
 * Verdicts go with the whole space only. They are listed first, so that none says that a group has
 * arrived which the export lacks. A daemon that does not know them has none.
 */
static enum exit_code write_verdicts(struct exporter *exporter)
{
    timerd *td = exporter->cli->td;

    if (strcmp(exporter->group, "/") != 0)
        return EXIT_OK;

    int status =
        timerd_wait(td, timerd_list_verdicts(td, on_verdict, exporter), TIMERD_FOREVER, NULL);

    return status == TIMERD_OK || status == TIMERD_UNSUPPORTED ? EXIT_OK
                                                               : cli_fail(exporter->cli, status);
}

/*
 * Timers are listed before tasks. So a timer that fires meanwhile is exported as a timer, as its
 * task or as both, and is never missed. import/arrange.c sorts out the case of both.
 */
static enum exit_code write_records(struct exporter *exporter)
{
    struct cli *cli = exporter->cli;
    timerd *td = cli->td;
    const char *group = exporter->group;
    enum exit_code code = fetch_clocks(cli, &exporter->clocks);

    if (code != EXIT_OK)
        return code;
    for_each_entry(clock, &exporter->clocks) {
        if (is_in_group(exporter, entry_text(clock, ENTRY_NAME)))
            write_clock(exporter, entry_text(clock, ENTRY_NAME));
    }
    code = cli_await(cli, timerd_list_pauses(td, group, NULL, on_pause, exporter), NULL);
    if (code == EXIT_OK)
        code = cli_await(cli, timerd_list_settings(td, group, on_settings, exporter), NULL);
    if (code == EXIT_OK)
        code = cli_await(cli, timerd_list_timers(td, group, NULL, on_timer, exporter), NULL);
    if (code == EXIT_OK)
        code = cli_await(cli, timerd_list_tasks(td, NULL, NULL, on_task, exporter), NULL);
    return code;
}

/* Writes the clocks that were created during the export and that its lines refer to. */
static enum exit_code write_late_clocks(struct exporter *exporter)
{
    struct entries earlier = exporter->clocks;
    struct entries wanted = exporter->late_clocks;

    exporter->clocks = exporter->late_clocks = (struct entries){0};

    enum exit_code code = fetch_clocks(exporter->cli, &exporter->clocks);

    for_each_entry(clock, &exporter->clocks) {
        const struct entry *same = entries_find(&earlier, entry_text(clock, ENTRY_NAME));

        clock->written = same && same->written;
    }
    for_each_entry(clock, &wanted)
        write_clock(exporter, entry_text(clock, ENTRY_NAME));
    entries_free(&earlier);
    entries_free(&wanted);
    if (code == EXIT_OK && exporter->late_clocks.count > 0)
        return cli_refuse(exporter->cli, TIMERD_UNAVAILABLE,
                          "the clock '%s' came and went during the export; run it again",
                          entry_text(exporter->late_clocks.at, ENTRY_NAME));
    return code;
}

static enum exit_code write_export(struct exporter *exporter)
{
    struct entry header = {.kind = ENTRY_HEADER};
    struct entry end = {.kind = ENTRY_END};

    entry_put(&header, HEADER_VERSION, FORMAT_VERSION);
    entry_put_text(&header, HEADER_GROUP, exporter->group);
    entry_put(&header, HEADER_DATE, TIMERD_SECONDS(time(NULL)));
    entry_put(&end, END_MARK, true);
    write_line(exporter, &header);

    enum exit_code code = write_verdicts(exporter);

    if (code == EXIT_OK)
        code = write_records(exporter);
    if (code == EXIT_OK && exporter->late_clocks.count > 0)
        code = write_late_clocks(exporter);
    if (code == EXIT_OK)
        write_line(exporter, &end);
    if (fflush(stdout) != 0 && !exporter->error)
        exporter->error = errno;
    return code;
}

enum exit_code run_export(struct cli *cli, const struct arguments *arguments)
{
    const char *group = arguments->operand[0] ? arguments->operand[0] : "/";
    const char *fault = name_check_path(bytes_of(group));
    struct exporter exporter = {.cli = cli, .group = group, .progress = progress_start()};

    if (fault)
        return cli_invalid(cli, "the group's name %s", fault);
    if (!name_is_group(bytes_of(group)))
        return cli_invalid(
            cli, "export takes a group, such as '%s/', and writes to standard output", group);
    exporter.progress.wanted &= !isatty(STDOUT_FILENO);

    enum exit_code code = write_export(&exporter);

    progress_clear();
    entries_free(&exporter.clocks);
    entries_free(&exporter.late_clocks);
    text_free(&exporter.line);
    if (exporter.error) {
        fprintf(stderr, "timerctl: cannot write the export: %s\n", strerror(exporter.error));
        return EXIT_OTHER;
    }
    return code == EXIT_OK ? cli_answer(cli, &(timerd_answer){0}, SHOW_NOTHING) : code;
}
