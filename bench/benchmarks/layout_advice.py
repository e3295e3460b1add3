"""the guide's fat struct, before and after each change that `layout` advises"""

import json
import resource
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from harness import ROOT, Bench, Figure, in_turns

SOURCE = ROOT / "tests" / "programs" / "guide_orders.c"
ROUNDS = 7
PASSES = 400


def build(bench: Bench, variant: str) -> Path:
    program = bench.directory / variant.lower()
    bench.run("cc", "-O2", "-g", f"-D{variant}", SOURCE, "-o", program)
    return program


def layout_of(bench: Bench, program: Path) -> Any:
    bench.record(program, PASSES)
    return json.loads(bench.run(bench.memprof, "layout", "--json", "struct order"))


def check_follows(bench: Bench, program: Path, advised: list[str] | None) -> None:
    members = [row["member"] for row in layout_of(bench, program)["members"]]
    if members != advised:
        raise RuntimeError(f"{program.name} has {members}, but the advice is {advised}")


def cpu_seconds(bench: Bench, *command: Path | int) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    bench.run(*command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def microseconds_a_pass(bench: Bench, program: Path) -> float:
    setup = cpu_seconds(bench, program, 0)
    return 1e6 * (cpu_seconds(bench, program, PASSES) - setup) / PASSES


def measure(bench: Bench) -> Iterator[Figure]:
    programs = [build(bench, variant) for variant in ("ORIGINAL", "REORDERED", "SPLIT")]
    advice = layout_of(bench, programs[0])["types"][0]
    check_follows(bench, programs[1], advice["order"])
    check_follows(bench, programs[2], advice["hot"])
    trials = [partial(microseconds_a_pass, bench, program) for program in programs]
    before, reordered, split = (statistics.median(times) for times in in_turns(ROUNDS, *trials))
    yield Figure("a pass, reordered", "us", reordered, "before", before, 0.9 * before)
    yield Figure("a pass, split", "us", split, "before", before, 0.5 * before)
