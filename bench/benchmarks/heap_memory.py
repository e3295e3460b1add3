"""the recorder's peak memory, which should follow live blocks and not allocations made"""

import re
from collections.abc import Iterator

from harness import Bench, Figure

# The recorder is the workload's parent. The pause lets it catch up.
SCRIPT = '"$@"; sleep 0.5; grep VmHWM /proc/$PPID/status'
BACKLOG_MB = 32


def measure(bench: Bench) -> Iterator[Figure]:
    program = bench.compile("churn.c", "-pthread")

    def peak_mb(made: int, live: int, *options: str) -> float:
        output = bench.record(*options, "sh", "-c", SCRIPT, "sh", program, made, live)
        return int(re.findall(r"VmHWM:\s+(\d+)", output)[0]) / 1024

    untracked = peak_mb(10_000_000, 1000, "--no-heap")
    few = peak_mb(10_000_000, 1000)
    yield Figure("10 million made, 1,000 live", "MB", few, "--no-heap", untracked)
    many = peak_mb(100_000_000, 1000)
    yield Figure(
        "100 million made, 1,000 live", "MB", many, "a tenth as many", few, few + BACKLOG_MB
    )
    large = peak_mb(10_000_000, 4_000_000)
    yield Figure("10 million made, 4 million live", "MB", large, "1,000 live", few)
