#include "tests/sim/host.h"

#include <stdarg.h>
#include <stdio.h>

#include "client/lib/link/transport.h"
#include "daemon/service/log.h"
#include "tests/sim/sim.h"
#include "tests/sim/wire.h"

static struct moment read_time(void *context)
{
    const struct host *host = context;

    return (struct moment){sim.boottime_ns + host->boottime_lead_ns,
                           sim.date_ns + host->date_lead_ns};
}

void host_start(struct host *host)
{
    service_init(&host->service, (struct time_source){read_time, host, host->boot},
                 (struct hash_key){(uint64_t)roll(INT64_MAX), 1}, (struct process_identity){0});
    host->service.committer.limits = (struct journal_limits){
        .uncommitted_bytes = one_in(2) ? 2048 : 1 << 20,
        .slack_bytes = (size_t)roll(2048) + 256,
        .patience_ns = one_in(2) ? 0 : roll(NS_PER_SECOND),
        .compaction_steps = (int)roll(8) + 1,
    };
    host->frozen_until_ns = 0;
    host->running = true;
}

void host_crash(struct host *host, bool silently)
{
    wires_crash(host, silently);
    service_free(&host->service);
    host->running = false;
}

bool host_is_awake(const struct host *host)
{
    return host->running && sim.boottime_ns >= host->frozen_until_ns;
}

void host_turn(struct host *host)
{
    struct service *service = &host->service;
    struct host *caller = sim.host;

    if (!host_is_awake(host))
        return;
    sim.host = host;
    wires_carry_in(host);
    /* As the real loop, it only has a turn when it has asked for one. */
    if (service_next_turn(service) <= service_now(service).real_ns)
        service_turn(service);
    if (host->run_store)
        host->run_store(host);
    wires_carry_out(host);
    REQUIRE(!service->committer.failure[0], "the store failed: %s", service->committer.failure);
    sim.host = caller;
}

/* ---- In place of the daemon's log, and of what the library asks the system ------------------- */

void log_write(enum log_level level, const char *format, ...)
{
    char line[MESSAGE_SIZE];
    va_list arguments;

    (void)level;
    if (!sim.tracing)
        return;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    trace("%s logs: %s", sim.host->name, line);
}

int64_t system_boottime_ns(void)
{
    return read_time(sim.host).real_ns;
}

int64_t system_date_ns(void)
{
    return read_time(sim.host).wall_ns;
}

void system_random(void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)roll(256);
}

const char *system_program_name(void)
{
    return "sim";
}
