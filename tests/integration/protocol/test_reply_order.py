"""While the disk stalls, a reply waits for the changes that concern it, and for no others."""

import unittest

from durable import HOUR, StoreTestCase, durable
from pyclient import pb


class StalledDisk(StoreTestCase):
    def setUp(self):
        super().setUp()
        self.stall = self.daemon.folder / "stall"
        self.start(stall=self.stall)
        self.addCleanup(self.stall.unlink, missing_ok=True)
        self.game = self.client(session=7)
        self.game.call(clock_create=dict(name=b"world", follow=True))
        for name in (b"player/1", b"player/2"):
            self.game.call(clock_create=dict(name=name, parent=b"world", follow=True))
        self.game.call(clock_create=dict(name=b"match", manual=True, ephemeral=True, follow=True))
        self.game.call(tag=1, set=dict(name=b"player/1/haste", clock=b"player/1", delay=HOUR))
        self.game.events.clear()
        self.stall.touch()

    def take_events(self):
        """Those that have come, as their kinds and names, or tags where they have no name."""
        events = [(kind := event.WhichOneof("kind"), getattr(event, kind)) for event in self.game.events]
        self.game.events.clear()
        return [(kind, getattr(event, "name", None) or event.tag) for kind, event in events]

    def assert_the_rest_goes_on(self):
        for clock in (b"real", b"world", b"player/2"):
            self.game.call(tag=2, set=dict(name=b"mob/1", clock=clock, delay=0))
            self.assertEqual(self.game.event().fire.name, "mob/1")
        self.game.call(tag=3, set=dict(name=b"mob/2", clock=b"match", delay=1))
        self.game.call(clock_tick=dict(name=b"match", dt_ns=1))
        self.assertEqual(self.take_events(), [("clock_state", "match"), ("fire", "mob/2")])
        self.game.call(push=dict(queue=b"own", kind=pb.SELF))
        self.assertEqual(self.game.event().start.queue, "own")
        self.assertEqual((self.game.early_answers(), self.take_events()), ([], []))

    def release(self, held):
        """Lets the disk go on. The answers must come in the order of their requests."""
        self.stall.unlink()
        self.game.call(ping={})
        self.assertEqual(self.game.early_answers(), held)
        self.assertEqual([self.game.answer(seq).status for seq in held], [pb.OK] * len(held))

    def test_a_clocks_pause_holds_up_only_what_is_on_that_clock(self):
        held = [
            self.game.send(clock_pause=dict(name=b"player/1", paused=True)),
            self.game.send(tag=4, set=dict(name=b"player/1/shield", clock=b"player/1", delay=HOUR)),
            self.game.send(fire=dict(name=b"player/1/haste")),
        ]
        self.assert_the_rest_goes_on()
        self.release(held)
        self.assertEqual(self.take_events(), [("clock_state", "player/1"), ("fire", "player/1/haste")])

    def test_so_does_another_clients_pause(self):
        admin = self.client()
        admin.send(clock_pause=dict(name=b"player/1", paused=True))
        admin.call(get_status={})
        self.assert_the_rest_goes_on()
        self.release([])
        self.assertEqual(self.take_events(), [("clock_state", "player/1")])

    def test_the_removal_of_a_group_holds_up_a_new_clock_in_it_which_a_resend_would_remove(self):
        held = [
            self.game.send(clock_create=dict(name=b"room/1")),
            self.game.send(clock_remove=dict(name=b"room/")),
            self.game.send(clock_create=dict(name=b"room/9", ephemeral=True, follow=True)),
        ]
        self.assert_the_rest_goes_on()
        self.release(held)

    def test_a_groups_pause_holds_up_only_what_is_in_that_group(self):
        held = [
            self.game.send(pause=dict(name=b"player/1/")),
            self.game.send(set=dict(name=b"player/1/shield", delay=HOUR)),
        ]
        self.assert_the_rest_goes_on()
        self.release(held)
        self.assertEqual(self.take_events(), [("timer_state", 1)])

    def test_replies_about_one_name_stay_in_order_on_any_clock(self):
        held = [
            self.game.send(clock_pause=dict(name=b"player/1", paused=True)),
            self.game.send(cancel=dict(name=b"player/1/haste")),
            self.game.send(tag=4, set=dict(name=b"player/1/haste", delay=HOUR)),
            self.game.send(fire=dict(name=b"player/1/haste")),
            self.game.send(pause=dict(name=b"player/", ephemeral=True)),
        ]
        self.assert_the_rest_goes_on()
        self.release(held)
        self.assertEqual([kind for kind, _ in self.take_events()], ["clock_state", "gone", "fire"])

    def test_the_pause_of_a_clock_above_holds_up_what_is_below(self):
        held = [
            self.game.send(clock_pause=dict(name=b"world", paused=True)),
            self.game.send(fire=dict(name=b"player/1/haste")),
        ]
        self.game.call(tag=2, set=dict(name=b"mob/1", delay=HOUR))
        self.assertEqual((self.game.early_answers(), self.take_events()), ([], []))
        self.release(held)
        self.assertEqual(self.take_events(), [("clock_state", "world"), ("fire", "player/1/haste")])

    def test_the_fires_of_a_tick_keep_their_order_when_one_of_them_has_to_wait(self):
        self.game.call(clock_create=dict(name=b"side", manual=True, ephemeral=True, follow=True))
        for priority, name in enumerate([b"player/2/first", b"second"]):
            self.game.call(set=dict(name=name, clock=b"match", delay=1, priority=priority))
        held = [
            self.game.send(pause=dict(name=b"player/2/", min_priority=9)),
            self.game.send(clock_tick=dict(name=b"match", dt_ns=1)),
            self.game.send(clock_tick=dict(name=b"side", dt_ns=1)),
        ]
        self.game.call(set=dict(name=b"mob/1", delay=HOUR))
        self.release(held)
        fires = [name for kind, name in self.take_events() if kind == "fire"]
        self.assertEqual(fires, ["player/2/first", "second"])

    def test_nothing_overtakes_a_refusal_to_shift_ephemeral_timers(self):
        """A crash may lose the refusal. The resend must then not come after changes that the client has heard of."""
        admin = self.client()
        admin.send(**durable("other"))
        admin.call(get_status={})
        shift = self.game.send(shift=dict(name=b"player/1/", by=2**62))
        tick = self.game.send(clock_tick=dict(name=b"match", dt_ns=1))
        admin.call(get_status={})
        self.stall.unlink()
        self.game.call(ping={})
        self.assertEqual(self.game.early_answers(), [shift, tick])
        self.assertEqual([self.game.answer(seq).status for seq in (shift, tick)], [pb.INVALID, pb.OK])

    def test_no_tick_overtakes_an_answer_about_a_timer_that_it_moves(self):
        """The shift causes no event. If a crash lost its answer and not the tick's, its resend would move the timer."""
        self.game.call(set=dict(name=b"player/2/stun", clock=b"match", delay=HOUR))
        held = [
            self.game.send(pause=dict(name=b"player/2/", min_priority=9)),
            self.game.send(shift=dict(name=b"player/2/stun", at_least=HOUR)),
            self.game.send(clock_tick=dict(name=b"match", dt_ns=1)),
        ]
        self.game.call(set=dict(name=b"mob/1", delay=HOUR))
        self.release(held)

    def test_no_answer_comes_between_a_paired_event_and_its_own(self):
        self.game.call(tag=4, set=dict(name=b"moved", delay=HOUR))
        held = [
            self.game.send(clock_pause=dict(name=b"player/1", paused=True)),
            self.game.send(tag=5, set=dict(name=b"moved", clock=b"player/1", delay=HOUR)),
            self.game.send(tag=6, set=dict(name=b"mob/1", delay=HOUR)),
        ]
        self.assertTrue(self.game.event().paired)
        self.release(held)


