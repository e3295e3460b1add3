"""a loop for each kind of the report's advice, before and after following it, by `memprof diff`"""

import json
from collections.abc import Iterator
from pathlib import Path

from harness import ROOT, Bench, Figure

SOURCE = ROOT / "tests" / "programs" / "advice_kinds.c"
ROUNDS = 5
KILOBYTES = 500_000
# Each kind's function, and the part of its time that may remain.
KINDS = {
    "loop_order": ("sum_grid", 0.5),
    "blocking": ("transpose", 0.7),
    "split_struct": ("sum_balances", 0.5),
    "contiguous_nodes": ("sum_list", 0.5),
    "prefetch": ("digest_entries", 0.7),
    "huge_pages": ("hop", 0.9),
}


def build(bench: Bench, variant: str) -> Path:
    program = bench.directory / variant.lower()
    bench.run("cc", "-O2", "-g", f"-D{variant}", SOURCE, "-o", program)
    return program


def is_advised(bench: Bench, kind: str, recording: str) -> bool:
    report = json.loads(bench.run(bench.memprof, "report", "--json", "-i", recording))
    return any((a["kind"], a["symbol"]) == (kind, KINDS[kind][0]) for a in report["advice"])


def measure(bench: Bench) -> Iterator[Figure]:
    programs = [build(bench, variant) for variant in ("ORIGINAL", "MENDED")]
    before, after = ([f"{side}-{n}.data" for n in range(ROUNDS)] for side in ("before", "after"))
    for kind, (function, part) in KINDS.items():
        for recordings in zip(before, after):
            for program, recording in zip(programs, recordings):
                bench.record("-o", recording, program, kind, KILOBYTES)
        if not is_advised(bench, kind, before[0]) or is_advised(bench, kind, after[0]):
            raise RuntimeError(f"{kind} is not advised for just the original {function}")
        options = "--json", "--symbols", function
        (total,) = json.loads(bench.run(bench.memprof, "diff", *options, *before, "--", *after))[
            "totals"
        ]
        old, new = total["cost_a"] / 1e6, total["cost_b"] / 1e6
        yield Figure(f"{kind}: {total['verdict']}", "ms", new, "before", old, part * old)
