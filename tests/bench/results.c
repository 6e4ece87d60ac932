#include "tests/bench/results.h"

#include <string.h>

#include "tests/bench/bench.h"

enum {
    SAMPLES_MAX = 32
};

enum sense {
    MORE, /* is better */
    LESS,
};

struct row {
    const char *key;
    const char *work;
    const char *unit;
    enum sense sense;
    bool has_peer;
    double
        target; /* of the ratio if it has a peer, and otherwise of the figure; below 0 for none */
    size_t count[SYSTEMS];
    double samples[SYSTEMS][SAMPLES_MAX];
};

#define AGAINST(key, work, unit, sense, ratio)                                                     \
    {                                                                                              \
        key, work, unit, sense, true, .target = (ratio)                                            \
    }
#define ALONE(key, work, unit, sense, limit)                                                       \
    {                                                                                              \
        key, work, unit, sense, false, .target = (limit)                                           \
    }

static struct row rows[] = {
    AGAINST("set", "Set, ephemeral", "/s", MORE, 4),
    AGAINST("cancel", "Cancel, ephemeral", "/s", MORE, 3),
    AGAINST("set_durable", "Set, acknowledged on disk", "/s", MORE, 4),
    AGAINST("cancel_durable", "Cancel, acknowledged on disk", "/s", MORE, 2.5),
    AGAINST("burst", "Deliver all, due at once", "/s", MORE, 1.5),
    AGAINST("burst_durable", "The same through queues, each completed", "/s", MORE, 1.5),
    AGAINST("queue", "Push, hand out and complete, durable", "/s", MORE, 1.5),
    AGAINST("round_trip", "One request at a time", "/s", MORE, 0.8),
    AGAINST("lateness", "Lateness at p99, against a bare timerfd", " us", LESS, 0.4),
    AGAINST("bystander", "Another client's p99 during a burst", " us", LESS, 3),
    AGAINST("memory", "Resident memory for each durable timer", " B", LESS, 1.4),
    AGAINST("restart", "Ready after a crash", " s", LESS, 1),
    AGAINST("set_postgres", "Set in PostgreSQL, against an INSERT each", "/s", MORE, 5),
    ALONE("longest_turn", "Longest turn of the loop, in CPU time", " ms", LESS, 5),
    ALONE("tenfold_set", "Cost of a set with ten times the timers", "x", LESS, 2),
    ALONE("tenfold_cancel", "Cost of a cancel with ten times the timers", "x", LESS, 2),
    ALONE("tenfold_memory", "Memory for each, with ten times the timers", "x", LESS, 1),
    ALONE("pause_many", "Pausing and scaling all timers, against ten", "x", LESS, 1.1),
    ALONE("clock_bytes", "A clock that a client follows", " B", LESS, 512),
    ALONE("queue_bytes", "A queue with one task", " B", LESS, 512),
    ALONE("many_clients", "Sets by 1,000 clients, against one", "x", MORE, 0.5),
    ALONE("lockstep_tick", "A tick with ten fires, in round trips", "x", LESS, 2),
    ALONE("durable_latency", "A durable request, in disk syncs", "x", LESS, 1.5),
    ALONE("library_bytes", "The library's memory for each timer", " B", LESS, -1),
    ALONE("restore", "Restoring all ephemeral timers", " s", LESS, -1),
    ALONE("log_bytes", "The log for each durable timer, when it is new", " B", LESS, -1),
    ALONE("log_growth", "Longest log under rescheduling, against live data", "x", LESS, 3),
    ALONE("idle_wakeups", "Wake-ups of an idle daemon in two seconds", "", LESS, 0),
    ALONE("idle_dispatch", "System calls of an idle dispatch", "", LESS, 1),
    ALONE("insight_set", "Time of `set` with history and metrics, against without", "x", LESS, 1.1),
    ALONE("insight_durable", "The same for `set_durable`", "x", LESS, 1.1),
    ALONE("insight_queue", "The same for `queue`", "x", LESS, 1.1),
    ALONE("takeover", "Another host opens all timers from PostgreSQL", " s", LESS, -1),
    ALONE("takeover_turn", "Longest turn in loading and releasing them", " ms", LESS, 5),
    ALONE("postgres_latency", "A durable request on its own, in PostgreSQL", " us", LESS, -1),
    ALONE("postgres_commit_cpu", "The server's CPU time for that", " us", LESS, -1),
    ALONE("postgres_commit_wal", "The server's WAL for that", " B", LESS, -1),
    ALONE("postgres_set_cpu", "The server's CPU time for a pipelined set", " us", LESS, -1),
    ALONE("postgres_set_wal", "The server's WAL for that", " B", LESS, -1),
    ALONE("postgres_bytes", "The server's disk for each timer", " B", LESS, -1),
    ALONE("owner_wait", "An owner's wait after `ls` on the wrong host", " s", LESS, 1),
    ALONE("drain_wait", "The guests' wait after a drain", " s", LESS, 1),
    ALONE("relay_latency", "A round trip through a relay", " us", LESS, -1),
    ALONE("relay_ratio", "The same, against a direct one", "x", LESS, -1),
};

#define ROWS_END (rows + sizeof rows / sizeof *rows)

