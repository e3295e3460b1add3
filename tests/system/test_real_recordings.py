"""Files that many versions of perf wrote on real hardware. They are not part of the project."""

import csv
import re
import subprocess

import pytest
from conftest import ROOT, require

FOLDER = ROOT.parent / "shared" / "recordings"
PEBS = FOLDER / "pebs-loads-skylake.data"

pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="there is no ../shared/recordings")


def test_each_has_its_count_of_samples(memprof):
    with open(FOLDER / "samples.tsv") as table:
        lines = csv.DictReader(table, delimiter="\t")
        expected = {line["file"]: int(line["sample_records"]) for line in lines}
    assert expected.keys() == {path.name for path in FOLDER.glob("*.data")}
    for name, count in expected.items():
        assert len(memprof.samples("-i", FOLDER / name)) == count, name
        report = memprof.report("-i", "-", input=(FOLDER / name).read_bytes(), text=False)
        assert sum(row["samples"] for row in report["rows"]) == count, name
        done = memprof.run("report", "-i", FOLDER / name)
        assert not re.search("corrupt|cut short|newer", done.stderr), name
        assert ("no data addresses" in done.stdout) == (name != PEBS.name)


def test_pebs_loads_equal_perfs(memprof):
    require("perf")
    command = ["perf", "script", "-f", "-i", PEBS, "-F", "addr,data_src,weight,ip"]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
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
    assert sum(event["lost"] for event in memprof.report("-i", FOLDER / name)["events"]) == 2


def test_a_trace_is_named(memprof):
    warnings = memprof.run("report", "-i", FOLDER / "intel-pt.data").stderr
    assert "Intel PT" in warnings and "perf inject --itrace" in warnings
