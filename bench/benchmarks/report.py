"""reports of 4 million load samples over python3.11d"""

from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Figure, Word
from workload import FIRST_KEYS, generate

ROUNDS = 5
MOST_MEGABYTES = 150


def measure(bench: Bench) -> Iterator[Figure]:
    flat, stacks = generate(bench), generate(bench, stacks=True)

    def perf(keys: str) -> list[Word]:
        return ["perf", "report", "-i", flat, "--stdio", "--mem-mode", "--sort", keys]

    def ours(*options: str, path: Path = flat) -> list[Word]:
        return [bench.memprof, "report", "-i", path, *options]

    peer, first, lines, default, callers = bench.median_usages(
        ROUNDS,
        perf(FIRST_KEYS),
        ours("--sort", FIRST_KEYS),
        ours("--sort", "symbol,srcline"),
        ours(),
        ours("-g", path=stacks),
    )
    yield Figure(
        f"--sort {FIRST_KEYS}", "s", first.seconds, "perf", peer.seconds, peer.seconds / 20
    )
    yield Figure("  its memory", "MB", first.megabytes, "perf", peer.megabytes, MOST_MEGABYTES)

    wide = bench.median_usage(ROUNDS, *ours("--sort", f"{FIRST_KEYS},latency"))
    peer = bench.usage(*perf(f"{FIRST_KEYS},local_weight"))
    yield Figure(
        "the same plus latency", "s", wide.seconds, "perf", peer.seconds, peer.seconds / 15
    )
    yield Figure("  its memory", "MB", wide.megabytes, "perf", peer.megabytes, peer.megabytes / 4)

    for what, usage, factor in (
        ("--sort symbol,srcline", lines, 2),
        ("the default report, with types", default, 3),
        ("-g with inlines, on 20-frame stacks", callers, 3),
    ):
        yield Figure(what, "s", usage.seconds, "first row", first.seconds, factor * first.seconds)
