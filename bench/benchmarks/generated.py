"""reading a generated file of 4 million load samples without registers, as perf mem writes them"""

import os
from collections.abc import Iterator
from pathlib import Path

from harness import BUILD, Bench, Figure, MissingTool, Word

ROUNDS = 3
PYTHON = Path("/usr/bin/python3.11d")
INSTRUCTIONS = 20_000
SAMPLES = 4_000_000
DATA_KEYS = "symbol,symbol_daddr"
FIELDS = "comm,tid,time,addr,op,level,snoop,tlb,locked,blocked,latency,ip,symbol"
PERF_FIELDS = "comm,tid,time,addr,weight,data_src,ip,sym"


def generator(samples: int, path: Word) -> list[Word]:
    if not PYTHON.exists():
        raise MissingTool(str(PYTHON))
    return [BUILD / "bench" / "generate_samples", PYTHON, INSTRUCTIONS, samples, "flat", path]


def beside_perf(bench: Bench) -> Iterator[Figure]:
    path = bench.directory / "perf.data"
    bench.run(*generator(SAMPLES, path))
    # Otherwise it would be written back during the first measurement.
    with path.open("rb") as file:
        os.fsync(file.fileno())

    own, default, peer = bench.median_usages(
        ROUNDS,
        (bench.memprof, "report", "-i", path, "--sort", DATA_KEYS),
        (bench.memprof, "report", "-i", path),
        ("perf", "report", "-i", path, "--stdio", "--mem-mode", "--sort", DATA_KEYS),
    )
    yield Figure(f"--sort {DATA_KEYS}", "s", own.seconds, "perf", peer.seconds, peer.seconds / 3)
    yield Figure("  its memory", "MB", own.megabytes, "perf", peer.megabytes)
    yield Figure("the default report, with types", "s", default.seconds, "perf", peer.seconds)
    own, peer = bench.median_usages(
        ROUNDS,
        (bench.memprof, "script", "-i", path, "-F", FIELDS),
        ("perf", "script", "-i", path, "-F", PERF_FIELDS),
    )
    yield Figure("script", "s", own.seconds, "perf", peer.seconds)


def at_ten_times(bench: Bench) -> Iterator[Figure]:
    command = (bench.memprof, "report", "-i", "-", "--sort", DATA_KEYS)
    one, ten = (bench.usage(*command, fed_by=generator(n * SAMPLES, "-")) for n in (1, 10))
    what, peer = "ten times the samples, through a pipe: CPU", "4 million"
    yield Figure(what, "s", ten.cpu_seconds, peer, one.cpu_seconds, 10 * one.cpu_seconds)
    yield Figure("  its memory", "MB", ten.megabytes, peer, one.megabytes, 1.1 * one.megabytes)


def measure(bench: Bench) -> Iterator[Figure]:
    yield from beside_perf(bench)
    yield from at_ten_times(bench)
