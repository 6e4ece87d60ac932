"""For tests of access rules: a sample of every operation, and a space on which each sample has its effect."""

from __future__ import annotations

import os
import re
import unittest
from collections.abc import Callable, Iterable
from typing import Any

from durable import HOUR
from pyclient import Client, Refused, pb

OPERATIONS = [field.name for field in pb.Request.DESCRIPTOR.oneofs_by_name["op"].fields]
LOOKING = set("hello ping list watch get_status get_metrics get_unsettled clock_follow list_spaces".split())
PRIVILEGED = set("backup remove_space release_space drain".split())
# Where it is allowed, each other sample is OK. The task to reclaim is in another client's hands.
OUTCOMES = dict(hello="INVALID", reclaim="LEASE_LOST")


def connect_as(path: str, uid: int, gid: int, groups: Iterable[int] = ()) -> Client:
    """Only root can call it. The socket must be open to that user."""
    own_groups, own_gid = os.getgroups(), os.getegid()
    os.setgroups(list(groups))
    os.setegid(gid)
    os.seteuid(uid)
    try:
        return Client(path)
    finally:
        os.seteuid(0)
        os.setegid(own_gid)
        os.setgroups(own_groups)


def _start(owner: Client, queue: bytes) -> Any:
    owner.call(serve=dict(queue=queue, credit=1))
    return owner.event().start


def furnish(owner: Client) -> dict[str, dict[str, Any]]:
    """Fills the owner's space. Returns a request for each operation, in an order in which all have their effect."""
    for clock in [b"manual", b"spare"]:
        owner.call(clock_create=dict(name=clock, manual=True))
    owner.call(clock_create=dict(name=b"play", while_held=True))
    for timer in [b"t", b"doomed", b"early", b"mover/t", b"leaver/t", b"guest/t"]:
        owner.call(set=dict(name=timer, delay=HOUR, clock=b"manual", queue=b"fires"))
    dead = {}
    for queue in [b"dead-1", b"dead-2", b"dead-3"]:
        dead[queue] = owner.call(push=dict(queue=queue)).id
        start = _start(owner, queue)
        owner.call(report=dict(task=start.task, fence=start.fence, verdict="FINAL"))
        owner.call(serve=dict(queue=queue, credit=0))
    waiting = [owner.call(push=dict(queue=b"waiting")).id for _ in range(2)]
    owner.call(push=dict(queue=b"held"))
    held = _start(owner, b"held")
    owner.call(pack=dict(group=b"mover/", queue=b"moves"))
    move = _start(owner, b"moves")
    owner.call(pack=dict(group=b"guest/", queue=b"arrivals"))
    arrival = _start(owner, b"arrivals")
    requests: dict[str, dict[str, Any]] = dict(
        hello=dict(version=1, space=b"another"),
        ping={},
        list=dict(subject="TIMERS"),
        watch=dict(subject="TIMERS", name=b"unused/"),
        get_status={},
        get_metrics={},
        get_unsettled={},
        clock_follow=dict(name=b"real"),
        list_spaces={},
        set=dict(name=b"new", delay=HOUR, clock=b"manual", queue=b"fires"),
        cancel=dict(name=b"doomed"),
        shift=dict(name=b"t", by=HOUR),
        pause=dict(name=b"t"),
        resume=dict(name=b"t"),
        fire=dict(name=b"early"),
        transaction=dict(steps=[dict(push=dict(queue=b"waiting"))]),
        clock_create=dict(name=b"new", manual=True),
        clock_scale=dict(name=b"play", scale=2_000_000),
        clock_pause=dict(name=b"play", paused=True),
        clock_hold=dict(name=b"play", held=True),
        clock_tick=dict(name=b"manual", dt_ns=1),
        clock_advance=dict(name=b"manual", by_ns=1),
        clock_remove=dict(name=b"spare"),
        push=dict(queue=b"waiting"),
        import_task=dict(id=7, push=dict(queue=b"waiting")),
        serve=dict(queue=b"unused", credit=1),
        reclaim=dict(task=held.task, fence=held.fence, served=b"unused"),
        report=dict(task=held.task, fence=held.fence, verdict="DONE"),
        task_cancel=dict(task=waiting[0]),
        task_retry=dict(task=dead[b"dead-1"]),
        queue_set=dict(queue=b"waiting", settings=dict(concurrency=7)),
        queue_pause=dict(queue=b"waiting", paused=True),
        queue_clear=dict(queue=b"waiting"),
        queue_retry=dict(queue=b"dead-2"),
        queue_clear_dead=dict(queue=b"dead-3"),
        pack=dict(group=b"leaver/", queue=b"leaving"),
        unpack=dict(payload=arrival.payload),
        put_back=dict(task=move.task, fence=move.fence),
        backup={},
        remove_space={},
        release_space={},
        drain={},
    )
    assert set(requests) == set(OPERATIONS), f"each operation needs a sample: {set(requests) ^ set(OPERATIONS)}"
    return requests


