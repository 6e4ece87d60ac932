#include "tests/sim/machine.h"

#include "tests/sim/sim.h"
#include "tests/sim/wire.h"

struct machine machine;

static struct service *const service = &machine.host.service;
static struct commit *commit_under_way;
static bool commit_stored;

void machine_pass_time(int64_t ns)
{
    sim.boottime_ns += ns;
    sim.date_ns += ns;
    machine.uptime_ns += machine.host.running ? ns : 0;
}

void machine_step_date(int64_t by_ns)
{
    sim.date_ns += by_ns;
    if (machine.host.running)
        committer_mark_time(service);
}

static void run_disk(struct host *host)
{
    (void)host;
    if (!commit_under_way) {
        commit_under_way = committer_take_commit(service);
        commit_stored = false;
    }
    if (!commit_under_way || machine.disk_stalled || (sim.rough && one_in(2)))
        return;
    if (!commit_stored)
        machine.disk.store.commit(&machine.disk.store, commit_under_way);
    commit_stored = true;
    if (sim.rough && one_in(2))
        return;
    committer_note_outcome(service, commit_under_way);
    commit_under_way = NULL;
}

void machine_crash(void)
{
    if (!machine.host.running)
        return;
    trace("the daemon crashes");
    host_crash(&machine.host, false);
    commit_under_way = NULL;
    sim.crashes++;
}

void machine_start(bool as_after_reboot)
{
    if (machine.host.running || machine.disk.commits_left == 0)
        return;
    trace("the daemon starts%s", as_after_reboot ? " with another boot id" : "");
    machine.host.boot += as_after_reboot;
    sim.downtime_is_guessed |= as_after_reboot;
    host_start(&machine.host);
    REQUIRE(space_load_all(service, &machine.disk.store, "sim"), "the store cannot be loaded: %s",
            service->committer.failure);

    struct commit *first = committer_take_commit(service);

    machine.disk.store.commit(&machine.disk.store, first);
    committer_note_outcome(service, first);
}

void machine_cause_outages(int64_t calm)
{
    if (one_in(calm))
        machine_crash();
    if (one_in(8))
        machine_start(one_in(10));
    if (one_in(calm / 2))
        wires_cut_one();
}

void machine_trouble_disk(int64_t calm)
{
    if (one_in(machine.disk_stalled ? 20 : calm))
        machine.disk_stalled = !machine.disk_stalled;
    if (one_in(machine.disk.commits_left >= 0 ? 60 : 4 * calm))
        machine.disk.commits_left = machine.disk.commits_left >= 0 ? -1 : (int)roll(20);
}

void machine_calm_down(void)
{
    sim.rough = machine.disk_stalled = false;
    machine.disk.commits_left = -1;
    sim.may_block = true;
    machine_start(false);
}

void machine_begin(void)
{
    machine = (struct machine){.host = {"the daemon", .boot = 1, .run_store = run_disk}};
    sim.host = &machine.host;
    disk_init(&machine.disk);
    wires_begin(&machine.host, 1);
}

void machine_end(void)
{
    machine_crash();
    disk_free(&machine.disk);
}
