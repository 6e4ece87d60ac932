"""Scripts that make a durable thing with every combination of its options.

Most are refused. The others must load again, which the `requests` target checks.
"""

from itertools import product
from typing import Iterator

SECOND = 10**9
CLOCKS = [
    'clock_create { name: "manual" manual: true dated: true start_ns: 1800000000000000000 }',
    'clock_create { name: "fps" fps: 30 }',
]
CLOCK_USES = ["", 'clock: "wall"', 'clock: "manual"', 'clock: "manual" frames: true', 'clock: "fps" frames: true']


def combine(*choices: list[str]) -> Iterator[tuple[int, str]]:
    """Each combination, with a number of its own."""
    return enumerate(map(" ".join, product(*choices)), 1)


def timers(clock: str) -> Iterator[str]:
    pasts = ["", "past { first_by_period: true }", "past { n: 1 }", "past { n: 1 first_by_period: true }"]
    for number, options in combine(
        ["", "delay: 0", "delay: 1000000", "at_ns: 0", f"at_ns: {2 * 10**18}"],
        ["", "period: 500000000", 'cron: "0 4 * * *"', 'every_days: 2 tz: "Asia/Tokyo"',
         f"period: 500000000 until_ns: {2 * 10**18} spread_ns: 400000000"],
        ["", "count: 1", "count: 2"],
        ["", "missed: SKIP grace_ns: 0", "missed: DELAY paused: true"],
        pasts,
    ):
        yield f'set {{ name: "t{number}" queue: "q" if_exists: KEEP {clock} {options} }}'


def clocks() -> Iterator[str]:
    for number, options in combine(
        ["", "manual: true", 'parent: "wall"', 'parent: "manual"'],
        ["", "start_ns: 0", "dated: true", f"dated: true start_ns: {10**18}"],
        ["", "scale: 0", "fps: 30", "max_step_ns: 1"],
        ["", "freeze: true"],
        ["", "past { }", "past { now_ns: -1 }", "past { now_ns: 5 ticks: 2 paused: true }"],
    ):
        yield f'clock_create {{ name: "c{number}" {options} }}'


def tasks() -> Iterator[str]:
    kinds = ["", "kind: BARRIER", "kind: SLEEP", 'kind: SLEEP sleep_ns: 9 clock: "manual"', 'payload: "p" priority: -1']
    for number, options in combine(
        [f'push {{ queue: "q" {kind} }}' for kind in kinds],
        ["", "attempt: 1", f"attempt: {2**32 - 1}"],
        ["", "dead: true"],
        ["", 'reason: "no"'],
        ["", 'timer: "t"', "fire { id: 1 n: 1 }", 'timer: "t" fire { id: 1 n: 1 last: true }'],
    ):
        yield f"import_task {{ id: {number} {options} }}"


def scripts() -> Iterator[tuple[str, bytes]]:
    """In the text form of script.proto's Requests. Time passes after a first restart."""
    things = [*map(timers, CLOCK_USES), clocks(), tasks()]
    for number, requests in enumerate(things, 1):
        steps = [f"request {{ {request} }}" for request in [*CLOCKS, *requests]]
        steps += ["event: STOP", f"pass_ns: {SECOND}", f'request {{ clock_tick {{ name: "manual" dt_ns: {SECOND} }} }}']
        yield f"combinations-{number}", "".join(f"steps {{ {step} }}\n" for step in steps).encode()
