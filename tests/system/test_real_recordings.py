"""Files that many versions of perf wrote on real hardware. They are not part of the project."""

import csv
import re

import pytest
from conftest import REAL_RECORDINGS, needs_real_recordings, tool

PEBS = REAL_RECORDINGS / "pebs-loads-skylake.data"

pytestmark = needs_real_recordings


def test_each_has_its_count_of_samples(memprof):
    with open(REAL_RECORDINGS / "samples.tsv") as table:
        lines = csv.DictReader(table, delimiter="\t")
        expected = {line["file"]: int(line["sample_records"]) for line in lines}
    assert expected.keys() == {path.name for path in REAL_RECORDINGS.glob("*.data")}
    for name, count in expected.items():
        assert len(memprof.samples("-i", REAL_RECORDINGS / name)) == count, name
        report = memprof.report("-i", "-", input=(REAL_RECORDINGS / name).read_bytes(), text=False)
        assert sum(row["samples"] for row in report["rows"]) == count, name
        done = memprof.run("report", "-i", REAL_RECORDINGS / name)
        assert not re.search("corrupt|cut short|newer", done.stderr), name
        assert ("no data addresses" in done.stdout) == (name != PEBS.name)


def test_pebs_loads_equal_perfs(memprof):
    text = tool("perf", "script", "-f", "-i", PEBS, "-F", "addr,data_src,weight,ip")
    pattern = r"^ *(\w+) +\w+ \|OP LOAD\|LVL (.*?)\|SNP (.*?)\|TLB (.*?)\|.* (\d+) +(\w+)$"
    # Some versions of perf print a level twice, once by each of its two encodings.
    expected = [
        (f"0x{addr}", level.split(" or ")[-1], snoop, tlb, int(latency), f"0x{ip}")
        for addr, level, snoop, tlb, latency, ip in re.findall(pattern, text, re.M)
    ]
    names = "addr level snoop tlb latency ip".split()
    assert len(expected) == 14
    assert [tuple(map(sample.get, names)) for sample in memprof.samples("-i", PEBS)] == expected


@pytest.mark.parametrize("name", ["lost-samples.data", "pipe-lost-samples.data"])
def test_lost_samples(memprof, name):
    assert (
        sum(event["lost"] for event in memprof.report("-i", REAL_RECORDINGS / name)["events"]) == 2
    )


def test_a_trace_is_named(memprof):
    warnings = memprof.run("report", "-i", REAL_RECORDINGS / "intel-pt.data").stderr
    assert "Intel PT" in warnings and "perf inject --itrace" in warnings
