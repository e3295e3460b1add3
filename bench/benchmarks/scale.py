"""a report of ten times the samples, streamed through a pipe"""

from collections.abc import Iterator

from harness import Bench, Figure
from workload import FIRST_KEYS, SAMPLES, generator


def measure(bench: Bench) -> Iterator[Figure]:
    command = (bench.memprof, "report", "-i", "-", "--sort", FIRST_KEYS)
    one, ten = (bench.usage(*command, fed_by=generator(n * SAMPLES, False, "-")) for n in (1, 10))
    peer = "4 million"
    yield Figure("CPU time", "s", ten.cpu_seconds, peer, one.cpu_seconds, 10 * one.cpu_seconds)
    yield Figure("memory", "MB", ten.megabytes, peer, one.megabytes, 1.1 * one.megabytes)
