"""Balances the ledgers of several spaces, while a fleet's daemons are killed, frozen and drained and its links are cut.

Each space has a guest and a worker on every host, and most have a zone, which is their owner. The faults come in
storms of several that overlap, and some storms bring a rival zone on another host. After each storm all is mended, and
every player must be served again. No check depends on how long anything takes.

FAULTS and SEED come from the environment; make test-faults has 1,000. The seed decides the faults and their times.
"""

import os
import random
import re
import shutil
import signal
import tempfile
import time
import unittest
from collections import Counter, defaultdict, namedtuple
from contextlib import contextmanager
from itertools import combinations, count, islice
from pathlib import Path

from hosts import FleetTestCase, wait_until
from ledger import ACTIONS, QUEUE_SETTINGS, REWARD, Ledger
from pyclient import pb

FAULTS = int(os.environ.get("FAULTS", 20))
SEED = int(os.environ.get("SEED", 1))
HOSTS = 3
FAULTS_PER_STORM = 5
SPARE_FAULTS = 60  # for a run in which the faults have not yet had each of their effects
RIVAL_CHANCE = 0.15  # for each zone in each storm
SETTINGS = "space_lease = 1s\nrelease_after = never"
BRIEF, LONG = (0.02, 0.5), (1.4, 2.2)  # seconds: shorter and longer than a lease
ZONES = ["ann", "bob"]  # while one of them owns the space, the other is the rival
GUESTS = [f"guest-{index}" for index in range(HOSTS)]
WORKERS = [f"worker-{index}" for index in range(HOSTS)]
TAKEN_FOR_GUESTS, YIELDED = "serving the space '{}' for guests", "yielding the space '{}'"

# The time for which one life of a zone was served.
Reign = namedtuple("Reign", "machine first_answer_ns last_request_ns")


class Machine:
    """A host, and the faults that it can have. Each fault lasts as long as its `with` block."""

    def __init__(self, host, log_path):
        self.host, self.log_path = host, log_path
        self.pids = {host.pid()}
        log_path.touch()

    def close(self):
        if self.host.is_started():
            self.host.send_signal(signal.SIGCONT)
            self.stop(signal.SIGTERM)

    def log(self):
        """Of all its lives."""
        return self.log_path.read_text() + (self.host.log() if self.host.is_started() else "")

    def run(self, *arguments):
        """On a busy machine a lease may run out in the middle of a drain, which then has to be repeated."""
        wait_until(lambda: self.host.timerctl(*arguments).returncode == 0, f"timerctl {arguments} succeeds")

    def stop(self, how):
        status = self.host.stop(how)
        with open(self.log_path, "a") as log:
            log.write(self.host.log())
        assert status == (-how if how == signal.SIGKILL else 0), f"timerd ended with {status}:\n{self.host.log()}"

    @contextmanager
    def stopped(self, how):
        self.stop(how)
        yield
        self.host.boot()
        self.pids.add(self.host.pid())

    @contextmanager
    def frozen(self):
        self.host.send_signal(signal.SIGSTOP)
        yield
        self.host.send_signal(signal.SIGCONT)

    @contextmanager
    def drained(self):
        self.run("drain")
        yield
        self.run("drain", "--undo")

    @contextmanager
    def cut_off(self, replies_only, for_good):
        self.host.cable.cut(replies_only)
        yield
        self.host.cable.mend(only_for_new=for_good)


# Each kind of fault, with the part of a machine that it occupies, how long it lasts, and how it is made.
KINDS = {
    "brief kills": ("daemon", BRIEF, lambda machine: machine.stopped(signal.SIGKILL)),
    "long kills": ("daemon", LONG, lambda machine: machine.stopped(signal.SIGKILL)),
    "restarts": ("daemon", BRIEF, lambda machine: machine.stopped(signal.SIGTERM)),
    "brief freezes": ("daemon", BRIEF, Machine.frozen),
    "long freezes": ("daemon", LONG, Machine.frozen),
    "drains": ("daemon", BRIEF, Machine.drained),
    "cuts that end in late delivery": ("cable", LONG, lambda machine: machine.cut_off(False, False)),
    "cuts for good": ("cable", BRIEF, lambda machine: machine.cut_off(False, True)),
    "cuts of the replies": ("cable", BRIEF, lambda machine: machine.cut_off(True, True)),
}


