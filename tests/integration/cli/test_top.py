"""timerctl top: its figures, its alarm and its screen; and the listings that read the heaps."""

import json
import os
import random
import re
import signal
import subprocess
import threading
import unittest

from harness import DEADLINE_SECONDS, DaemonTestCase
from pyclient import Client
from stage import Terminal, Traffic, set_timer, width

HOUR = 3600


def fresh_names(pattern, each=10):
    return lambda n, _: [set_timer(pattern.format(each * n + i), 0.001) for i in range(each)]


def players(n, _):
    """Each name is fresh, but they are spread over the players."""
    return [set_timer(f"player/{i * 7919 % 5000}/march/{i}", 0.001) for i in range(20 * n, 20 * n + 20)]


def groups_of(frame):
    return {group["group"]: group for group in frame["busiest_groups"]}


def floods_of(frame):
    return [group for group in frame["busiest_groups"] if group["flooded"]]


def filled(series):
    return {i: count for i, count in enumerate(series) if count}


class TopTestCase(DaemonTestCase):
    def ctl(self, *words, code=0, script=None, **environment):
        done = subprocess.run([os.environ["TIMERCTL"], *words], input=script, capture_output=True, encoding="utf-8",
                              env={**self.daemon.environment(), **environment}, timeout=DEADLINE_SECONDS)
        self.assertEqual(done.returncode, code, done)
        return done.stderr if code else done.stdout

    def prepare(self, *lines):
        for answer in self.ctl("--json", "shell", script="\n".join(lines)).splitlines():
            self.assertEqual(json.loads(answer)["status"], "ok", answer)

    def frame(self, *words):
        return json.loads(self.ctl("--json", "top", "--count", "1", *words))

    def frames(self, *words, interval="100ms"):
        process = subprocess.Popen([os.environ["TIMERCTL"], "--json", "top", "--interval", interval, *words],
                                   stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=self.daemon.environment())
        watchdog = threading.Timer(DEADLINE_SECONDS, process.kill)
        watchdog.start()
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        self.addCleanup(watchdog.cancel)
        return map(json.loads, process.stdout)

    def first(self, frames, condition):
        frame = None
        for frame in frames:
            if condition(frame):
                return frame
        self.fail(f"the last frame was {frame}")

    def client(self, name="game"):
        client = Client(self.daemon.socket)
        self.addCleanup(client.close)
        client.hello(name=name)
        return client

    def send(self, client, requests):
        client.socket.sendall(client.encode(requests))
        client.skip_replies(len(requests))

    def traffic(self, name, batch, **options):
        traffic = Traffic(self.daemon, name, batch, **options)
        self.addCleanup(traffic.close)
        return traffic


class Forecast(TopTestCase):
    def test_it_counts_in_real_time_and_leaves_out_what_stands_still(self):
        self.prepare(
            "clock create fast --scale 60", "clock create slow --parent fast --scale 0.5",
            "clock create frozen --scale 0", "clock create held", "clock create below --parent held",
            "clock create hand --manual", "clock create led --parent hand", "clock create film --fps 10",
            "set plain --in 10m59s --queue q", "set hours --in 5h30m --queue q", "set far --in 2d --queue q",
            "set fast --in 20h59m --clock fast --queue q", "set slow --in 15h29m --clock slow --queue q",
            "set frames --in 24590f --clock film --queue q", "set paused --in 1m --paused --queue q",
            *(f"set {clock} --in 1h --clock {clock} --queue q" for clock in ("frozen", "held", "below", "hand", "led")),
            "set group/a --in 1h --queue q", "pause group/", "clock pause held",
            "set fired --in 1h --queue q", "fire fired")
        due = self.frame()["due"]
        self.assertEqual(filled(due["seconds"]), {})
        self.assertEqual(filled(due["minutes"]), {10: 1, 20: 1, 30: 1, 40: 1})
        self.assertEqual(filled(due["hours"]), {0: 4, 5: 1})
        self.assertEqual((due["later"], due["stopped"]), (1, 8))

    def test_a_timer_of_this_minute_is_in_each_series(self):
        self.prepare("set a --in 59s --queue q")
        due = self.frame()["due"]
        self.assertEqual((sum(due["seconds"][1:59]), due["minutes"][0], due["hours"][0]), (1, 1, 1))

    def test_it_covers_every_client_and_many_pages(self):
        clients = [self.client(), self.client()]
        self.send(clients[0], [set_timer(f"a/{i}", 2.5 * HOUR) for i in range(100)])
        self.send(clients[1], [dict(clock_create=dict(name=b"c%d" % i, ephemeral=True)) for i in range(3000)])
        self.send(clients[1], [set_timer(f"b/{i}", 3.5 * HOUR, clock=b"c%d" % i) for i in range(3000)])
        due = self.frame()["due"]
        self.assertEqual((filled(due["hours"]), due["stopped"]), ({2: 100, 3: 3000}, 0))


