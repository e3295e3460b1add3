"""the CPU time that tracking adds to a malloc and a free, 16 frames deep"""

import re
import resource
from collections.abc import Iterator
from functools import partial

from harness import Bench, Figure, Word, in_turns, median_excess

PAIRS = 2_000_000
LIVE = 64
ROUNDS = 7
MOST_NS = 100


def children_ns() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1e9


def measure(bench: Bench) -> Iterator[Figure]:
    program = bench.compile("churn.c", "-pthread")
    record: list[Word] = [bench.memprof, "record", "-q"]
    tools: list[list[Word]] = [[*record, "--no-heap"], record, ["heaptrack", "-o", "heaptrack"]]

    def in_workload(tool: list[Word], threads: int) -> float:
        output = bench.run(*tool, program, PAIRS, LIVE, threads)
        return float(re.findall(r"^([\d.]+) ns", output, re.MULTILINE)[0])

    def in_all_processes(tool: list[Word], threads: int) -> float:
        before = children_ns()
        in_workload(tool, threads)
        return (children_ns() - before) / PAIRS

    for what, cost, threads in (
        ("in the workload", in_workload, 1),
        ("in a workload with two threads", in_workload, 2),
        ("in the workload and the profiler", in_all_processes, 1),
    ):
        plain, tracked, peer = in_turns(ROUNDS, *(partial(cost, tool, threads) for tool in tools))
        ours, theirs = median_excess(tracked, plain), median_excess(peer, plain)
        goal = min(MOST_NS, theirs / 10) if cost is in_workload else None
        yield Figure(what, "ns", ours, "heaptrack", theirs, goal)
