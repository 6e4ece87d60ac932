#include "tests/sim/fleet/operator.h"

#include "tests/sim/fleet/scribe.h"
#include "tests/sim/paths.h"
#include "tests/sim/wire.h"

static struct {
    timerd *td; /* NULL while no command is under way */
    struct host *host;
    enum command command;
    bool answered;
    timerd_status status;
} under_way;

static void on_answer(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td;
    (void)data;
    trace("the operator is answered %s %s", timerd_status_name(answer->status), answer->message);
    under_way.answered = true;
    under_way.status = answer->status;
    path_reach_if(answer->status == TIMERD_OK && under_way.command == RELEASE,
                  PATH_SPACE_IS_RELEASED);
}

void operator_send(struct host *host, enum command command)
{
    static const char *const names[] = {"releases the space at", "drains", "undoes the drain of"};

    if (under_way.td || !host->running)
        return;
    trace("the operator %s %s", names[command], host->name);
    sim.host = under_way.host = host;
    under_way.command = command;
    under_way.answered = false;
    /* If its wire were cut, a command might take effect again after the next one. */
    wires_favour(true);
    REQUIRE(timerd_open(&under_way.td,
                        TIMERD_OPTIONS(.socket = "sim", .only_looks = true, .no_relay = true)) == 0,
            "a handle cannot be opened");
    wires_favour(false);

    timerd *td = under_way.td;

    timerd_then(td,
                command == RELEASE ? timerd_space_release(td) : timerd_drain(td, command == UNDO),
                on_answer, NULL);
}

void operator_run(void)
{
    if (!under_way.td)
        return;
    if (under_way.command != UNDO)
        scribes_excuse_owners(under_way.host);
    sim.host = under_way.host;
    wires_favour(true);
    timerd_dispatch(under_way.td, 64);
    wires_favour(false);
    if (under_way.answered) {
        timerd_close(under_way.td);
        under_way.td = NULL;
    }
}

static void await_answer(void)
{
    for (int64_t end_ns = sim.boottime_ns + 2 * SPACE_LEASE; under_way.td; sim_step())
        REQUIRE(sim.boottime_ns < end_ns, "the operator gets no answer");
}

void operator_do(struct host *host, enum command command)
{
    await_answer();
    operator_send(host, command);
    await_answer();
    REQUIRE(under_way.status == TIMERD_OK, "the operator got %s",
            timerd_status_name(under_way.status));
}
