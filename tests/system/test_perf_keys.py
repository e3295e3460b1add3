"""The keys symoff, typecln, retire_lat and cgroup, and the NUMA nodes."""

import json
import re
from pathlib import Path

import pytest
from conftest import CPUS, values
from cpus import sysfs, write_tree
from elf_image import Image
from perf_data import MEMORY_FIELDS, Event, Recording

BLOCK = 1 << 27


def test_places_in_a_function_and_in_a_type(memprof, build, perf):
    program, recording = Image(build("wide_struct.c", "gcc", "-O1 -g")), Recording(attr_size=128)
    program.map_into(recording)
    main, ledgers = program.address("main"), program.address("ledgers")
    for step, offset in (0, 8), (1, 63), (4, 64), (4, 200 + 192):
        recording.sample(ip=main + step, addr=ledgers + offset, latency=1)
    recording.sample(ip=0x1000, latency=1)
    recording.save(memprof)
    assert values(memprof.samples(), "symoff", "typecln") == [
        ("main+0x0", "struct ledger: cache-line 0"),
        ("main+0x1", "struct ledger: cache-line 0"),
        ("main+0x4", "struct ledger: cache-line 1"),
        ("main+0x4", "struct ledger: cache-line 3"),
        (None, None),
    ]
    by_perf = re.findall(r"main\+0x\w+", perf("script", "-F", "ip,sym,symoff").decode())
    assert by_perf == ["main+0x0", "main+0x1", "main+0x4", "main+0x4"]
    assert values(memprof.rows("SymOff", "--where", "symoff=main+0x4"), "samples") == [(2,)]
    assert "main+0x4" in memprof.run("report", "--sort", "symoff,typecln").stdout


@pytest.mark.parametrize(
    "cpuid, expected",
    [
        ("GenuineIntel,6,173,1", 7),  # Granite Rapids
        ("GenuineIntel,6,143,8", None),  # Sapphire Rapids, where Linux 6.1 leaves garbage
        ("GenuineIntel,6,106,6", None),  # Ice Lake, likewise
        ("AuthenticAMD,25,17,1", None),
    ],
)
def test_retire_latency_only_where_the_cpu_measures_it(memprof, cpuid, expected):
    recording = Recording()
    recording.cpuid = cpuid
    recording.sample(addr=0x5000, latency=7 << 48 | 60 << 32 | 50)
    recording.save(memprof)
    assert values(memprof.samples(), "retire_lat") == [(expected,)]


@pytest.mark.parametrize("order, form", [("<", "file"), (">", "file"), ("<", "pipe")])
def test_cgroups_and_nodes_of_perfs_files(memprof, order, form):
    recording = Recording(Event(fields=f"{MEMORY_FIELDS} phys_addr cgroup"), order=order)
    recording.nodes({0: "0-1", 2: "2,4-5", 3: ""}, {0: [0, 1, 9], 2: [9, 70], 3: [130]})
    recording.cgroup(1, "/")
    recording.cgroup(77, "/pods/a b")
    for cpu, block, group in (1, 1, 1), (4, 70, 77), (3, 130, 78), (5, 9, 0), (0, 2, 77), (0, 0, 1):
        place = recording.pack("II", cpu, 0)
        recording.sample(addr=0x5000, cpu=place, phys_addr=block * BLOCK, cgroup=group)
    recording.save(memprof, form=form)
    assert values(memprof.samples(), "cpu_node", "data_node", "cgroup") == [
        (0, 0, "/"),
        (2, 2, "/pods/a b"),
        (None, 3, None),
        (2, None, None),  # two nodes share the block
        (0, None, "/pods/a b"),
        (0, None, "/"),  # no physical address
    ]


def own_cgroup():
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    paths = {name: path for _, names, path in lines for name in names.split(",")}
    return paths.get("perf_event") or paths[""]


def test_a_recording_has_the_cgroup_and_nodes_for_perf_too(memprof, perf):
    node = {"cpulist": f"0-{CPUS[-1]}", "meminfo": "Node 1 MemTotal:  4096 kB", "memory3": ""}
    nodes = {"online": "0-1", "node0": {"cpulist": ""}, "node1": node}
    system = {"node": nodes, "memory": {"block_size_bytes": "8000000"}}
    write_tree(memprof.directory / "sys/devices/system", system)
    memprof.record("--source", "faults", "--all-cgroups", "--phys-data", "--no-heap", "true")
    assert values(memprof.rows("cgroup,cpu_node"), "cgroup", "cpu_node") == [(own_cgroup(), 1)]
    text = perf("report", "-i", "memprof.data", "-I", "--header", "-g", "none", "-s", "cgroup")
    assert re.search(rf"100.00% +{re.escape(own_cgroup())}\s".encode(), text)
    assert re.search(rb"node1 meminfo  : total = 4096 kB.*\n# node1 cpu list : 0", text)
    assert re.search(rb"block size 0x8000000\):\n# +1 \[128M\]: 3\n", text)


@pytest.mark.parametrize(
    "cpu, option, page_size, cgroup",
    [
        ("skylake", "-q", True, False),
        ("zen3", "-a", True, True),
        ("none", "--data-page-size", False, False),
    ],
)
def test_what_is_asked_of_the_kernel(memprof, cpu, option, page_size, cgroup):
    done = memprof.record("--dry-run", "--json", option, env=sysfs(memprof.directory, cpu))
    fields = json.loads(done.stdout)["events"][0]["sample_type"]
    assert ("DATA_PAGE_SIZE" in fields, "CGROUP" in fields) == (page_size, cgroup)
