"""what tracking adds to sqlite3's CPU time as it fills, indexes and joins tables in memory"""

import re
from collections.abc import Iterator

from harness import PROGRAMS, Bench, Figure, in_turns, median_excess_percent

ROUNDS = 9
COMMAND = ("sqlite3", ":memory:", ".timer on", f".read '{PROGRAMS / 'orders.sql'}'")


def cpu_seconds(output: str) -> float:
    """By sqlite3's own timer, which leaves out the profiler's other processes and threads."""
    return sum(map(float, re.findall(r"(?:user|sys) ([\d.]+)", output)))


def measure(bench: Bench) -> Iterator[Figure]:
    bare, sampled, tracked, peer = in_turns(
        ROUNDS,
        lambda: cpu_seconds(bench.run(*COMMAND)),
        lambda: cpu_seconds(bench.record("--no-heap", *COMMAND)),
        lambda: cpu_seconds(bench.record(*COMMAND)),
        lambda: cpu_seconds(bench.run("heaptrack", "-o", "heaptrack", *COMMAND)),
    )
    theirs = median_excess_percent(peer, bare)
    shim, whole = median_excess_percent(tracked, sampled), median_excess_percent(tracked, bare)
    yield Figure("tracking, over record --no-heap", "%", shim, "heaptrack", theirs, 15)
    yield Figure("tracking and sampling, over a bare run", "%", whole, "heaptrack", theirs)
