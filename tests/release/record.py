"""Records the build's interfaces and formats in a new folder: record.py FOLDER"""

from __future__ import annotations

import gzip
import json
import os
import re
import select
import signal
import socket
import sqlite3
import sys
import threading
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from cluster import Cluster
from durable import HOUR, SECOND, Shell, pipeline
from harness import Daemon
from pins import UNFINISHED, describe_abi, look, names, output, record_kinds
from pyclient import LENGTH, Client

JOB, SAVED_READING = 16, 17
CROWD = 1000  # more than an operation does in one turn

FURNITURE = """
    clock create g --manual --max-step 1h --scale 1.000001
    clock create g/half --parent g --scale 0.5 --fps 30 --start 5m
    clock create g/stopped --parent g --offline freeze
    clock create g/dated --parent g --start 2030-03-30T00:00Z
    clock create gone --manual
    clock rm gone
    queue set q/ --lease-clock g --lease 1d --backoff 1m --backoff-max 1h --attempts 3
    queue set q/dead --on-dead block --concurrency 1
    queue pause q/paused
    set once --clock g --in 8h --queue q/idle --payload 二级 --priority -3
    set every --clock g --in 1s --every 7s --count 99 --missed all --queue q/idle
    set skips --clock g --every 9s --missed skip --grace 2s --queue q/idle
    set frames --clock g/half --every 45f --queue q/paused
    set fired --clock g --in 1s --queue q/idle
    set daily --clock g/dated --cron '0 4 * * *' --tz Europe/Berlin --queue q/idle
    set at --clock g/dated --at 2031-01-01T00:00Z --queue q/idle
    set own --clock g --in 1h --queue q/idle --paused
    set p/a --clock g --in 1h --queue q/idle --priority 5
    set p/b --clock g --in 1h --queue q/idle
    set cancelled --clock g --in 1h --queue q/idle
    cancel cancelled
    clock tick g 10000001ns --frames 3
    pause p/ --min-priority 1
    pause resumed/
    resume resumed/
    clock advance g 20s
    clock pause g/stopped
    shift once --by -15m --once speed-up
    task push q/sleep --sleep 1h --clock g
    task push q/sleep --barrier
"""
REPORTS = dict(dead="fail {} --final --reason bad", retry="fail {}", done="done {}", held="renew {}")

OWN_THINGS = """
    queue watch q/
    watch mine/
    clock create room --manual --ephemeral
    set mine/a --clock room --every 1s --count 2 --payload p
    set mine/b --clock room --in 5s
    pause mine/ --ephemeral
    resume mine/
    clock scale room 2
    clock tick room 1s
    fire mine/b
    cancel mine/
    cancel missing
    set once --clock g --in 1s --queue q/idle --if-exists fail
    shift once --by -15m --once speed-up
    task push q/self --self
    queue clear q/paused
    why once
    history fired
    ls
    clock ls g/
    pauses
    queue ls
    task ls
    space ls
"""


def furnish(shell: Shell) -> str:
    """Returns the token of the task that is left in hand."""
    shell.ok(*FURNITURE.strip().splitlines())
    for queue, report in REPORTS.items():
        shell.ok(f"serve q/{queue}", f"task push q/{queue} --payload {queue}")
        token = str(shell.event("start")["token"])
        shell.ok("task " + report.format(token))
        shell.events.clear()
    return token


def relay_and_note(listener: socket.socket, daemon_socket: str, lines: list[str]) -> None:
    with listener.accept()[0] as client, socket.socket(socket.AF_UNIX) as daemon:
        daemon.connect(daemon_socket)
        while True:
            source = select.select([daemon, client], [], [])[0][0]
            head = source.recv(LENGTH.size, socket.MSG_WAITALL)
            if not head:
                return
            body = source.recv(*LENGTH.unpack(head), socket.MSG_WAITALL)
            lines.append(f"{'>' if source is client else '<'} {body.hex()}\n")
            (daemon if source is client else client).sendall(head + body)


def record_conversation(folder: Path) -> None:
    lines: list[str] = []
    front = Daemon()
    with Daemon() as daemon, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(front.socket)
        listener.listen()
        relay = threading.Thread(target=relay_and_note, args=(listener, daemon.socket, lines))
        relay.start()
        shell = Shell(front)
        furnish(shell)
        for command in OWN_THINGS.strip().splitlines():
            assert shell.ask(command)["status"] != "invalid", command
        shell.close()
        relay.join()
    front.close()
    (folder / "conversation.txt").write_text("".join(lines))