class FirstOfMany(TopTestCase):
    """With so many timers, ls --limit ranks them over many turns of the daemon."""

    def check(self, *words):
        def names(*more):
            return [json.loads(row)["timer"] for row in self.ctl("--json", "ls", *words, *more).splitlines()]
        everything = names()
        for limit in (1, 20, 60, 5000):
            self.assertEqual(names("--limit", str(limit)), everything[:limit], (words, limit))

    def test_a_limit_gives_the_start_of_the_whole_listing(self):
        self.prepare("clock create a --manual", "clock create b --manual")
        delays = random.Random(1).choices(range(100, 9000), k=17000)
        self.send(self.client(), [set_timer(f"g{i % 2}/{i}", delay, queue=b"q", clock=b"b" if i % 3 else b"a",
                                            priority=i % 5, paused=i % 7 == 0) for i, delay in enumerate(delays)])
        self.prepare("fire g0/2", "set g1/ticks --in 5f --clock a --queue q")
        self.check()
        self.check("g1/", "--clock", "b", "--state", "armed")
        self.check("--state", "firing")
        self.prepare("pause g0/")
        self.check()


class Figures(TopTestCase):
    def test_the_first_frame_does_not_wait_for_the_interval(self):
        frame = next(self.frames(interval="1h"))
        self.assertEqual((next(iter(frame)), frame["top"], frame["first"]), ("top", "default", True))
        self.assertEqual((frame["late"]["p50_ns"], frame["busiest_clients"]), (None, []))

    def test_rates_add_up_to_what_happened_even_beyond_the_sample(self):
        client = self.client()
        self.send(client, [set_timer(f"old/{i}", HOUR) for i in range(500)])
        burst = [set_timer(f"player/{i}/haste", HOUR) for i in range(10000)]
        frames = self.frames(interval="500ms")
        before = next(frames)
        self.send(client, burst)
        sets = 0
        while before["timers"] < 10500:
            frame = next(frames)
            rate = frame["per_second"]["sets"]
            sets += rate * (frame["uptime_ns"] - before["uptime_ns"]) / 1e9
            self.assertAlmostEqual(sum(group["sets"] for group in frame["busiest_groups"]), rate, delta=1)
            before = frame
        self.assertAlmostEqual(sets, 10000, delta=1)
        idle = self.first(frames, lambda frame: frame["busiest_clients"][0]["sets"] == 0)
        self.assertEqual(idle["busiest_clients"][0]["timers"], 10500)

    def test_lateness_is_of_the_latest_interval(self):
        client = self.client()
        for _ in range(99):
            client.call(**set_timer("quick", 0))
            client.event()
        client.call(**set_timer("stalled", 0.1))
        self.daemon.send_signal(signal.SIGSTOP)
        threading.Event().wait(0.5)
        self.daemon.send_signal(signal.SIGCONT)
        fire = client.event().fire
        frames = self.frames()
        late = next(frames)["late"]
        self.assertEqual(late["deadlines"], 100)
        self.assertLessEqual(late["p50_ns"], late["p99_ns"])
        self.assertGreaterEqual(late["max_ns"], fire.now_ns - fire.due_ns)
        self.assertLess(late["p50_ns"], 400_000_000)
        self.assertEqual(next(frames)["late"]["deadlines"], 0)

    def test_the_deepest_queues_come_first(self):
        self.prepare(*(f"task push q/{i}" for i in range(30) for _ in range(i * 7 % 30)), "queue pause q/17")
        queues = self.frame()["deepest_queues"]
        self.assertEqual([queue["waiting"] for queue in queues], list(range(29, 9, -1)))
        self.assertEqual([queue["queue"] for queue in queues if queue["paused"]], ["q/17"])

    def test_the_busiest_clients_come_first(self):
        clients = {name: self.client(name) for name in ("idle", "busy", "calm")}
        self.send(clients["busy"], [set_timer("a", HOUR)] * 3000)
        self.send(clients["calm"], [set_timer("a", HOUR)] * 50)
        self.assertEqual([client["client"] for client in self.frame()["busiest_clients"]], ["busy", "calm", "idle"])

    def test_groups_are_found_at_the_depth_that_stands_out(self):
        self.send(self.client(), [*(set_timer(f"player/{i}/haste", HOUR) for i in range(300)),
                                  *(set_timer(f"player/7/buff/{i % 5}", HOUR) for i in range(200)),
                                  *(set_timer(f"realm/eu/boss/{i % 3}", HOUR) for i in range(100)),
                                  set_timer("autosave", HOUR)])
        groups = self.frame("--interval", "100s")["busiest_groups"]
        self.assertEqual([(group["group"], round(100 * group["sets"])) for group in groups],
                         [("player/", 300), ("player/7/buff/", 200), ("realm/eu/boss/", 100), ("/", 1)])

    def test_a_restart_starts_the_figures_afresh(self):
        self.prepare("set a --in 1h --queue q")
        frames = self.frames()
        self.first(frames, lambda frame: not frame["first"])
        self.daemon.stop(signal.SIGKILL)
        self.daemon.start()
        self.assertTrue(self.first(frames, lambda frame: frame["timers"] == 0)["first"])
        self.assertEqual(next(frames)["per_second"]["sets"], 0)


