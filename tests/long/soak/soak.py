"""Keeps a daemon overloaded by a thousand clients, and checks that it stays small, whole and on time."""

from __future__ import annotations

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from harness import DEADLINE_SECONDS, Daemon
from pyclient import Client

MIB = 1 << 20
ADDRESS_SPACE_MAX = 1024 * MIB
DESCRIPTORS_MAX = 1100
IDLE_SECONDS = 10
GROWTH_MAX = 1.10
LATENESS_MARGIN_MS = 10
PROGRAMS = Path(os.environ["TIMERD_BUILD_DIR"], "tests/long/soak")


@dataclass
class Sample:
    resident: int
    descriptors: int
    processor_seconds: float


class Soak:
    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack
        self.passed = True
        self.daemon = Daemon("prlimit")
        stack.callback(self.daemon.close)
        self.daemon.start([
            f"--as={ADDRESS_SPACE_MAX}", f"--nofile={DESCRIPTORS_MAX}", os.environ["TIMERD"],
            "--socket", self.daemon.socket, "--store", str(self.daemon.folder / "store"), "--metrics", "0",
        ])
        self.observer = stack.enter_context(Client(self.daemon.socket))
        self.observer.hello("observer")
        self.proc = Path("/proc", str(self.observer.call(get_status={}).daemon_status.pid))

    def sample(self) -> Sample:
        fields = (self.proc / "stat").read_text().rpartition(")")[2].split()
        return Sample(
            resident=int(fields[21]) * resource.getpagesize(),
            descriptors=len(os.listdir(self.proc / "fd")),
            processor_seconds=(int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"),
        )

    def scrape(self) -> dict[str, float]:
        (port,) = re.findall(r"http://127\.0\.0\.1:(\d+)/metrics", self.daemon.log())
        connection = HTTPConnection("127.0.0.1", int(port), timeout=DEADLINE_SECONDS)
        connection.request("GET", "/metrics")
        with connection.getresponse() as response:
            text = response.read().decode()
        return {name: float(value) for name, value in re.findall(r"^timerd_(\w+) (\S+)$", text, re.M)}

    def start(self, program: str, seconds: int) -> subprocess.Popen[bytes]:
        process = subprocess.Popen([PROGRAMS / program, self.daemon.socket, str(seconds)], stdout=subprocess.PIPE)
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def finish(self, process: subprocess.Popen[bytes]) -> bytes:
        output = process.communicate()[0]
        if process.returncode != 0:
            sys.exit(f"soak: a client failed. The daemon's log ends with:\n{self.daemon.log()[-2000:]}")
        return output

    def lateness_ms(self, probe: subprocess.Popen[bytes]) -> list[float]:
        return sorted(int(line) / 1e6 for line in self.finish(probe).split())

    def follow(self, crowd: subprocess.Popen[bytes], seconds: int) -> list[Sample]:
        """A sample for each second."""
        samples = []
        start = time.monotonic()
        for second in range(1, seconds + 1):
            time.sleep(max(0, start + second - time.monotonic()))
            if crowd.poll() is not None:
                self.finish(crowd)
            samples.append(self.sample())
            if second % max(1, seconds // 15) == 0:
                totals = self.scrape()
                print(f"{second:5} s {samples[-1].resident / MIB:5.0f} MiB", *(
                    f"{totals[name]:7.0f} {name}" for name in ["clients", "spaces", "timers", "tasks"]), flush=True)
        return samples

    def verdict(self, subject: str, holds: bool, figures: str) -> None:
        self.passed &= holds
        print(f"{'ok' if holds else 'FAILED':7}{subject:13}{figures}")

    def check_memory(self, samples: list[Sample]) -> None:
        """The first third is for buffers, the history and the store's cache to fill."""
        third = len(samples) // 3
        middle, last = (median(s.resident for s in part) / MIB for part in [samples[third:-third], samples[-third:]])
        self.verdict("memory", last <= middle * GROWTH_MAX,
                     f"median {middle:.0f} MiB in the second third and {last:.0f} in the last; "
                     f"peak {max(s.resident for s in samples) / MIB:.0f}")

    def check_leftovers(self, before: Sample, samples: list[Sample]) -> None:
        for row in self.observer.call(list_spaces={}).page.spaces:
            with Client(self.daemon.socket) as client:
                client.hello(row.name)
                client.call(cancel=dict(name=b"stored/"))  # the durable flooders' last
        deadline = time.monotonic() + 10
        while True:
            after = self.sample()
            totals = self.scrape()
            left = int(totals["clients"] - 1 + totals["timers"] + totals["clocks"] + totals["tasks"])
            if (left == 0 and after.descriptors == before.descriptors) or time.monotonic() > deadline:
                break
            time.sleep(0.1)
        self.verdict("descriptors", after.descriptors == before.descriptors,
                     f"{before.descriptors} before, {max(s.descriptors for s in samples)} at most, "
                     f"{after.descriptors} after")
        self.verdict("leftovers", left == 0, f"{left} clients, timers, clocks and tasks")

    def check_ledger(self, crowd: dict[str, int]) -> None:
        self.verdict("ledger", crowd["done"] > 0 and crowd["owed"] == crowd["wrong"] == 0,
                     "{promised:,} acknowledged = {done:,} done + {withdrawn:,} withdrawn + {unheard:,} cancels "
                     "unheard + {owed:,} lost; {wrong:,} done twice or after a cancel".format(**crowd))

    def check_lateness(self, idle: list[float], loaded: list[float]) -> None:
        idle_p99, loaded_p99 = (sample[len(sample) * 99 // 100] for sample in [idle, loaded])
        self.verdict("lateness", loaded[0] >= 0 and loaded_p99 <= idle_p99 + LATENESS_MARGIN_MS,
                     f"p99 {idle_p99:.2f} ms idle and {loaded_p99:.2f} ms loaded "
                     f"(median {median(loaded):.2f}, worst {loaded[-1]:.1f}, of {len(loaded):,} fires)")

    def run(self, seconds: int) -> None:
        before = self.sample()
        idle = self.lateness_ms(self.start("probe", IDLE_SECONDS))
        crowd, probe = self.start("crowd", seconds), self.start("probe", seconds)
        samples = self.follow(crowd, seconds)
        totals = self.scrape()
        loaded = self.lateness_ms(probe)
        figures = json.loads(self.finish(crowd))
        print(f"\nIn {seconds} s, under limits of {ADDRESS_SPACE_MAX // MIB} MiB and {DESCRIPTORS_MAX} descriptors:")
        print("{visits:,} connections, of which {stalls:,} stalled, {crashes:,} crashed and {drops:,} were dropped"
              .format(**figures))
        print(f"{totals['sets_total'] / seconds:,.0f} sets and {totals['fires_total'] / seconds:,.0f} fires a second, "
              f"on {samples[-1].processor_seconds / seconds:.0%} of a core\n")
        self.check_memory(samples)
        self.check_leftovers(before, samples)
        self.check_ledger(figures)
        self.check_lateness(idle, loaded)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=900, help="of load; at least 60 (default: 900)")
    seconds = parser.parse_args().seconds
    if seconds < 60:
        parser.error("memory takes longer than that to level off")
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with ExitStack() as stack:
        soak = Soak(stack)
        soak.run(seconds)
    return 0 if soak.passed else 1


if __name__ == "__main__":
    sys.exit(main())
