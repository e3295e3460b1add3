"""Reading an Intel PT trace, beside perf. It is written from a single-stepped run of readelf."""

import importlib
import os
import sys
from collections.abc import Iterator

from harness import ROOT, Bench, Figure, runnable

ROUNDS = 3
PROGRAM = "x86_64-linux-gnu-readelf"
PATH_INSTRUCTIONS = 200 * 10**6
PERF_REPORT = ("perf", "report", "--stdio", "--no-children", "--no-inline")
# By the name of a figure: --itrace, and the key to sort by.
REPORTS = {
    "every 100 us, with stacks, by symbol": ("i100usg", "symbol"),
    "every 1,000 instructions, by symbol": ("i1000i", "symbol"),
    "every 100 instructions, by symbol": ("i100i", "symbol"),
    "every 10,000 instructions, by line": ("i10000i", "srcline"),
}


def write_trace(bench: Bench) -> None:
    """The same run again and again, each time with its own times."""
    sys.path.append(str(ROOT / "tests" / "system"))
    intel_pt = importlib.import_module("intel_pt")
    stepper = bench.directory / "single_step"
    bench.run("cc", ROOT / "tests" / "programs" / "single_step.c", "-o", stepper)
    command = runnable([PROGRAM, "--headers", "--dyn-syms", stepper])
    run = intel_pt.Run(stepper, bench.directory, *command, env=dict(os.environ, FROM_EXEC="1"))
    config = intel_pt.TSC | intel_pt.MTC
    packets = intel_pt.Packets(config, pace=1, sync_bytes=2048).follow(run)
    recording = intel_pt.TracedRecording(config).process(run)
    recording.stream(packets.repeated(PATH_INSTRUCTIONS // len(run.ips)), piece=1 << 21)
    (bench.directory / "perf.data").write_bytes(recording.as_file())


def measure(bench: Bench) -> Iterator[Figure]:
    write_trace(bench)
    for what, (letters, key) in REPORTS.items():
        options = ["-i", "perf.data", f"--itrace={letters}", "--sort", key]
        options += ["-g"] * ("g" in letters)
        ours, perfs = bench.median_usages(
            ROUNDS, (bench.memprof, "report", *options), (*PERF_REPORT, *options)
        )
        yield Figure(what, "s", ours.cpu_seconds, "perf", perfs.cpu_seconds, perfs.cpu_seconds)
