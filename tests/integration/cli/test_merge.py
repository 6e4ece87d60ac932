"""`timerctl import --rename`, which merges zones that may have the same names and the same ids."""

import itertools
import json
import unittest

from test_transfer import END, HEADER, NOTHING, Site, jsonl, payloads, timer

STEP = 10**12
RENAME = ("--rename", "realm/=realm-2/")
NAMES = ("clock", "parent", "pause", "queue", "lease_clock", "timer")
DATES = {"a": "2026-01-01T00:00:00.001Z", "b": "2026-01-01T00:00:00.002Z", "c": "2026-01-01T00:00:00.003Z"}
KEEP = ("--on-conflict", "keep")
TWO_TASKS = [{"task": 5, "queue": "realm/q", "payload": "first"}, {"task": 6, "queue": "realm/q", "payload": "second"}]


def fire(task, name, timer_id, queue, **fields):
    return {"task": task, "queue": queue, "timer": name, "timer_id": timer_id, "n": 1, "due": "1s", "now": "1s",
            **fields}


def hello(pushed=None):
    return {"task": 5, "queue": "mail", "payload": "hello", "pushed": pushed}


def zone(mark, has_dates=True):
    """Zones that differ only in their payloads and in the dates of their tasks, which 1.0 did not export.

    The queues "mail" and "resets" are outside the realm.
    """
    date = {"pushed": DATES[mark]} if has_dates else {}
    records = [
        {"clock": "realm/world", "manual": True, "start": "0s", "now": "1h"},
        {"clock": "realm/7/speed", "parent": "realm/world", "start": "0s", "now": "0s", "scale": 2},
        {"pause": "realm/9/"},
        {"queue": "realm/builds/", "attempts": 3, "lease_clock": "realm/world"},
        {"task": 20, "queue": "mail", "payload": f"{mark} first"},
        {"task": 21, "queue": "mail", "barrier": True},
        {"task": 22, "queue": "mail", "payload": f"{mark} second"},
        {"task": 23, "queue": "realm/builds/7", "sleep": "1h", "clock": "realm/7/speed"},
        fire(24, "realm/7/gate", 11, "resets", last=True, payload=f"{mark} gate"),
        fire(25, "realm/7/gone", 12, "resets", last=True, payload=f"{mark} gone"),
        timer("realm/7/wall", id=10, clock="realm/7/speed", queue="realm/builds/7", payload=mark),
        {"timer": "realm/7/gate", "id": 11, "in": "0s", "queue": "resets", "n": 1, "finished": True},
    ]
    return [{**record, **date} if "task" in record else record for record in records]


def renamed(record):
    return {key: value.replace("realm/", "realm-2/") if key in NAMES else value for key, value in record.items()}


def in_order(records):
    return sorted(json.dumps(record, sort_keys=True) for record in records)


