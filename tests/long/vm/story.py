"""The life of the packages on one machine, from installing to purging: story.py FOLDER

Each chapter starts where the one before it ended. SEED, from the environment, times the power cuts.
"""

import json
import os
import random
import re
import sys
from pathlib import Path

from machine import Machine

CHANCE = random.Random(int(os.environ.get("SEED", 1)))
CONFIG = "/etc/timerd/timerd.conf"
DROP_INS = "/etc/systemd/system/timerd.service.d"
SOCKET_DROP_INS = "/etc/systemd/system/timerd.socket.d"
AS_ZONE = "runuser -u zone --"
POWER_CUTS = 5


def expect(actual, wanted):
    assert actual == wanted, f"wanted {wanted!r}, and got {actual!r}"


def expect_in(text, *parts):
    for part in parts:
        assert part in text, f"wanted {part!r} in:\n{text}"


def rows(vm, command):
    return [json.loads(line) for line in vm.ask(command).splitlines()]


def unit_property(vm, name, unit="timerd"):
    return vm.ask(f"systemctl show --value -p {name} {unit}")


def reconfigure(vm, text, *drop_ins, status=0):
    vm.show(f"printf '{text}' >{CONFIG}")
    vm.ask(f"rm -rf {DROP_INS} && mkdir {DROP_INS}")
    for name in drop_ins:
        vm.show(f"ln -s /usr/share/timerd/drop-ins/{name}.conf {DROP_INS}")
    vm.show("systemctl daemon-reload && systemctl restart timerd", status)


def installing_opens_the_socket_and_a_client_starts_the_daemon(vm):
    vm.show("dpkg -i /srv/first/*.deb")
    expect(vm.show("systemctl show --value -p ActiveState timerd.socket timerd.service").split(),
           ["active", "inactive"])
    vm.show("timerctl set city/7/barracks --in 30d --queue builds")
    expect_in(vm.show("systemctl status timerd"), "active (running)", 'Status: "Serving', "store in /var/lib/timerd")
    vm.wait_until("systemctl show -p StatusText timerd | grep 'timers: 1,'")
    expect(vm.show("stat -c '%A %U:%G' /run/timerd/timerd.sock /var/lib/timerd").split(),
           ["srw-rw----", "timerd:timerd", "drwx------", "timerd:timerd"])
    vm.show("systemd-analyze security --threshold=10 timerd | tail -n 1")


def only_the_group_gets_in(vm):
    vm.show("useradd -m zone")
    expect_in(vm.show(f"{AS_ZONE} timerctl ls", 5), "Permission denied")
    vm.show("usermod -aG timerd zone")
    expect_in(vm.show(f"{AS_ZONE} timerctl ls"), "city/7/barracks")


def a_reload_takes_good_settings_and_refuses_bad_ones(vm):
    pid = unit_property(vm, "MainPID")
    vm.show(f"printf '[space vault]\\nread_users = zone\\n' >{CONFIG} && systemctl reload timerd")
    vm.wait_until("journalctl -u timerd | grep 'reloaded on SIGHUP'")
    vm.show(f"echo 'timers = many' >>{CONFIG} && systemctl reload timerd", 1)
    vm.wait_until("journalctl -t timerd -p err | grep many")
    errors = vm.show("journalctl -t timerd -p err -o cat")
    assert "listening" not in errors, "information was logged as an error"
    expect_in(vm.show(f"{AS_ZONE} timerctl --space vault task push loot", 1), "denied")
    expect(unit_property(vm, "MainPID"), pid)
    vm.ask(f"cp /usr/share/timerd/timerd.conf {CONFIG}")


def with_clients_running(vm, *disruptions):
    """Each disruption must replace the daemon. A game and a worker must not notice."""
    def await_work():
        count = int(vm.ask("wc -l </tmp/rewarded"))
        vm.wait_until(f"[ $(wc -l </tmp/rewarded) -ge {count + 15} ]")

    vm.ask(f"rm -f /tmp/enough /tmp/rewarded && {AS_ZONE} touch /tmp/rewarded")
    for role in ("worker", "game"):
        vm.show(f"systemd-run --quiet --uid zone --unit {role} --remain-after-exit /srv/load.sh {role}")
    await_work()
    for disrupt in disruptions:
        pid = unit_property(vm, "MainPID")
        disrupt()
        vm.wait_until(f"systemctl show --value -p MainPID timerd | grep -vx -e 0 -e {pid}")
        await_work()
    vm.ask("touch /tmp/enough")
    vm.wait_until("systemctl show -p SubState game | grep -v running")
    expect([unit_property(vm, "SubState", role) for role in ("game", "worker")], ["exited", "running"])
    vm.ask("systemctl stop game worker")
    balance(rows(vm, "cat /tmp/game.jsonl"), [int(line) for line in vm.ask("cat /tmp/rewarded").split()])


