"""Shifts and their answers, when the daemon crashes or a connection breaks."""

import select
import socket
import threading
import unittest
from contextlib import suppress
from types import SimpleNamespace

from durable import HOUR, SECOND, Shell, StoreTestCase, durable, pipeline
from pyclient import LENGTH, frame, pb


class Cutter:
    """Passes connections on to the daemon, and can cut one off after so many TimerStates."""

    def __init__(self, daemon):
        self.path = str(daemon.folder / "cutter.sock")
        self.cuts = []  # for each of the next cuts, how many states the client still gets
        self.on_cut = lambda: None
        self._daemon = daemon
        self._listener = socket.create_server(self.path, family=socket.AF_UNIX)
        self._thread = threading.Thread(target=self._accept)
        self._thread.start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                with self._listener.accept()[0] as client, socket.socket(socket.AF_UNIX) as server:
                    server.connect(self._daemon.socket)
                    while self._pass_on(client, server):
                        pass

    def _pass_on(self, client, server):
        if client in select.select([client, server], [], [])[0]:
            data = client.recv(1 << 16)
            server.sendall(data)
            return bool(data)
        body = server.recv(*LENGTH.unpack(server.recv(LENGTH.size, socket.MSG_WAITALL)), socket.MSG_WAITALL)
        client.sendall(frame(body))
        if self.cuts and pb.Reply.FromString(body).HasField("timer_state"):
            self.cuts[0] -= 1
            if self.cuts[0] == 0:
                self.cuts.pop(0)
                self.on_cut()
                return False
        return True


class OwnTimers(StoreTestCase):
    def shift_through(self, cuts, on_cut=lambda: None):
        """A handle shifts its own timers and a durable one. Each must move once, however much the handle heard."""
        self.start()
        cutter = Cutter(self.daemon)
        self.addCleanup(cutter.close)
        shell = Shell(SimpleNamespace(environment=lambda: dict(self.daemon.environment(), TIMERD_SOCKET=cutter.path)))
        self.addCleanup(shell.close)
        shell.ok("clock create g --manual", "set p/kept --clock g --in 1h --queue q")
        shell.ok(*(f"set p/{i} --clock g --in 1h" for i in range(10)))
        cutter.cuts, cutter.on_cut = cuts, on_cut
        self.assertEqual(shell.ok("shift p/ --by 1h")["count"], 11)
        self.assertEqual(cutter.cuts, [])
        self.assert_all_left(shell, 2 * HOUR)
        return shell

    def assert_all_left(self, shell, left):
        shell.ok("ls")
        self.assertEqual([row["left_ns"] for row in shell.rows], [left] * 11)

    def test_the_link_breaks_when_the_handle_has_heard_of_some(self):
        shell = self.shift_through([4])
        shell.ok("shift p/ --by 1h")
        self.assert_all_left(shell, 3 * HOUR)

    def test_it_breaks_again_while_the_rest_are_shifted(self):
        self.shift_through([4, 3])

    def test_it_breaks_just_before_the_answer(self):
        self.shift_through([10])

    def test_the_daemon_crashes(self):
        self.shift_through([4], self.crash)

    def test_an_answered_shift_is_restored_and_does_not_hinder_the_next(self):
        self.start()
        shell, operator = self.shell(), self.shell()
        shell.ok("clock create g --manual", *(f"set p/{i} --clock g --in 1h" for i in range(11)), "shift p/ --by 1h")
        self.assertEqual(operator.ok("shift p/ --by 1h --client all")["count"], 11)
        self.assert_all_left(shell, 3 * HOUR)
        self.crash()
        shell.ok("shift p/ --by -30m")
        self.assert_all_left(shell, 2.5 * HOUR)


class StoredAnswers(StoreTestCase):
    def test_a_run_of_answers_comes_back_each_with_its_own_eta_and_time_left(self):
        names = [f"t{i}".encode() for i in range(600)]
        requests = [dict(set=dict(name=name, delay=HOUR + i, queue=b"q")) for i, name in enumerate(names)]
        requests += [dict(shift=dict(name=name, by=SECOND)) for name in names]
        requests += [dict(cancel=dict(name=name)) for name in names]
        sent = [pb.Request(seq=seq, **fields) for seq, fields in enumerate(requests, 2)]
        rounds = []
        self.start()
        for _ in range(2):
            client = self.client(session=7)
            client.socket.sendall(b"".join(frame(request.SerializeToString()) for request in sent))
            rounds.append([client.answer(request.seq) for request in sent])
            self.crash()
        self.assertEqual(rounds[1], rounds[0])
        self.assertEqual([answer.eta_ns for answer in rounds[1][:600]], [HOUR + i for i in range(600)])
        self.assertTrue(all(answer.left > 0 for answer in rounds[1][600:]))

    def test_a_key_keeps_an_eta_of_zero_apart_from_none(self):
        requests = ["set a --in 0 --queue q --once a", "set b --in 1h --queue q --paused --once b"]
        self.start()
        for _ in range(2):
            shell = self.shell()
            self.assertEqual([shell.ok(request).get("eta_ns") for request in requests], [0, None])
            self.crash()

    def test_a_group_shift_that_is_sent_again_after_a_crash_counts_once(self):
        self.start()
        client = self.client()
        client.call(clock_create=dict(name=b"g", manual=True))
        pipeline(client, [dict(set=dict(durable(f"p/{i}")["set"], clock=b"g")) for i in range(20000)])
        shift = dict(shift=dict(name=b"p/", by=HOUR), once=dict(key=b"patch"))
        client.send(**shift)
        self.client().call(ping={})
        self.crash()
        client = self.client()
        self.assertEqual(client.call(**shift).count, 20000)
        self.assertEqual({row.left_ns for page in client.pages(subject="TIMERS") for row in page.timers}, {2 * HOUR})


if __name__ == "__main__":
    unittest.main()
