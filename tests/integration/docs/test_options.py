"""The manual names each row of proto/*_spec.def, and each extra option of a timer lasts everywhere.

These tests read the rows, so they cover a new option as soon as it has one.
"""

import json
import os
import re
import subprocess
import unittest
from pathlib import Path

from durable import SECOND, StoreTestCase
from harness import DEADLINE_SECONDS

SOURCE = Path(os.environ["TIMERD_SOURCE_DIR"])
THINGS = ["timer", "clock", "queue"]


class Row:
    def __init__(self, kind, text):
        self.kind, self.text = kind, text
        self.id, self.member, self.field = re.split(r",\s*", text)[:3]
        self.flag = self.attribute("flag")
        self.key = self.attribute("key") or self.member
        self.lua_key = self.attribute("lua_key") or self.member
        self.type = re.search(r"\.type = VALUE_(\w+)", text)[1]

    def attribute(self, name):
        found = re.search(rf'\.{name} = "(.*?)"', self.text)
        return found and found[1]


def rows(thing):
    found = re.findall(r"(?ms)^([A-Z_]+)\((.*?)\)$", (SOURCE / f"proto/{thing}_spec.def").read_text())
    assert len(found) >= 7, thing
    return [Row(*row) for row in found]


class Manual(unittest.TestCase):
    def test_export_md_has_exactly_the_options(self):
        page = (SOURCE / "docs/export.md").read_text()
        for thing in THINGS:
            cell = re.search(rf"(?m)^\| `{thing}`: [^|]*\|([^|]*)\|", page)[1]
            keys = {row.key for row in rows(thing)} - {"if_exists", "if_id"}
            keys |= {"rate", "rate_period"} if thing == "queue" else set()  # --rate has no row
            self.assertEqual(set(re.findall(r"`(\w+)`", cell)), keys | {"paused"}, thing)

    def test_the_lua_annotations_have_each_option(self):
        for thing in THINGS:
            text = (SOURCE / f"client/lua/timerd/{thing}s.lua").read_text()
            fields = text.split(f"---@class timerd.{thing.title()}Options")[1].split("\n\n")[0]
            for row in rows(thing):
                self.assertIn(f"---@field {'after' if row.member == 'in' else row.lua_key} ", fields)


def sample(row):
    """A value that is not the default: as timerctl takes it, and as `show --json` has it."""
    if row.type == "FLAG":
        return "", {row.key: True}
    if row.type == "TIME":
        return "7s", {f"{row.key}_ns": 7 * SECOND}
    if row.type == "DATE":
        return "2100-01-01T00:00:00Z", {f"{row.key}_ns": 4102444800 * SECOND}
    if row.type == "WORD":
        words = re.search(r"\.words = (\w+)", row.text)[1]
        last = re.search(rf'(?s){words}\[\] = .*?"(\w+)",\s*NULL', (SOURCE / "proto/words.c").read_text())[1]
        return last, {row.key: last}
    return ("7", {row.key: 7}) if row.type == "INTEGER" else ("a/b", {row.key: "a/b"})


class ExtraOptions(StoreTestCase):
    def extras(self):
        """For each extra option: its row, the command line that gives it, and what is then shown."""
        found = [row for row in rows("timer") if row.kind.startswith("EXTRA")]
        self.assertIn("grace", [row.member for row in found])
        for row in found:
            value, shown = sample(row)
            needs = "--missed skip" if "goes_with_skip" in row.text else ""
            yield row, f"--in 1h --payload p {needs} {row.flag} {value}", {**shown, "payload": "p"}

    def assert_shown(self, shell, name, shown):
        row = shell.row(f"show {name}")
        self.assertEqual({key: row.get(key) for key in shown}, shown)

    def timerctl(self, *arguments, text=""):
        return subprocess.run([os.environ["TIMERCTL"], *arguments], input=text, capture_output=True, text=True,
                              timeout=DEADLINE_SECONDS, env=self.daemon.environment())

    def test_they_outlast_a_crash_in_the_store_and_in_the_library(self):
        self.start()
        shell = self.shell()
        for row, options, _ in self.extras():
            shell.ok(f"set own/{row.member} {options}", f"set stored/{row.member} --queue q {options}")
        self.crash()
        for row, _, shown in self.extras():
            self.assert_shown(shell, f"own/{row.member}", shown)
            self.assert_shown(shell, f"stored/{row.member}", shown)

    def test_they_are_exported_imported_and_compared(self):
        self.start()
        shell = self.shell()
        for row, options, shown in self.extras():
            shell.ok(f"set t --queue q {options}")
            export = self.timerctl("export").stdout
            shell.ok("cancel t")
            self.assertEqual(self.timerctl("import", text=export).returncode, 0)
            self.assert_shown(shell, "t", shown)

            line = json.loads(export.splitlines()[1])
            del line[row.key]
            self.assertIn(f"differs in '{row.key}'", self.timerctl("import", text=json.dumps(line)).stderr)
