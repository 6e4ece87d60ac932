/* What an input keeps besides its entries: the errors in its lines, and the time zones it names. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "client/cli/transfer/import/import.h"
#include "common/calendar/zone.h"

struct fault {
    uint64_t line;
    uint32_t place;
    size_t number; /* in the order of finding, which sorts the errors of one line */
    char *message;
};

bool input_fault(struct input *input, struct entry *entry, const char *format, ...)
{
    va_list arguments;
    char *message;

    if (input->fault_count == input->fault_capacity) {
        input->fault_capacity = 2 * input->fault_capacity + 16;
        input->faults =
            must_have(realloc(input->faults, input->fault_capacity * sizeof *input->faults));
    }
    va_start(arguments, format);
    if (vasprintf(&message, format, arguments) < 0)
        message = NULL;
    va_end(arguments);
    input->faults[input->fault_count] =
        (struct fault){entry->line, entry->place, input->fault_count, must_have(message)};
    input->fault_count++;
    entry->faulty = true;
    return false;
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

void input_print_faults(struct input *input, const struct cli *cli)
{
    if (input->fault_count > 1)
        qsort(input->faults, input->fault_count, sizeof *input->faults, by_line);
    for (size_t i = 0; i < input->fault_count; i++)
        print_fault(&input->faults[i], cli, input->source);
}

struct known_zone {
    struct known_zone *next;
    struct zone *zone;
    char name[];
};

int input_zone(struct input *input, const char *name, const struct zone **zone,
               char message[static CALENDAR_MESSAGE_SIZE])
{
    struct known_zone *known = input->zones;
    struct zone *loaded = NULL;

    name = name ? name : "UTC";
    while (known && strcmp(known->name, name) != 0)
        known = known->next;
    if (!known) {
        int error = zone_load(name, &loaded, message);

        if (error < 0)
            return error;
        known = must_have(calloc(1, sizeof *known + strlen(name) + 1));
        known->next = input->zones;
        known->zone = loaded;
        bytes_copy(known->name, bytes_of(name));
        input->zones = known;
    }
    *zone = known->zone;
    return 0;
}

void input_free(struct input *input)
{
    for (int kind = 0; kind < ENTRY_KINDS; kind++)
        entries_free(&input->of[kind]);
    entries_free(&input->daemon_clocks);
    free(input->stream);
    json_decref(input->renaming.queues);
    for (size_t i = 0; i < input->fault_count; i++)
        free(input->faults[i].message);
    free(input->faults);
    for (struct known_zone *known; (known = input->zones);) {
        input->zones = known->next;
        zone_free(known->zone);
        free(known);
    }
}
