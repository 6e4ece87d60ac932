#include "client/cli/transfer/import/input.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "common/calendar/zone_file.h"

struct fault {
    uint64_t line;
    uint32_t place;
    size_t number; /* keeps the order within a line */
    char *message;
};

void faults_add(struct faults *faults, struct entry *entry, const char *format, ...)
{
    va_list arguments;
    char *message;

    if (faults->count == faults->capacity) {
        faults->capacity = 2 * faults->capacity + 16;
        faults->at = must_realloc(faults->at, faults->capacity * sizeof *faults->at);
    }
    va_start(arguments, format);
    if (vasprintf(&message, format, arguments) < 0)
        message = NULL;
    va_end(arguments);
    faults->at[faults->count] =
        (struct fault){entry->line, entry->place, faults->count, must_have(message)};
    faults->count++;
    entry->faulty = true;
}

static int by_line(const void *a, const void *b)
{
    const struct fault *first = a;
    const struct fault *second = b;

    return first->line != second->line ? COMPARE(first->line, second->line)
                                       : COMPARE(first->number, second->number);
}

static void print_fault(const struct fault *fault, const struct cli *cli, const char *source)
{
    struct record record = {0};
    struct text message = {0};

    if (cli->json) {
        record_text(&record, "error", fault->message);
        record_number(&record, "line", fault->line);
        if (fault->place > 0)
            record_number(&record, "object", fault->place + 1ULL);
        cli_print(cli, &record);
        return;
    }
    if (fault->place > 0)
        text_format(&message, "object %llu: ", fault->place + 1ULL);
    text_escaped(&message, bytes_of(fault->message));
    fprintf(cli->in_shell ? stdout : stderr, "%s:%" PRIu64 ": %s\n", source, fault->line,
            message.data);
    text_free(&message);
}

void faults_print(struct faults *faults, const struct cli *cli, const char *source)
{
    if (faults->count > 1)
        qsort(faults->at, faults->count, sizeof *faults->at, by_line);
    for (size_t i = 0; i < faults->count; i++)
        print_fault(&faults->at[i], cli, source);
}

void faults_free(struct faults *faults)
{
    for (size_t i = 0; i < faults->count; i++)
        free(faults->at[i].message);
    free(faults->at);
    *faults = (struct faults){0};
}

struct known_zone {
    struct known_zone *next;
    struct zone *zone;
    char name[];
};

int zones_get(struct zones *zones, const char *name, const struct zone **zone,
              char message[static CALENDAR_MESSAGE_SIZE])
{
    struct known_zone *known = zones->first;
    struct zone *loaded = NULL;

    name = name ? name : "UTC";
    while (known && strcmp(known->name, name) != 0)
        known = known->next;
    if (!known) {
        int error = zone_load(name, strlen(name), &loaded, message, CALENDAR_MESSAGE_SIZE);

        if (error < 0)
            return error;
        known = must_have(calloc(1, sizeof *known + strlen(name) + 1));
        known->next = zones->first;
        known->zone = loaded;
        bytes_copy(known->name, bytes_of(name));
        zones->first = known;
    }
    *zone = known->zone;
    return 0;
}

void zones_free(struct zones *zones)
{
    for (struct known_zone *known; (known = zones->first);) {
        zones->first = known->next;
        zone_free(known->zone);
        free(known);
    }
}

void input_free(struct input *input)
{
    for (int kind = 0; kind < ENTRY_KINDS; kind++)
        entries_free(&input->of[kind]);
    entries_free(&input->daemon_clocks);
    faults_free(&input->faults);
    zones_free(&input->zones);
}
