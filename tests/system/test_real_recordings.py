"""Files that many versions of perf wrote on real hardware, in MEMPROF_REAL_RECORDINGS."""

import re

import pytest
from conftest import needs_library, tool

PEBS = "pebs-loads-skylake.data"
# The count of samples by `perf report --stats`. Each comment is the name in src/quipper/testdata of
# google/perf_data_converter, at commit e2c2da74.
SAMPLES = {
    PEBS: 14,  # perf.data.weight_struct
    "hybrid.data": 7,  # perf.data.hybrid_topology
    "event-group.data": 13,  # perf.data.group_desc-4.14
    "lost-samples.data": 191,  # perf.data.lost_samples-4.4
    "pipe-lost-samples.data": 191,  # perf.data.piped.lost_samples-4.4
    "intel-pt.data": 15,  # perf.data.intel_pt-4.14
    "i686.data": 703,  # perf.data.i686-3.4
    "arm64-branch-stack.data": 5,  # perf.data.branch_stack_hw_index
    "callchains.data": 1768,  # perf.data.callgraph-3.8
    "six-events.data": 77,  # perf.data.singleprocess-3.4
    "context-switches.data": 2,  # perf.data.ctx_switch_namespaces-4.14
    "pipe-features.data": 2,  # perf.data.piped.header_features-4.16
}


def test_each_has_its_count_of_samples(memprof, real_recordings):
    assert SAMPLES.keys() == {path.name for path in real_recordings.glob("*.data")}
    for name, count in SAMPLES.items():
        assert len(memprof.samples("-i", real_recordings / name)) == count, name
        report = memprof.report("-i", "-", input=(real_recordings / name).read_bytes(), text=False)
        assert sum(row["samples"] for row in report["rows"]) == count, name
        done = memprof.run("report", "-i", real_recordings / name)
        assert not re.search("corrupt|cut short|newer", done.stderr), name
        assert ("no data addresses" in done.stdout) == (name != PEBS)


def test_pebs_loads_equal_perfs(memprof, real_recordings):
    pebs = real_recordings / PEBS
    text = tool("perf", "script", "-f", "-i", pebs, "-F", "addr,data_src,weight,ip")
    pattern = r"^ *(\w+) +\w+ \|OP LOAD\|LVL (.*?)\|SNP (.*?)\|TLB (.*?)\|.* (\d+) +(\w+)$"
    # Some versions of perf print a level twice, once by each of its two encodings.
    expected = [
        (f"0x{addr}", level.split(" or ")[-1], snoop, tlb, int(latency), f"0x{ip}")
        for addr, level, snoop, tlb, latency, ip in re.findall(pattern, text, re.M)
    ]
    names = "addr level snoop tlb latency ip".split()
    assert len(expected) == 14
    assert [tuple(map(sample.get, names)) for sample in memprof.samples("-i", pebs)] == expected


@pytest.mark.parametrize("name", ["lost-samples.data", "pipe-lost-samples.data"])
def test_lost_samples(memprof, real_recordings, name):
    assert (
        sum(event["lost"] for event in memprof.report("-i", real_recordings / name)["events"]) == 2
    )


@needs_library("libipt")
def test_a_trace_without_its_code_gives_perfs_quick_samples(memprof, real_recordings):
    trace = real_recordings / "intel-pt.data"
    text = tool("perf", "script", "-f", "-i", trace, "--itrace=qi", "-F", "event,tid,cpu,ip")
    found = re.findall(r"(\d+) +\[(\d+)\] +instructions: +(\w+)", text)
    expected = [(int(tid), int(cpu), f"0x{ip}") for tid, cpu, ip in found]
    samples = memprof.samples("-i", trace, "--itrace=qi", "--where", "event=instructions")
    assert len(expected) == 12198
    assert [(sample["tid"], sample["cpu"], sample["ip"]) for sample in samples] == expected
    notes = memprof.run("report", "-i", trace).stdout
    assert "where the kernel's code is missing" in notes and "of ld-2.23.so is missing" in notes
