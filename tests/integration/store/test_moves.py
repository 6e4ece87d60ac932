"""Moves between spaces and daemons: what travels, the verdicts, and `timerctl move`."""

import base64
import json
import subprocess
import time
import unittest

from durable import HOUR, durable, pipeline
from harness import DEADLINE_SECONDS
from pyclient import pb
from zones import ZonesTestCase

# Both zones have this clock. All of the player is on it or below it, so that an export of the player is exact.
WORLD = "clock create world --manual --start 2027-06-01T00:00Z --fps 10"
PLAYER = [
    "queue set / --lease-clock world",
    "clock create p/clock --parent world --scale 1.5 --offline freeze",
    "clock create p/clock/buff --parent p/clock --fps 30",
    "clock scale p/clock/buff 2 --for 9h",
    "clock create p/play --parent world --while-held",
    "clock create p/turns --manual --max-step 1s",
    "clock tick p/turns 1s --frames 3",
    "clock create p/stopped --parent world",
    "clock pause p/stopped",
    "pause p/frozen/ --min-priority 2",
    "queue set p/ --lease 1h --attempts 3 --backoff 1d --backoff-max 2d --rate 5/1h",
    "queue set p/mail --concurrency 2 --lease 1h --on-dead block --lease-clock p/clock",
    "queue pause p/held",
    "set p/wall --clock p/clock/buff --in 80h --queue builds --payload 'stone wall' --priority -3",
    "set p/frames --clock p/clock/buff --every 3000000f --count 9 --queue builds",
    "set p/turn --clock p/turns --every 5f --queue builds",
    "set p/tax --clock world --every 50m --missed all --queue taxes",
    "set p/toll --clock world --every 1h --missed skip --grace 5m --queue taxes",
    "set p/done --clock world --in 1m --queue builds",
    "set p/sold --clock world --at 2027-06-01T01:00Z --queue builds",
    "set p/over --clock world --cron '5 * * * *' --count 1 --queue builds",
    "set p/ended --clock world --every-days 1 --at 2027-06-01T01:00Z --until 2027-06-01 --queue builds",
    "set p/reset --clock world --cron '0 4 * * *' --tz Asia/Tokyo --spread 10m --until 2027-07-01 --queue builds",
    "set p/siege --clock world --every-days 14 --at '2027-06-05 20:00' --tz Europe/Berlin --queue builds",
    "set p/late --clock world --every 3h --spread 2h --queue builds",
    "set p/own --clock p/play --in 1h --paused --queue builds",
    "set p/frozen/ice --clock world --in 9h --priority 2 --queue builds",
    "set p/frozen/free --clock world --in 9h --priority 1 --queue builds",
    "set p/forced --clock world --every 9h --queue builds",
    "fire p/forced",
    "task push p/naps --sleep 9h --clock p/clock",
    "task push p/naps --sleep 1h --clock p/clock",
    "task push p/naps --barrier",
    "task push p/held --payload gift --priority 4",
]