def plan_storms(chance):
    """Yields lists of faults as (start, end, kind, machine's index). The kinds take turns, in a random order."""
    kinds = (kind for _ in count() for kind in chance.sample(list(KINDS), len(KINDS)))
    while True:
        storm, free_from = [], defaultdict(float)
        for kind in islice(kinds, FAULTS_PER_STORM):
            part, seconds, _ = KINDS[kind]
            index = chance.randrange(HOSTS)
            start = free_from[part, index] + chance.uniform(0.001, 0.4)
            free_from[part, index] = start + chance.uniform(*seconds)
            storm.append((start, free_from[part, index], kind, index))
        yield storm


class Space:
    """A space's players. It knows where its zones run, and when each life of a zone was served."""

    def __init__(self, test, name, has_zone):
        self.test, self.name, self.zones = test, name, ZONES if has_zone else []
        roles = {**dict.fromkeys(self.zones, "zone"), **dict.fromkeys(GUESTS, "survivor")}
        (test.folder / name).mkdir()
        self.ledger = Ledger(test, test.folder / name, {**roles, **dict.fromkeys(WORKERS, "worker")}, name, 20, 250)
        self.lives = {}  # for each running zone: its machine, and how many probes its earlier lives had
        self.reigns = []  # of the lives that have ended
        with test.patient_client(test.machines[0].host, space=name.encode(), guest=True) as client:
            client.call(queue_set=QUEUE_SETTINGS)
        for machine, *names in zip(test.machines, GUESTS, WORKERS):
            for player in names:
                self.ledger.launch(player, machine.host, guest=True)

    def start_zone(self, machine):
        zone = next(zone for zone in self.zones if zone not in self.lives)
        self.lives[zone] = machine, len(self.ledger.lines(zone, "served"))
        self.ledger.launch(zone, machine.host)

    def home(self):
        """The machine of its only zone."""
        ((machine, _),) = self.lives.values()
        return machine

    def end_zone(self, zone):
        self.ledger.end(zone)
        if reign := self.reign(zone):
            self.reigns.append(reign)
        del self.lives[zone]

    def reign(self, zone):
        machine, earlier = self.lives[zone]
        probes = self.ledger.lines(zone, "served")
        return Reign(machine, int(probes[earlier][1]), int(probes[-1][0])) if len(probes) > earlier else None

    def check_one_owner(self):
        """Two hosts have served the space at once if each got a request after the other had answered one."""
        for one, other in combinations([*self.reigns, *filter(None, map(self.reign, self.lives))], 2):
            if one.last_request_ns > other.first_answer_ns and other.last_request_ns > one.first_answer_ns:
                self.test.assertTrue(one.machine is other.machine, f"{self.name} had two owners")

    def note_losses(self, may_lose):
        """Ends the zones that have lost the space, which only those on the machines in `may_lose` may have."""
        self.check_one_owner()
        for zone, (machine, _) in list(self.lives.items()):
            if (status := self.ledger.running[zone].poll()) is not None:
                self.test.assertEqual(status, pb.SPACE_LOST)
                self.test.assertTrue(machine in may_lose, f"{self.name} was lost with no rival and no drain")
                self.test.counts["zones that lost to a rival or a drain"] += 1
                self.end_zone(zone)

    def await_one_owner(self, may_lose, refuge):
        """Leaves one zone, which is served. If none is left, a new one starts on `refuge`."""
        since_ns = time.monotonic_ns()

        def is_settled():
            self.note_losses(may_lose)
            if not self.lives:
                self.start_zone(refuge)
            # A zone whose rival has won must learn that by itself.
            reigns = list(filter(None, map(self.reign, self.lives)))
            return len(reigns) == 1 and reigns[0].last_request_ns > since_ns

        wait_until(is_settled, f"{self.name} has one owner")
        if len(self.lives) > 1:
            rival, (machine, _) = list(self.lives.items())[-1]
            self.end_zone(rival)
            # A daemon makes its queries in order, so after this one no claim for the rival is under way.
            machine.run("space", "ls")
            self.await_one_owner(may_lose, refuge)

    def answers(self, guest):
        return len(self.ledger.lines(guest, "answer"))

    def count_in_logs(self, pattern):
        return sum(len(re.findall(pattern.format(self.name), machine.log())) for machine in self.test.machines)

    def count_requests(self, counts):
        for guest, machine in zip(GUESTS, self.test.machines):
            for connection in (self.ledger.folder / guest).read_text().split("\nup ")[1:]:
                client_id = int(connection.split(maxsplit=1)[0])
                answers = re.findall(r"\nanswer (\d+) \d+ (\d+)", connection)
                pushes = [int(id_) for number, id_ in answers if int(number) % ACTIONS in range(REWARD, REWARD + 3)]
                unanswered = re.search(r"\ndown (\d+)", connection)
                counts["resent requests"] += int(unanswered[1]) if unanswered else 0
                # Ids rise, so a task that is older than the connection was pushed on an earlier one.
                counts["resent pushes that had been applied"] += sum(task < client_id for task in pushes)
                daemon = re.search(r"\ndaemon (\d+)", connection)
                counts["relayed requests"] += len(answers) if daemon and int(daemon[1]) not in machine.pids else 0


