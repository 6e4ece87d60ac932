/*
 * The layout of a frame of `top`. From the top: a title, the rates, any flood alarms, the
 * histograms of what is due, and the tables of groups, clients and queues. A function that takes a
 * line `y` and returns an int returns the first line below what it drew.
 */
#include "client/cli/top/top.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "common/calendar/amount.h"

#define ALARM_TAG " FLOOD "

enum {
    GAP = 3, /* the columns between things that are side by side */
    HEADING_WIDTH = 15,
    FIGURE_WIDTH = 16,
    ALARMS_MAX = 2,
    BAR_LINES_MIN = 2,
    BAR_LINES_MAX = 6,
    TABLE_WIDTH_MIN = 34,
    NAME_WIDTH_MIN = 10,
    GROUP_CLIENT_WIDTH = 26,
};

/* A short text that a function can return by value. */
struct brief {
    char text[DURATION_SIZE];
};

/* Formats a number in at most five columns: "0.5", "9999", "12.3k", "456M". */
static struct brief brief(double number)
{
    struct brief out;
    const char *unit = "kMGTPE";

    if (number < 9999.5) {
        bool fraction = number < 9.95 && number != (int)number;

        snprintf(out.text, sizeof out.text, "%.*f", fraction, number);
        return out;
    }
    for (number /= 1000; number >= 999.5 && unit[1]; unit++)
        number /= 1000;
    snprintf(out.text, sizeof out.text, "%.*f%c", number < 99.95, number, *unit);
    return out;
}

static struct brief brief_count(uint64_t count)
{
    return brief((double)count);
}

/* Formats a time, rounded up to two digits. The buckets of lateness are no finer than that. */
static struct brief brief_time(timerd_ns time)
{
    struct brief out;
    timerd_ns unit = 1;

    while (time / unit >= 100)
        unit *= 10;
    duration_format((time + unit - 1) / unit * unit, out.text);
    return out;
}

static struct pen line_at(struct canvas *canvas, int y)
{
    return (struct pen){canvas, 0, y, canvas->width};
}

/* Returns a pen for the next `width` columns of `pen`, and moves `pen` past them. */
static struct pen take_columns(struct pen *pen, int width)
{
    struct pen part = *pen;

    pen->x = pen->x + width < pen->end ? pen->x + width : pen->end;
    part.end = pen->x;
    return part;
}

static void draw_title(struct pen pen, const struct report *report)
{
    time_t date = (time_t)(report->sample->date / TIMERD_SECONDS(1));
    timerd_ns uptime = report->sample->totals.uptime;
    char duration[DURATION_SIZE];
    char clock[16] = "";
    struct tm local;

    if (localtime_r(&date, &local))
        strftime(clock, sizeof clock, " %H:%M:%S ", &local);
    pen_write_right(&pen, STYLE_TITLE, clock);
    pen_format(&pen, STYLE_TITLE, " timerd   space %s   up %s   clients %s   clocks %s",
               report->sample->space,
               duration_format(uptime - uptime % TIMERD_SECONDS(1), duration),
               brief_count(report->sample->totals.clients).text,
               brief_count(report->sample->totals.clocks).text);
    pen_fill(&pen, STYLE_TITLE, "");
}

static void draw_heading(struct pen *line, const char *label, const char *value)
{
    struct pen pen = take_columns(line, HEADING_WIDTH);

    pen_format(&pen, STYLE_LABEL, "%-7s", label);
    pen_write(&pen, STYLE_STRONG, value);
}

static void draw_figure(struct pen *line, const char *label, enum style style, const char *value,
                        const char *unit)
{
    struct pen pen = take_columns(line, FIGURE_WIDTH);

    pen_format(&pen, STYLE_PLAIN, "%s ", label);
    pen_format(&pen, style, "%s%s", value, unit);
}

static void draw_rate(struct pen *line, const char *label, double rate, bool is_trouble)
{
    draw_figure(line, label, is_trouble && rate > 0 ? STYLE_WARNING : STYLE_STRONG,
                brief(rate).text, "/s");
}

