"""The scripts around the build: what configure refuses, bootstrap's steps, and how tests are counted."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(os.environ["TIMERD_SOURCE_DIR"])


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="timerd-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_here(self, *command, path=os.environ["PATH"]):
        return subprocess.run(
            command, cwd=self.folder, env={"PATH": path}, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )


class Configure(InFolder):
    def assert_refuses(self, flags, need):
        configured = self.run_here(SOURCE / "configure", f"CPPFLAGS={flags}")
        self.assertEqual(configured.returncode, 1, configured.stdout)
        self.assertIn(f"timerd needs {need}", configured.stdout)

    def test_it_refuses_32_bits(self):
        self.assert_refuses("-U__SIZEOF_INT128__", "a 64-bit processor")

    def test_it_refuses_big_endian(self):
        self.assert_refuses("-U__BYTE_ORDER__ -D__BYTE_ORDER__=__ORDER_BIG_ENDIAN__", "a little-endian processor")

    def test_it_refuses_another_c_library(self):
        (self.folder / "limits.h").touch()
        self.assert_refuses(f"-I{self.folder}", "Linux with glibc")


class Bootstrap(InFolder):
    def stand_in(self, program, script):
        path = self.folder / "bin" / program
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def build(self, *arguments):
        """Returns the Makefile's prefix, and the rule that says that the tests cannot run."""
        built = self.run_here("source/bootstrap", "build", *arguments, path=f"{self.folder}/bin:{os.environ['PATH']}")
        self.assertEqual(built.returncode, 0, built.stdout)
        lines = (self.folder / "source/build/Makefile").read_text().splitlines()
        return [line for line in lines if line.startswith(("prefix =", "missing-test-tools:"))]

    def test_it_notices_packages_that_came_after_the_first_build_and_keeps_the_arguments(self):
        source = self.folder / "source"
        source.mkdir()
        for name in ["bootstrap", "configure.ac", "Makefile.am"]:
            shutil.copy(SOURCE / name, source)
        for name in ["build-aux", "client", "common", "daemon", "debian", "docs", "proto", "systemd", "tests"]:
            shutil.copytree(SOURCE / name, source / name, ignore=shutil.ignore_patterns(".libs", ".deps", "*.o"))
        self.run_here("chmod", "-R", "u+w", source)
        self.stand_in("dpkg-query", "printf installed")
        self.stand_in("make", f'case "$*" in *-C*) exit 0;; esac; exec {shutil.which("make")} "$@"')
        self.stand_in("pkg-config", f'case "$*" in *"check >="*) exit 1;; esac; exec {shutil.which("pkg-config")} "$@"')
        self.assertEqual(self.build("--prefix=/opt/it's here"), ["prefix = /opt/it's here", "missing-test-tools:"])

        self.stand_in("pkg-config", f'exec {shutil.which("pkg-config")} "$@"')
        self.assertEqual(self.build(), ["prefix = /opt/it's here"])


class Counting(InFolder):
    def run_file(self, name, body):
        """Leaves a log and a result, as Automake does. Returns the exit status."""
        tests = self.folder / "tests"
        tests.mkdir(exist_ok=True)
        (tests / f"{name}.py").write_text(f"import unittest\n{body}")
        ran = self.run_here(sys.executable, SOURCE / "tests/support/unittest_main.py", tests / f"{name}.py")
        (tests / f"{name}.log").write_text(ran.stdout)
        (tests / f"{name}.trs").write_text(f":test-result: {({0: 'PASS', 77: 'SKIP'}).get(ran.returncode, 'FAIL')}\n")
        return ran.returncode

    def test_what_is_skipped_is_named_and_does_not_count_as_passed(self):
        case = "class Case(unittest.TestCase):\n def test(self): pass\n"
        self.assertEqual(self.run_file("a", f"@unittest.skip('no zsh')\n{case}"), 77)
        self.assertEqual(self.run_file("b", f"def setUpModule(): raise unittest.SkipTest('not root')\n{case}"), 77)
        self.assertEqual(self.run_file("c", f"{case} def test_other(self): self.skipTest('no Lua')\n"), 0)
        totals = self.run_here(SOURCE / "tests/support/totals.sh", self.folder)
        self.assertEqual(
            totals.stdout.splitlines(),
            [
                "Skipped: a.Case.test: no zsh",
                "Skipped: setUpModule (b): not root",
                "Skipped: c.Case.test_other: no Lua",
                "1 passed, 0 failed, 3 skipped",
            ],
        )

    def test_a_file_without_tests_fails(self):
        self.assertEqual(self.run_file("a", ""), 1)
        totals = self.run_here(SOURCE / "tests/support/totals.sh", self.folder)
        self.assertEqual((totals.returncode, totals.stdout), (1, "0 passed, 1 failed, 0 skipped\n"))
