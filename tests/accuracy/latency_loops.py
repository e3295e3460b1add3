#!/usr/bin/python3 -B
"""Checks what bursts measure against loops that count their own accesses.

For each compiler, loop and size, it prints memprof's latency beside the true one, which is the cost
of the loop's marked line divided by its executions. It fails on a wrong pattern or level, or if too
few latencies are near the truth.
"""

import argparse
import collections
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "programs" / "latency_loops.c"
BUILDS = ["gcc -O0", "gcc -O2", "clang -O0", "clang -O2"]
FIELDS = "srcline,kind,op,width,period,latency,pattern,level"
SKIPPED = 77
FITS_IN_L1_KB, MISSES_TO_RAM_KB = 16, 1 << 18
# With less of the time, some copies of an unrolled access have no samples to count.
LEAST_SHARE = 0.1

# The first of each is the usual one. A hash table's lookup starts at a random bucket, and a
# compiler may put a gather's two loads on one line.
PATTERNS = {
    "chase": ["chase"],
    "fixed_chase": ["chase"],
    "list": ["chase"],
    "cycle": ["chase"],
    "gather": ["random"],
    "indirect": ["random", "sequential"],
    "stride": ["strided"],
    "columns": ["strided"],
    "stream": ["sequential"],
    "fill": ["sequential"],
    "scatter": ["random"],
    "search": ["random"],
    "hash": ["chase", "random"],
    "tree": ["chase"],
    "update": ["sequential"],
    "backward": ["sequential"],
}


def marked_line(loop):
    lines = SOURCE.read_text().splitlines()
    number = next(n for n, line in enumerate(lines, 1) if re.search(rf"[;)] /\* {loop} \*/$", line))
    return f"{SOURCE.name}:{number}"


def faults_of(loop, kilobytes, samples):
    patterns = {sample["pattern"] for sample in samples} - {None, *PATTERNS[loop]}
    levels = {sample["level"] for sample in samples} - {None}
    if kilobytes <= FITS_IN_L1_KB:
        return patterns | {level for level in levels if re.search("L3|RAM", level)}
    if kilobytes >= MISSES_TO_RAM_KB:
        own = {sample["level"] for sample in samples if sample["pattern"] == PATTERNS[loop][0]}
        return patterns | {level for level in own - {None} if re.search("L1|L2", level)}
    return patterns


def commonest(samples, field):
    return collections.Counter(sample[field] for sample in samples).most_common(1)[0][0] or "-"


def check(run, program, loop, kilobytes, seconds):
    """Returns the measured latency over the true one, 0 without one or None without cost; and the
    wrong values."""
    output = run("record", "-q", "--source", "timer", program, seconds, f"{loop}:{kilobytes}")
    elements = float(output.split()[2])
    every = [json.loads(line) for line in run("script", "--json", "-F", FIELDS).splitlines()]
    line = marked_line(loop)
    samples = [s for s in every if s["srcline"] == line and s["kind"] not in ("none", "stack")]
    # Unoptimised, an update is a load and a store.
    op = samples and commonest(samples, "op")
    samples = [sample for sample in samples if sample["op"] == op]
    what = f"{program.name:10} {loop:12} {kilobytes:8} KB"
    faults = faults_of(loop, kilobytes, samples)
    if sum(sample["period"] for sample in samples) < LEAST_SHARE * seconds * 1e9:
        print(f"{what}  the access has little of the cost", *faults, flush=True)
        return None, faults
    timed = [sample for sample in samples if sample["latency"]]
    element_bytes = 4 if loop == "cycle" else 8
    counted = sum(s["period"] / s["latency"] * max(s["width"] / element_bytes, 1) for s in timed)
    has_figure = 2 * len(timed) > len(samples)
    ratio = elements / counted * len(timed) / len(samples) if has_figure else 0
    true_ns = sum(sample["period"] for sample in samples) / elements
    measured = f"{ratio * true_ns:7.2f}" if ratio else "      -"
    behaviour = f"{commonest(samples, 'pattern'):11} {commonest(samples, 'level'):14}"
    print(f"{what} {measured} ns, true {true_ns:7.2f}  {behaviour}", *faults, flush=True)
    return ratio, faults


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("memprof", type=lambda path: Path(path).resolve())
    parser.add_argument("--kilobytes", type=int, nargs="+", default=[16, 256, 4096, 65536, 1 << 20])
    parser.add_argument("--seconds", type=float, default=1, help="for each loop")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="run every Nth case")
    parser.add_argument("--error", type=float, default=0.25, help="that counts as near")
    parser.add_argument("--near", type=float, default=0.9, help="the share that must be near")
    return parser.parse_args()


def main():
    options = parse_arguments()
    if not all(shutil.which(build.split()[0]) for build in BUILDS):
        print("skipped: gcc or clang is not installed")
        return SKIPPED
    with tempfile.TemporaryDirectory() as directory:
        environment = dict(os.environ, XDG_CACHE_HOME=directory)

        def run(*words):
            command = [options.memprof, *map(str, words)]
            return subprocess.check_output(command, cwd=directory, env=environment, text=True)

        programs = [Path(directory, build.replace(" ", "")) for build in BUILDS]
        for build, program in zip(BUILDS, programs):
            subprocess.run([*build.split(), "-g", SOURCE, "-o", program], check=True)
        cases = [(p, loop, kb) for kb in options.kilobytes for p in programs for loop in PATTERNS]
        results = [check(run, *case, options.seconds) for case in cases[:: options.every]]
    ratios = [ratio for ratio, _ in results if ratio is not None]
    near = sum(abs(ratio - 1) <= options.error for ratio in ratios)
    wrong = sum(bool(faults) for _, faults in results)
    print(
        f"{near} of {len(ratios)} latencies are within {options.error:.0%}, "
        f"{ratios.count(0)} are missing, and {wrong} loops have a wrong pattern or level"
    )
    return 1 if wrong or near < options.near * len(ratios) else 0


if __name__ == "__main__":
    sys.exit(main())
