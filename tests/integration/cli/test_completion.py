"""The completions, typed into real shells on a terminal."""

import os
import re
import select
import shlex
import shutil
import subprocess
import unittest
from pathlib import Path

import test_cli
from harness import DEADLINE_SECONDS

SCRIPTS = Path(os.environ["TIMERD_SOURCE_DIR"]) / "client/cli/completions"
ODD_NAMES = ["a b", "b$(touch x)", "c`touch x`", "d'e\"f", "e;touch x", "f*", "g:h=i", "h\\j!k", "i建造",
             "j$HOME"]


class Words(test_cli.CliTestCase):
    def words(self, line, **options):
        return [text.split("\t")[0] for text in self.ctl("--complete", "timerctl " + line, **options)[0].splitlines()]

    def test_every_command_and_option_of_the_help_is_offered(self):
        commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?)  +[A-Z]", self.ctl("--help")[0], re.MULTILINE)
        self.assertCountEqual(self.words(""), {command.split()[0] for command in commands})
        for command in commands:
            self.assertIn(command.split()[-1], self.words(command))
            options = re.findall(r"^  (--[a-z-]+)", self.ctl(command, "--help")[0], re.MULTILINE)
            self.assertCountEqual(self.words(command + " --"), options + ["--help", "--json", "--socket", "--space"])

    def test_without_a_daemon_or_after_a_mistake_it_is_silent(self):
        self.assertCountEqual(self.words("clock show "), ["real", "wall"])
        for line in (f"--socket {self.daemon.folder}/none clock show ", "clock show --bogus ", "clock show a//", "# "):
            self.assertEqual(self.ctl("--complete", "timerctl " + line), ("", ""))

    def test_nothing_is_offered_in_a_comment(self):
        for line in ("ls # ", "clock #s", "clock show real # w"):
            self.assertEqual(self.words(line), [])


class InAShell:
    """Completes a line, and runs it with a function in front that writes down its words."""

    def setUp(self):
        super().setUp()
        self.keys, theirs = self.terminal()
        path = f"{Path(os.environ['TIMERCTL']).parent}:{os.environ['PATH']}"
        folder = self.daemon.folder
        environment = dict(self.daemon.environment(), PATH=path, HOME=str(folder), TERM="dumb", LC_ALL="C.UTF-8",
                           INPUTRC="/dev/null", HISTFILE="/dev/null")
        shell = subprocess.Popen(["setsid", "--ctty", *self.command], stdin=theirs, stdout=theirs, stderr=theirs,
                                 cwd=folder, env=environment)
        self.addCleanup(shell.wait)
        self.addCleanup(shell.kill)
        self.enter(f"{self.setup}; note() {{ printf '%s\\n' \"$@\" >words; }}; PS1='rea''dy>'")

    def enter(self, keys):
        os.write(self.keys, keys.encode() + b"\n")
        shown = b""
        while not re.search(rb"\n[^\n]*ready>[^\n]*$", shown):
            self.assertTrue(select.select([self.keys], [], [], DEADLINE_SECONDS)[0], shown)
            shown += os.read(self.keys, 4096)

    def completed(self, keys):
        self.enter(f"timerctl {keys}\x01note ")
        return (self.daemon.folder / "words").read_text().splitlines()[1:]

    def test_commands_options_and_names(self):
        self.ctl("clock create realm/eu")
        self.ctl("--space us clock create moon")
        self.ctl("set city/7/barracks --in 1h --queue q")
        self.ctl("task push builds/7")
        for keys, words in [
            ("--json clo\tadv\trealm/\t1h --set\t", "--json clock advance realm/eu 1h --settle"),
            ("set a --queue b\t\t--clock=w\t--missed d\t", "set a --queue builds/7 --clock=wall --missed delay"),
            ("--space us clock rm m\t", "--space us clock rm moon"),
            ("queue show b\t\t", "queue show builds/7"),
            ("serve b\t", "serve builds/"),
            ("why c\t\t\t", "why city/7/barracks"),
            ("backup timerd.sock.l\t", "backup timerd.sock.lock"),
        ]:
            self.assertEqual(self.completed(keys), words.split())

    def test_names_stay_text(self):
        for name in ODD_NAMES:
            self.ctl("task push", name)
        for name in ODD_NAMES:
            for quote in ("", "'", '"'):
                self.assertEqual(self.completed(f"queue show {quote}{name[0]}\t"), ["queue", "show", name])
        for typed, name in [("a\\ ", "a b"), ("g:", "g:h=i"), ("g:h=", "g:h=i"), ("'b$(", "b$(touch x)")]:
            self.assertEqual(self.completed(f"queue show {typed}\t"), ["queue", "show", name])
        self.assertFalse((self.daemon.folder / "x").exists())


class Bash(InAShell, test_cli.CliTestCase):
    command = ["bash", "--norc", "--noprofile"]
    setup = "source " + shlex.quote(str(SCRIPTS / "timerctl.bash"))


@unittest.skipUnless(shutil.which("zsh"), "zsh is not installed")
class Zsh(InAShell, test_cli.CliTestCase):
    command = ["zsh", "--no-rcs"]
    setup = (f"fpath+=({shlex.quote(str(SCRIPTS))}); autoload compinit; compinit -u -D; bindkey -e; "
             "unsetopt auto_remove_slash")
