/* A request for each of many entries, with a bounded number in flight. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "client/cli/transfer/import/import.h"

enum {
    /* Enough to fill the store's batches. The library's buffer bounds their bytes. */
    WINDOW_REQUESTS = 4096
};

struct seat {
    struct window *window;
    struct entry *entry;
    struct seat *next_free;
};

struct window {
    const struct pass *pass;
    size_t in_flight;
    struct seat *free;
    struct seat seats[WINDOW_REQUESTS];
    timerd_status status; /* these three are of the first refusal */
    struct text message;
    uint64_t line;
};

bool pass_take_found_or_not(struct entry *entry, const timerd_answer *answer)
{
    (void)entry;
    return answer->status == TIMERD_OK || answer->status == TIMERD_NOT_FOUND;
}

static void free_seat(struct window *window, struct seat *seat)
{
    *seat = (struct seat){.window = window, .next_free = window->free};
    window->free = seat;
}

static void on_answer(timerd *td, const timerd_answer *answer, void *data)
{
    struct seat *seat = data;
    struct window *window = seat->window;
    bool taken =
        window->pass->take ? window->pass->take(seat->entry, answer) : answer->status == TIMERD_OK;

    (void)td;
    if (!taken && window->status == TIMERD_OK) {
        bool refused = answer->status != TIMERD_OK;

        window->status = refused ? answer->status : TIMERD_CONFLICT;
        window->line = seat->entry->line;
        text_append(&window->message,
                    bytes_of(refused ? answer->message : "its name has just been taken"));
    }
    window->in_flight--;
    free_seat(window, seat);
}

/* Returns 0, or the library's error. */
static int wait_for_answers(timerd *td, const struct window *window, size_t most_in_flight)
{
    while (window->in_flight > most_in_flight) {
        int error = timerd_run(td, TIMERD_FOREVER);

        if (error < 0 && error != -EINTR)
            return error;
    }
    return 0;
}

static int ask(timerd *td, struct window *window, struct entry *entry)
{
    timerd_request request = window->free ? window->pass->ask(td, entry) : -ENOBUFS;

    while (request == -ENOBUFS && window->in_flight > 0) {
        int error = wait_for_answers(td, window, window->in_flight / 2);

        if (error < 0 || window->status != TIMERD_OK)
            return error;
        request = window->pass->ask(td, entry);
    }
    if (request <= 0 || !window->free)
        return (int)request;

    struct seat *seat = window->free;

    window->free = seat->next_free;
    window->in_flight++;
    seat->entry = entry;
    timerd_then(td, request, on_answer, seat);
    return 0;
}

static enum exit_code explain_refusal(struct cli *cli, const struct window *window,
                                      const char *source)
{
    struct text place = {0};

    text_append(&place, bytes_of(window->line ? source : window->pass->doing));
    if (window->line)
        text_format(&place, ":%" PRIu64, window->line);

    enum exit_code code =
        cli_refuse(cli, window->status, "%s: %s; the import stopped there, and can be run again",
                   place.data, window->message.data);

    text_free(&place);
    return cli->link_status == TIMERD_UNAVAILABLE ? EXIT_UNREACHED : code;
}

enum exit_code window_run(struct cli *cli, struct progress *progress, const char *source,
                          const struct pass *pass, struct entries *entries)
{
    struct window *window = must_have(calloc(1, sizeof *window));
    enum exit_code code = EXIT_OK;
    int error = 0;

    window->pass = pass;
    for (size_t i = 0; i < WINDOW_REQUESTS; i++)
        free_seat(window, &window->seats[i]);
    for (size_t i = 0; i < entries->count && error == 0 && window->status == TIMERD_OK; i++) {
        error = entries->at[i].skipped ? 0 : ask(cli->td, window, &entries->at[i]);
        progress_show(progress, "%s: %zu of %zu", pass->doing, i, entries->count);
    }

    /* This fails only once the link is gone for good, and then every request has completed. */
    int last_error = wait_for_answers(cli->td, window, 0);

    progress_clear();
    if (window->status != TIMERD_OK)
        code = explain_refusal(cli, window, source);
    else if (error < 0 || last_error < 0)
        code = cli_fail(cli, error < 0 ? error : last_error);
    text_free(&window->message);
    free(window);
    return code;
}