def balance(game, rewarded):
    answers = [row["status"] for row in game if "status" in row]
    pushes = len(answers) - 3  # see play() in load.sh
    fires = [row for row in game if row.get("event") == "fire"]
    periods = [n for fire in fires for n in range(fire["n"] - fire["missed"], fire["n"] + 1)]
    expect(set(answers), {"ok"})
    expect(rewarded, list(range(1, pushes + 1)))
    expect(len({fire["id"] for fire in fires}), 1)
    expect(periods, list(range(1, len(periods) + 1)))
    print(f"{pushes} tasks were pushed, and each was done once, in order.")
    print(f"The game's own timer kept its id, and accounted for each of its {len(periods)} periods once.")


def restarts_lose_nothing(vm):
    with_clients_running(vm, *[lambda: vm.show("systemctl restart timerd")] * 3)


def an_upgrade_loses_nothing(vm):
    opened = unit_property(vm, "InvocationID", "timerd.socket")
    vm.ask(f"echo '# ours' >>{CONFIG}")
    with_clients_running(vm, lambda: vm.show("dpkg -i /srv/next/*.deb"))
    expect_in(vm.show("dpkg-query -W timerd"), "+next")
    expect(unit_property(vm, "InvocationID", "timerd.socket"), opened)
    expect(vm.ask(f"tail -n 1 {CONFIG}"), "# ours")
    expect_in(vm.show("timerctl ls"), "city/7/barracks")


def the_watchdog_replaces_a_daemon_that_hangs(vm):
    pid = unit_property(vm, "MainPID")
    vm.show("sleep 40")
    expect(unit_property(vm, "MainPID"), pid)
    print("An idle daemon was left alone.")
    with_clients_running(vm, lambda: vm.show("systemctl kill --signal STOP timerd"))
    expect_in(vm.show("journalctl -u timerd -o cat | grep -i watchdog"), "Watchdog timeout")


def a_step_of_the_date_moves_only_dated_timers(vm):
    def hours_left(name):
        return round(rows(vm, f"timerctl --json show {name}")[0]["left_ns"] / 3600e9)

    vm.show("timerctl set sale/opens --at $(date -d '+2 hours' -Is) --queue sales")
    vm.show("timerctl set sale/closes --at $(date -d '+5 hours' -Is) --queue sales")
    vm.show("timerctl set cooldown --in 2h --queue sales")
    vm.show("date -s '+3 hours'")
    # No client wakes the daemon before this.
    vm.wait_until("systemctl show -p StatusText timerd | grep 'tasks: 1$'")
    expect_in(vm.show("timerctl history sale/opens"), "fired")
    vm.show("timerctl ls")
    expect([hours_left("sale/closes"), hours_left("cooldown")], [2, 2])
    vm.show("date -s '-3 hours'")
    vm.show("timerctl ls")
    expect([hours_left("sale/closes"), hours_left("cooldown")], [5, 2])
    expect(vm.ask("timerctl --json task ls sales | grep -c task"), "1")


def a_drop_in_opens_the_metrics_port(vm):
    reconfigure(vm, "[daemon]\\nmetrics = 9464\\n", status=1)
    expect_in(vm.show("systemctl stop timerd && journalctl -t timerd -p err -n 1 -o cat"), "9464")
    reconfigure(vm, "[daemon]\\nmetrics = 9464\\n", "metrics")
    vm.show("curl -sS http://127.0.0.1:9464/metrics | grep ^timerd_timers")
    reconfigure(vm, "")


