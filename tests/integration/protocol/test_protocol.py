"""The wire protocol, through a client that knows only the .proto file."""

import fcntl
import random
import socket
import struct
import termios
import time

from harness import DEADLINE_SECONDS, DaemonTestCase
from pyclient import LENGTH, Client, Refused, frame, pb

MS = 10**6
HOUR = 3600 * 10**9
CENTURY = 100 * 365 * 24 * HOUR
MIB = 1 << 20
RAW_SEQ = 1000000
UNKNOWN_FIELD = b"\x98\x06\x01"  # number 99, with the value 1


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def nested(message, field, body):
    """`body` as a field of a message type, for what the generated code refuses to write."""
    return varint(message.DESCRIPTOR.fields_by_name[field].number << 3 | 2) + varint(len(body)) + body


def number(message, field, value):
    return varint(message.DESCRIPTOR.fields_by_name[field].number << 3) + varint(value)


def request(**fields):
    return pb.Request(seq=RAW_SEQ, **fields).SerializeToString()


class ProtocolTestCase(DaemonTestCase):
    def connect(self, **greeting):
        client = self.connect_silently()
        client.hello(**greeting)
        return client

    def connect_silently(self):
        client = Client(self.daemon.socket, DEADLINE_SECONDS)
        self.addCleanup(client.close)
        return client

    def assert_refusal(self, answer, status, cause):
        self.assertEqual(pb.Status.Name(answer.status), pb.Status.Name(status), answer.message)
        self.assertIn(cause, answer.message)


