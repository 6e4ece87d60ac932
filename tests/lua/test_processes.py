"""Lua programs that are restarted, and whose daemon is."""

import os
import signal
import subprocess
import unittest

import zone_story
from harness import DEADLINE_SECONDS, Daemon
from luas import LUAS

SLEEPER = """
io.stdout:setvbuf("line")
local td = require("timerd").open { on_link = function(link) print(link.up, link.status, link.for_good) end }
td:clock_create("game", { lifetime = "ephemeral", manual = true })
local sleeper = td:spawn("hero/cast", { clock = "game" }, function() return td:sleep(3).now end)
td:clock_tick("game", 1):wait()
local before = td.link
print("asleep")
while td.link == before or not td.link.up do td:run() end
td:clock_tick("game", 2)
print(sleeper:wait())
"""


@unittest.skipUnless(LUAS, "configure found no Lua")
class Processes(unittest.TestCase):
    def test_the_zone_server(self):
        for lua in LUAS:
            with self.subTest(lua.version), Daemon() as daemon:
                example = os.environ["TIMERD_SOURCE_DIR"] + "/client/examples/zone.lua"
                zone_story.play(self, daemon, [lua.program, example], lua.environment(daemon))

    def test_a_sleep_outlasts_a_crash_of_the_daemon(self):
        for lua in LUAS:
            with self.subTest(lua.version), Daemon() as daemon:
                script = subprocess.Popen([lua.program, "-e", SLEEPER], env=lua.environment(daemon),
                                          stdout=subprocess.PIPE, text=True)
                self.addCleanup(script.kill)
                self.assertEqual([script.stdout.readline() for _ in range(2)], ["true\tok\tfalse\n", "asleep\n"])
                daemon.stop(signal.SIGKILL)
                daemon.start()
                self.assertEqual(script.communicate(timeout=DEADLINE_SECONDS)[0].splitlines(),
                                 ["false\tunavailable\tfalse", "true\tok\tfalse", "true\t3.0"])
                self.assertEqual(script.returncode, 0)
