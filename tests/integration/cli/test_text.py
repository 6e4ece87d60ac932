"""Names, payloads and reasons stay text wherever they are written."""

import json
import re

import test_cli
from durable import HOUR
from pyclient import Client, pb

BIDI = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
RAW = re.compile(f"[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029{BIDI}]")

NAME = f"n{BIDI}\u2028\u2029%n%s\"\\'`touch x`$(touch x);é"
CLIENT = "c\u202e%n\""
ANYTHING = f"p\x1b[2J\x1b]0;t\x07\r\nforged\x7f\x9b{NAME}"


class Text(test_cli.CliTestCase):
    def client(self, name=CLIENT):
        client = Client(self.daemon.socket)
        self.addCleanup(client.close)
        client.hello(name=name)
        return client

    def furnish(self):
        """A clock, a timer, a paused group, a queue and a dead task, with the text in each place that takes any."""
        client = self.client()
        name, anything = NAME.encode(), ANYTHING.encode()
        client.call(clock_create=dict(name=name))
        client.call(set=dict(name=name, delay=HOUR, clock=name, queue=name, payload=anything))
        client.call(set=dict(name=name + b"/own", delay=HOUR, payload=anything))
        client.call(pause=dict(name=name + b"/"))
        client.call(push=dict(queue=name, payload=anything))
        client.call(serve=dict(queue=name))
        start = client.event().start
        client.call(report=dict(task=start.task, fence=start.fence, verdict="FINAL", reason=anything))
        client.call(push=dict(queue=name))
        return str(start.task)

    def assert_inert(self, text):
        self.assertNotRegex(text, RAW)
        self.assertNotIn("\nforged", text)

    def test_tables_and_json_escape_them(self):
        task = self.furnish()
        for command in [
            ["ls"], ["show", NAME], ["why", NAME], ["history", NAME], ["clients"], ["clock ls"], ["clock show", NAME],
            ["queue ls"], ["queue show", NAME], ["task ls", NAME], ["task show", task], ["top --count 1"],
        ]:
            with self.subTest(command=command[0]):
                plain = self.ctl(*command, environment={"LC_ALL": "C.UTF-8"})[0]
                self.assert_inert(plain)
                self.assertRegex(plain, r"\\xe2\\x80\\xae|\\xd8\\x9c")
                as_json = self.ctl("--json " + command[0], *command[1:])[0]
                self.assert_inert(as_json)
                self.assertIn(r"\u202E", as_json)

    def test_json_and_exports_give_them_back_exactly(self):
        (row,) = self.objects("task show", self.furnish())
        self.assertEqual((row["queue"], row["payload"], row["reason"]), (NAME, ANYTHING, ANYTHING))
        exported = self.ctl("export")[0]
        self.assert_inert(exported)
        values = [value for line in exported.splitlines() for value in json.loads(line).values()]
        self.assertIn(NAME, values)
        self.assertIn(ANYTHING, values)

    def test_events_refusals_and_questions_escape_them(self):
        self.furnish()
        ours, theirs = self.terminal()
        with open(ours, "wb", buffering=0, closefd=False) as keys:
            keys.write(b"n\n")
        for text in [
            self.ctl("set --in 0", "a", "--clock", NAME + "?", code=3)[1],
            self.ctl("set --in 0", "e" + NAME, "--payload", ANYTHING)[0],
            self.ctl("cancel", NAME + "/", stdin=theirs, code=1)[1],
        ]:
            self.assert_inert(text)
            self.assertIn(r"\xe2\x80\xae", text)

    def test_the_log_has_one_line_for_each(self):
        self.ctl("status")  # the first connection may log what this system lacks
        before = self.daemon.log().count("\n")
        self.ctl("clock create", NAME)
        self.assert_inert(self.daemon.log())
        (line,) = self.daemon.log().splitlines()[before:]
        self.assertIn("%n%s\"\\'`touch x`$(touch x);é", line)

    def test_a_spaces_name_cannot_leave_its_label(self):
        self.assertIn('\ntimerd_timers{space="a\\"} 1 \\\\n%n"} 0\n', self.ctl("metrics --space", 'a"} 1 \\n%n')[0])
        for character in BIDI + "\n\x9b\u2028":
            with Client(self.daemon.socket) as client:
                answer = client.answer(client.send(hello=dict(version=1, space=f"a{character}".encode())))
                self.assertEqual(answer.status, pb.INVALID, ascii(character))

    def test_names_that_would_reorder_the_line_are_not_completed(self):
        for name in ["q/plain", "q/שלום", "q/a\u202eb", "q/group/\u202e"]:
            self.ctl("task push", name)
        offered = self.ctl("--complete", "timerctl queue show q/")[0]
        self.assertEqual(set(offered.splitlines()), {"q/plain", "q/שלום", "q/group/"})

    def test_the_command_of_serve_gets_them_as_they_are(self):
        payload = ANYTHING.encode() + b"\0\xff"
        client = self.client()
        client.call(set=dict(name=NAME.encode(), delay=0, queue=NAME.encode(), payload=payload))
        script = 'printf "%s\\n" "$TIMERD_QUEUE" "$TIMERD_TIMER" "$#"; cat'
        worker = self.start("serve / -- sh -c", script, cwd=self.daemon.folder)
        expected = f"{NAME}\n{NAME}\n0\n".encode() + payload
        self.assertEqual(worker.stdout.read(len(expected)), expected)
        self.assertFalse((self.daemon.folder / "x").exists())
