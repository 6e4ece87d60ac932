"""The examples in the README and in docs/ work. Those in Lua are run by tests/integration/lua/test_manual.lua."""

import itertools
import os
import re
import shlex
import subprocess
import sys
import threading
import unittest
from pathlib import Path

from harness import DEADLINE_SECONDS, DaemonTestCase

SOURCE = Path(os.environ["TIMERD_SOURCE_DIR"])
GUIDES = ["README.md", *sorted(f"docs/{path.name}" for path in (SOURCE / "docs").glob("*.md"))]


def blocks(language, *guides):
    return [block for guide in guides
            for block in re.findall(rf"(?ms)^```{language}\n(.*?)^```", (SOURCE / guide).read_text())]


def output(*command, **options):
    ended = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_SECONDS, **options)
    assert ended.returncode == 0, f"{command} ended with {ended.returncode}:\n{ended.stdout}{ended.stderr}"
    return ended.stdout


class Fragments(unittest.TestCase):
    def test_the_c_compiles_as_c99_and_as_cxx11(self):
        program = '#include "guide_context.h"\n'
        for number, fragment in enumerate(blocks("c", *GUIDES)):
            functions, statements = re.fullmatch(r"(?s)(?:static (.*\n}\n)(?=\n\w))?(.*)", fragment).groups("")
            program += f"{functions}int fragment_{number}(void)\n{{\n{statements}return 0;\n}}\n"
        self.assertIn("timerd_dispatch", program)
        for compiler in (["cc", "-xc", "-std=c99"], ["c++", "-xc++", "-std=c++11"]):
            output(*compiler, "-fsyntax-only", "-Wall", "-Wextra", "-Wno-unused-parameter", "-pedantic", "-Werror",
                   f"-I{SOURCE}/client/include", f"-I{SOURCE}/tests/integration/docs", "-", input=program)

    def test_the_shell_parses(self):
        """Some of it installs packages or needs systemd, and so is not run below."""
        for block in blocks("sh", *GUIDES):
            output("sh", "-n", input=block)


class Commands(DaemonTestCase):
    def shell(self, script, strict=True):
        folders = [str(Path(os.environ[program]).parent) for program in ("TIMERCTL", "TIMERD")]
        environment = {**self.daemon.environment(), "PATH": os.pathsep.join([*folders, os.environ["PATH"]])}
        return output("bash", "-c", "set -eo pipefail\n" * strict + script, env=environment, cwd=self.daemon.folder,
                      stdin=subprocess.DEVNULL)

    def names(self, options=""):
        return re.findall(r'"timer":\s*"(.*?)"', self.shell(f"timerctl --json {options} ls"))

    def test_export(self):
        moving, merging, reconciling = blocks("sh", "docs/export.md")
        self.shell("timerctl set city/7/walls --in 1h --queue builds; timerctl set mail/1 --in 2h --queue mail")
        self.shell(moving)
        self.assertEqual((self.names("--space zone-2"), self.names("--space staging")), (["city/7/walls"], []))
        self.shell("timerctl --space zone-2 set realm/war --in 1h --queue wars\n" + merging)
        self.assertCountEqual(self.names("--space zone-1"), ["city/7/walls", "realm-2/war"])

        (lines,) = blocks("json", "docs/export.md")
        program = self.daemon.folder / "timers-from-database"
        program.write_text(f"#!/bin/sh\nprintf %s {shlex.quote(lines)}\n")
        program.chmod(0o755)
        self.shell(reconciling)
        self.assertCountEqual(self.names(), ["city/7/barracks", "city/7/tax", "mail/1"])

    def test_backing_up_and_restoring(self):
        root = self.daemon.folder / "var"
        backup, restore = [block.replace("/var/", f"{root}/") for block in blocks("sh", "docs/storage.md")[:2]]
        arguments = ["--socket", self.daemon.socket, "--store", f"{root}/lib/timerd"]
        self.shell("mkdir -p var/backups var/lib")
        self.daemon.stop()
        self.daemon.start(arguments)
        self.shell(f"timerctl set before --in 1h --queue q\n{backup}timerctl set after --in 1h --queue q")
        self.daemon.stop()
        self.shell(restore)
        self.daemon.start(arguments)
        self.assertEqual(self.names(), ["before"])

    def test_top(self):
        looking, stopping = blocks("sh", "docs/top.md")
        self.shell("timerctl set bot/tmp/1 --in 1h --queue q")
        for line in looking.splitlines():
            self.assertRegex(self.shell(line.split("#")[0] + " --count 1" * ("--count" not in line)), "(?i)timers")
        self.shell(stopping)
        self.assertEqual(self.names(), [])

    def test_the_client_of_the_protocol(self):
        (script,) = blocks("python", "docs/protocol.md")
        self.assertEqual(output(sys.executable, "-c", script, env=self.daemon.environment()),
                         "player/42/haste\ncity/7/barracks\n")

    def start_worker(self, queue, space):
        worker = subprocess.Popen([os.environ["TIMERCTL"], "--space", space, "serve", queue, "--", "true"],
                                  stdout=subprocess.DEVNULL, env=self.daemon.environment())
        self.addCleanup(worker.wait)
        self.addCleanup(worker.terminate)
        self.shell(f"timerctl --space {space} task push {queue} --wait")

    def during_a_flood(self, command):
        over = threading.Event()

        def flood():
            for number in itertools.takewhile(lambda _: not over.is_set(), itertools.count()):
                self.shell(f"timerctl set npc/wolf/howl-{number} --in 1h --queue howls")

        thread = threading.Thread(target=flood)
        thread.start()
        try:
            return self.shell(command, strict=False)
        finally:
            over.set()
            thread.join()

    def test_the_transcripts_of_operating(self):
        def words(text):
            """Numbers, dates and ids differ from run to run."""
            return [re.sub(r"\S*\d\S*", "#", line).split() for line in text.splitlines()]

        self.shell("""timerctl clock create realm/eu
                      timerctl set city/7/barracks --in 8h --clock realm/eu --queue builds/city-7
                      timerctl clock pause realm/eu""")
        transcript, exports = "".join(blocks("console", "docs/operating.md")), ""
        for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", transcript):
            if command.startswith("export"):
                exports += command + "\n"
                self.start_worker("resets", "qa")
            elif "history" in command:
                self.start_worker("builds/city-7", "default")
            printed = self.during_a_flood(command) if "watch" in command else self.shell(exports + command)
            self.assertEqual(words(printed), words(shown), command)
        self.assertEqual(self.names("--space qa"), ["daily/reset"])
