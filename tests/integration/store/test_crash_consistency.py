"""Kills real daemons and clients at random, and then balances what each of them wrote down.

KILLS and SEED come from the environment; make test-kills has 1,000.
"""

import os
import random
import select
import time
import unittest

from durable import HOUR, StoreTestCase, pipeline, timer_names
from ledger import QUEUE_SETTINGS, Ledger

KILLS = int(os.environ.get("KILLS", 60))
SEED = int(os.environ.get("SEED", 1))
ROLES = {"ann": "game", "bob": "game", "eve": "survivor", "w1": "worker", "w2": "worker"}
GAMES = ["ann", "bob", "eve"]
# So that a compaction takes long enough to be killed in.
BALLAST = {f"ballast/{i}" for i in range(10000)}


class CrashConsistency(StoreTestCase):
    def await_a_moment(self, chance):
        """Returns whether it is just after a game has begun a group cancel."""
        outputs = [self.ledger.running[name].stdout for name in GAMES]
        for output in select.select(outputs, [], [], 0)[0]:
            output.read(4096)
        at_cancel = chance.random() < 0.3 and bool(select.select(outputs, [], [], 1)[0])
        time.sleep(chance.uniform(0, 0.002 if at_cancel else 0.2))
        return at_cancel

    def was_compacting(self):
        """Only a compaction writes the ballast again."""
        counts = [body.count(b"ballast/") for _, body in self.stored_batches()]
        return counts[-1] > 0 and sum(counts) % len(BALLAST) != 0

    def wreak_havoc(self):
        chance = random.Random(SEED)
        daemons = in_cancel = in_compaction = 0
        for _ in range(KILLS):
            at_cancel = self.await_a_moment(chance)
            if chance.random() < 0.6:
                self.kill()
                in_compaction += self.was_compacting()
                self.start()
                daemons += 1
                in_cancel += at_cancel
            else:
                victim = chance.choice([name for name in ROLES if ROLES[name] != "survivor"])
                self.ledger.end(victim)
                self.ledger.launch(victim, self.daemon)
        print(f"seed {SEED}: {KILLS} kills, {daemons} of the daemon")
        print(f"of those, {in_cancel} came at a group cancel, and {in_compaction} in a compaction")

    def test_it_balances(self):
        self.ledger = Ledger(self, self.daemon.folder, ROLES)
        self.start()
        client = self.client()
        client.call(queue_set=QUEUE_SETTINGS)
        pipeline(client, [dict(set=dict(name=name.encode(), delay=99 * HOUR, queue=b"never")) for name in BALLAST])
        for name in ROLES:
            self.ledger.launch(name, self.daemon)
        self.wreak_havoc()

        self.ledger.finish(self.shell())
        self.crash()
        self.assertEqual(timer_names(self.client()), BALLAST)
        print(f"{self.ledger.balance()} tasks balance")


if __name__ == "__main__":
    unittest.main()