class WaitingForTheDisk(StoreTestCase):
    def test_only_what_rests_on_a_change_waits_for_the_disk(self):
        stall = self.daemon.folder / "stall"
        self.start(stall=stall)
        writer, reader = self.client(), self.client()
        writer.call(**durable("old"))
        reader.call(serve=dict(queue=b"work"))
        stall.touch()
        self.addCleanup(stall.unlink, missing_ok=True)
        written = [writer.send(cancel=dict(name=b"old")), writer.send(push=dict(queue=b"work"))]
        writer.call(set=dict(name=b"own", delay=0))
        self.assertEqual(writer.event().fire.name, "own")
        read = [reader.send(cancel=dict(name=b"old")), reader.send(list=dict(subject="TIMERS"))]
        reader.call(set=dict(name=b"own", delay=0))
        self.assertEqual(reader.event().fire.name, "own")
        self.assertEqual((writer.early_answers(), reader.early_answers(), list(reader.events)), ([], [], []))

        stall.unlink()
        self.assertEqual([writer.answer(seq).status for seq in written], [pb.OK, pb.OK])
        self.assertEqual([reader.answer(seq).status for seq in read], [pb.NOT_FOUND, pb.OK])
        self.assertEqual(reader.event().start.queue, "work")


if __name__ == "__main__":
    unittest.main()