def run_long_operation(daemon: Daemon, space: str) -> None:
    operations: dict[str, dict[str, Any]] = dict(
        cancel=dict(cancel=dict(name=b"t/")),
        pause=dict(pause=dict(name=b"t/")),
        clear=dict(queue_clear=dict(queue=b"q")),
        remove=dict(clock_remove=dict(name=b"g", force=True)),
        advance=dict(clock_advance=dict(name=b"g", by_ns=HOUR)),
        tick=dict(clock_tick=dict(name=b"g", dt_ns=HOUR)),
        wipe=dict(remove_space={}),
    )
    with Client(daemon.socket) as client, Client(daemon.socket) as other:
        client.call(hello=dict(version=1, space=space.encode(), session=1))  # its answers keep the space stored
        other.hello(space if space == "pause" else "elsewhere")
        client.call(clock_create=dict(name=b"g", manual=True))
        timers = [dict(set=dict(name=b"t/%d" % i, clock=b"g", delay=SECOND, queue=b"q")) for i in range(CROWD)]
        pipeline(client, [dict(push=dict(queue=b"q"))] * CROWD if space == "clear" else timers)
        client.call(ping={})
        other.call(ping={})
        # A clock that changes during a pause gives a SavedReading.
        daemon.send_signal(signal.SIGSTOP)
        operation = client.send(**operations[space])
        change = other.send(clock_scale=dict(name=b"g", scale=2 * 10**6))
        daemon.send_signal(signal.SIGCONT)
        assert client.answer(operation).status == 0, space
        other.answer(change)


def cut_logs_short(path: Path) -> None:
    """As a crash would have, just after the batch in which each operation began."""
    with closing(sqlite3.connect(path)) as db, db:
        for space in UNFINISHED:
            (base,) = db.execute("SELECT id << 42 FROM spaces WHERE name = ?", [space]).fetchone()
            log = db.execute("SELECT id, body FROM batches WHERE id >> 42 = ? ORDER BY id", [base >> 42]).fetchall()
            kind = SAVED_READING if space == "pause" else JOB
            last = next(id_ for id_, body in log if kind in record_kinds(body))
            db.execute("DELETE FROM batches WHERE id > ? AND id >> 42 = ?", [last, base >> 42])
            db.execute("UPDATE spaces SET last = ? WHERE name = ?", [last - base, space])


def dump_from_postgresql(store: Path) -> bytes:
    cluster = Cluster()
    try:
        cluster.start()
        for space in ["default", *UNFINISHED]:
            output(os.environ["TIMERD"], "--move-space", space, "--store", store, "--to", cluster.url)
        # Without the commands that only a recent psql knows.
        return re.sub(r"(?m)^\\(un)?restrict .*\n", "", cluster.dump()).encode()
    finally:
        cluster.close()


def record_stores(folder: Path) -> None:
    def keep(name: str, data: bytes) -> None:
        (folder / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))

    with closing(Daemon()) as daemon:
        store = daemon.folder / "store"
        timerctl = [os.environ["TIMERCTL"], "--socket", daemon.socket]
        daemon.start(["--socket", daemon.socket, "--store", str(store)])
        shell = Shell(daemon)
        token = furnish(shell)
        shell.ok("set far --in 100d --queue q/idle", "set dated --at 2200-01-01T00:00Z --queue q/idle")
        output(*timerctl, "task", "push", "q/idle")  # it says goodbye, which deletes its remembered answers
        with Client(daemon.socket) as client:
            client.call(hello=dict(version=1, session=7))
            pushed = client.call(push=dict(queue=b"q/idle", payload=b"\xff\0")).id
        expected = dict(date_ns=time.time_ns(), token=token, pushed=pushed, rows=look(daemon))
        (folder / "export.jsonl").write_text(output(*timerctl, "export"))
        output(*timerctl, "backup", daemon.folder / "backup.db")
        keep("backup.db", (daemon.folder / "backup.db").read_bytes())
        for space in UNFINISHED:
            run_long_operation(daemon, space)
        daemon.stop()
        shell.close()
        cut_logs_short(store / "timerd.db")
        keep("store.db", (store / "timerd.db").read_bytes())
        keep("postgresql.sql", dump_from_postgresql(store))
    (folder / "expected.json").write_text(json.dumps(expected, indent=0, ensure_ascii=False) + "\n")


def main(folder: Path) -> None:
    folder.mkdir()
    record_stores(folder)
    record_conversation(folder)
    (folder / "names.txt").write_text("".join(f"{name}\n" for name in sorted(names())))
    sample = Path(os.environ["TIMERD_SOURCE_DIR"], "systemd/timerd.conf").read_text().splitlines()
    settings = [line.lstrip("#") for line in sample if line and not line.startswith("# ")]
    (folder / "timerd.conf").write_text("\n".join(settings) + "\n")
    (folder / "x86_64.abi.gz").write_bytes(gzip.compress(describe_abi().encode(), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