def contents(owner: Client) -> str:
    """All that the owner's space holds and has logged, without the figures that change with time."""
    pages = [page for subject in ["TIMERS", "CLOCKS", "TASKS", "QUEUES", "PAUSES", "HISTORY"]
             for page in owner.pages(subject=subject)]
    return re.sub(r"(?m)^ *(age_ns|real_ns|now_ns|reading_ns|left_ns|oldest_ns): .*\n", "", "".join(map(str, pages)))


class RightsTestCase(unittest.TestCase):
    """Its checks take `self.owner`, a privileged client of a space, and `self.requests` from furnish()."""

    owner: Client
    requests: dict[str, dict[str, Any]]

    def assert_gets_nothing(self, connect: Callable[[], Client], hello: dict[str, Any], cause: str) -> None:
        """Each operation is sent right behind the Hello, and in its place."""
        before = contents(self.owner)
        for operation, request in self.requests.items():
            for frames in [[dict(hello=hello), {operation: request}], [{operation: request}]]:
                with self.subTest(operation=operation, greets=len(frames) == 2), connect() as client:
                    client.socket.sendall(client.encode(frames))
                    answer = client.answer(1)
                    self.assertEqual(answer.status, pb.DENIED if "hello" in frames[0] else pb.INVALID)
                    self.assertIn(cause if len(frames) == 2 else "", answer.message)
                    self.assertRaises((EOFError, OSError), client.answer, 1)
                    self.assertFalse(client.events)
        self.assertEqual(contents(self.owner), before)

    def assert_gets_only(self, client: Client, allowed: set[str]) -> None:
        """Each allowed operation works. Each other one is denied, and changes nothing."""
        for operation, request in self.requests.items():
            with self.subTest(operation=operation):
                before = contents(self.owner)
                answer = client.answer(client.send(**{operation: request}))
                expected = OUTCOMES.get(operation, "OK") if operation in allowed else "DENIED"
                self.assertEqual(pb.Status.Name(answer.status), expected, answer.message)
                changes = expected == "OK" and operation not in LOOKING | {"serve"}
                self.assertEqual(contents(self.owner) != before, changes)

    def assert_only_reads(self, client: Client) -> None:
        self.assert_gets_only(client, LOOKING)

    def assert_writes_without_privilege(self, client: Client) -> None:
        self.assert_gets_only(client, set(OPERATIONS) - PRIVILEGED)

    def refusal(self, client: Client, **hello: Any) -> tuple[str, str]:
        with self.assertRaises(Refused) as raised, client:
            client.call(hello=dict(version=1, **hello))
        return pb.Status.Name(raised.exception.answer.status), raised.exception.answer.message

    def assert_is_thrown_out(self, client: Client) -> None:
        self.assertEqual(client.event().closing.status, pb.DENIED)
        self.assertRaises((EOFError, OSError), client.event)