def a_drop_in_lets_it_use_postgresql(vm):
    vm.show("systemctl start postgresql@$(ls /etc/postgresql)-main")
    vm.show("""cd / && runuser -u postgres -- psql -q -c "CREATE USER timerd PASSWORD 'secret'" """
            "-c 'CREATE DATABASE timerd OWNER timerd'")
    vm.show("echo '*:*:*:timerd:secret' | install -o timerd -m 600 /dev/stdin /etc/timerd/pgpass")
    reconfigure(vm, "[daemon]\\nstore = postgresql://timerd@localhost/timerd?connect_timeout=120\\nspace_lease = 5m\\n",
                "postgresql")
    vm.show("timerctl set city/9/barracks --in 30d --queue builds && systemctl restart timerd")
    expect([row["timer"] for row in rows(vm, "timerctl --json ls")], ["city/9/barracks"])
    expect_in(vm.show("timerctl status"), "postgresql://")
    vm.show("systemd-analyze security --threshold=15 timerd | tail -n 1")
    reconfigure(vm, "")
    vm.show("systemctl stop 'postgresql@*'")


def use_the_port(vm, url):
    """Sets a timer through a second daemon, whose upstream is the service."""
    vm.show(f"systemd-run --unit relay -E TIMERD_URL='{url}' timerd --upstream --socket /run/relay.sock")
    vm.wait_until("timerctl --socket /run/relay.sock set far --in 1h --queue q")
    expect_in(vm.show("timerctl history far && timerctl cancel far && systemctl stop relay"), "shop")


def make_token(vm, *arguments):
    """Returns a URL, and the sections that let it use the default space."""
    made = vm.ask(f"TIMERD_ADVERTISE=127.0.0.1:7439 timerd --make-token shop {' '.join(arguments)}")
    sections = f"[token shop]\\n{re.search('sha256 = .*', made)[0]}\\n[space default]\\ntokens = shop\\n"
    return re.search(r"timerds://\S+", made)[0], sections


def drop_ins_open_the_tls_port(vm):
    url, sections = make_token(vm)
    reconfigure(vm, f"[daemon]\\nlisten = 7439\\n{sections}", status=1)
    expect_in(vm.show("systemctl stop timerd && journalctl -t timerd -p err -n 1 -o cat"), "listen.conf")
    reconfigure(vm, f"[daemon]\\nlisten = 7439\\n{sections}", "listen")
    use_the_port(vm, url)
    reconfigure(vm, sections)
    vm.show(f"mkdir {SOCKET_DROP_INS} && cp /usr/share/timerd/drop-ins/port.conf {SOCKET_DROP_INS}")
    vm.show("systemctl daemon-reload && systemctl stop timerd && systemctl restart timerd.socket")
    use_the_port(vm, url)
    vm.show("systemd-analyze security --threshold=10 timerd | tail -n 1")
    vm.show(f"rm -r {SOCKET_DROP_INS}")
    vm.show("systemctl daemon-reload && systemctl stop timerd && systemctl restart timerd.socket")
    reconfigure(vm, "")


def a_drop_in_gives_it_an_upstream(vm):
    place = "--socket /run/far.sock --store /srv/far --listen 7439"
    url, sections = make_token(vm, place)
    vm.show(f"printf '{sections}' >/srv/far.conf && systemd-run --unit far timerd {place} --config /srv/far.conf")
    vm.show(f"echo 'TIMERD_UPSTREAM={url}' | install -m 600 /dev/stdin /etc/timerd/upstream.env")
    reconfigure(vm, "", "upstream")
    vm.wait_until(f"{AS_ZONE} timerctl set near --in 1h --queue q")
    expect_in(vm.show("systemctl reload timerd && timerctl --socket /run/far.sock ls"), "near")
    reconfigure(vm, "")
    vm.show("systemctl stop far && rm /etc/timerd/upstream.env")


def a_user_has_a_daemon_of_their_own(vm):
    as_user = f"{AS_ZONE} env XDG_RUNTIME_DIR=/run/user/$(id -u zone)"
    vm.show("loginctl enable-linger zone && systemctl start user@$(id -u zone)")
    expect_in(vm.ask(f"{as_user} timerctl status"), "/var/lib/timerd")
    vm.show(f"{as_user} systemctl --user enable --now timerd.socket")
    expect_in(vm.show(f"{as_user} timerctl status"), "/home/zone/.local/state/timerd")
    vm.show(f"{as_user} systemctl --user reload timerd")
    vm.show("loginctl disable-linger zone && systemctl stop user@$(id -u zone)")


