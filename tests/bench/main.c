/* The benchmark: which trials give which rows, and in what order they run. */
#include <getopt.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "tests/bench/bench.h"
#include "tests/bench/results.h"

static const char usage[] =
    "Usage: bench --daemon PATH --turn-meter PATH --cluster PATH\n"
    "             [--timers N] [--runs N] [--no-peers] [ROW...]\n"
    "It prints a table, and writes bench.jsonl and bench.svg. Data goes under $TMPDIR.\n";

/* The systems take turns within each run, so that a slow minute of the machine hits all of them. */
static const struct trial {
    const char *keys; /* each between spaces */
    void (*run[SYSTEMS])(void);
    bool is_long; /* so it is run once */
} trials[] = {
    {" set cancel ", {timerd_lifecycle, redis_lifecycle, beanstalkd_lifecycle}, false},
    {" set_durable cancel_durable memory ",
     {timerd_durable_lifecycle, redis_durable_lifecycle, beanstalkd_durable_lifecycle},
     false},
    {" burst bystander ", {timerd_burst, redis_burst, beanstalkd_burst}, false},
    {" burst_durable ", {timerd_durable_burst, redis_durable_burst}, false},
    {" queue ", {timerd_queues, redis_queues}, false},
    {" round_trip ", {timerd_round_trips, redis_round_trips, beanstalkd_round_trips}, false},
    {" lateness ", {timerd_lateness, floor_lateness}, false},
    {" restart log_bytes log_growth ", {timerd_restart, redis_restart}, false},
    {" set_postgres takeover takeover_turn postgres_latency postgres_commit_cpu postgres_commit_wal"
     " postgres_set_cpu postgres_set_wal postgres_bytes ",
     {timerd_on_postgres, postgres_inserts},
     false},
    {" owner_wait drain_wait relay_latency relay_ratio ", {measure_fleet}, false},
    {" longest_turn ", {measure_turns}, true},
    {" tenfold_set tenfold_cancel tenfold_memory ", {measure_growth}, true},
    {" pause_many clock_bytes queue_bytes ", {measure_clocks_and_queues}, false},
    {" many_clients ", {measure_many_clients}, false},
    {" lockstep_tick durable_latency ", {measure_latencies}, false},
    {" library_bytes restore ", {measure_restoring}, true},
    {" idle_wakeups idle_dispatch ", {measure_idling}, true},
    {" insight_set insight_durable insight_queue ", {measure_insight_cost}, false},
};

#define TRIALS_END (trials + sizeof trials / sizeof *trials)

struct settings settings = {.timers = 1000000};

void give_up(const char *format, ...)
{
    va_list arguments;

    fputs("bench: ", stderr);
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    if (settings.folder)
        remove_tree(settings.folder);
    _Exit(EXIT_FAILURE);
}

static bool gives(const struct trial *trial, const char *key)
{
    char word[TEXT_BYTES];

    snprintf(word, sizeof word, " %s ", key);
    return strstr(trial->keys, word) != NULL;
}

/* With no keys, all are. */
static bool is_wanted(const struct trial *trial, char **keys)
{
    bool wanted = !*keys;

    for (; *keys; keys++)
        wanted |= gives(trial, *keys);
    return wanted;
}

static void check_keys(char **keys)
{
    for (; *keys; keys++) {
        const struct trial *trial = trials;

        while (trial < TRIALS_END && !gives(trial, *keys))
            trial++;
        if (trial == TRIALS_END)
            give_up("there is no row '%s'", *keys);
    }
}

static void run_trials(char **keys, long runs, int systems)
{
    for (const struct trial *trial = trials; trial < TRIALS_END; trial++) {
        for (long run = 0; run < (trial->is_long ? 1 : runs) && is_wanted(trial, keys); run++) {
            /* No ratio rests on beanstalkd, so once is enough for it. */
            int end = run > 0 && systems > BEANSTALKD ? BEANSTALKD : systems;

            for (int system = 0; system < end && trial->run[system]; system++)
                trial->run[system]();
        }
    }
}

static void write_file(const char *path, void (*write)(FILE *))
{
    FILE *file = fopen(path, "we");

    VERIFY(file);
    write(file);
    VERIFY(fclose(file) == 0);
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"daemon", required_argument, NULL, 'd'},
        {"turn-meter", required_argument, NULL, 'm'},
        {"timers", required_argument, NULL, 't'},
        {"runs", required_argument, NULL, 'r'},
        {"no-peers", no_argument, NULL, 'n'},
        {"cluster", required_argument, NULL, 'c'},
        {0},
    };
    static char folder[TEXT_BYTES - 32];
    long runs = 3;
    int systems = SYSTEMS;

    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'd')
            settings.daemon = optarg;
        else if (option == 'm')
            settings.turn_meter = optarg;
        else if (option == 'c')
            settings.cluster = optarg;
        else if (option == 't')
            settings.timers = strtoul(optarg, NULL, 10) / DEPTH * DEPTH;
        else if (option == 'r')
            runs = strtol(optarg, NULL, 10);
        else if (option == 'n')
            systems = 1;
        else
            runs = 0;
    }
    if (!settings.daemon || !settings.turn_meter || !settings.cluster || settings.timers == 0 ||
        runs < 1 || runs > 31) {
        fputs(usage, stderr);
        return 2;
    }
    check_keys(argv + optind);
    signal(SIGPIPE, SIG_IGN);
    settings.parent_folder = getenv("TMPDIR") ? getenv("TMPDIR") : "/var/tmp";
    snprintf(folder, sizeof folder, "%s/timerd-bench-XXXXXX", settings.parent_folder);
    VERIFY((settings.folder = mkdtemp(folder)));
    run_trials(argv + optind, runs, systems);
    remove_tree(folder);
    results_write_table(stdout);
    write_file("bench.jsonl", results_write_json);
    write_file("bench.svg", results_write_chart);
    return EXIT_SUCCESS;
}