class Moves(ZonesTestCase):
    def pack(self, group, queue="moves", target=None):
        """Packs a group in the east, which is given a timer first, and returns the task's row."""
        self.east.play(f"set {group}wall --in 8h --queue builds")
        to = ["--to", target] if target else []
        (answer,) = self.east.rows("pack", group, "--into", queue, *to)
        (row,) = self.east.rows("task", "show", str(answer["id"]))
        return row

    def unpack(self, task, *options):
        (answer,) = self.west.rows("unpack", "--payload", task["payload"], *options)
        return answer

    def end(self, task):
        self.east.play(f"task cancel {task['task']}")

    def verdicts(self):
        """The ids of the moves that the west has a verdict for. Its floors are listed too, under the id 2."""
        texts = [row.text for page in self.client(self.west).pages(subject="VERDICTS") for row in page.verdicts]
        moves = [pb.Move.FromString(base64.b64decode(text.partition(":")[2] + "==")[8:]) for text in texts]
        return [move.id for move in moves if move.id != 2]

    def exported(self, zone):
        """The player's lines of an export, without the first, which has the date."""
        return sorted(zone.run("export", "p/").stdout.splitlines()[1:])

    def work_on_player(self):
        """Leaves tasks that wait to be retried, that were released, and that are dead."""
        worker = self.client(self.east)
        for queue, report in [
            (b"p/a", dict(verdict="FAILED", reason=b"busy")),
            (b"p/b", dict(verdict="RELEASE", after_ns=10**15)),
            (b"p/c", dict(verdict="FINAL", reason=b"lost")),
        ]:
            worker.call(push=dict(queue=queue, payload=b"\0\xff"))
            worker.call(serve=dict(queue=queue))
            self.east.play("clock advance world 12m")
            start = worker.event().start
            worker.call(report=dict(task=start.task, fence=start.fence, **report))

    def test_all_of_a_player_travels_and_survives_a_crash_on_both_sides(self):
        self.west.play(WORLD, PLAYER[0], "clock advance world 3h36m")
        self.east.play(WORLD, *PLAYER, "clock advance world 3h")
        self.work_on_player()
        before = self.exported(self.east)
        self.assertGreater(len(before), 35)
        self.assertEqual(self.east.run("move", "p/", *self.west.as_target()).returncode, 0)
        self.assertEqual(self.exported(self.west), before)
        self.east.crash()
        self.west.crash()
        self.assertEqual(self.exported(self.west), before)
        self.assertEqual(self.exported(self.east), ['{"end":true}'])

    def test_a_player_who_is_put_back_is_as_before(self):
        self.east.play(WORLD, *PLAYER, "clock advance world 3h")
        self.work_on_player()
        before = self.exported(self.east)
        moved = self.east.run("move", "p/", *self.west.as_target())
        self.assertEqual(moved.returncode, 3)
        self.assertIn("is back in its place: there is no clock 'world'", moved.stderr)
        self.east.crash()
        self.assertEqual(self.exported(self.east), before)
        self.assertEqual(self.east.rows("task", "ls", "timerd/"), [])
        self.assertEqual((self.exported(self.west), self.verdicts()), (['{"end":true}'], []))

    def test_a_moved_player_goes_on_as_one_who_stayed(self):
        def history(space):
            self.east.run("--space", space, "clock", "advance", "world", "40d")
            rows = self.east.rows("--space", space, "task", "ls")
            aside = ("task", "timer_id", "age_ns", "pushed", "pushed_ns")
            return sorted(json.dumps({k: v for k, v in row.items() if k not in aside}) for row in rows)

        for space in ("default", "stays"):
            self.east.run("--space", space, "shell", given="\n".join([WORLD, *PLAYER, "clock advance world 3h1m"]))
        self.east.run("--space", "new", "shell", given="\n".join([WORLD, PLAYER[0], "clock advance world 3h1m"]))
        self.assertEqual(self.east.run("move", "p/", "--to", "new").returncode, 0)
        self.assertEqual(history("new"), history("stays"))

    def test_new_ids_and_fences_are_above_the_sources(self):
        source = self.client(self.east)
        task = source.call(push=dict(queue=b"p/mail")).id
        highest = source.call(import_task=dict(id=task + 10**12, push=dict(queue=b"stays"))).id
        self.assertEqual(self.east.run("move", "p/", *self.west.as_target()).returncode, 0)
        self.west.crash()
        target = self.client(self.west)
        target.call(serve=dict(queue=b"p/mail"))
        start = target.event().start
        self.assertEqual(start.task, task)
        self.assertGreater(start.fence, highest)
        self.assertGreater(target.call(push=dict(queue=b"q")).id, highest)

    def test_a_target_does_not_count_on_from_the_ids_of_its_source(self):
        self.west.stop()
        self.west.start(["--socket", self.west.socket, "--store", "none"])  # without commits, its ids stand still
        self.east.crash()  # its ids go on from the date, so they are the higher ones
        task = self.pack("p/")
        time.sleep(0.1)
        self.assertEqual(self.unpack(task)["status"], "ok")
        self.assertGreater(self.client(self.west).call(push=dict(queue=b"q")).id, task["task"] + 50_000)

    def test_zones_that_swap_players_do_not_give_out_the_same_ids(self):
        source, target = self.east, self.west
        clients = {zone: self.client(zone) for zone in (source, target)}
        source.play("set p/wall --in 8h --queue builds")
        ids = []
        for _ in range(6):
            self.assertEqual(source.run("move", "p/", *target.as_target()).returncode, 0)
            for zone, queue in [(source, b"others"), (target, b"p/mail")]:
                ids += [answer.id for answer in pipeline(clients[zone], [dict(push=dict(queue=queue))] * 50)]
            source, target = target, source
        self.assertEqual(len(set(ids)), len(ids))

    def test_zones_that_started_together_do_not_count_through_the_same_ids(self):
        east, west = self.client(self.east), self.client(self.west)
        # An import takes both counters to the same number.
        same = max(client.call(push=dict(queue=b"q")).id for client in (east, west)) + 1
        ids = []
        for client in (east, west):
            client.call(import_task=dict(id=same, push=dict(queue=b"q")))
        for client in (east, west):
            deadline = time.monotonic() + DEADLINE_SECONDS
            while client.call(push=dict(queue=b"q")).id < max(ids, default=same) + 10**5:
                self.assertLess(time.monotonic(), deadline)
                time.sleep(0.02)
            ids += [answer.id for answer in pipeline(client, [durable(f"t/{i}") for i in range(100)])]
        self.assertEqual(len(set(ids)), 200)

    def test_timers_that_meet_their_ids_move_and_are_exported_all_the_same(self):
        same = self.client(self.east).call(**durable("p/wall")).id
        self.client(self.west).call(set=dict(durable("other")["set"], past=dict(id=same)))
        self.assertEqual(self.east.run("move", "p/", *self.west.as_target()).returncode, 0)
        self.west.run("--space", "copy", "import", given=self.west.run("export").stdout)
        self.assertEqual([row["id"] for row in self.west.rows("--space", "copy", "ls")], [same] * 2)

    def test_an_advance_settles_across_a_leap_of_the_ids(self):
        self.west.play("clock create world --manual", "set boss --clock world --in 1h --queue raids")
        worker = self.client(self.west)
        worker.call(serve=dict(queue=b"raids"))
        command = self.west.command("clock", "advance", "world", "2h", "--settle")
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as advance:
            first = worker.event().start
            worker.call(import_task=dict(id=first.task + 10**13, push=dict(queue=b"other")))
            worker.call(push=dict(queue=b"raids"))
            worker.call(report=dict(task=first.task, fence=first.fence, verdict="DONE"))
            second = worker.event().start
            self.assertEqual(self.west.rows("clock", "show", "world")[0]["now_ns"], HOUR)
            worker.call(report=dict(task=second.task, fence=second.fence, verdict="DONE"))
            try:
                self.assertEqual(advance.wait(DEADLINE_SECONDS), 0)
            finally:
                advance.kill()

    def test_a_run_says_why_it_waits(self):
        self.east.play("set p/wall --in 8h --queue builds", "queue pause /")
        moved = self.east.run("move", "p/", "--to", "near", "--timeout", "1s")
        self.assertRegex(moved.stderr, "waiting for task .* paused.*it holds a packed group")
        self.assertIn("run 'timerctl move' to finish", moved.stderr)
        self.east.play("queue resume /", "move")
        self.assertEqual(self.east.timers("--space", "near"), ["p/wall"])

    def test_a_taken_id_refuses_the_group(self):
        task = self.client(self.east).call(push=dict(queue=b"p/mail")).id
        self.client(self.west).call(import_task=dict(id=task, push=dict(queue=b"other")))
        answer = self.unpack(self.pack("p/"))
        self.assertEqual((answer["status"], answer["message"]), ("conflict", f"a task with the id {task} exists"))
        self.assertEqual(self.west.timers(), [])

    def test_verdicts_outlast_a_crash_a_compaction_and_an_export(self):
        self.west.play("set b/wall --in 1h --queue builds")
        taken, refused, ended = self.pack("a/"), self.pack("b/"), self.pack("c/", "other")
        first = [self.unpack(taken), self.unpack(refused)]
        self.assertEqual({a["id"]: a["status"] for a in first}, {taken["task"]: "ok", refused["task"]: "conflict"})
        self.unpack(ended)
        self.unpack(ended, "--forget")
        self.west.play("cancel / --durable")
        repeated = [{**answer, "replayed": True} for answer in first]

        self.west.crash()
        self.assertEqual([self.unpack(taken), self.unpack(refused)], repeated)
        client = self.client(self.west)
        written = 0
        while written < 3 * client.call(get_status={}).daemon_status.stored_bytes + 1:
            written += 60000 * len(pipeline(client, [durable("ballast", b"x" * 60000)] * 20))
        client.call(cancel=dict(name=b"ballast"))
        self.west.crash()
        self.assertEqual([self.unpack(taken), self.unpack(refused)], repeated)
        self.assertEqual(self.unpack(ended)["status"], "too_late")

        export = self.west.run("export").stdout
        self.assertIn("verdicts=4 skipped=0", self.west.run("--space", "copy", "import", given=export).stdout)
        self.assertIn("skipped=4", self.west.run("--space", "copy", "import", given=export).stdout)
        self.assertEqual([self.unpack(task, "--space", "copy") for task in (taken, refused)], repeated)
        self.assertEqual(self.west.timers() + self.west.timers("--space", "copy"), [])
        self.assertNotIn("verdict", self.west.run("export", "a/").stdout)
        damaged = self.west.run("--space", "copy", "import", given=export.replace("timerd-move:", "timerd-move:A"))
        self.assertIn("the verdict is damaged", damaged.stderr)

    def test_a_slow_mover_creates_nothing_in_an_imported_copy_of_its_target(self):
        ended, waiting = self.pack("a/"), self.pack("b/")
        self.unpack(ended)
        self.end(ended)
        self.unpack(ended, "--forget")
        self.west.play("cancel a/wall")
        self.west.run("--space", "copy", "import", given=self.west.run("export").stdout)
        self.west.crash()
        self.assertEqual(self.unpack(ended, "--space", "copy")["status"], "too_late")
        self.assertEqual(self.unpack(waiting, "--space", "copy")["status"], "ok")
        self.assertEqual(self.west.timers("--space", "copy"), ["b/wall"])

    def test_a_source_that_is_restored_does_not_repeat_a_move_or_lose_a_later_one(self):
        queue, target = "timerd/moves/west", f"default@{self.west.socket}"
        self.pack("p/", queue, target)
        copy = self.east.run("export").stdout
        self.assertEqual(self.east.run("move").returncode, 0)
        self.west.play("cancel p/wall")
        self.east.run("import", given=copy)
        self.pack("q/", queue, target)
        self.assertIn("has been told that it has finished", self.east.run("move").stderr)
        self.assertEqual(self.west.timers(), ["q/wall"])
        self.assertEqual([row["state"] for row in self.east.rows("task", "ls")], ["dead"])

    def test_sources_with_the_same_names_do_not_speak_for_each_other(self):
        self.east.play("set a/wall --in 8h --queue builds", "pack a/ --into moves")
        (waiting,) = self.east.rows("task", "ls")
        for zone, space in [(self.east, "other"), (self.west, "default")]:
            # The import makes this move's number higher than the waiting one's.
            self.client(zone, space=space).call(import_task=dict(id=waiting["task"], push=dict(queue=b"q")))
            zone.run("--space", space, "shell", given=f"set {space}/wall --in 8h --queue q\npack {space}/ --into moves")
            (task,) = zone.rows("--space", space, "task", "ls", "moves")
            self.assertEqual(self.unpack(task)["status"], "ok")
        self.assertEqual(self.unpack(waiting)["status"], "ok")

    def test_a_worker_of_all_queues_is_not_handed_a_move(self):
        worker = self.client(self.east)
        worker.call(serve=dict(queue=b"/"))
        task = self.pack("p/", "timerd/moves/near", "near")
        self.east.play("task push timerd/other")
        self.assertEqual(worker.event().start.queue, "timerd/other")
        self.assertEqual(self.east.rows("why", "--task", str(task["task"]))[0]["cause"], "no_worker")
        self.assertEqual(self.east.run("move").returncode, 0)
        self.assertEqual(self.east.timers("--space", "near"), ["p/wall"])

    def test_a_group_that_came_back_before_its_move_was_finished_is_moved_again(self):
        for place in ("first", "second"):
            task = self.pack(f"{place}/", "timerd/moves/first", "first")
            self.east.run("--space", "first", "unpack", given=task["payload"])
            self.assertEqual(self.east.run("--space", "first", "move", f"{place}/", "--to", "default").returncode, 0)
            self.assertEqual(self.east.run("move", f"{place}/", "--to", place).returncode, 0)
            self.assertEqual((self.east.timers(), self.east.timers("--space", place)), ([], [f"{place}/wall"]))

    def test_removing_a_space_removes_its_verdicts(self):
        task = self.pack("a/")
        self.unpack(task)
        self.assertEqual(self.west.run("space", "rm", "default", "--yes").returncode, 0)
        self.west.crash()
        self.assertEqual(self.west.rows("space", "ls"), [])
        self.assertNotIn("replayed", self.unpack(task))

    def test_a_slow_mover_creates_nothing_whatever_the_order_of_the_ends(self):
        tasks = [self.pack(f"p/{i}/") for i in range(4)]
        for task in tasks[1:]:
            self.assertEqual(self.unpack(task)["status"], "ok")
        self.west.play("cancel / --durable")
        for task in tasks[:0:-1]:
            self.end(task)
            self.unpack(task, "--forget")
            self.assertEqual(self.unpack(task)["status"], "too_late")
        self.assertEqual(self.unpack(tasks[0])["status"], "ok", "it is open, although later moves have ended")
        self.end(tasks[0])
        self.unpack(tasks[0], "--forget")
        self.west.crash()
        self.assertEqual(self.verdicts(), [])
        self.assertEqual({self.unpack(task)["status"] for task in tasks}, {"too_late"})
        self.assertEqual(self.west.timers(), ["p/0/wall"])

    def test_verdicts_that_nobody_forgets_go_with_later_moves(self):
        for i in range(5):
            task = self.pack(f"p/{i}/")
            self.unpack(task)
            self.end(task)
            self.assertEqual(len(self.verdicts()), 1)
            self.east.crash()

    def test_one_queue_does_not_speak_for_another(self):
        waiting, other = self.pack("a/", "slow"), self.pack("b/", "quick")
        self.unpack(other)
        self.unpack(other, "--forget")
        self.assertEqual(self.unpack(waiting)["status"], "ok")

    def test_a_quota_is_a_verdict_unless_it_leaves_no_room_for_one(self):
        self.east.play("task push p/mail", "task push p/mail")
        task = self.pack("p/")
        self.west.stop()
        self.west.open("[space *]\nonce_keys = 0\n")
        answer = self.unpack(task)
        self.assertEqual((answer["status"], answer.get("id")), ("limit", None))
        self.west.stop()
        self.west.open("[space *]\ntasks = 1\n")
        answer = self.unpack(task)
        self.assertEqual((answer["status"], answer.get("id")), ("limit", task["task"]))
        self.assertEqual(self.west.rows("task", "ls"), [])

    def test_a_space_at_its_quota_can_pack_and_put_back(self):
        self.east.stop()
        self.east.open("[space *]\ntasks = 2\n")
        self.east.play("task push p/mail", "task push p/mail", "clock create world", "clock create p/c --parent world")
        self.assertEqual(self.east.run("move", "p/", *self.west.as_target()).returncode, 3)
        self.assertEqual([row["queue"] for row in self.east.rows("task", "ls")], ["p/mail"] * 2)

    def test_a_group_that_is_too_large_is_refused_whole(self):
        client = self.client(self.east)
        pipeline(client, [durable(f"many/{i}") for i in range(9000)] + [durable("heavy/1", b"x" * 49200)])
        for group in (b"many/", b"heavy/"):
            answer = client.answer(client.send(pack=dict(group=group, queue=b"moves")))
            self.assertEqual(answer.status, pb.LIMIT)
            self.assertIn("export", answer.message)
        self.assertEqual(client.call(get_status={}).daemon_status.timers, 9001)
        client.call(**durable("heavy/1", b"x" * 48000))
        self.assertEqual(self.east.run("move", "heavy/", *self.west.as_target()).returncode, 0)

    def test_a_payload_passes_through_a_pipe_and_a_cut_one_is_refused(self):
        task = self.pack("p/")
        for size in range(12, len(task["payload"]), 7):
            answer = self.unpack({"payload": task["payload"][:size]})
            self.assertEqual((answer["status"], answer.get("id")), ("invalid", None))
        self.assertIn(task["payload"] + "\n", self.east.run("task", "show", str(task["task"])).stdout)
        self.assertEqual(self.west.run("unpack", given=task["payload"] + "\n").returncode, 0)
        self.assertEqual(self.west.timers(), ["p/wall"])

    def test_a_later_run_finishes_a_move_at_the_place_that_its_task_names(self):
        self.pack("p/", "timerd/moves/first", "first")
        moved = self.east.run("move", "p/", "--to", "second")
        self.assertEqual(moved.returncode, 4)
        self.assertIn("on its way to first", moved.stderr)
        self.assertEqual([self.east.timers("--space", space) for space in ("first", "second")], [["p/wall"], []])

        task = self.pack("q/", "timerd/moves/first", "first")
        self.pack("r/", "timerd/moves/second", "second")
        self.east.run("--space", "first", "unpack", given=task["payload"])
        answer = dict(status="ok", group="q/", to="first", id=task["task"])
        self.assertEqual(self.east.rows("move", "q/", "--to", "first"), [answer])
        self.assertEqual(self.east.timers("--space", "second"), ["r/wall"])
        self.assertEqual(self.east.rows("task", "ls"), [])

    def test_a_target_that_is_away_strands_nobody_and_holds_up_no_other(self):
        self.pack("p/", "timerd/moves/west", f"default@{self.west.socket}")
        self.east.play("set q/wall --in 8h --queue builds")
        self.west.stop()
        self.assertEqual(self.east.run("move", "q/", *self.west.as_target()).returncode, 5)
        self.assertEqual(self.east.timers(), ["q/wall"])
        self.assertEqual(self.east.run("move", "q/", "--to", "near").returncode, 0)
        self.assertEqual(self.east.run("move").returncode, 1)
        self.west.open()
        self.assertEqual(self.east.run("move").returncode, 0)
        self.assertEqual(self.west.timers(), ["p/wall"])

    def test_a_group_that_can_go_nowhere_is_kept_for_a_later_run(self):
        task = self.pack("p/", "timerd/moves/west", f"default@{self.west.socket}")
        for zone in (self.east, self.west):
            zone.play("set p/wall --in 1h --queue builds --payload other")
        moved = self.east.run("move", "p/", *self.west.as_target())
        self.assertEqual(moved.returncode, 4)
        self.assertIn(f"kept in task {task['task']}", moved.stderr)
        self.east.play("cancel p/wall")
        self.assertIn("is back in its place", self.east.run("move").stderr)
        self.assertEqual([row["payload"] for row in self.east.rows("show", "p/wall")], [""])

    def test_runs_that_overlap_each_report_their_own_move(self):
        self.east.play(*[f"set p/{i}/wall --in 8h --queue builds" for i in range(12)])
        self.west.play(*[f"set p/{i}/wall --in 8h --queue builds" for i in range(0, 12, 3)])
        commands = [self.east.command("move", f"p/{i}/", *self.west.as_target()) for i in range(12)]
        runs = [subprocess.Popen(c, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for c in commands]
        self.assertEqual([run.wait(DEADLINE_SECONDS) for run in runs], [4, 0, 0] * 4)
        self.assertEqual((len(self.east.timers()), len(self.west.timers())), (4, 12))
        self.assertEqual(self.verdicts(), [])

    def test_a_target_that_is_not_in_use_gets_a_hint(self):
        self.east.play("set p/wall --in 8h --queue builds", "set q/wall --in 8h --queue builds")
        self.assertIn("the space 'zone-2' is not in use", self.east.run("move", "p/", "--to", "zone-2").stderr)
        self.assertIn("did you mean 'zone-2'?", self.east.run("move", "q/", "--to", "zoen-2").stderr)
        self.assertEqual(self.east.run("--space", "zoen-2", "move", "q/", "--to", "zone-2").stderr, "")

    def test_mistakes_on_the_command_line_move_nothing(self):
        self.east.play("set p/wall --in 8h --queue builds")
        for words in (["p/"], ["--to", "x"], ["p/", "--to", "a/b"], ["p/", "--to", "default"], ["p/wall", "--to", "x"]):
            self.assertEqual(self.east.run("move", *words).returncode, 2, words)
        self.assertEqual(self.east.timers(), ["p/wall"])


if __name__ == "__main__":
    unittest.main()
