"""what tracking adds to the workload's CPU time for a malloc and a free, 16 frames deep"""

import re
from collections.abc import Iterator

from harness import Bench, Figure, in_turns, median_excess

PAIRS = 2_000_000
ROUNDS = 9


def nanoseconds(output: str) -> float:
    return float(re.findall(r"^([\d.]+) ns", output, re.MULTILINE)[0])


def measure(bench: Bench) -> Iterator[Figure]:
    program = bench.compile("churn.c")
    plain, tracked, peer = in_turns(
        ROUNDS,
        lambda: nanoseconds(bench.record("--no-heap", program, PAIRS)),
        lambda: nanoseconds(bench.record(program, PAIRS)),
        lambda: nanoseconds(bench.run("heaptrack", "-o", "heaptrack", program, PAIRS // 4)),
    )
    ours, theirs = median_excess(tracked, plain), median_excess(peer, plain)
    yield Figure(
        "added to a malloc and free", "ns", ours, "heaptrack", theirs, min(100, theirs / 6)
    )
