"""Transactions on the wire: their limits, the quotas, the order of replies, and what outlasts a crash."""

import unittest

from configured import ConfiguredTestCase
from durable import HOUR, durable, pipeline, timer_names
from pyclient import LENGTH, frame, pb

PUSH = dict(push=dict(queue=b"mail"))


def cancel(name):
    return dict(cancel=dict(name=name.encode()))


def transaction(*steps, once=None):
    return dict(transaction=dict(steps=steps), **(dict(once=dict(key=once)) if once else {}))


def whole_reply(client, seq, request):
    """Returns the Reply that has the answer. The client must have no other request open."""
    client.socket.sendall(frame(pb.Request(seq=seq, **request).SerializeToString()))
    while True:
        reply = pb.Reply.FromString(client._read(*LENGTH.unpack(client._read(LENGTH.size))))
        if reply.HasField("answer"):
            return reply


class Base(ConfiguredTestCase):
    def assert_step_refused(self, client, status, step, cause, *steps):
        answer = client.answer(client.send(**transaction(*steps)))
        self.assertEqual((pb.Status.Name(answer.status), answer.step), (status, step), answer.message)
        self.assertIn(cause, answer.message)

    def count_tasks(self):
        return sum(len(page.tasks) for page in self.client().pages(subject="TASKS"))


class Limits(Base):
    def test_what_is_no_step_is_refused(self):
        self.start()
        client = self.client()
        for cause, step in [
            ("a step is", {}),
            ("a step is", dict(report=dict(task=1, fence=1, verdict="RELEASE"))),
            ("a step is", dict(set=dict(name=b"t", delay=1, queue=b"q", past={}))),
            ("a step is", dict(clock_create=dict(name=b"c", past={}))),
            ("group", cancel("/")),
            ("group", dict(resume=dict(name=b"g/"))),
            ("durable", dict(set=dict(name=b"t", delay=1))),
            ("durable", dict(push=dict(queue=b"q", kind="SELF"))),
            ("durable", dict(fire=dict(name=b"t", client=b"17"))),
            ("ephemeral", dict(set=dict(name=b"t", delay=1, queue=b"q", restore=dict(id=5)))),
            ("name", dict(shift=dict(by=1))),
            ("name", dict(clock_pause={})),
        ]:
            with self.subTest(step=step):
                self.assert_step_refused(client, "INVALID", 2, cause, PUSH, step)
        self.assertEqual(self.count_tasks(), 0)

    def test_it_has_at_most_256_steps(self):
        self.start()
        client = self.client()
        self.assert_step_refused(client, "LIMIT", 0, "256", *[PUSH] * 257)
        self.assertEqual([step.step for step in whole_reply(client, 9, transaction(*[PUSH] * 256)).steps],
                         list(range(1, 257)))

    def test_a_transaction_inside_a_step_is_unknown(self):
        self.start()
        client = self.client()
        request = pb.Request(**transaction({}))
        request.transaction.steps[0].MergeFromString(pb.Request(**transaction(PUSH)).SerializeToString())
        self.assert_refused(client, "UNSUPPORTED", "of Step", transaction=request.transaction)

    def test_a_client_that_only_looks_is_denied(self):
        self.start()
        self.assert_refused(self.client(only_looks=True), "DENIED", "look", **transaction(PUSH))

    def test_quotas_are_checked_against_the_sum(self):
        self.start_with("[space *]\ntimers = 2\ntasks = 2\nclocks = 1\nbytes = 1 KiB")
        client = self.client()
        clocks = [dict(clock_create=dict(name=name)) for name in (b"a", b"b")]
        self.assert_step_refused(client, "LIMIT", 3, "tasks = 2", PUSH, PUSH, PUSH, durable("a"))
        self.assert_step_refused(client, "LIMIT", 3, "timers = 2", *map(durable, "abc"))
        self.assert_step_refused(client, "LIMIT", 2, "clocks = 1", *clocks)
        self.assert_step_refused(client, "LIMIT", 2, "bytes", durable("a", bytes(600)),
                                 dict(push=dict(queue=b"q", payload=bytes(600))))
        self.assertEqual((timer_names(client), self.count_tasks()), (set(), 0))
        client.call(**transaction(durable("a", bytes(1000)), durable("b")))
        client.call(**transaction(durable("b", bytes(1000)), durable("a")))
        client.call(**transaction(durable("c", bytes(1000)), cancel("b"), durable("a")))
        self.assertEqual(timer_names(client), {"a", "c"})

    def test_what_a_step_ends_makes_room_for_the_others(self):
        self.start_with("[space *]\ntimers = 2\ntasks = 2")
        client = self.client()
        for name in (b"done", b"withdrawn"):
            client.call(set=dict(name=name, delay=HOUR, queue=name))
            client.call(fire=dict(name=name))
        client.call(serve=dict(queue=b"done"))
        start = client.event().start
        done = dict(report=dict(task=start.task, fence=start.fence, verdict="DONE"))
        room = [PUSH, PUSH, durable("a"), durable("b"), done, cancel("withdrawn")]
        self.assert_step_refused(client, "LIMIT", 7, "tasks", *room, PUSH)
        self.assert_step_refused(client, "LIMIT", 7, "timers", *room, durable("c"))
        client.call(**transaction(*room))

    def test_a_once_key_counts_once_for_each_step(self):
        self.start_with("[space *]\nonce_keys = 4")
        client = self.client()
        client.call(**transaction(PUSH, PUSH, PUSH, once=b"three"))
        self.kill()
        self.start_with("[space *]\nonce_keys = 4")
        client = self.client()
        client.call(**transaction(PUSH, once=b"one"))
        self.assert_refused(client, "LIMIT", "once_keys = 4", **transaction(PUSH, once=b"more"))

    def test_a_full_disk_takes_one_only_if_it_adds_nothing(self):
        tight = self.daemon.folder / "tight"
        self.start(tight=tight, reserve=self.store / "reserve")
        client = self.client()
        pipeline(client, [durable(name) for name in "abc"])
        tight.touch()
        self.addCleanup(tight.unlink)
        client.call(**cancel("a"))
        self.assert_refused(client, "UNAVAILABLE", "full", **transaction(cancel("b"), PUSH))
        client.call(**transaction(cancel("b"), cancel("c")))