static void draw_lateness(struct pen line, const struct report *report)
{
    static const char *const names[PERCENTILES] = {"p50", "p90", "p99", "max"};

    draw_heading(&line, "Late", report->first ? "so far" : "now");
    if (report->deadlines == 0)
        pen_write(&line, STYLE_PLAIN, "nothing was due");
    for (size_t i = 0; i < PERCENTILES && report->deadlines > 0; i++)
        draw_figure(&line, names[i], STYLE_STRONG, brief_time(report->late[i]).text, "");
}

static int draw_summary(struct canvas *canvas, int y, const struct report *report)
{
    const double *rates = report->rates;
    struct pen line = line_at(canvas, y);

    draw_heading(&line, "Timers", brief_count(report->sample->totals.timers).text);
    draw_rate(&line, "set", rates[COUNTER_SETS], false);
    draw_rate(&line, "fired", rates[COUNTER_FIRES], false);
    draw_rate(&line, "cancel", rates[COUNTER_CANCELS], false);
    if (!report->first)
        draw_rate(&line, "missed", rates[COUNTER_MISSED], true);
    line = line_at(canvas, y + 1);
    draw_heading(&line, "Tasks", brief_count(report->sample->totals.tasks).text);
    draw_rate(&line, "started", rates[COUNTER_TASKS_STARTED], false);
    draw_rate(&line, "done", rates[COUNTER_TASKS_DONE], false);
    draw_rate(&line, "failed", rates[COUNTER_TASKS_FAILED], true);
    draw_rate(&line, "dead", rates[COUNTER_TASKS_DEAD], true);
    draw_lateness(line_at(canvas, y + 2), report);
    if (!report->sample->totals.store_full)
        return y + 3;
    line = line_at(canvas, y + 3);
    pen_write(&line, STYLE_ALARM, "The store is full: new durable data is refused.");
    return y + 4;
}

/* Writes "name (pid)" and then any token and relay. The name is cut before the pid is. */
static void write_client(struct pen pen, enum style style, const char *name,
                         const struct origin *origin)
{
    uint32_t pid = origin->pid;
    char suffix[sizeof " (4294967295)"] = "";
    int size = pid ? snprintf(suffix, sizeof suffix, " (%" PRIu32 ")", pid) : 0;

    pen.end -= size;
    pen_write(&pen, style, name);
    pen.end += size;
    pen_write(&pen, style, suffix);
    if (origin->token[0] && pen.x < pen.end)
        pen_format(&pen, style, " (token %s)", origin->token);
    if (origin->via[0] && pen.x < pen.end)
        pen_format(&pen, style, " via %s", origin->via);
}

/* Says who floods a group, and below that how to stop it. */
static int draw_alarm(struct canvas *canvas, int y, const struct busy_group *group,
                      const struct cli *cli)
{
    struct pen line = line_at(canvas, y);
    struct text command = {0};

    pen_write(&line, STYLE_BANNER, ALARM_TAG);
    pen_format(&line, STYLE_ALARM, " %s fresh names/s from %s", brief(group->fresh).text,
               group->client);
    if (group->origin.pid)
        pen_format(&line, STYLE_ALARM, ", pid %" PRIu32 ",", group->origin.pid);
    if (group->origin.token[0])
        pen_format(&line, STYLE_ALARM, ", token %s,", group->origin.token);
    pen_format(&line, STYLE_ALARM, " in %s", group->name);
    if (group->origin.via[0])
        pen_format(&line, STYLE_ALARM, ", via %s", group->origin.via);

    line = line_at(canvas, y + 1);
    take_columns(&line, sizeof ALARM_TAG);
    if (!remedy_write(&command, cli, group->name, canvas->unicode, (size_t)canvas->width)) {
        pen_write(&line, STYLE_PLAIN,
                  "They are in no group that could be paused: stop the client.");
        return y + 2;
    }
    pen_write(&line, STYLE_PLAIN,
              group->has_subgroups ? "To stop it, and the groups below: " : "To stop it: ");
    if (line.x + (int)display_width(bytes_of(command.data)) > line.end)
        line = line_at(canvas, y + 2);
    for (char *rest = command.data; rest; line = line_at(canvas, line.y + 1))
        pen_write(&line, STYLE_STRONG, strsep(&rest, "\n"));
    text_free(&command);
    return line.y;
}

static uint64_t sum(const uint64_t *counts, int size)
{
    uint64_t total = 0;

    for (int i = 0; i < size; i++)
        total += counts[i];
    return total;
}