class Fleet(FleetTestCase):
    def setUp(self):
        super().setUp()
        self.folder = Path(tempfile.mkdtemp(prefix="timerd-ledger-"))
        print(f"seed {SEED}; if this fails, the ledgers and the logs stay in {self.folder}")
        self.counts = Counter(dict.fromkeys(KINDS, 0))
        self.comebacks = 0
        self.machines = []
        for index in range(HOSTS):
            self.machines.append(Machine(self.host_with_port(SETTINGS, with_cable=True), self.folder / f"log-{index}"))
            self.addCleanup(self.machines[-1].close)
        self.zoned = [Space(self, f"zone-{index}", has_zone=True) for index in range(HOSTS)]
        self.spaces = [*self.zoned, Space(self, "mail", has_zone=False)]
        for space, machine in zip(self.zoned, self.machines):
            space.await_one_owner([], machine)

    def play(self, storm):
        steps = []
        for start, end, kind, index in storm:
            fault = KINDS[kind][2](self.machines[index])
            steps += [(start, fault.__enter__), (end, lambda fault=fault: fault.__exit__(None, None, None))]
            self.counts[kind] += 1
        reached = 0
        for seconds, step in sorted(steps, key=lambda step: step[0]):
            time.sleep(seconds - reached)
            reached = seconds
            step()

    def weather(self, storm, chance):
        drained = [self.machines[index] for _, _, kind, index in storm if kind == "drains"]
        frozen = [self.machines[index] for _, _, kind, index in storm if kind == "long freezes"]
        # Two owners are likeliest when a daemon thaws, so its zones get a rival more often than not.
        contested = [space for space in self.zoned
                     if chance.random() < (1 - RIVAL_CHANCE if space.home() in frozen else RIVAL_CHANCE)]
        before = {space: (dict(space.lives), space.count_in_logs(TAKEN_FOR_GUESTS)) for space in self.zoned}
        for space in contested:
            space.start_zone(chance.choice([machine for machine in self.machines if machine is not space.home()]))
            self.counts["rivals"] += 1
        self.play(storm)
        answers = {(space, guest): space.answers(guest) for space in self.spaces for guest in GUESTS}
        for space in self.zoned:
            space.await_one_owner(self.machines if space in contested else drained, chance.choice(self.machines))
            lives, takes = before[space]
            if space.lives == lives and space.count_in_logs(TAKEN_FOR_GUESTS) > takes:
                self.comebacks += 1
        for (space, guest), earlier in answers.items():
            wait_until(lambda: space.answers(guest) > earlier, f"{guest} of {space.name} is served")
        for space in self.spaces:
            space.ledger.check_errors()

    def effects(self):
        """Counts what the faults have led to. A run in which any of it never happened would prove little."""
        counts = Counter({"zones that got their space back from guests": self.comebacks})
        for space in self.spaces:
            counts["takes for guests"] += space.count_in_logs(TAKEN_FOR_GUESTS)
            counts["yields"] += space.count_in_logs(YIELDED)
            space.count_requests(counts)
        return counts

    def test_it_balances(self):
        chance = random.Random(SEED)
        for storms, storm in enumerate(plan_storms(chance), 1):
            self.weather(storm, chance)
            faults = storms * FAULTS_PER_STORM
            if faults >= FAULTS + SPARE_FAULTS or (faults >= FAULTS and all(self.effects().values())):
                break
        for space in self.zoned:
            # The other zone has a round to finish too.
            space.start_zone(space.home())
        for space in self.spaces:
            space.ledger.finish(self.shell(self.machines[0].host, space.name))
            self.counts["tasks that balance"] += space.ledger.balance()
        for machine in self.machines:
            machine.close()
        print(f"{faults} faults")
        for what, number in [*self.counts.items(), *self.effects().items()]:
            print(f"{number:8} {what}")
        self.assertTrue(all(self.effects().values()), "the faults did not hit")
        shutil.rmtree(self.folder)


if __name__ == "__main__":
    unittest.main()