class MainJob(ProtocolTestCase):
    def test_a_timer_fires_on_the_real_clock_and_not_early(self):
        client = self.connect_silently()
        welcome = client.hello()
        before = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
        answer = client.call(set=dict(name=b"haste", delay=20 * MS, payload=b"\0\xff"))
        fire = client.event().fire
        self.assertGreaterEqual(time.clock_gettime_ns(time.CLOCK_BOOTTIME) - before, 20 * MS)
        self.assertGreaterEqual(fire.due_ns - welcome.real_ns + welcome.boottime_ns, before + 20 * MS)
        self.assertEqual((fire.name, fire.id, fire.n, fire.last), ("haste", answer.id, 1, True))
        self.assertEqual(fire.payload, b"\0\xff")

    def test_a_durable_timer_outlives_its_client_and_reaches_a_worker(self):
        game, worker, admin = self.connect(), self.connect(), self.connect()
        game.call(clock_create=dict(name=b"g", manual=True))
        game.call(set=dict(name=b"barracks", delay=8 * HOUR, clock=b"g", queue=b"builds/7", payload=b"level 2"))
        game.close()
        worker.call(tag=5, serve=dict(queue=b"builds/"))
        admin.call(watch=dict(subject=pb.Watch.QUEUES, name=b"/"))
        admin.call(clock_advance=dict(name=b"g", by_ns=9 * HOUR))
        start = worker.event().start
        self.assertEqual((start.tag, start.payload, start.fire.due_ns), (5, b"level 2", 8 * HOUR))
        worker.call(report=dict(task=start.task, fence=start.fence, verdict=pb.Report.DONE, result=b"built"))
        self.assertEqual(admin.event().end.result, b"built")
        self.assertEqual(admin.event().drained.queue, "builds/7")

    def test_an_operator_lists_and_cancels_anothers_timers(self):
        game, admin = self.connect(name="game"), self.connect()
        names = [f"mob/{i}" for i in range(1000)]
        for seq in [game.send(set=dict(name=name.encode(), delay=HOUR)) for name in names]:
            game.answer(seq)
        pages = list(admin.pages(subject=pb.List.TIMERS, client=b"all"))
        self.assertGreater(len(pages), 1)
        self.assertCountEqual([row.name for page in pages for row in page.timers], names)
        self.assertEqual(admin.call(cancel=dict(name=b"mob/", client=b"game")).count, 1000)
        self.assertCountEqual([game.event().gone.name for _ in names], names)

    def test_a_clock_can_be_read_from_its_states(self):
        client = self.connect()
        client.call(clock_create=dict(name=b"g", manual=True))
        client.call(clock_create=dict(name=b"slow", parent=b"g", scale=333333, follow=True))
        client.call(clock_tick=dict(name=b"g", dt_ns=1000, frames=7))
        states = {event.clock_state.name: event.clock_state for event in client.events}
        slow = states["slow"]
        now = slow.anchor_ns + (states["g"].anchor_ns - slow.parent_anchor_ns) * slow.scale // 10**6
        self.assertEqual(now, 2333)
        self.assertEqual(client.call(list=dict(subject=pb.List.CLOCKS, name=b"slow")).page.clocks[0].now_ns, now)

    def test_a_clock_is_followed_until_its_client_stops_and_no_longer_needs_it(self):
        client, admin = self.connect(), self.connect()
        world = admin.call(clock_create=dict(name=b"world", manual=True)).id
        player = admin.call(clock_create=dict(name=b"player", parent=b"world")).id
        client.call(tag=1, set=dict(name=b"haste", delay=HOUR, clock=b"player"))

        def states_after(**fields):
            client.events.clear()
            client.call(**fields)
            admin.call(clock_tick=dict(name=b"world", dt_ns=1))
            client.call(ping={})
            return [(event.clock_state.id, event.clock_state.unfollowed) for event in client.events]

        self.assertEqual(states_after(clock_follow=dict(id=player, stop=True)), [(world, False)])
        client.call(cancel=dict(name=b"haste"))
        self.assertEqual(states_after(clock_follow=dict(id=world, stop=True)), [(world, False)])
        self.assertEqual(states_after(clock_follow=dict(id=player, stop=True)), [(player, True), (world, False)])
        self.assertEqual(states_after(clock_follow=dict(name=b"world", stop=True)), [(world, True)])
        self.assertEqual(states_after(clock_follow=dict(id=world, stop=True)), [])
        self.assertEqual(states_after(clock_follow=dict(name=b"player"))[:2], [(world, False), (player, False)])
        admin.call(clock_remove=dict(name=b"player"))
        self.assertEqual(states_after(clock_follow=dict(id=world, stop=True)), [(player, False), (world, True)])

    def test_a_start_says_when_its_lease_ends_on_the_real_clock(self):
        client = self.connect()
        client.call(clock_create=dict(name=b"g", manual=True))
        client.call(queue_set=dict(queue=b"game", settings=dict(lease_clock=b"g")))
        client.call(serve=dict(queue=b"/"))
        client.call(push=dict(queue=b"game"))
        self.assertFalse(client.event().start.HasField("lease_end_ns"))
        client.call(push=dict(queue=b"q"))
        start = client.event().start
        after = client.call(list=dict(subject=pb.List.CLOCKS, name=b"real")).page.clocks[0].now_ns
        self.assertTrue(client.welcome.real_ns <= start.lease_end_ns - start.lease_ns <= after)

    def test_a_worker_whose_lease_ran_out_gets_no_task_until_it_answers_a_probe(self):
        frozen, healthy = Client(self.daemon.socket), self.connect()
        self.addCleanup(frozen.close)
        frozen.call(hello=dict(version=1, name=b"frozen", answers_probes=True))
        healthy.call(clock_create=dict(name=b"g", manual=True))
        settings = dict(lease_clock=b"g", lease_ns=3000 * MS, attempts=2, concurrency=50)
        healthy.call(queue_set=dict(queue=b"q", settings=settings))
        frozen.call(serve=dict(queue=b"q"))
        tasks = [healthy.call(push=dict(queue=b"q")).id for _ in range(50)]
        healthy.call(clock_advance=dict(name=b"g", by_ns=HOUR))
        clients = healthy.call(list=dict(subject=pb.List.CLIENTS)).page.clients
        self.assertEqual([row.name for row in clients if row.slow], ["frozen"])
        healthy.call(serve=dict(queue=b"q", credit=49))
        self.assertEqual([event.start.task for event in healthy.events], tasks[:49])
        # Reading is not enough, since a relay reads for a frozen worker too.
        kinds = [frozen.event().WhichOneof("kind") for _ in range(101)]
        self.assertEqual(kinds, ["start"] * 50 + ["revoked", "probe"] + ["revoked"] * 49)
        self.assertEqual(healthy.call(list=dict(subject=pb.List.QUEUES)).page.queues[0].waiting, 1)
        frozen.call(ping=dict(probe=0))
        self.assertEqual(frozen.event().start.task, tasks[49])

    def test_a_worker_that_answers_no_probes_gets_tasks_without_a_word(self):
        worker, other = self.connect(), self.connect()
        other.call(clock_create=dict(name=b"g", manual=True))
        other.call(queue_set=dict(queue=b"q", settings=dict(lease_clock=b"g", lease_ns=3000 * MS, attempts=2)))
        worker.call(serve=dict(queue=b"q"))
        other.call(push=dict(queue=b"q"))
        other.call(clock_advance=dict(name=b"g", by_ns=HOUR))
        self.assertEqual([worker.event().WhichOneof("kind") for _ in range(3)], ["start", "revoked", "start"])

    def test_an_enum_is_sent_even_when_it_has_its_first_value(self):
        client = self.connect()
        answer = client.call(tag=1, set=dict(name=b"t", delay=HOUR))
        client.call(push=dict(queue=b"q"))
        (timer,) = client.call(list=dict(subject=pb.List.TIMERS)).page.timers
        (task,) = client.call(list=dict(subject=pb.List.TASKS)).page.tasks
        (queue,) = client.call(list=dict(subject=pb.List.QUEUES)).page.queues
        for message in [answer, answer.timer, timer, task, queue.settings]:
            absent = [f.name for f in message.DESCRIPTOR.fields if f.enum_type and not message.HasField(f.name)]
            self.assertEqual(absent, ["paused_by"] if message is timer else [])

    def test_a_status_from_a_newer_daemon_is_not_taken_for_ok(self):
        with socket.create_server(str(self.daemon.folder / "newer"), family=socket.AF_UNIX) as newer:
            with Client(newer.getsockname()) as client, newer.accept()[0] as link:
                answer = number(pb.Answer, "seq", 1) + number(pb.Answer, "status", 99)
                link.sendall(frame(nested(pb.Reply, "answer", answer)))
                self.assertRaisesRegex(Refused, "UNKNOWN", client.call, ping={})

    def test_any_reason_is_cut_and_cleaned(self):
        client = self.connect()
        reason = b"a\xff\0" + "é".encode() * 1000
        clean = "a\ufffd\ufffd" + "é" * 508  # 1,023 bytes
        for ending in ["report", "task_cancel", "queue_clear"]:
            client.call(push=dict(queue=b"q", kind=pb.SELF, report_end=True))
            start = client.event().start
            fields = dict(
                report=dict(task=start.task, fence=start.fence, verdict=pb.Report.FINAL),
                task_cancel=dict(task=start.task),
                queue_clear=dict(queue=b"q"),
            )[ending]
            client.call(**{ending: dict(fields, reason=reason)})
            self.assertEqual(client.events.pop().end.reason, clean)
            client.events.clear()
        client.call(import_task=dict(id=5, push=dict(queue=b"q"), dead=True, reason=reason))
        self.assertEqual(client.call(list=dict(subject=pb.List.TASKS)).page.tasks[0].reason, clean)

    def test_an_imported_task_waits_out_its_back_off(self):
        client = self.connect()
        client.call(clock_create=dict(name=b"g", manual=True))
        client.call(queue_set=dict(queue=b"q", settings=dict(lease_clock=b"g")))
        client.call(import_task=dict(id=5, push=dict(queue=b"q"), attempt=3, wait_ns=HOUR))
        client.call(push=dict(queue=b"q", priority=-1))
        client.call(serve=dict(queue=b"q"))
        client.call(clock_advance=dict(name=b"g", by_ns=HOUR - 1))
        self.assertFalse(client.events)
        client.call(clock_advance=dict(name=b"g", by_ns=1))
        start = client.event().start
        self.assertEqual((start.task, start.attempt), (5, 4))

    def test_a_refused_import_leaves_the_ids_alone(self):
        client = self.connect()
        high = client.call(push=dict(queue=b"q")).id + 10**12
        for fields in [
            dict(import_task=dict(id=high, push=dict(queue=b"q/"))),
            dict(set=dict(name=b"t", cron=b"never", queue=b"q", if_exists=pb.KEEP, past=dict(id=high))),
            dict(import_task=dict(id=high, push=dict(queue=b"q", kind=pb.SLEEP, clock=b"none"))),
            dict(import_task=dict(id=high, push=dict(queue=b"q"), timer=b"t", fire=dict(id=2**53, n=1))),
        ]:
            with self.subTest(fields):
                self.assertRaises(Refused, client.call, **fields)
                self.assertLess(client.call(push=dict(queue=b"q")).id, high)
        client.call(import_task=dict(id=high, push=dict(queue=b"q")))
        self.assertGreater(client.call(push=dict(queue=b"q")).id, high)

    def test_spaces_are_isolated(self):
        one, two = self.connect(space="one"), self.connect(space="two")
        task = one.call(push=dict(queue=b"q"), once=dict(key=b"k")).id
        self.assertRaisesRegex(Refused, "NOT_FOUND", two.call, task_cancel=dict(task=task))
        self.assertFalse(two.call(push=dict(queue=b"q"), once=dict(key=b"k")).replayed)

    def test_only_the_16_latest_cursors_stay_open(self):
        client = self.connect()
        for _ in range(300):
            client.call(push=dict(queue=b"q"))
        cursors = [client.call(list=dict(subject=pb.List.TASKS)).page.cursor for _ in range(17)]
        self.assertRaisesRegex(Refused, "NOT_FOUND.*16", client.call, list=dict(cursor=cursors[0]))
        self.assertTrue(client.call(list=dict(cursor=cursors[1])).page.tasks)

    def test_a_client_that_finishes_its_listings_is_refused_a_17th_cursor(self):
        client = self.connect_silently()
        client.call(hello=dict(version=1, finishes_listings=True))
        for _ in range(300):
            client.call(push=dict(queue=b"q"))
        cursors = [client.call(list=dict(subject=pb.List.TASKS)).page.cursor for _ in range(16)]
        self.assertRaisesRegex(Refused, "LIMIT.*16", client.call, list=dict(subject=pb.List.TASKS))
        self.assertEqual(len(client.call(list=dict(subject=pb.List.QUEUES)).page.queues), 1)
        self.assertEqual(len(client.call(list=dict(cursor=cursors[0])).page.tasks), 44)
        self.assertTrue(client.call(list=dict(subject=pb.List.TASKS)).page.cursor)

    def test_the_largest_rows_are_paged_within_the_message_limit(self):
        client = self.connect()
        for i in range(40):
            client.call(set=dict(name=b"%0255d" % i, delay=CENTURY, payload=bytes(65536)))
        pages = list(client.pages(subject=pb.List.TIMERS))
        self.assertEqual(sum(len(page.timers) for page in pages), 40)
        self.assertLess(max(page.ByteSize() for page in pages), MIB)

    def test_requests_take_effect_although_their_client_closes_at_once(self):
        worker, hasty = self.connect(), self.connect_silently()
        worker.call(serve=dict(queue=b"last"))
        hasty.send(hello=dict(version=1))
        for _ in range(3000):
            hasty.send(push=dict(queue=b"q"))
        hasty.send(push=dict(queue=b"last"))
        hasty.close()
        self.assertEqual(worker.event().start.queue, "last")
        self.assertEqual(worker.call(get_status={}).daemon_status.tasks, 3001)


