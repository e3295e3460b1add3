"""reports of 4 million load samples over python3.11d"""

from collections.abc import Iterator

from harness import Bench, Figure, Usage
from workload import FIRST_KEYS, generate

ROUNDS = 5
MOST_MEGABYTES = 150


def measure(bench: Bench) -> Iterator[Figure]:
    flat, stacks = generate(bench), generate(bench, stacks=True)

    def perf(keys: str) -> Usage:
        return bench.usage("perf", "report", "-i", flat, "--stdio", "--mem-mode", "--sort", keys)

    def ours(*options: str, has_stacks: bool = False) -> Usage:
        path = stacks if has_stacks else flat
        return bench.median_usage(ROUNDS, bench.memprof, "report", "-i", path, *options)

    first, peer = ours("--sort", FIRST_KEYS), perf(FIRST_KEYS)
    yield Figure(
        f"--sort {FIRST_KEYS}", "s", first.seconds, "perf", peer.seconds, peer.seconds / 20
    )
    yield Figure("  its memory", "MB", first.megabytes, "perf", peer.megabytes, MOST_MEGABYTES)

    wide, peer = ours("--sort", f"{FIRST_KEYS},latency"), perf(f"{FIRST_KEYS},local_weight")
    yield Figure(
        "the same plus latency", "s", wide.seconds, "perf", peer.seconds, peer.seconds / 15
    )
    yield Figure("  its memory", "MB", wide.megabytes, "perf", peer.megabytes, peer.megabytes / 4)

    for what, usage, factor in (
        ("--sort symbol,srcline", ours("--sort", "symbol,srcline"), 2),
        ("the default report, with types", ours(), 3),
        ("-g with inlines, on 20-frame stacks", ours("-g", has_stacks=True), 3),
    ):
        yield Figure(what, "s", usage.seconds, "first row", first.seconds, factor * first.seconds)
