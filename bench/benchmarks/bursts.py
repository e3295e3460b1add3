"""what bursts add to a recorded run, beside the same run with --no-bursts"""

import statistics
from collections.abc import Iterator

from harness import BUILD, ROOT, Bench, Figure, Word, in_turns, median_excess, median_excess_percent

# A run varies by more than bursts add.
ROUNDS = 25
GOAL_PERCENT = 2
TEST_PROGRAMS = ROOT / "tests" / "programs"


def slowdown(bench: Bench, what: str, *command: Word) -> Figure:
    def seconds(*options: str) -> float:
        return bench.usage(bench.memprof, "record", "-q", *options, *command).seconds

    seconds()  # measures the machine's ladder, once
    without, within = in_turns(ROUNDS, lambda: seconds("--no-bursts"), seconds)
    base = statistics.median(without)
    slowed = base * (1 + median_excess_percent(within, without) / 100)
    return Figure(what, "ms", 1e3 * slowed, "without", 1e3 * base, base * (1e3 + 10 * GOAL_PERCENT))


def measure(bench: Bench) -> Iterator[Figure]:
    program = bench.compile("interrupted.c")
    without, within = in_turns(
        ROUNDS // 2,
        lambda: float(bench.record("--no-bursts", program)),
        lambda: float(bench.record(program)),
    )
    taken = median_excess(within, without)
    yield Figure("time taken from a running program", "%", taken, at_most=GOAL_PERCENT)

    yield slowdown(bench, "mcol", BUILD / "mcol", 15000)
    yield slowdown(bench, "CPython", "/usr/bin/python3", TEST_PROGRAMS / "types_dicts.py", 60)
    bench.run(
        "cc", "-O2", "-g", "-pthread", "-DPADDED", TEST_PROGRAMS / "word_count.c", "-o", "two"
    )
    yield slowdown(bench, "two threads", bench.directory / "two", 4_000_000)