class Greeting(ProtocolTestCase):
    def test_a_newer_client_is_met_at_this_version(self):
        client = self.connect_silently()
        hello = pb.Hello(version=7, require=[b"queues"]).SerializeToString() + UNKNOWN_FIELD
        client.socket.sendall(frame(request() + nested(pb.Request, "hello", hello)))
        self.assertEqual(client.answer(RAW_SEQ).welcome.version, 1)

    def test_a_refused_greeting_ends_the_connection(self):
        for fields, status, cause in [
            (dict(ping={}), pb.INVALID, "must be a Hello"),
            (dict(hello={}), pb.UNSUPPORTED, "version"),
            (dict(hello=dict(version=1, require=[b"teleport"])), pb.UNSUPPORTED, "teleport"),
            (dict(hello=dict(version=1, space=b"a/b")), pb.INVALID, "space's name"),
            (dict(hello=dict(version=1, name=b"x" * 65)), pb.INVALID, "64 bytes"),
        ]:
            with self.subTest(cause):
                client = self.connect_silently()
                self.assert_refusal(client.answer(client.send(**fields)), status, cause)
                self.assertRaises(EOFError, client.event)


OUT_OF_RANGE = [
    (dict(), pb.INVALID, "no operation"),
    (dict(hello=dict(version=1)), pb.INVALID, "has had its Hello"),
    (dict(set=dict(delay=1)), pb.INVALID, "is empty"),
    (dict(set=dict(name=b"t")), pb.INVALID, "needs a first deadline"),
    (dict(set=dict(name=b"t\0x", delay=1)), pb.INVALID, "control character"),
    (dict(set=dict(name=b"\xff", delay=1)), pb.INVALID, "UTF-8"),
    (dict(set=dict(name=b"x" * 256, delay=1)), pb.INVALID, "255 bytes"),
    (dict(set=dict(name=b"t", delay=-(2**63))), pb.INVALID, "negative"),
    (dict(set=dict(name=b"t", period=CENTURY + 1)), pb.INVALID, "100 years"),
    (dict(set=dict(name=b"t", period=MS, count=2**64 - 1)), pb.INVALID, "count"),
    (dict(set=dict(name=b"t", delay=1, queue=b"")), pb.INVALID, "queue's name"),
    (dict(set=dict(name=b"t", delay=1, grace_ns=1)), pb.INVALID, "grace"),
    (dict(set=dict(name=b"t", delay=1, payload=bytes(65537))), pb.LIMIT, "64 KiB"),
    (dict(cancel=dict(name=b"/", if_id=1)), pb.INVALID, "group has no id"),
    (dict(cancel=dict(name=b"t", dry_run=True)), pb.INVALID, "for a group"),
    (dict(cancel=dict(name=b"/", client=b"9" * 30)), pb.INVALID, "client's name"),
    (dict(shift=dict(name=b"t", by=-(2**63))), pb.INVALID, "100 years"),
    (dict(shift=dict(name=b"t", by=1, at_least=1)), pb.INVALID, "either"),
    (dict(pause=dict(name=b"//")), pb.INVALID, "empty segment"),
    (dict(clock_create=dict(name=b"c", fps=0)), pb.INVALID, "frames a second"),
    (dict(clock_create=dict(name=b"c", start_ns=2**63 - 1)), pb.INVALID, "range"),
    (dict(clock_scale=dict(name=b"g", scale=10**12 + 1)), pb.INVALID, "scale"),
    (dict(clock_tick=dict(name=b"g", dt_ns=-1)), pb.INVALID, "negative"),
    (dict(clock_tick=dict(name=b"g", dt_ns=1, frames=2**64 - 1)), pb.INVALID, "number of frames"),
    (dict(clock_advance=dict(name=b"g", by_ns=-1)), pb.INVALID, "negative"),
    (dict(push=dict(queue=b"q/")), pb.INVALID, "group"),
    (dict(push=dict(queue=b"q", sleep_ns=1)), pb.INVALID, "sleeps"),
    (dict(serve=dict(queue=b"q", credit=10**6 + 1)), pb.INVALID, "credit"),
    (dict(report=dict(task=1)), pb.INVALID, "verdict"),
    (dict(report=dict(task=1, verdict=pb.Report.DONE, result=bytes(65537))), pb.LIMIT, "64 KiB"),
    (dict(queue_set=dict(queue=b"q", settings=dict(attempts=3, concurrency=0))), pb.INVALID, "concurrency"),
    (dict(queue_set=dict(queue=b"q", settings=dict(lease_ns=-(2**63)))), pb.INVALID, "lease"),
    (dict(clock_follow=dict(id=5)), pb.INVALID, "goes with stop"),
    (dict(import_task=dict(id=5, push=dict(queue=b"q"), wait_ns=1)), pb.INVALID, "had an attempt"),
    (dict(import_task=dict(id=5, push=dict(queue=b"q"), attempt=1, wait_ns=-1)), pb.INVALID, "negative"),
    (dict(watch=dict(name=b"q")), pb.INVALID, "subject"),
    (dict(list=dict(subject=pb.List.TIMERS, limit=10001)), pb.INVALID, "limit"),
    (dict(ping={}, once=dict(key=b"k")), pb.INVALID, "once key"),
    (dict(push=dict(queue=b"q"), once=dict(key=b"k" * 256)), pb.INVALID, "once key"),
    (dict(push=dict(queue=b"q"), once=dict(key=b"k", keep_ns=25 * HOUR)), pb.INVALID, "24 hours"),
]


