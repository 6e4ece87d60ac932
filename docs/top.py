"""Takes docs/top.svg from the screen of timerctl top, beside a made-up game. Run it with: make top-picture"""

import multiprocessing
import random
import re
import sys
from contextlib import ExitStack, closing
from xml.sax.saxutils import escape

from harness import Daemon
from pyclient import Client
from stage import Terminal, Traffic, set_timer, width

CELL, LINE, MARGIN = 9, 20, 16
BACKGROUND, FOREGROUND, BRIGHT = "#14171f", "#b8c0cf", "#ffffff"
COLOURS = {31: "#ff6b6b", 32: "#6fcf8f", 33: "#f2c661", 36: "#6cb8d6"}
BLOCKS = "▁▂▃▄▅▆▇█"


def populate(client):
    delays = [*(random.expovariate(1 / 30) for _ in range(9000)), *(random.uniform(0, 3600) for _ in range(40000)),
              *(random.gauss(1800, 200) for _ in range(20000)), *(random.expovariate(1 / 30000) for _ in range(90000)),
              *(random.gauss(14 * 3600, 5000) for _ in range(120000))]
    requests = [set_timer(f"city/{i}/build", abs(delay), queue=b"builds/eu") for i, delay in enumerate(delays)]
    for queue, depth in [("mail/outbox", 1240), ("guild/龙门/raid", 86), ("rewards/daily", 17)]:
        requests += [dict(push=dict(queue=queue.encode()))] * depth
    requests.append(dict(queue_pause=dict(queue=b"mail/outbox", paused=True)))
    for start in range(0, len(requests), 1000):
        client.socket.sendall(client.encode(requests[start:start + 1000]))
        client.skip_replies(len(requests[start:start + 1000]))


def zone(group, each):
    def batch(_, __):
        names = [f"{group}/{random.randrange(2000)}/haste" for _ in range(each)]
        return [*(set_timer(name, random.uniform(0.1, 2)) for name in names), dict(cancel=dict(name=names[0].encode()))]
    return batch


def work(number, client):
    starts = [event.start for event in client.events if event.HasField("start")]
    reports = [dict(report=dict(task=start.task, fence=start.fence, verdict="DONE")) for start in starts]
    if number == 0:
        return [dict(queue_set=dict(queue=b"builds/", settings=dict(concurrency=64))),
                dict(serve=dict(queue=b"builds/"))]
    return reports or [dict(ping={})]


def run_away(number, _):
    return [set_timer(f"bot/tmp/{83121 + 40 * number + i}", 0.01) for i in range(40)]


def play(daemon, name, batch, over):
    with closing(Traffic(daemon, name, batch)):
        over.wait()


def capture():
    with Daemon() as daemon, Client(daemon.socket) as loader, ExitStack() as stack:
        loader.hello(name="loader")
        populate(loader)
        loader.close()
        over = multiprocessing.Event()
        for name, batch in [("builder", work), ("zone-1", zone("player", 14)), ("zone-2", zone("npc", 5)),
                            ("quest-bot.lua", run_away)]:
            process = multiprocessing.get_context("fork").Process(target=play, args=[daemon, name, batch, over])
            process.start()
            stack.callback(process.join)
            stack.callback(over.set)
        terminal = stack.enter_context(closing(Terminal(daemon, '"$TIMERCTL" top --interval 3s')))
        first = terminal.screen_with("FLOOD", "missed", "DEEPEST").splitlines()[0]
        return terminal.screen_when(lambda screen: first[-8:] not in screen, "-e", "-N")


def runs(screen):
    """Each stretch of text that has one look, as (column, line, text, colour, bold, reverse)."""
    colour, bold, reverse = None, False, False
    for line, content in enumerate(screen.splitlines()):
        column = 0
        for codes, text in re.findall(r"\x1b\[([\d;]*)m|([^\x1b]+)", content):
            if text:
                yield column, line, text, colour, bold, reverse
                column += width(text)
            for code in map(int, filter(None, codes.split(";"))):
                colour = None if code in (0, 39) else COLOURS.get(code, colour)
                bold = code == 1 or (bold and code != 0)
                reverse = code == 7 or (reverse and code != 0)


def rectangle(x, y, across, down, colour):
    return f'<rect x="{x}" y="{y:g}" width="{across}" height="{down:g}" fill="{colour}" shape-rendering="crispEdges"/>'


def shapes(column, line, text, colour, bold, reverse):
    """Each character is put in its cell, so that the picture holds with any font."""
    top, ink = MARGIN + line * LINE, colour or (BRIGHT if bold else FOREGROUND)
    if reverse:
        yield rectangle(MARGIN + column * CELL, top, width(text) * CELL, LINE, ink)
        ink = BACKGROUND
    letters = ""
    for i, character in enumerate(text):
        x = MARGIN + (column + width(text[:i])) * CELL
        if character in BLOCKS:
            height = LINE * (BLOCKS.index(character) + 1) / 8
            yield rectangle(x, top + LINE - height, CELL - 1, height, ink)
        elif character == "─":
            yield rectangle(x, top + LINE / 2, CELL, 1, "#454c5c")
        elif character != " ":
            letters += f'<tspan x="{x}">{escape(character)}</tspan>'
    if letters:
        weight = ' font-weight="bold"' if bold else ""
        yield f'<text y="{top + 15}" fill="{ink}"{weight}>{letters}</text>'


def picture(screen):
    across, down = 80 * CELL + 2 * MARGIN, 24 * LINE + 2 * MARGIN
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{across}" height="{down}" viewBox="0 0 {across} {down}" '
        'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="15">',
        "<title>timerctl top, showing a script that floods bot/tmp/</title>",
        f'<rect width="{across}" height="{down}" rx="8" fill="{BACKGROUND}"/>',
        *(shape for run in runs(screen) for shape in shapes(*run)),
        "</svg>\n"])


if __name__ == "__main__":
    random.seed(1)
    svg = picture(capture())
    with open(sys.argv[1], "w", encoding="utf-8") as output:
        output.write(svg)
