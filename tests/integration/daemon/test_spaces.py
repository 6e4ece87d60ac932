"""Listing and removing spaces."""

import json
import os
import subprocess
from contextlib import suppress

from configured import ConfiguredTestCase
from durable import HOUR, pipeline
from harness import DEADLINE_SECONDS
from pyclient import pb


class Spaces(ConfiguredTestCase):
    def timerctl(self, *arguments, script=""):
        result = subprocess.run(
            [os.environ["TIMERCTL"], "--json", *arguments],
            env=self.daemon.environment(), input=script, capture_output=True, text=True, timeout=DEADLINE_SECONDS,
        )
        return [json.loads(line) for line in result.stdout.splitlines()]

    def furnish(self, space):
        script = """
            clock create g --manual
            clock create g/a --parent g
            clock create g/a/b --parent g/a
            queue set q/ --lease-clock g/a
            queue pause held
            pause p/
            set p/t --in 1h --clock g/a/b --queue q/1
            set fired --in 1h --queue q/2 --once key
            fire fired
            task push q/3 --sleep 1h --clock g
            task push q/3 --barrier
        """
        lines = self.timerctl("--space", space, "shell", script=script)
        self.assertEqual([line["status"] for line in lines if "status" in line], ["ok"] * 11)

    def leave(self, client):
        client.socket.shutdown(1)
        with suppress(EOFError):
            while True:
                client.event()

    def test_ls_shows_those_in_use_over_many_pages(self):
        self.start()
        self.furnish("full")
        self.leave(self.client(space=b"left"))
        for number in range(300):
            self.client(space=b"z%03d" % number)
        rows = self.timerctl("space", "ls")
        self.assertEqual([row["space"] for row in rows], ["full"] + [f"z{number:03}" for number in range(300)])
        self.assertEqual([rows[0][key] for key in ["timers", "clocks", "tasks"]], [2, 3, 3])
        self.assertEqual(rows[1]["clients"], 1)

    def test_rm_takes_all_that_one_space_holds_for_good(self):
        self.start()
        self.furnish("old")
        self.furnish("kept")
        user = self.client(space=b"old", name=b"zone-3")
        (refusal,) = self.timerctl("space", "rm", "old")
        self.assertEqual((refusal["status"], "zone-3" in refusal["message"]), ("conflict", True))
        self.leave(user)
        self.assertEqual(self.timerctl("space", "rm", "old")[0]["status"], "ok")
        for _ in range(2):
            self.assertEqual([row["space"] for row in self.timerctl("space", "ls")], ["kept"])
            self.crash()
        self.furnish("old")

    def test_a_removal_that_a_crash_cuts_short_is_finished(self):
        self.start()
        client = self.client(session=7)
        pipeline(client, [dict(set=dict(name=b"t/%d" % n, delay=HOUR, queue=b"q")) for n in range(60000)])
        observer = self.client(space=b"observer")
        client.send(remove_space={})
        while observer.call(list_spaces={}).page.spaces[0].timers == 60000:
            pass
        # One commit has the batches of all spaces, so this shows that the removal's start is on disk.
        observer.call(push=dict(queue=b"q"))
        self.crash()
        status = self.client().call(get_status={})
        self.assertEqual((status.status, status.daemon_status.timers), (pb.OK, 0))
