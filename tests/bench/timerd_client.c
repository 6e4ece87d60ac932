#include "tests/bench/timerd_client.h"

#include <string.h>

static void on_error(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td;
    (void)data;
    give_up("timerd refused a request: %s", answer->message);
}

void daemon_start(struct server *server, const char *setting)
{
    server_start(server,
                 (const char *[]){settings.daemon, "--socket", server->socket, "--store",
                                  server->data, NULL},
                 setting);
}

timerd *daemon_connect(const struct server *server)
{
    timerd *td;

    VERIFY(timerd_open(&td, TIMERD_OPTIONS(.socket = server->socket, .on_error = on_error)) == 0);
    VERIFY(timerd_sync(td, TIMERD_FOREVER) == TIMERD_OK);
    return td;
}

timerd *daemon_fresh(struct server *server)
{
    server_prepare(server);
    daemon_start(server, NULL);
    return daemon_connect(server);
}

void daemon_stop(struct server *server, timerd *td)
{
    VERIFY(timerd_close(td) == 0);
    server_kill(server);
}

timerd_request set_timer(timerd *td, size_t index, const struct load *load)
{
    size_t which = load->order ? load->order[index] : index;

    return timerd_set(td, timer_name(which),
                      TIMERD_TIMER(.clock = load->clock, .in = TIMERD_MILLIS(timer_delay_ms(which)),
                                   .queue = load->durable ? queue_name(which) : NULL,
                                   .payload = PAYLOAD, .on_fire = load->on_fire,
                                   .data = load->data));
}

timerd_request cancel_timer(timerd *td, size_t index, const struct load *load)
{
    return timerd_cancel(td, timer_name(load->order[index]), NULL);
}

timerd_request push_task(timerd *td, size_t index, const struct load *load)
{
    (void)load;
    return timerd_push(td, queue_name(index), TIMERD_PUSH(.payload = PAYLOAD));
}

const timerd_answer *await_ok(timerd *td, timerd_request request)
{
    const timerd_answer *answer;

    if (timerd_wait(td, request, TIMERD_FOREVER, &answer) != TIMERD_OK)
        give_up("a request failed: %s", timerd_last_error(td));
    return answer;
}

void run_until(timerd *td, const size_t *counter, size_t goal)
{
    while (*counter < goal)
        VERIFY(timerd_run(td, TIMERD_MINUTES(1)) == 0);
}

static void count_answer(timerd *td, const timerd_answer *answer, void *data)
{
    if (answer->status != TIMERD_OK)
        on_error(td, answer, data);
    ++*(size_t *)data;
}

double pipeline(timerd *td, request_fn *request, size_t first, size_t count,
                const struct load *load)
{
    int64_t start = now_ns();
    size_t answered = 0;

    for (size_t sent = 0; sent < count;) {
        VERIFY(timerd_then(td, request(td, first + sent, load), count_answer, &answered) > 0);
        if (++sent % (DEPTH / 2) == 0) {
            timerd_flush(td);
            run_until(td, &answered, sent - DEPTH / 2);
        }
    }
    run_until(td, &answered, count);
    return rate_since(start, count);
}

static void copy_status(timerd *td, const timerd_status_row *row, void *data)
{
    (void)td;
    *(timerd_status_row *)data = *row;
}

timerd_status_row daemon_status(timerd *td)
{
    timerd_status_row status = {0};

    await_ok(td, timerd_show_status(td, copy_status, &status));
    return status;
}

void round_trip(void *td)
{
    await_ok(td, timerd_set(td, "ping", TIMERD_TIMER(.in = TIMERD_HOURS(1))));
}

void count_fire(timerd *td, const timerd_fire *fire, void *data)
{
    (void)td;
    VERIFY(strcmp(fire->payload, PAYLOAD) == 0);
    ++*(size_t *)data;
}

void count_task(timerd *td, const timerd_task *task, void *data)
{
    (void)td;
    VERIFY(strcmp(task->payload, PAYLOAD) == 0);
    ++*(size_t *)data;
}
