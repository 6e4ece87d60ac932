/* Makes a request for each of many entries, with a bounded number of them awaiting an answer. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "client/cli/transfer/import/import.h"

enum {
    /* Enough to fill the store's batches. The library's buffer bounds their bytes. */
    WINDOW_REQUESTS = 4096
};

/* The state of a pass under way. */
struct window {
    const struct pass *pass;
    size_t in_flight;
    /* The first refusal, with the line of its entry. TIMERD_OK while there is none. */
    timerd_status status;
    struct text message;
    uint64_t line;
};

/* A request that awaits its answer, which frees this. */
struct pending {
    struct window *window;
    struct entry *entry;
};

bool pass_take_found_or_not(struct entry *entry, const timerd_answer *answer)
{
    (void)entry;
    return answer->status == TIMERD_OK || answer->status == TIMERD_NOT_FOUND;
}

static void on_answer(timerd *td, const timerd_answer *answer, void *data)
{
    struct pending *pending = data;
    struct window *window = pending->window;
    bool taken = window->pass->take ? window->pass->take(pending->entry, answer)
                                    : answer->status == TIMERD_OK;

    (void)td;
    if (!taken && window->status == TIMERD_OK) {
        bool refused = answer->status != TIMERD_OK;

        window->status = refused ? answer->status : TIMERD_CONFLICT;
        window->line = pending->entry->line;
        text_append(&window->message,
                    bytes_of(refused ? answer->message : "its name has just been taken"));
    }
    window->in_flight--;
    free(pending);
}

/* Handles events until few enough requests are unanswered. Returns 0, or the library's error. */
static int wait_for_answers(timerd *td, const struct window *window, size_t most_in_flight)
{
    while (window->in_flight > most_in_flight) {
        int error = timerd_run(td, TIMERD_FOREVER);

        if (error < 0 && error != -EINTR)
            return error;
    }
    return 0;
}

/* Makes the entry's request, after waiting for room. Returns 0, or the library's error. */
static int ask(timerd *td, struct window *window, struct entry *entry)
{
    timerd_request request =
        window->in_flight < WINDOW_REQUESTS ? window->pass->ask(td, entry) : -ENOBUFS;

    while (request == -ENOBUFS && window->in_flight > 0) {
        int error = wait_for_answers(td, window, window->in_flight / 2);

        if (error < 0 || window->status != TIMERD_OK)
            return error;
        request = window->pass->ask(td, entry);
    }
    if (request <= 0)
        return (int)request;

    struct pending *pending = must_have(malloc(sizeof *pending));

    *pending = (struct pending){window, entry};
    window->in_flight++;
    timerd_then(td, request, on_answer, pending);
    return 0;
}

static enum exit_code explain_refusal(struct cli *cli, const struct window *window,
                                      const char *source)
{
    char line[32] = "";

    /* A timer that is being pruned is on no line of the input. */
    if (window->line)
        snprintf(line, sizeof line, ":%" PRIu64, window->line);

    enum exit_code code =
        cli_refuse(cli, window->status, "%s%s: %s; the import stopped there, and can be run again",
                   window->line ? source : window->pass->doing, line, window->message.data);

    return cli->link_status == TIMERD_UNAVAILABLE ? EXIT_UNREACHED : code;
}

enum exit_code pass_run(struct importer *importer, const struct pass *pass, struct entries *entries)
{
    struct cli *cli = importer->cli;
    struct window window = {.pass = pass};
    enum exit_code code = EXIT_OK;
    int error = 0;

    for (size_t i = 0; i < entries->count && error == 0 && window.status == TIMERD_OK; i++) {
        error = entries->at[i].skipped ? 0 : ask(cli->td, &window, &entries->at[i]);
        progress_show(&importer->progress, "%s: %zu of %zu", pass->doing, i, entries->count);
    }

    /* This fails only once the link is gone for good, and then every request has completed. */
    int last_error = wait_for_answers(cli->td, &window, 0);

    progress_clear();
    if (window.status != TIMERD_OK)
        code = explain_refusal(cli, &window, importer->input.source);
    else if (error < 0 || last_error < 0)
        code = cli_fail(cli, error < 0 ? error : last_error);
    text_free(&window.message);
    return code;
}