class ImportedTasks(Base):
    """An import can put the unseen tasks of one timer into queues other than the timer's."""

    def setUp(self):
        super().setUp()
        self.start()
        self.game = self.client()
        timer = self.game.call(**durable("t")).id
        for n, queue in enumerate((b"a", b"b"), 1):
            self.game.call(import_task=dict(id=timer + 100 + n, push=dict(queue=queue, payload=b"old"), timer=b"t",
                                            fire=dict(id=timer, n=n)))

    def test_a_barrier_may_wait_for_any_of_those_that_a_cancel_withdraws(self):
        barrier = self.game.call(push=dict(queue=b"b", kind="BARRIER")).id
        self.assert_step_refused(self.game, "INVALID", 2, "barrier", cancel("t"), dict(task_cancel=dict(task=barrier)))

    def test_a_fire_is_not_merged_into_another_queue(self):
        self.game.call(**transaction(dict(fire=dict(name=b"t"))))
        self.assertEqual(self.game.call(**cancel("t")).withdrawn, 3)


class Crashes(Base):
    ORDER = [durable("wall"), dict(shift=dict(name=b"farm", by=-HOUR // 2)), PUSH]

    def compact(self):
        client = self.client()
        first = self.stored_batches()[0][0]
        while self.stored_batches()[0][0] <= first + 3:
            pipeline(client, [durable("ballast", bytes(60000))] * 50)

    def test_a_once_key_keeps_every_answer_through_a_compaction_and_a_crash(self):
        self.start()
        client = self.client()
        client.call(**durable("farm"))
        first = whole_reply(client, 9, transaction(*self.ORDER, once=b"order"))
        refusal = whole_reply(client, 10, transaction(PUSH, cancel("nothing"), once=b"refused"))
        self.assertEqual((len(first.steps), refusal.answer.step), (3, 2))
        for answer in (first.answer, *first.steps, refusal.answer):
            answer.replayed = True
        for upset in (self.crash, self.compact, self.crash):
            upset()
            client = self.client()
            self.assertEqual(whole_reply(client, 9, transaction(*self.ORDER, once=b"order")), first)
            self.assertEqual(whole_reply(client, 10, transaction(PUSH, cancel("nothing"), once=b"refused")), refusal)
        self.assertEqual(self.count_tasks(), 1)

    def test_a_resend_gets_every_answer_after_a_crash(self):
        self.start()
        client = self.client(session=7)
        client.call(**durable("farm"))
        # The last two differ only in the answers to their steps, and are stored side by side.
        requests = [transaction(*self.ORDER), transaction(PUSH), transaction(PUSH)]
        firsts = [whole_reply(client, seq, request) for seq, request in enumerate(requests, 10)]
        for upset in (self.crash, self.compact, self.crash):
            upset()
            client = self.client(session=7)
            self.assertEqual([whole_reply(client, seq, request) for seq, request in enumerate(requests, 10)], firsts)
        self.assertEqual(self.count_tasks(), 3)

    def test_the_steps_and_the_key_are_in_one_batch(self):
        self.start()
        steps = [durable(f"mark-{i}", bytes(3000)) for i in range(256)]
        self.client().call(**transaction(*steps, once=b"mark-key"))
        self.kill()
        self.assertEqual([body.count(b"mark-") for _, body in self.stored_batches() if b"mark-" in body], [257])


class Order(Base):
    def test_it_holds_up_only_the_replies_about_its_clocks(self):
        stall = self.daemon.folder / "stall"
        self.start(stall=stall)
        self.addCleanup(stall.unlink, missing_ok=True)
        game = self.client()
        game.call(clock_create=dict(name=b"zone"))
        stall.touch()
        # The resume changes nothing, so only the transaction's own order can hold the next answer.
        held = [
            game.send(**transaction(PUSH, dict(clock_pause=dict(name=b"zone", paused=False)))),
            game.send(clock_follow=dict(name=b"zone", stop=True)),
        ]
        game.call(set=dict(name=b"mob", delay=0))
        self.assertEqual((game.event().fire.name, game.early_answers()), ("mob", []))
        stall.unlink()
        game.call(ping={})
        self.assertEqual(game.early_answers(), held)


if __name__ == "__main__":
    unittest.main()