/*
 * Draws a bar that fills `share` of `lines` lines, of which the pen's is the highest. Any share
 * above 0 is visible.
 */
static void draw_bar(struct pen pen, int lines, double share)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const letters[] = {" ", ".", ".", ":", ":", ":", "#", "#", "#"};
    int eighths = share > 0 ? 1 + (int)(share * (8 * lines - 1)) : 0;

    for (int below = lines - 1; below >= 0; below--, pen.y++) {
        int part = eighths - 8 * below;
        struct pen row = pen;

        part = part < 0 ? 0 : part > 8 ? 8 : part;
        while (row.x < row.end)
            pen_write(&row, STYLE_BAR, (pen.canvas->unicode ? blocks : letters)[part]);
    }
}

/*
 * Draws a histogram of `size` counts, with `title` above it and `end` at the end of its axis. If it
 * is too narrow, buckets are merged. Every bar gets the same number of buckets, or an even load
 * would look ragged.
 */
static void draw_histogram(struct pen pen, int lines, const char *title, const char *end,
                           const uint64_t *counts, int size)
{
    int width = pen.end - pen.x;
    int merged = 1;
    uint64_t most = 1;

    if (width < 1)
        return;
    while (size % merged != 0 || size / merged > width)
        merged++;

    int bar_width = width / (size / merged);
    struct pen bars = {pen.canvas, pen.x, pen.y + 1, pen.end};
    struct pen axis = {pen.canvas, pen.x, bars.y + lines, pen.x + size / merged * bar_width};

    pen_format(&pen, STYLE_LABEL, "%s ", title);
    pen_write(&pen, STYLE_STRONG, brief_count(sum(counts, size)).text);
    for (int i = 0; i < size; i += merged)
        if (sum(counts + i, merged) > most)
            most = sum(counts + i, merged);
    for (int i = 0; i < size; i += merged)
        draw_bar(take_columns(&bars, bar_width), lines,
                 (double)sum(counts + i, merged) / (double)most);
    pen_write_right(&axis, STYLE_PLAIN, end);
    pen_write(&axis, STYLE_PLAIN, "now ");
    while (axis.x < axis.end)
        pen_write(&axis, STYLE_PLAIN, pen.canvas->unicode ? "─" : "-");
}

static int draw_forecast(struct canvas *canvas, int y, int lines, const struct due *due)
{
    struct pen line = line_at(canvas, y);
    int width = (canvas->width - 2 * GAP) / 3;

    draw_histogram(take_columns(&line, width), lines, "Due in a minute", " 60s", due->seconds, 60);
    take_columns(&line, GAP);
    draw_histogram(take_columns(&line, width), lines, "In an hour", " 60m", due->minutes, 60);
    take_columns(&line, GAP);
    draw_histogram(take_columns(&line, width), lines, "In a day", " 24h", due->hours, 24);
    return y + lines + 2;
}

/* Writes a table's cell at the right end of `row`, unless the name would get too little room. */
static void write_column(struct pen *row, enum style style, int width, const char *text)
{
    struct pen column = {row->canvas, row->end - width, row->y, row->end};

    if (column.x - row->x < NAME_WIDTH_MIN)
        return;
    row->end = column.x;
    pen_write_right(&column, style, text);
    pen_fill(&column, style, "");
}

/* Draws the part of a row of groups that comes before the client. */
static void draw_group_row(struct pen row, enum style style, const char *name, const char *sets,
                           const char *fires, const char *cancels)
{
    write_column(&row, style, 10, cancels);
    write_column(&row, style, 9, fires);
    write_column(&row, style, 7, sets);
    pen_fill(&row, style, name);
}

static void draw_groups(struct canvas *canvas, int y, int rows, const struct report *report)
{
    int width = canvas->width - (canvas->width >= 2 * TABLE_WIDTH_MIN ? GROUP_CLIENT_WIDTH : 0);
    struct pen line = line_at(canvas, y++);

    draw_group_row(take_columns(&line, width), STYLE_TITLE, "BUSIEST GROUPS", "SET/s", "FIRED/s",
                   "CANCEL/s");
    pen_fill(&line, STYLE_TITLE, "  SET BY");
    for (int i = 0; i < rows && i < (int)report->group_count; i++) {
        const struct busy_group *group = &report->groups[i];
        enum style style = group->flooded ? STYLE_ALARM : STYLE_PLAIN;

        line = line_at(canvas, y++);
        draw_group_row(
            take_columns(&line, width), style, group->name, brief(group->rates[COUNTER_SETS]).text,
            brief(group->rates[COUNTER_FIRES]).text, brief(group->rates[COUNTER_CANCELS]).text);
        take_columns(&line, 2);
        write_client(line, style, group->client, &group->origin);
    }
}