def a_backup_is_restored(vm):
    vm.show("timerctl backup /var/backups/timerd.db && timerctl cancel city/7/barracks")
    vm.show("systemctl stop timerd.socket timerd.service && mv /var/lib/timerd /var/lib/timerd.old")
    vm.show("install -d -m 700 /var/lib/timerd && cp /var/backups/timerd.db /var/lib/timerd/timerd.db")
    vm.show("timerd --check --store /var/lib/timerd")
    vm.show("systemctl start timerd && timerctl set city/8/barracks --in 30d --queue builds")
    expect_in(vm.show("timerctl ls city/"), "city/7/barracks")


def cut_power_under_load(vm, group):
    """Boots again, and returns the ids that were acknowledged."""
    vm.ask("sync")
    vm.send(f"/srv/load.sh flood {group}")
    answers = [vm.line() for _ in range(CHANCE.randrange(500, 1500))] + vm.cut_power()
    expect([answer for answer in answers if not answer.startswith("ok id=")], [])
    vm.boot()
    return {int(re.match(r"ok id=(\d+)", answer)[1]) for answer in answers}


def stored_ids(vm, group):
    listed = vm.ask(f"{{ timerctl --json ls {group}; timerctl --json task ls {group}; }} | "
                    "sed -En 's/.*\"(id|task)\": ?([0-9]+).*/\\2/p'")
    return {int(line) for line in listed.split()}


def power_cuts_lose_nothing_that_was_acknowledged(vm):
    acknowledged = set()
    for cut in range(1, POWER_CUTS + 1):
        new = cut_power_under_load(vm, f"cut/{cut}")
        expect(new & acknowledged, set())
        acknowledged |= new
        expect(unit_property(vm, "ActiveState"), "active")
        lost = acknowledged - stored_ids(vm, "cut/")
        print(f"Cut {cut}: {len(new)} timers and tasks acknowledged, {len(acknowledged)} in all; {len(lost)} lost.")
        expect(lost, set())


def removing_and_purging_keep_the_data(vm):
    before = stored_ids(vm, "/")
    for action in ("--remove", "--purge"):
        vm.show(f"dpkg {action} timerd")
        expect([unit_property(vm, "ActiveState", unit) for unit in ("timerd.socket", "timerd")], ["inactive"] * 2)
        vm.show("ls -l /var/lib/timerd")
        vm.show("dpkg -i /srv/next/timerd_*.deb")
        expect(stored_ids(vm, "/"), before)
        print(f"All {len(before)} timers and tasks are there.")


def without_syncs_a_power_cut_does_lose_data(vm):
    """So the cuts above were real. Here each sync succeeds without doing anything."""
    vm.show(f"mkdir -p {DROP_INS} && printf '[Service]\\nSystemCallFilter=~fsync:0 fdatasync:0\\n' >{DROP_INS}/no.conf")
    vm.show("systemctl daemon-reload && systemctl restart timerd")
    acknowledged = cut_power_under_load(vm, "unsynced")
    if unit_property(vm, "ActiveState") != "active":
        expect_in(vm.show("journalctl -b -t timerd -p err -n 1 -o cat"), "/var/lib/timerd")
        return
    lost = acknowledged - stored_ids(vm, "unsynced/")
    print(f"{len(acknowledged)} acknowledged; {len(lost)} lost.")
    assert lost, "the power cuts prove nothing"


CHAPTERS = [
    installing_opens_the_socket_and_a_client_starts_the_daemon,
    only_the_group_gets_in,
    a_reload_takes_good_settings_and_refuses_bad_ones,
    restarts_lose_nothing,
    an_upgrade_loses_nothing,
    the_watchdog_replaces_a_daemon_that_hangs,
    a_step_of_the_date_moves_only_dated_timers,
    power_cuts_lose_nothing_that_was_acknowledged,
    removing_and_purging_keep_the_data,
    a_backup_is_restored,
    a_drop_in_opens_the_metrics_port,
    a_drop_in_lets_it_use_postgresql,
    drop_ins_open_the_tls_port,
    a_drop_in_gives_it_an_upstream,
    a_user_has_a_daemon_of_their_own,
    without_syncs_a_power_cut_does_lose_data,
]


def main():
    vm = Machine(Path(sys.argv[1]))
    try:
        vm.boot()
        vm.show("uname -sr && systemctl --version | sed -n 1p")
        for chapter in CHAPTERS:
            print(f"\n######## {chapter.__name__.replace('_', ' ').capitalize()}", flush=True)
            chapter(vm)
    finally:
        vm.cut_power()
    print(f"\nAll {len(CHAPTERS)} chapters passed.")


if __name__ == "__main__":
    main()