class Merge(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.site = Site(self)

    def names(self, key):
        return sorted(record[key] for record in self.site.records() if next(iter(record)) == key)

    def test_every_name_and_reference_is_renamed_and_free_ids_are_kept(self):
        plain = Site(self)
        plain.load(jsonl(*zone("b")))
        answer = self.site.load(jsonl(*zone("b")), *RENAME)
        self.assertEqual(answer, {**NOTHING, "clocks": 2, "pauses": 1, "queues": 1, "tasks": 6, "timers": 2})
        self.assertEqual(in_order(self.site.records()), in_order(map(renamed, plain.records())))

    def test_zones_with_the_same_ids_lose_no_task_and_confuse_no_fire(self):
        for rule, has_dates in itertools.product(("fail", "keep", "replace"), (True, False)):
            with self.subTest(rule, has_dates=has_dates):
                site = Site(self)
                site.load(jsonl(*zone("a", has_dates)))
                answer = site.load(jsonl(*zone("b", has_dates)), *RENAME, "--on-conflict", rule)
                self.assertEqual((answer["tasks"], answer["renumbered"], answer["id_offset"]), (6, 8, STEP))
                site.crash()
                self.assertEqual(payloads(site.work_off("mail")), ["a first", "a second", "b first", "b second"])
                gate = site.take("resets")
                site.ok(f"task done {gate['token']}")
                self.assertEqual(site.timers(), ["realm-2/7/gate", "realm-2/7/wall", "realm/7/wall"])
                fires = [(event["timer"], event["id"]) for event in site.work_off("resets") if "timer" in event]
                self.assertEqual(fires, [("realm/7/gone", 12), ("realm-2/7/gate", 11 + STEP),
                                         ("realm-2/7/gone", 12 + STEP)])
                self.assertEqual(site.timers(), ["realm-2/7/wall", "realm/7/wall"])

    def test_tasks_that_look_alike_are_both_kept(self):
        for name, rule in [("realm/a", ()), ("realm/b", RENAME), ("realm/b", RENAME)]:
            self.site.load(jsonl(hello(), timer(name, id=10)), *rule)
        self.assertEqual(self.names("task"), [5, 5 + STEP])

    def test_tasks_that_differ_only_in_their_dates_are_all_kept(self):
        for date in 2 * [*DATES.values(), "2026-01-01T00:00:00.004567Z"]:
            self.site.load(jsonl(hello(date), {**fire(6, "reset", 4, "q"), "pushed": date}), *RENAME)
        self.assertEqual(self.names("task"), [task + step * STEP for step in range(4) for task in (5, 6)])

    def test_a_plain_import_does_not_skip_a_task_of_another_date(self):
        self.site.load(jsonl(hello(DATES["a"])))
        self.site.load(jsonl(hello(DATES["b"])), code=2)
        self.assertIn("another task with this id", self.site.errors[0]["error"])
        self.assertEqual(self.site.load(jsonl(hello()))["skipped"], 1)

    def test_a_task_that_may_be_the_daemon_s_own_or_another_is_a_conflict(self):
        for line in (hello(), fire(5, "reset", 4, "q"), {"task": 5, "queue": "q", "sleep": "1h", "clock": "realm/c"}):
            with self.subTest(line):
                site = Site(self)
                lines = jsonl(line, {"clock": "realm/c"})
                site.load(lines)
                site.load(lines, *RENAME, code=2)
                self.assertIn("no date", site.errors[0]["error"])
                out, notes = site.finish(site.spawn("import", *RENAME, *KEEP), lines)
                self.assertIn(b"tasks=0", out)
                self.assertIn("stdin:1: note:", notes)

    def test_a_space_that_is_merged_onto_itself_gets_a_copy_of_only_what_is_renamed(self):
        for has_dates in (True, False):
            with self.subTest(has_dates):
                site = Site(self)
                site.load(jsonl(*zone("a", has_dates)))
                export = site.export()
                if not has_dates:
                    site.load(export, *RENAME, code=2)
                self.assertEqual(site.load(export, *RENAME, *(() if has_dates else KEEP))["tasks"], 3)
                self.assertEqual(site.load(export, *RENAME, *(() if has_dates else KEEP))["tasks"], 0)
                self.assertEqual(payloads(site.work_off("mail")), ["a first", "a second"])
                self.assertEqual(site.timers(), ["realm-2/7/gate", "realm-2/7/wall", "realm/7/gate", "realm/7/wall"])

    def test_a_timer_that_both_zones_have_keeps_the_fires_of_both(self):
        for mark, rule in [("a", ()), ("b", RENAME), ("b", RENAME)]:
            lines = jsonl(timer("reset", id=10, every="1d", n=1, payload=mark),
                          fire(11, "reset", 10, "q", payload=mark))
            self.site.load(lines, *rule, "--on-conflict", "keep")
        self.assertEqual(payloads(self.site.work_off("q")), ["a", "b"])

    def test_a_timer_does_not_take_the_id_of_a_fire_that_is_in_flight(self):
        self.site.load(jsonl(fire(24, "realm/gone", 10, "q")))
        self.assertEqual(self.site.load(jsonl(timer("realm/a", id=10)), *RENAME)["id_offset"], STEP)

    def test_a_merge_that_stopped_anywhere_is_run_again(self):
        whole = Site(self)
        whole.load(jsonl(*zone("a")))
        whole.load(jsonl(*zone("b")), *RENAME)
        ids = in_order(record.get("task", record.get("id")) for record in whole.records())
        for done, has_dates in itertools.product(range(5, len(zone("b")) + 1), (True, False)):
            with self.subTest(done, has_dates=has_dates):
                site, lines = Site(self), zone("b", has_dates)
                site.load(jsonl(*zone("a", has_dates)))
                site.load(jsonl(*lines[:done]), *RENAME)
                rule = KEEP if not has_dates and "mail" in lines[done - 1].values() else ()
                self.assertEqual(site.load(jsonl(*lines), *RENAME, *rule)["skipped"], done)
                self.assertEqual(in_order(record.get("task", record.get("id")) for record in site.records()), ids)

    def test_a_second_run_doubles_nothing_when_the_ids_have_become_free(self):
        self.site.load(jsonl({"task": 5, "queue": "a", "payload": "a"}))
        self.site.load(jsonl(TWO_TASKS[0]), *RENAME)
        self.site.work_off("a")
        self.assertEqual(self.site.load(jsonl(*TWO_TASKS), *RENAME)["tasks"], 1)
        self.assertEqual(payloads(self.site.work_off("realm-2/q")), ["first", "second"])

    def test_a_second_run_doubles_nothing_when_its_other_ids_have_been_taken(self):
        self.site.load(jsonl(TWO_TASKS[0]), *RENAME)
        self.site.load(jsonl({"task": 6, "queue": "a", "payload": "a"}))
        self.site.load(jsonl(*TWO_TASKS), *RENAME)
        self.assertEqual(self.names("task"), [5, 6, 6 + STEP])

    def test_a_second_run_doubles_nothing_when_two_timers_of_the_zone_have_one_id(self):
        self.site.load(jsonl(timer("realm/a", id=10)))
        header = {**HEADER, "date": "2027-01-01T00:00:00Z"}
        lines = jsonl(header, timer("realm/a", id=10), timer("realm/b", id=10), {"task": 5, "queue": "mail"}, END)
        self.site.load(lines, *RENAME)
        self.assertEqual(self.site.load(lines, *RENAME), {**NOTHING, "skipped": 3, "id_offset": STEP})

    def test_many_zones_go_into_one_group(self):
        for repeat in (False, True):
            for number in range(3):
                answer = self.site.load(jsonl(timer(f"realm/{number}", id=10)), *RENAME)
                self.assertEqual((answer.get("id_offset", 0), answer["skipped"]), (number * STEP, repeat))

    def test_what_is_not_renamed_goes_by_the_rule_for_conflicts(self):
        self.site.load(jsonl(timer("reset", id=10, payload="a"), timer("realm/a", id=11)))
        other = jsonl(timer("reset", id=11, payload="b"), timer("realm/a", id=10))
        self.site.load(other, *RENAME, code=2)
        self.assertIn("the timer 'reset' exists", self.site.errors[0]["error"])
        self.assertEqual(self.site.timers(), ["realm/a", "reset"])
        self.assertEqual(self.site.load(other, *RENAME, "--on-conflict", "keep")["timers"], 1)
        for replaced in (1, None):
            self.assertEqual(self.site.load(other, *RENAME, "--on-conflict", "replace").get("replaced"), replaced)
        self.assertEqual([row["payload"] for row in self.site.rows("show reset")], ["b"])

    def test_what_keep_discards_is_counted_and_named(self):
        def lines(mark, scale):
            return jsonl({"clock": "world", "scale": scale}, {"clock": "same"}, {"queue": "q", "attempts": scale},
                         {"task": 5, "queue": "mail", "payload": mark}, timer("same", id=9),
                         *(timer(f"tech/{number}", id=10 + number, payload=mark) for number in range(30)))

        self.site.load(lines("a", 1))
        out, notes = self.site.finish(self.site.spawn("--json", "import", *KEEP), lines("b", 2))
        self.assertEqual(json.loads(out), {**NOTHING, "skipped": 35, "discarded": 33})
        for part in ("stdin:1: note: the clock 'world' exists with another 'scale'", "stdin:3: note: the queue 'q'",
                     "stdin:4: note: the task 5", "the timer 'tech/0' exists with another 'payload'", "13 more lines"):
            self.assertIn(part, notes)
        self.assertEqual(len(notes.splitlines()), 21)

    def test_a_rule_that_renames_nothing_is_pointed_out(self):
        rules = (*RENAME, "--rename", "relam/=realm-2/")
        _, notes = self.site.finish(self.site.spawn("import", *rules), jsonl(timer("realm/a")))
        self.assertEqual(notes, "timerctl: --rename: no name of the input is in 'relam/'\n")

    def test_the_longest_group_counts_and_a_name_is_renamed_once(self):
        lines = [timer(name) for name in ("a/1", "b/2", "a/x/3", "ab/4", "a")]
        self.site.load(jsonl(*lines), "--rename", "a/=b/", "--rename=b/=a/", "--rename", "a/x/=/")
        self.assertEqual(self.site.timers(), ["3", "a", "a/2", "ab/4", "b/1"])

    def test_everything_goes_into_a_group_except_the_built_in_clocks(self):
        lines = [{"pause": "/"}, {"clock": "c", "parent": "wall"}, timer("real", clock="real", queue="wall")]
        self.site.load(jsonl(*lines), "--rename", "/=z/")
        clock, pause, wall = self.site.records()
        self.assertEqual((clock["clock"], clock["parent"], pause["pause"]), ("z/c", "wall", "z/"))
        self.assertEqual((wall["timer"], wall["queue"], wall.get("clock")), ("z/real", "z/wall", None))

    def test_a_name_that_does_not_fit_or_collides_is_refused_before_anything_changes(self):
        for lines, error in [
            ([timer("realm/" + "x" * 249)], "once it is renamed"),
            ([timer("a", queue="realm/" + "x" * 249)], "queue: once it is renamed"),
            ([timer("deep/" + "/".join("x" * 15))], "once it is renamed"),
            ([timer("realm/a"), timer("realm-2/a")], "the timer 'realm-2/a' is on line 2 too"),
            ([{"clock": "realm/a"}, {"clock": "realm-2/a"}], "the clock 'realm-2/a' is on line 2 too"),
            ([timer("a", queue="realm/q"), {"task": 5, "queue": "realm-2/q"}], "would both be named 'realm-2/q'"),
        ]:
            with self.subTest(error):
                self.site.load(jsonl(timer("fine"), *lines), *RENAME, "--rename", "deep/=very/deep/", code=2)
                self.assertIn(error, self.site.errors[0]["error"])
                self.assertEqual(self.site.records(), [])

    def test_a_malformed_rule_is_refused(self):
        for rules, message in [
            (["a=b"], "is not two groups"),
            (["a/=b"], "is not two groups"),
            (["a//=b/"], "a group's name"),
            (["a/=b/", "a/=c/"], "'a/' is renamed twice"),
            ([f"{number}/=b/" for number in range(65)], "at most 64 times"),
        ]:
            with self.subTest(rules[0]):
                answer = self.site.load(b"", *(f"--rename={rule}" for rule in rules), code=2)
                self.assertIn(message, answer["message"])

    def test_a_dry_run_and_a_prune_go_by_the_new_names(self):
        self.site.load(jsonl(timer("realm/a", id=10), timer("realm-2/old")))
        lines = jsonl({**HEADER, "group": "realm/"}, timer("realm/a", id=10), END)
        answer = self.site.load(lines, *RENAME, "--prune", "realm-2/", "--dry-run")
        self.assertEqual((answer["timers"], answer["pruned"], answer["id_offset"]), (1, 1, STEP))
        self.assertEqual(self.site.timers(), ["realm-2/old", "realm/a"])
        self.site.load(lines, *RENAME, "--prune", "realm-2/")
        self.assertEqual(self.site.timers(), ["realm-2/a", "realm/a"])


class ZoneInAnExpression(unittest.TestCase):
    def test_it_is_the_zone_of_the_line_and_outlasts_a_restart_and_an_export(self):
        old, new = Site(self), Site(self)
        line = {"timer": "a", "cron": "CRON_TZ=Asia/Tokyo 0 0 4 LW * ? 2200-2201",
                "at": "2200-02-28 04:00", "queue": "q"}
        old.load(jsonl({**line, "tz": "UTC"}), code=2)
        self.assertIn("names its own time zone", old.errors[0]["error"])
        old.load(jsonl(line))
        old.crash()
        new.load(old.export())
        (row,) = new.rows("show a")
        self.assertEqual((row["cron"], row["tz"], row["due"]), (line["cron"], "Asia/Tokyo", "2200-02-27T19:00:00Z"))