class Floods(TopTestCase):
    def test_a_runaway_script_is_named_among_heavier_traffic(self):
        self.traffic("zone-3", players)
        self.traffic("bot.lua", fresh_names("bot/tmp/{}"))
        frame = self.first(self.frames(), lambda frame: floods_of(frame) and "player/" in groups_of(frame))
        self.assertEqual([(flood["group"], flood["client"], flood["pid"], flood["remedy"])
                          for flood in floods_of(frame)],
                         [("bot/tmp/", "bot.lua", os.getpid(), "timerctl pause bot/tmp/")])
        self.assertTrue(frame["busiest_groups"][0]["flooded"])

    def test_ordinary_traffic_raises_no_alarm(self):
        self.traffic("zone-3", players)
        self.traffic("recurring", lambda n, _: [set_timer(f"mob/{i}", 0.001) for i in range(30)] * 2)
        self.traffic("unnamed", fresh_names("~/0123456789a/{}"))
        frames = self.frames()
        for _ in range(3):
            def is_busy(frame):
                return sum(group["sets"] > 200 for group in frame["busiest_groups"]) >= 3
            self.assertEqual(floods_of(self.first(frames, is_busy)), [])

    def test_the_remedy_works_as_it_is_shown(self):
        for group, locale in [("it's $x/临时/", "C.UTF-8"), ("--临时/", "C"), ("a\u202eb/", "C.UTF-8"),
                              ("it's 长/" * 12, "C.UTF-8"), ("长/" * 9, "C"), ("x" * 200 + "/", "C")]:
            with self.subTest(group):
                space = f"s{len(group)}"
                traffic = self.traffic("bot", fresh_names(group + "{}"), space=space)
                self.first(self.frames("--space", space), floods_of)
                frames = (self.ctl("--space", space, "top", "--count", "1", LC_ALL=locale) for _ in range(1000))
                text = self.first(frames, lambda text: "FLOOD" in text)
                traffic.close()
                self.assertNotIn("\u202e", text)
                self.assertEqual(text.isascii(), locale == "C")
                command = re.search(r"To stop it:\stimerctl ((?:.*\\\n)*.*)", text)[1]
                subprocess.run(["bash", "-c", f'"$TIMERCTL" {command}'], env=self.daemon.environment(),
                               check=True, capture_output=True)
                pauses = self.ctl("--space", space, "--json", "pauses").splitlines()
                self.assertEqual([json.loads(pause)["group"] for pause in pauses], [group])

    def test_it_never_suggests_pausing_everything(self):
        self.traffic("bot", fresh_names("tmp-{}"))
        flood = floods_of(self.first(self.frames(), floods_of))[0]
        self.assertEqual((flood["group"], flood.get("remedy")), ("/", None))


