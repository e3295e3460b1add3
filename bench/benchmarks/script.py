"""one line for each of 4 million load samples over python3.11d"""

from collections.abc import Iterator

from harness import Bench, Figure
from workload import SAMPLES, generate, generator

ROUNDS = 5
FIELDS = "comm,tid,time,addr,op,level,snoop,tlb,locked,blocked,latency,ip,symbol"
PERF_FIELDS = "comm,tid,time,addr,weight,data_src,ip,sym"


def measure(bench: Bench) -> Iterator[Figure]:
    flat = generate(bench)
    text, peer = bench.median_usages(
        ROUNDS,
        (bench.memprof, "script", "-i", flat, "-F", FIELDS),
        ("perf", "script", "-i", flat, "-F", PERF_FIELDS),
    )
    yield Figure(
        "the same fields as text", "s", text.seconds, "perf", peer.seconds, peer.seconds / 5
    )

    json = bench.usage(bench.memprof, "script", "-i", flat, "--json")
    each, peer_each = 1e6 * json.seconds / SAMPLES, 1e6 * peer.seconds / SAMPLES
    yield Figure("--json, a sample", "us", each, "perf's text", peer_each, 8)
    more = bench.usage(
        bench.memprof, "script", "-i", "-", "--json", fed_by=generator(2 * SAMPLES, False, "-")
    )
    what = "  its memory at twice the samples"
    yield Figure(what, "MB", more.megabytes, "at one", json.megabytes, 1.1 * json.megabytes)