static void draw_clients(struct pen pen, int rows, const struct report *report)
{
    struct pen row = pen;

    write_column(&row, STYLE_TITLE, 7, "TIMERS");
    write_column(&row, STYLE_TITLE, 6, "REQ/s");
    pen_fill(&row, STYLE_TITLE, "BUSIEST CLIENTS");
    for (int i = 0; i < rows && i < (int)report->sample->client_count && i < TABLE_ROWS_MAX; i++) {
        const struct client_sample *client = &report->sample->clients[i];
        enum style style = client->row.slow ? STYLE_WARNING : STYLE_PLAIN;

        row = (struct pen){pen.canvas, pen.x, pen.y + 1 + i, pen.end};
        write_column(&row, style, 7, brief_count(client->row.timers).text);
        write_column(&row, style, 6, brief(client->requests).text);
        pen_write_right(&row, style, client->row.slow ? " slow" : "");
        write_client(row, style, client->name, &client->origin);
    }
}

static void draw_queues(struct pen pen, int rows, const struct report *report)
{
    struct pen row = pen;

    write_column(&row, STYLE_TITLE, 6, "DEAD");
    write_column(&row, STYLE_TITLE, 6, "RUN");
    write_column(&row, STYLE_TITLE, 6, "WAIT");
    pen_fill(&row, STYLE_TITLE, "DEEPEST QUEUES");
    for (int i = 0; i < rows && i < (int)report->sample->queue_count; i++) {
        const struct queue_sample *queue = &report->sample->queues[i];
        const char *state = queue->row.paused    ? " paused"
                            : queue->row.blocked ? " blocked"
                            : queue->row.rate    ? " has rate"
                                                 : "";

        row = (struct pen){pen.canvas, pen.x, pen.y + 1 + i, pen.end};
        write_column(&row, queue->row.dead ? STYLE_WARNING : STYLE_PLAIN, 6,
                     brief_count(queue->row.dead).text);
        write_column(&row, STYLE_PLAIN, 6, brief_count(queue->row.running).text);
        write_column(&row, STYLE_PLAIN, 6, brief_count(queue->row.waiting).text);
        pen_write_right(&row, STYLE_WARNING, state);
        pen_write(&row, STYLE_PLAIN, queue->name);
    }
}

/*
 * The three tables share the remaining lines. The split does not depend on their contents, so that
 * they do not jump about from frame to frame.
 */
static void draw_tables(struct canvas *canvas, int y, const struct report *report)
{
    bool side_by_side = canvas->width >= 2 * TABLE_WIDTH_MIN;
    int tables = side_by_side ? 2 : 3;
    int rows = (canvas->height - y + 1) / tables - 2;

    rows = rows < 1 ? 1 : rows;
    draw_groups(canvas, y, rows, report);

    struct pen line = line_at(canvas, y + rows + 2);

    if (side_by_side) {
        rows = canvas->height - line.y - 1;
        draw_clients(take_columns(&line, (canvas->width - GAP) / 2 - 2), rows, report);
        take_columns(&line, GAP);
    } else {
        draw_clients(line, rows, report);
        line.y += rows + 2;
    }
    draw_queues(line, rows, report);
}

void view_draw(struct canvas *canvas, const struct report *report, const struct cli *cli)
{
    int bar_lines = canvas->height / 8;

    draw_title(line_at(canvas, 0), report);

    int y = draw_summary(canvas, 1, report);

    for (size_t i = 0; i < ALARMS_MAX && i < report->group_count && report->groups[i].flooded; i++)
        y = draw_alarm(canvas, y, &report->groups[i], cli);
    if (bar_lines >= BAR_LINES_MIN)
        y = draw_forecast(canvas, y + 1, bar_lines < BAR_LINES_MAX ? bar_lines : BAR_LINES_MAX,
                          &report->sample->due);
    draw_tables(canvas, y + 1, report);
}
