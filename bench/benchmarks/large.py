"""the first and the second default report on a program with much compressed DWARF"""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from harness import BUILD, Bench, Figure, MissingTool, Usage, Word

ROUNDS = 5
SAMPLES = 100_000
# Its debug file must be installed, or lie beside it.
PROGRAM = Path(os.environ.get("MEMPROF_LARGE_PROGRAM", "/usr/bin/ceph-mds")).absolute()


def one_round(bench: Bench, report: list[Word]) -> list[Usage]:
    """Without the store, then twice with one that starts empty."""
    shutil.rmtree(bench.environment["XDG_CACHE_HOME"], ignore_errors=True)
    without = bench.usage("env", "MEMPROF_STORE_MB=0", *report)
    return [without, bench.usage(*report), bench.usage(*report)]


def measure(bench: Bench) -> Iterator[Figure]:
    if not PROGRAM.exists():
        raise MissingTool(str(PROGRAM))
    path = bench.directory / "perf.data"
    for sites in (20, 2000):
        bench.run(BUILD / "bench" / "generate_samples", PROGRAM, sites, SAMPLES, "flat", path)
        rounds = [one_round(bench, [bench.memprof, "report", "-i", path]) for _ in range(ROUNDS)]
        without, first, second = (sorted(column)[ROUNDS // 2] for column in zip(*rounds))
        for which, own in (("first", first), ("second", second)):
            what, peer = f"{PROGRAM.name}, {sites} instructions: {which} run", "no store"
            yield Figure(what, "s", own.seconds, peer, without.seconds)
            yield Figure("  its memory", "MB", own.megabytes, peer, without.megabytes)