class BadInput(ProtocolTestCase):
    """Each test ends by checking that a bystander's timer, clock and task are as they were."""

    def setUp(self):
        super().setUp()
        self.bystander = self.connect()
        self.bystander.call(clock_create=dict(name=b"g", manual=True))
        self.bystander.call(set=dict(name=b"t", delay=HOUR, clock=b"g", queue=b"q"))
        self.bystander.call(set=dict(name=b"own", delay=HOUR, clock=b"g"))
        self.bystander.call(push=dict(queue=b"q", report_end=True))
        self.before = self.snapshot()
        self.client = self.connect()

    def tearDown(self):
        self.assertEqual(self.snapshot(), self.before)
        self.bystander.call(fire=dict(name=b"own"))
        self.assertEqual([event.fire.name for event in self.bystander.events], ["own"])

    def snapshot(self):
        listings = [dict(subject=subject) for subject in (pb.List.TIMERS, pb.List.QUEUES, pb.List.TASKS)]
        listings += [dict(subject=pb.List.PAUSES), dict(subject=pb.List.CLOCKS, name=b"g")]
        pages = [self.bystander.call(list=listing).page for listing in listings]
        return pages, self.bystander.call(get_status={}).daemon_status.clocks

    def ask_raw(self, body, seq=RAW_SEQ):
        self.client.socket.sendall(frame(body))
        return self.client.answer(seq)

    def wait_until_read(self):
        deadline = time.monotonic() + DEADLINE_SECONDS
        while struct.unpack("i", fcntl.ioctl(self.client.socket, termios.TIOCOUTQ, bytes(4)))[0] > 0:
            self.assertLess(time.monotonic(), deadline)
            self.bystander.call(ping={})

    def test_values_out_of_range(self):
        for fields, status, cause in OUT_OF_RANGE:
            with self.subTest(str(fields)[:100]):
                self.assert_refusal(self.ask_raw(request(**fields)), status, cause)

    def test_malformed_messages(self):
        cut_short = request(cancel=dict(name=b"/"))[:-1]
        wrong_type = request() + number(pb.Request, "set", 1)
        for body in [b"\xff" * 20, b"\0", b"GET / HTTP/1.1\r\n", cut_short, wrong_type]:
            with self.subTest(body):
                self.assert_refusal(self.ask_raw(body, seq=0), pb.INVALID, "cannot be decoded")
        self.assert_refusal(self.ask_raw(b"", seq=0), pb.INVALID, "no operation")

    def test_an_unknown_operation(self):
        self.assert_refusal(self.ask_raw(request() + b"\x9a\x06\x00"), pb.UNSUPPORTED, "field 99 of Request")

    def test_an_unknown_field_in_any_message(self):
        operations = [field for field in pb.Request.DESCRIPTOR.oneofs_by_name["op"].fields if field.name != "hello"]
        bodies = {field.message_type.name: nested(pb.Request, field.name, UNKNOWN_FIELD) for field in operations}
        bodies["Once"] = request(cancel=dict(name=b"/")) + nested(pb.Request, "once", UNKNOWN_FIELD)
        bodies["QueueSettings"] = nested(pb.Request, "queue_set", nested(pb.QueueSet, "settings", UNKNOWN_FIELD))
        for name, body in bodies.items():
            with self.subTest(name):
                self.assert_refusal(self.ask_raw(request() + body), pb.UNSUPPORTED, f"field 99 of {name}")

    def test_an_unknown_value_of_any_enum(self):
        settings = nested(pb.QueueSet, "settings", number(pb.QueueSettings, "on_dead", 99))
        bodies = [nested(pb.Request, "queue_set", settings)]
        for operation in pb.Request.DESCRIPTOR.oneofs_by_name["op"].fields:
            for field in operation.message_type.fields:
                if field.enum_type:
                    bodies.append(nested(pb.Request, operation.name, varint(field.number << 3) + varint(99)))
        self.assertGreaterEqual(len(bodies), 9)
        for body in bodies:
            with self.subTest(body):
                self.assert_refusal(self.ask_raw(request() + body), pb.UNSUPPORTED, "value 99")

    def test_a_message_of_1_mib_is_read_and_a_longer_one_ends_the_connection(self):
        overhead = len(request(push=dict(queue=b"q", payload=bytes(MIB)))) - MIB
        largest = request(push=dict(queue=b"q", payload=bytes(MIB - overhead)))
        self.assertEqual(len(largest), MIB)
        self.assert_refusal(self.ask_raw(largest), pb.LIMIT, "64 KiB")
        self.client.socket.sendall(LENGTH.pack(MIB + 1))
        self.assert_refusal(self.client.event().closing, pb.LIMIT, "1 MiB")
        self.assertRaises(EOFError, self.client.event)

    def test_a_message_that_comes_a_byte_at_a_time(self):
        for byte in frame(request(list=dict(subject=pb.List.TIMERS))):
            self.client.socket.sendall(bytes([byte]))
            self.wait_until_read()
        self.assertEqual([row.name for row in self.client.answer(RAW_SEQ).page.timers], ["t"])

    def test_a_message_that_never_ends(self):
        self.client.socket.sendall(frame(request(cancel=dict(name=b"/")) + b"\x10\x01")[:-2])
        self.client.socket.shutdown(socket.SHUT_WR)
        self.assertRaises(EOFError, self.client.answer, RAW_SEQ)

    def test_damaged_requests_leave_the_connection_usable(self):
        client = self.connect(space="elsewhere")
        dice = random.Random(1)
        samples = [body for fields, _, _ in OUT_OF_RANGE if len(body := request(**fields)) < 100]
        for _ in range(3000):
            body = bytearray(dice.choice(samples))
            body[dice.randrange(len(request()), len(body) + 1) - 1] = dice.randrange(256)
            client.socket.sendall(frame(body))
            self.assertEqual(client.call(get_status={}).daemon_status.space, "elsewhere")