class Printing(TopTestCase):
    def test_count_frames_are_printed_plainly(self):
        text = self.ctl("top", "--count", "3", "--interval", "100ms")
        self.assertEqual(text.count("BUSIEST GROUPS"), 3)
        self.assertNotIn("\x1b", text)

    def test_the_shell_prints_one_frame_and_goes_on(self):
        lines = self.ctl("--json", "shell", script="top\ntop\n").splitlines()
        self.assertEqual([next(iter(json.loads(line))) for line in lines], ["top", "status"] * 2)

    def test_a_bad_interval_is_refused(self):
        for interval in ("0", "1ms", "2d", "5f"):
            self.assertIn("--interval", self.ctl("top", "--interval", interval, code=2))


@unittest.skipUnless(os.environ.get("TIMERD_HAS_NCURSES", "yes") == "yes", "built without ncurses")
class Screen(TopTestCase):
    def terminal(self, environment=""):
        terminal = Terminal(self.daemon, f'trap : INT; {environment} "$TIMERCTL" top --interval 100ms; '
                                         'echo "exit $?"; stty -a; read line')
        self.addCleanup(terminal.close)
        return terminal

    def test_chinese_names_keep_to_their_columns(self):
        self.prepare("task push 建造/城市七", "task push " + "很长的名字" * 9, "task push cafe\u0301", "task push plain")
        self.traffic("机器人", fresh_names("脚本/临时/{}"))
        screen = self.terminal().screen_when(lambda screen: re.search(
            r"FLOOD .* 机器人.*timerctl pause 脚本/临时/.*建造/城市七.*很长的名字很…", screen, re.DOTALL))
        lines = screen.splitlines()
        self.assertEqual(len(lines), 24)
        self.assertIn("cafe\u0301", screen)
        self.assertEqual([width(line) for line in lines if re.search(r" 1 +0 +0$", line)], [80] * 4)

    def test_it_follows_the_size_of_the_terminal(self):
        self.prepare("set a --in 1h --queue q", "task push 建造/城市七")
        terminal = self.terminal()
        for columns, lines in [(80, 24), (132, 50), (3, 2), (50, 30), (80, 24)]:
            terminal.tmux("resize-window", "-x", str(columns), "-y", str(lines))
            terminal.screen_when(lambda screen: columns < 50 or any(
                line.endswith("DEAD") and width(line) == columns for line in screen.splitlines()))

    def test_q_and_ctrl_c_give_the_terminal_back(self):
        for key in ("q", "C-c"):
            terminal = self.terminal()
            terminal.screen_with("BUSIEST")
            terminal.tmux("send-keys", key)
            self.assertNotIn("BUSIEST", terminal.screen_with("exit 0", " icanon", " echo "))

    def test_colour_can_be_turned_off(self):
        for environment, coloured in [("", True), ("NO_COLOR=1", False)]:
            screen = self.terminal(environment).screen_when(lambda screen: "DEEPEST" in screen, "-e")
            self.assertEqual(bool(re.search(r"\x1b\[3[0-7]m", screen)), coloured)

    def test_another_locale_gets_ascii(self):
        self.prepare("set a --in 90m --queue q", "task push 建")
        self.assertTrue(self.terminal("LC_ALL=C").screen_with(r"\xe5\xbb\xba", "#").isascii())

    def test_it_outlasts_the_daemon_and_can_be_left_meanwhile(self):
        terminal = self.terminal()
        terminal.screen_with("Timers 0")
        self.daemon.stop(signal.SIGKILL)
        terminal.screen_with("Waiting for the daemon")
        self.daemon.start()
        self.prepare("set a --in 1h --queue q")
        terminal.screen_when(lambda screen: "Timers 1" in screen and "daemon" not in screen)
        self.daemon.stop()
        terminal.screen_with("Waiting for the daemon")
        terminal.tmux("send-keys", "q")
        terminal.screen_with("exit 0")
