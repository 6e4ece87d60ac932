"""timerctl in a fleet, on a host that does not have the space."""

import json
import os
import signal

from durable import HOUR, MINUTE, durable
from hosts import FleetTestCase


class AnyHost(FleetTestCase):
    def setUp(self):
        super().setUp()
        self.a, self.b = self.host_with_port("space_lease = 4s"), self.host_with_port()
        self.zone = self.client(self.a, name=b"zone")
        self.zone.call(**durable("p/t"))

    def ctl(self, host, *words, code=0):
        ended = host.timerctl(*words)
        self.assertEqual(ended.returncode, code, ended)
        return ended.stdout + ended.stderr

    def rows(self, host, *words):
        return [json.loads(line) for line in self.ctl(host, "--json", *words).splitlines()]

    def test_looking(self):
        for words in [["ls"], ["why", "p/t"], ["history", "p/t"], ["export"], ["--complete", "timerctl show p/"]]:
            self.assertIn("p/t", self.ctl(self.b, *words))
        self.assertIn("zone", self.ctl(self.b, "top", "--count", "1"))
        self.assertEqual({row["client"]: row["guest"] for row in self.rows(self.b, "clients")},
                         dict(zone=False, timerctl=True))

    def test_top_tells_the_equal_pids_of_two_hosts_apart(self):
        relayed = self.client(self.b, name=b"zone", guest=True)
        for number in range(10):
            for client, group in [(self.zone, "both"), (relayed, "both"), (relayed, "far")]:
                client.call(**durable(f"{group}/{number}"))
        (frame,) = self.rows(self.a, "top", "--count", "1", "--interval", "100s")
        (via,) = [row["via"] for row in self.rows(self.a, "clients") if "via" in row]
        self.assertEqual({row["group"]: (row["pid"], row.get("via")) for row in frame["busiest_groups"]},
                         {"p/": (os.getpid(), None), "both/": (None, None), "far/": (os.getpid(), via)})
        self.assertCountEqual([row.get("via") for row in frame["busiest_clients"]], [None, via])
        self.assertIn(f"zone ({os.getpid()}) via ", self.ctl(self.a, "top", "--count", "1", "--interval", "100s"))

    def test_moving_and_importing_between_two_other_hosts(self):
        c = self.host_with_port()
        self.client(c, space=b"far")
        exported = self.b.folder / "export"
        exported.write_text(self.b.timerctl("export").stdout)
        self.ctl(self.b, "move", "p/", "--to", "far")
        self.assertEqual([row["timer"] for row in self.rows(c, "--space", "far", "ls")], ["p/t"])
        self.assertEqual(self.rows(self.a, "ls"), [])
        self.ctl(self.b, "import", str(exported))
        self.assertEqual([row["timer"] for row in self.rows(self.a, "ls")], ["p/t"])

    def test_commands_about_the_daemon_stay_with_it(self):
        (status,) = self.rows(self.b, "status")
        self.assertEqual((status["pid"], status["not_served"]), (self.b.pid(), True))
        self.assertEqual(status["listen"], f"127.0.0.1:{self.b.port}")
        self.assertIn("does not serve", self.ctl(self.b, "space", "release", "default", code=3))
        self.assertIn("is served by", self.ctl(self.b, "space", "rm", "default", "--yes", code=5))

    def test_they_do_so_in_a_shell_too(self):
        shell = self.shell(self.b)
        self.assertEqual([shell.row("status")[key] for key in ("pid", "relays")], [self.b.pid(), 1])
        self.assertEqual(shell.ask("space release default")["status"], "not_found")
        self.assertIn("is served by", shell.ask("space rm default")["message"])
        self.assertEqual(shell.row("ls")["timer"], "p/t")

    def test_a_shell_follows_a_drain_with_its_ephemeral_things(self):
        shell = self.shell(self.a)
        shell.ok("set own --in 1h", "serve work", "drain")
        self.assertEqual([shell.row("status")[key] for key in ("pid", "draining")], [self.a.pid(), True])
        self.assertAlmostEqual(shell.row("show own")["left_ns"], HOUR, delta=10 * MINUTE)
        self.ctl(self.b, "task", "push", "work")
        shell.event("start")
        self.assertIn("draining", self.ctl(self.a, "status", "--check", code=1))
        shell.ok("drain --undo")
        self.assertEqual(self.ctl(self.a, "status", "--check"), "ok\n")

    def test_a_command_waits_for_the_lease_of_a_dead_host(self):
        self.a.stop(signal.SIGKILL)
        self.assertRegex(self.ctl(self.b, "ls"), "(?s)p/t.*waiting for the space: cannot reach")
