"""The shell commands of docs/recipes.md do what it says. Its Lua is run by tests/integration/lua/test_recipes.lua."""

import json
import os
import re
import subprocess
from pathlib import Path

from harness import DEADLINE_SECONDS, DaemonTestCase

PAGE = (Path(os.environ["TIMERD_SOURCE_DIR"]) / "docs/recipes.md").read_text()
HOUR = 3600 * 10**9


def commands(title):
    section = PAGE.split(f"\n## {title}\n")[1].split("\n## ")[0]
    return re.findall(r"(?ms)^```sh\n(.*?)^```", section)


class Recipes(DaemonTestCase):
    def shell(self, script, **variables):
        path = os.pathsep.join([str(Path(os.environ["TIMERCTL"]).parent), os.environ["PATH"]])
        ended = subprocess.run(["sh", "-ec", script], env={**self.daemon.environment(), "PATH": path, **variables},
                               cwd=self.daemon.folder, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                               timeout=DEADLINE_SECONDS)
        self.assertEqual(ended.returncode, 0, f"{script}\n{ended.stdout}{ended.stderr}")
        return ended.stdout

    def rows(self, command, space="default"):
        return [json.loads(line) for line in self.shell(f"timerctl --json --space {space} {command}").splitlines()]

    def hours_left(self, space="default"):
        return {row["timer"]: row["left_ns"] / HOUR for row in self.rows("ls", space) if "timer" in row}

    def open_zone(self, space, hours):
        """Player 42 has an upgrade that takes `hours`, and a reset. It is 00:00 on the clock qa."""
        self.shell(f"""
            timerctl clock create qa --manual --start 2027-03-15T00:00Z
            timerctl clock create world --parent qa
            timerctl clock create player/42/work --parent world
            timerctl set player/42/barracks --in {hours}h --clock player/42/work --queue builds/42
            timerctl set player/42/reset --cron '0 4 * * *' --clock qa --queue resets/42
            """, TIMERD_SPACE=space)

    def test_the_siege_keeps_its_hour_and_ends_with_the_season(self):
        (siege,) = commands("Regional resets")
        self.shell("timerctl clock create qa --manual --start 2027-03-15T00:00Z")
        self.shell(siege * 2, TIMERD_CLOCK="qa")
        self.assertEqual(self.hours_left(), {"events/eu/siege": 5 * 24 + 19})
        self.shell("timerctl clock advance qa 6d")
        self.assertEqual(self.hours_left(), {"events/eu/siege": 13 * 24 + 18})
        self.shell("timerctl clock advance qa 365d")
        siege = self.rows("show events/eu/siege")[0]
        self.assertEqual((siege["state"], siege["n"]), ("firing", 8))

    def test_a_zone_that_opens_in_the_season_waits_for_the_next_siege(self):
        (siege,) = commands("Regional resets")
        self.shell(f"timerctl clock create qa --manual --start 2027-03-25T00:00Z\n{siege}timerctl clock advance qa 1h",
                   TIMERD_CLOCK="qa")
        self.assertEqual([row for row in self.rows("task ls") if "task" in row], [])
        self.assertEqual(self.hours_left(), {"events/eu/siege": 9 * 24 + 17})

    def test_maintenance_costs_no_time_and_leaves_the_reset(self):
        pausing, shifting = commands("A maintenance window")
        self.open_zone("default", 1)
        program = self.daemon.folder / "do-maintenance"
        program.write_text("#!/bin/sh\ntimerctl clock advance qa 3h\n")
        program.chmod(0o755)
        self.shell(pausing)
        self.assertEqual(self.hours_left(), {"player/42/barracks": 1, "player/42/reset": 1})
        self.shell("""timerctl set realm/truce --in 1h --clock qa --queue events
                      timerctl set realm/reset --cron '0 4 * * *' --clock qa --queue events""" + "\n" + shifting * 2)
        self.assertEqual([self.hours_left()[name] for name in ("realm/truce", "realm/reset")], [4, 1])

    def test_dead_mails_are_retried_by_their_reason(self):
        (tidying,) = commands("Mass mail")
        self.shell("""
            timerctl queue set mail/ --attempts 1
            timerctl serve mail/ -- sh -c 'cat >&2; exit 1' >/dev/null 2>&1 &
            timerctl task push mail/1 --payload 'smtp 421' --wait || true
            timerctl task push mail/2 --payload 'smtp 550' --wait || true
            kill $!
            wait
            """)
        self.assertRegex(self.shell(tidying), "(?s)smtp 421.*smtp 550")
        self.assertEqual([(row["queue"], row["state"]) for row in self.rows("task ls") if "task" in row],
                         [("mail/1", "waiting")])

    def test_a_player_moves(self):
        (moving,) = commands("Moving a player")
        self.open_zone("zone-1", 8)
        self.shell("""timerctl clock create qa --manual --start 2027-03-15T00:00Z
                      timerctl clock create world --parent qa""",
                   TIMERD_SPACE="zone-2")
        self.shell(moving)
        self.assertEqual(self.hours_left("zone-1"), {})
        self.assertEqual(self.hours_left("zone-2"), {"player/42/barracks": 8, "player/42/reset": 4})

    def test_zones_merge(self):
        trying, merging = commands("Merging zones")
        self.open_zone("zone-1", 8)
        self.open_zone("zone-2", 9)
        self.shell("timerctl --space zone-2 clock advance qa 2h; timerctl --space zone-2 task push mail/42")
        for space, hours in ("zone-1", 5), ("zone-2", 6):
            self.shell(f"timerctl --space {space} set events/fair --in {hours}h --clock qa --queue events")
        self.assertIn("events/fair", self.shell(f"{{\n{trying}}} 2>&1 || true\n{merging}"))
        self.assertEqual(self.hours_left("zone-1"), {
            "events/fair": 5,
            "player/42/barracks": 8, "player/42/reset": 4, "player/z2/42/barracks": 7, "player/z2/42/reset": 4})
        self.assertEqual([row["queue"] for row in self.rows("task ls", "zone-1") if "task" in row], ["mail/z2/42"])
        self.assertEqual(self.hours_left("zone-2"), {})
