#!/usr/bin/python3 -B
"""Compares the accesses that memprof estimates for a command with callgrind's exact counts.

The command runs twice, and must do the same each time. Errors are weighted by cost.
"""

import argparse
import collections
import json
import os
import subprocess
import tempfile
from pathlib import Path

PAGE = 4096
CALLGRIND = "valgrind --tool=callgrind --dump-instr=yes --dump-line=no --compress-pos=no".split()
KEYS = "code_object,ip,latency_method"


def exact_counts(path):
    """By binary, then by link-time address."""
    counts, binary, is_call = collections.defaultdict(collections.Counter), None, False
    for line in path.read_text(errors="replace").splitlines():
        if line.startswith("ob="):
            binary = os.path.basename(line[3:])
        elif line.startswith("0x") and not is_call:
            address, count = line.split()[:2]
            counts[binary][int(address, 16)] += int(count)
        is_call = line.startswith("calls=")
    return counts


def load_bias(ips, addresses):
    """The whole number of pages that puts the most sampled instructions on counted ones."""
    by_offset = collections.defaultdict(list)
    for address in addresses:
        by_offset[address % PAGE].append(address)
    biases = collections.Counter(ip - address for ip in ips for address in by_offset[ip % PAGE])
    return biases.most_common(1)[0][0] if biases else 0


def compare(rows, counts, repeats):
    """Yields each measured instruction's estimate over its count, and its measured cost."""
    by_binary = collections.defaultdict(lambda: collections.defaultdict(list))
    for row in rows:
        by_binary[row["code_object"]][int(row["ip"], 16)].append(row)
    for binary, by_ip in by_binary.items():
        bias = load_bias(by_ip, counts[binary])
        for ip, own in by_ip.items():
            cost = sum(row["cost"] for row in own if row["accesses"])
            # As in a report's row, the figure must hold for most of the cost.
            if counts[binary][ip - bias] and cost >= 0.8 * sum(row["cost"] for row in own):
                accesses = sum(row["accesses"] or 0 for row in own) * sum(r["cost"] for r in own)
                yield accesses / cost / counts[binary][ip - bias] / repeats, cost


def summarize(ratios):
    total = sum(cost for _, cost in ratios)
    below = 0
    for error, cost in sorted((abs(ratio - 1), cost) for ratio, cost in ratios):
        below += cost
        if 2 * below >= total:
            print(f"{len(ratios)} instructions compared; the median error is {error:.0%}")
            break
    for name, low, high in ("25%", 0.75, 1.25), ("a factor of 2", 0.5, 2):
        near = sum(cost for ratio, cost in ratios if low <= ratio <= high)
        print(f"within {name}: {near / max(total, 1):.0%}")


def run(*command):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts", type=Path, help="callgrind's file: read, or else written")
    parser.add_argument(
        "--repeat", type=int, default=1, help="times to give memprof's run the last argument"
    )
    parser.add_argument("memprof")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        data, counts = Path(directory, "data"), options.counts or Path(directory, "counts")
        command = options.command
        if not counts.exists():
            run(*CALLGRIND, "--compress-strings=no", f"--callgrind-out-file={counts}", *command)
        command += command[-1:] * (options.repeat - 1)
        run(options.memprof, "record", "-q", "--source", "timer", "-o", data, *command)
        report = [options.memprof, "report", "--json", "-i", data, "--sort", KEYS]
        document = json.loads(subprocess.check_output([*report, "--where", "kind!=profiler"]))
        event = document["events"][0]
        print(
            f"{event['cost'] / 1e9:.1f} s; {event['latency_share']:.0%} of access cost has latency"
        )
        summarize(list(compare(document["rows"], exact_counts(counts), options.repeat)))


if __name__ == "__main__":
    main()
