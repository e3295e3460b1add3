"""what recording takes: starting up, slowing mcol down, and the summary at the end"""

import json
import statistics
from collections.abc import Iterator

from harness import BUILD, Bench, Figure, in_turns, median_excess, median_excess_percent

ROUNDS = 9
# A run of mcol varies by far more than recording adds.
MCOL_ROUNDS = 31
MCOL = (BUILD / "mcol", 40000)


def time_taken_away(bench: Bench) -> Figure:
    """Beside what the timer's interrupts take when they gather next to nothing."""
    program = bench.compile("interrupted.c")
    perf = "perf record -q -e cpu-clock:u -F 999 -o perf.data".split()
    bare, ours, peer = in_turns(
        ROUNDS,
        lambda: float(bench.run(program)),
        lambda: float(bench.record(program)),
        lambda: float(bench.run(*perf, program)),
    )
    taken, by_peer = median_excess(ours, bare), median_excess(peer, bare)
    return Figure("time taken from a running program", "%", taken, "perf, ip alone", by_peer, 3)


def measure(bench: Bench) -> Iterator[Figure]:
    ours = 1000 * bench.median_usage(ROUNDS, bench.memprof, "record", "-q", "true").seconds
    peer = 1000 * bench.median_usage(3, "perf", "record", "-q", "true").seconds
    yield Figure("rec -q true", "ms", ours, "perf record", peer, peer / 20)

    lost = []

    def recorded() -> float:
        seconds = bench.usage(bench.memprof, "record", "-q", *MCOL).seconds
        events = json.loads(bench.run(bench.memprof, "report", "--json"))["events"]
        lost.append(sum(event["lost"] for event in events))
        return seconds

    bare, sampled = in_turns(MCOL_ROUNDS, lambda: bench.usage(*MCOL).seconds, recorded)
    base = statistics.median(bare)
    slowed = base * (1 + median_excess_percent(sampled, bare) / 100)
    yield Figure("mcol, recorded with default settings", "s", slowed, "bare", base, 1.03 * base)
    yield Figure("  samples lost in all runs", "", sum(lost), "in the worst", max(lost), 0)

    summary = bench.median_usage(ROUNDS, bench.memprof, "report", "--top", 10).seconds
    yield Figure("  the report that is its summary", "ms", 1000 * summary, "the run", 1000 * slowed)
    yield time_taken_away(bench)