void report(const char *key, enum system system, double value)
{
    static const char *const names[SYSTEMS] = {"timerd", "peer", "beanstalkd"};
    struct row *row = rows;

    while (row < ROWS_END && strcmp(row->key, key) != 0)
        row++;
    VERIFY(row < ROWS_END && row->count[system] < SAMPLES_MAX);
    row->samples[system][row->count[system]++] = value;
    fprintf(stderr, "  %-16s %-10s %12.2f%s\n", key, names[system], value, row->unit);
}

static double median(struct row *row, enum system system)
{
    return percentile(row->samples[system], row->count[system], 0.5);
}

static bool has_ratio(const struct row *row)
{
    return row->count[TIMERD] > 0 && row->count[PEER] > 0;
}

/* More is better. */
static double ratio(struct row *row)
{
    return row->sense == MORE ? median(row, TIMERD) / median(row, PEER)
                              : median(row, PEER) / median(row, TIMERD);
}

static void write_figure(FILE *out, struct row *row, enum system system)
{
    double value = row->count[system] > 0 ? median(row, system) : -1;

    if (value < 0)
        fputs(" |", out);
    else if (strcmp(row->unit, "/s") == 0)
        fprintf(out, " %.0fk/s |", value / 1e3);
    else
        fprintf(out, " %.*f%s |", value < 20 && *row->unit ? 2 : 0, value, row->unit);
}

static void write_peerless_row(FILE *out, struct row *row)
{
    bool met = row->sense == MORE ? median(row, TIMERD) >= row->target
                                  : median(row, TIMERD) <= row->target;

    fprintf(out, "| `%s` | %s |", row->key, row->work);
    write_figure(out, row, TIMERD);
    if (row->target < 0)
        fputs(" |\n", out);
    else
        fprintf(out, " %s %g%s |\n", row->sense == MORE ? "at least" : "at most", row->target,
                met ? "" : ", **missed**");
}

void results_write_table(FILE *out)
{
    fputs("| Row | Work | timerd | Peer | beanstalkd | Ratio | Target "
          "|\n|---|---|--:|--:|--:|--:|--:|\n",
          out);
    for (struct row *row = rows; row < ROWS_END; row++) {
        if (!row->has_peer || row->count[TIMERD] == 0)
            continue;
        fprintf(out, "| `%s` | %s |", row->key, row->work);
        for (int system = 0; system < SYSTEMS; system++)
            write_figure(out, row, (enum system)system);
        if (has_ratio(row))
            fprintf(out, " %.2f | %g%s |\n", ratio(row), row->target,
                    ratio(row) >= row->target ? "" : ", **missed**");
        else
            fputs(" | |\n", out);
    }
    fputs("\n| Row | Work | timerd | Target |\n|---|---|--:|--:|\n", out);
    for (struct row *row = rows; row < ROWS_END; row++) {
        if (!row->has_peer && row->count[TIMERD] > 0)
            write_peerless_row(out, row);
    }
}

void results_write_json(FILE *out)
{
    for (struct row *row = rows; row < ROWS_END; row++) {
        if (row->count[TIMERD] == 0)
            continue;
        fprintf(out, "{\"key\":\"%s\",\"timerd\":%.6g", row->key, median(row, TIMERD));
        if (has_ratio(row))
            fprintf(out, ",\"peer\":%.6g,\"ratio\":%.4g", median(row, PEER), ratio(row));
        else
            fputs(",\"peer\":null,\"ratio\":null", out);
        if (row->count[BEANSTALKD] > 0)
            fprintf(out, ",\"beanstalkd\":%.6g", median(row, BEANSTALKD));
        fputs("}\n", out);
    }
}

void results_write_chart(FILE *out)
{
    enum {
        LEFT = 300,
        BARS = 380,
        PITCH = 26,
        TOP = 40
    };
    double most = 2;
    int y = TOP;

    for (struct row *row = rows; row < ROWS_END; row++) {
        most = has_ratio(row) && ratio(row) > most ? ratio(row) : most;
        y += has_ratio(row) ? PITCH : 0;
    }
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"740\" height=\"%d\" "
            "font-family=\"sans-serif\""
            " font-size=\"13\">\n<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n"
            "<text x=\"10\" y=\"22\" font-weight=\"bold\">timerd against its peer: longer is "
            "better, and"
            " the dashed line is the peer</text>\n",
            y + 10);
    y = TOP;
    for (struct row *row = rows; row < ROWS_END; row++) {
        if (!has_ratio(row))
            continue;

        double width = BARS * ratio(row) / most;

        fprintf(out,
                "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>"
                "<rect x=\"%d\" y=\"%d\" width=\"%.0f\" height=\"18\" fill=\"%s\"/>"
                "<text x=\"%.0f\" y=\"%d\">%.1f</text>\n",
                LEFT - 8, y + 14, row->work, LEFT, y, width,
                ratio(row) >= 1 ? "#2b7bba" : "#c9732b",
                LEFT + 6 + (ratio(row) > 1 ? width : BARS / most), y + 14, ratio(row));
        y += PITCH;
    }
    fprintf(out, "<path d=\"M%.0f %dV%d\" stroke=\"black\" stroke-dasharray=\"3\"/>\n</svg>\n",
            LEFT + BARS / most, TOP - 4, y);
}
