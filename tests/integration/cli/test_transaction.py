"""`timerctl transaction`, and a shell that ends inside a transaction."""

import json
import os
import subprocess
import unittest

from harness import DEADLINE_SECONDS, DaemonTestCase

ORDER = "set city/7/barracks --in 8h --queue builds/city-7 --if-exists fail\ntask push mail/7 --payload 'it began'\n"


class Transaction(DaemonTestCase):
    def ctl(self, *words, text=""):
        return subprocess.run([os.environ["TIMERCTL"], *words], input=text.encode(), capture_output=True,
                              env=self.daemon.environment(), timeout=DEADLINE_SECONDS)

    def objects(self, *words, text=""):
        return [json.loads(line) for line in self.ctl("--json", *words, text=text).stdout.splitlines()]

    def assert_refused(self, text, code, message, *words):
        before = [self.objects("ls"), self.objects("task", "ls")]
        result = self.ctl("transaction", *words, text=text)
        self.assertEqual((result.returncode, result.stdout), (code, b""), result.stderr)
        self.assertIn(message, result.stderr.decode())
        self.assertEqual(list(map(len, before)), [len(self.objects("ls")), len(self.objects("task", "ls"))])

    def test_it_prints_a_row_for_each_step(self):
        file = self.daemon.folder / "order.txt"
        file.write_text(ORDER)
        self.assertRegex(self.ctl("transaction", file).stdout.decode(),
                         r"^step 1 id=\d+ state=armed created eta=8h\nstep 2 id=\d+\nok count=2\n$")

    def test_a_script_with_begin_and_commit_is_the_same_transaction(self):
        first = self.objects("transaction", "--once", "k", text=ORDER)
        script = f"\ufeff# An order\n\nbegin --once k\n{ORDER}commit".replace(" --queue", " \\\n  --queue")
        again = self.objects("transaction", "-", text=script.replace("\n", "\r\n"))
        self.assertEqual(again, [{**row, "replayed": True} for row in first])
        self.assertEqual([next(iter(row)) for row in first], ["step", "step", "status"])

    def test_a_refusal_names_its_line_and_its_step(self):
        self.ctl("transaction", text=ORDER)
        text = f"# First the mail\ntask push \\\n  mail/7\n\n{ORDER}"
        self.assert_refused(text, 4, "conflict: line 5: step 2: the timer")
        (refusal,) = self.objects("transaction", text=text)
        self.assertEqual([refusal[key] for key in ("status", "line", "step")], ["conflict", 5, 2])

    def test_a_bad_line_sends_nothing(self):
        for line, cause in [
            ("ls", "cannot be a step"),
            ("sett x", "did you mean"),
            ("task push 'mail", "quote"),
            ("task push q --wait", "--wait"),
            ("task push q --self", "durable"),
            ("task push q --once k", "whole transaction"),
            ("task push q --space other", "one space"),
            ("set x --queue q", "needs --in"),
            ("set x --in 1h", "durable"),
            ("cancel city/", "group"),
            ("transaction", "cannot be a step"),
            ("begin", "already"),
            ("abort", "aborts"),
        ]:
            with self.subTest(line=line):
                self.assert_refused(ORDER + line, 2, "invalid: line 3: ")
                self.assert_refused(ORDER + line, 2, cause)

    def test_a_script_that_is_cut_short_or_goes_on_sends_nothing(self):
        self.assert_refused("begin\n" + ORDER, 2, "no commit")
        self.assert_refused("# Nothing yet\n", 2, "no steps")
        self.assert_refused(f"begin\n{ORDER}commit\ntask push q", 2, "line 5")
        self.assert_refused(f"begin --once a\n{ORDER}commit", 2, "both", "--once", "b")
        self.assert_refused("", 3, "cannot open", str(self.daemon.folder / "missing"))

    def test_it_takes_256_steps(self):
        self.assert_refused("task push q\n" * 257, 1, "limit: line 257: ")
        script = "begin\n" + "task push q\n" * 257 + "commit"
        self.assertEqual(self.objects("shell", text=script)[-1]["status"], "limit")
        self.assertEqual(self.objects("transaction", text="task push q\n" * 256)[-1], dict(status="ok", count=256))

    def test_a_shell_that_ends_before_the_commit_fails_and_sends_nothing(self):
        self.assertEqual(self.ctl("shell", text="begin\n" + ORDER).returncode, 2)
        self.assertEqual(self.objects("ls"), [])

    def test_a_line_that_cannot_be_read_spoils_the_shells_transaction(self):
        answer = self.objects("shell", text=f"begin\n{ORDER}task push 'mail\ncommit")[-1]
        self.assertEqual((answer["status"], answer["step"], self.objects("ls")), ("invalid", 3, []))

    def test_the_steps_after_a_refused_begin_are_not_applied_one_by_one(self):
        for begin in ("begin --once", "begin --onse k", "begin order-1", "begin --once o'brien", "BEGIN", "begn"):
            with self.subTest(begin=begin):
                answers = self.objects("shell", text=f"{begin}\n{ORDER}commit")
                self.assertEqual([answer["status"] for answer in answers], ["invalid", "ok", "ok", "invalid"])
                self.assertEqual((self.objects("ls"), self.objects("task", "ls")), ([], []))

    def test_a_refused_begin_can_be_given_again(self):
        answer = self.objects("shell", text=f"begin --onse k\nbegin --once k\n{ORDER}commit")[-1]
        self.assertEqual(answer, dict(status="ok", count=2))

    def test_begin_is_for_the_shell(self):
        self.assertEqual([self.ctl(word).returncode for word in ("begin", "commit", "abort")], [2, 2, 2])


if __name__ == "__main__":
    unittest.main()
