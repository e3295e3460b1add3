"""Arm SPE in perf's files. The packets are written out, and perf confirms what they mean."""

import re

import pytest
from conftest import tool, values
from elf_image import Image
from perf_data import HARDWARE, LOAD_ONLY, PID, READ, WRITE, Event, Recording
from spe_data import (
    AMPERE_ONE,
    ATOMIC_LOAD,
    BRANCH,
    KUNPENG_920,
    L1,
    L1_REFILL,
    L2,
    LAST_LEVEL,
    LAST_LEVEL_MISS,
    MODIFIED,
    NEOVERSE_N1,
    NEOVERSE_V2,
    OTHER,
    PERIOD,
    REMOTE,
    SNOOPED,
    STORE,
    TLB,
    TLB_WALK,
    SpeRecording,
    operation,
    packet,
)

CODE, DATA, START, WORKER = 0x400000, 0x7000, 2 * 10**9, PID + 1
KERNEL_CODE, KERNEL_DATA = 0xFFFF800008010000, 0xFFFF000012345678
MISS = L1 | L1_REFILL | TLB
TRUNCATED_PARTIAL, COLLISION = 1 | 4, 8


def started(**options):
    recording = SpeRecording(**options)
    recording.comm("app")
    recording.mapping("//anon", DATA, 0x1000, protection=READ | WRITE)
    recording.task(7, WORKER, recording.time)
    return recording


def loads(*numbers, **options):
    """Each is known by its latency, which also gives its time."""
    return b"".join(operation(CODE, DATA, n, time=START + 1000 * n, **options) for n in numbers)


def read(memprof, recording, *names, form="file"):
    recording.save(memprof, form=form)
    return values(memprof.samples(), *names)


def perf_says(memprof, fields):
    """A line for each load and store, in perf's order of the fields."""
    path = memprof.directory / "perf.data"
    return tool("perf", "script", "--itrace=M", f"-Fhw:{fields}", "--ns", "-i", path).splitlines()


def varied():
    recording = started()
    recording.switch(0, START, 0, PID)
    recording.switch(1, START, 0, WORKER)
    recording.switch(0, START + 8000, PID, WORKER)
    time = iter(range(START + 400, START + 10**6, 2000))
    first = [
        operation(CODE, DATA, 300, events=MISS | TLB_WALK | LAST_LEVEL, source=14, time=next(time)),
        operation(CODE + 4, None, 5, BRANCH, events=128, time=next(time)),
        operation(CODE + 8, 0x2A << 56 | DATA, 7, STORE, physical=0x81234560, time=next(time)),
        operation(CODE + 12, None, 2, OTHER, events=0, time=next(time)),
        operation(KERNEL_CODE, KERNEL_DATA, 40, events=MISS, source=9, time=next(time)),
    ]
    recording.packets(b"".join(first[:2]), cpu=0)
    recording.packets(loads(1, 3, 9), cpu=1)
    recording.packets(b"".join(first[2:]), cpu=0)
    recording.task(4, WORKER, START + 10**6)
    return recording


@pytest.mark.parametrize("form", ["file", "pipe"])
def test_each_load_and_store_is_one_sample_as_perf_reads_it(memprof, form):
    names = "tid", "cpu", "time_ns", "addr", "latency", "ip", "phys_addr"
    samples = read(memprof, varied(), *names, "op", "mode", "period", "cost", form=form)
    assert [sample[:7] for sample in samples] == [
        (PID, 0, 0, hex(DATA), 300, hex(CODE), None),
        (WORKER, 1, 600, hex(DATA), 1, hex(CODE), None),
        (WORKER, 1, 2600, hex(DATA), 3, hex(CODE), None),
        (PID, 0, 4000, hex(DATA), 7, hex(CODE + 8), "0x81234560"),
        (WORKER, 0, 8000, hex(KERNEL_DATA), 40, hex(KERNEL_CODE), None),
        (WORKER, 1, 8600, hex(DATA), 9, hex(CODE), None),
    ]
    assert [sample[7:9] for sample in samples[3:5]] == [("store", "user"), ("load", "kernel")]
    assert all(sample[9:] == (PERIOD, PERIOD * sample[4]) for sample in samples)
    assert values(memprof.report()["events"], "source", "cost_unit") == [("spe", "cycles")]
    if form == "file":
        lines = perf_says(memprof, "tid,cpu,time,addr,weight,ip,phys_addr")
        assert [line.split() for line in lines] == [
            [str(tid), f"[{cpu:03}]", f"2.{400 + ns:09}:", addr[2:], str(latency), ip[2:]]
            + [(physical or "0x0")[2:]]
            for tid, cpu, ns, addr, latency, ip, physical, *_ in samples
        ]


def test_perf_reads_the_rarer_packets_alike(memprof):
    """An extended header, alignment, wide events and sources, and both contexts."""
    data = packet(0xB0, CODE | 1 << 63) + b"\x22\0" + bytes(5) + packet(0x64, 1)
    data += packet(0x65, WORKER) + b"\x20" + packet(0xB2, DATA) + b"\x21" + packet(0x98, 999)
    data += packet(0xB4, CODE) + ATOMIC_LOAD + packet(0x72, MISS) + packet(0x98, 33)
    recording = started()
    recording.packets(data + packet(0x53, 11) + packet(0x71, 10**8), cpu=0)
    assert read(memprof, recording, "tid", "addr", "latency", "level", "locked") == [
        (WORKER, hex(DATA), 33, "L3 hit", "Yes")
    ]
    dump = tool("perf", "report", "-D", "-i", memprof.directory / "perf.data")
    for words in "VA 0x7000", "LD AT", "LAT 33 TOT", "DATA-SOURCE 11", "CONTEXT 0x10e2 el2":
        assert words in dump
    assert "Bad packet" not in dump


NEOVERSE = {
    0: ("L1 hit", "None"),
    8: ("L2 hit", "None"),
    9: ("L2 hit", "Peer"),
    10: ("L3 hit", "Peer"),
    11: ("L3 hit", "Hit"),
    12: ("L3 hit", "Peer"),
    13: ("Remote", "Peer"),
    14: ("RAM hit", "None"),
}


def test_neoverse_sources_are_those_of_perf(memprof):
    recording = started()
    recording.switch(0, START, 0, PID)
    data = b"".join(loads(n + 1, source=n, events=TLB | n % 2 * TLB_WALK) for n in NEOVERSE)
    recording.packets(data + loads(20, kind=STORE), cpu=0)
    direct = read(memprof, recording, "level", "snoop", "tlb")
    tlbs = [f"Walker {'miss' if n % 2 else 'hit'}" for n in NEOVERSE]
    assert direct == [(*known, tlb) for known, tlb in zip(NEOVERSE.values(), tlbs)] + [
        (None, None, "Walker hit")
    ]
    tool("perf", "inject", "--itrace=M", "-i", "perf.data", "-o", "made", cwd=memprof.directory)
    assert values(memprof.samples("-i", "made"), "level", "snoop", "tlb") == direct


def test_each_cpu_has_its_own_sources_and_least_period(memprof):
    recording = started(cores=[NEOVERSE_V2, AMPERE_ONE, KUNPENG_920], period=300)
    recording.packets(
        loads(1, source=8)
        + loads(2, source=None, events=MISS)
        + loads(3, source=9, events=SNOOPED | MODIFIED),
        cpu=0,
    )
    recording.packets(b"".join(loads(10 + n, source=n) for n in (0, 3, 5, 7, 8, 9)), cpu=1)
    events = [L1, MISS, MISS | L2, MISS | LAST_LEVEL, MISS | LAST_LEVEL_MISS | REMOTE]
    recording.packets(b"".join(loads(30 + n, events=e) for n, e in enumerate(events)), cpu=2)
    samples = read(memprof, recording, "level", "snoop", "period")
    assert [sample[:2] for sample in samples] == [
        *[NEOVERSE[8], ("L1 miss", None), ("L2 hit", "HitM or Peer")],
        *[NEOVERSE[n] for n in (9, 11, 13, 14, 0, 8)],
        *[(level, None) for level in ("L1 hit", "L1 miss", "L2 hit", "L3 hit", "Remote L3 miss")],
    ]
    assert {sample[2] for sample in samples} == {1024}


@pytest.mark.parametrize(
    "cores, level",
    [(None, "RAM hit"), ([NEOVERSE_N1, NEOVERSE_V2], "RAM hit")]
    + [([NEOVERSE_N1, AMPERE_ONE], "L1 miss")],
)
def test_threads_streams_have_no_times_and_outlast_their_exits(memprof, cores, level):
    recording = started(per_thread=True, cores=cores, period=5000)
    for tid in WORKER, PID:
        recording.task(4, tid, 0)
        recording.packets(operation(CODE, DATA, tid, events=MISS, source=14) * 2, tid=tid)
    assert sorted(read(memprof, recording, "tid", "pid", "latency", "kind", "level", "period")) == [
        (tid, PID, tid, "mapped", level, 4864) for tid in (PID, PID, WORKER, WORKER)
    ]


def test_the_context_beats_the_switches_unless_it_names_no_known_thread(memprof):
    recording = started()
    recording.switch(0, START, 0, PID, whole_cpu=False)
    recording.packets(loads(1, context=WORKER) + loads(2, context=99999) + loads(3), cpu=0)
    assert read(memprof, recording, "pid", "tid") == [(PID, WORKER), (PID, PID), (PID, PID)]


@pytest.mark.parametrize("context", [{"context": WORKER}, {}])
def test_a_cpus_stream_without_timestamps(memprof, context):
    recording = started()
    recording.switch(0, START, 0, WORKER)
    recording.packets(operation(CODE, DATA, **context) * 2, cpu=0)
    for tid in WORKER, PID:
        recording.task(4, tid, START + 1000)
    assert read(memprof, recording, "tid", "kind") == [(WORKER, "mapped")] * 2
    assert ("record with ts_enable=1" in memprof.run("report").stdout) == (not context)


def test_damage_costs_only_the_records_that_it_touches(memprof):
    recording = started()
    damaged = loads(1) + b"\xff\xb0\x07" + loads(2) + loads(3)[:22] + bytes(10) + loads(4)
    recording.packets(damaged + loads(5)[:14] + b"\xee" + loads(5)[15:] + loads(6)[:3], cpu=0)
    recording.packets(loads(6)[3:] + loads(7)[:60], cpu=0, flags=TRUNCATED_PARTIAL | COLLISION)
    recording.packets(bytes(4) + loads(8) + loads(9)[:20], cpu=0)
    assert read(memprof, recording, "latency") == [(1,), (2,), (4,), (6,), (8,)]
    notes = memprof.run("report").stdout
    assert f"{3 + 21 + 60 + 60 + 20} bytes of Arm SPE data" in notes
    assert "cut off 1 time" in notes and "sample less often" in notes


def test_snapshots_that_overlap_count_once(memprof):
    recording = started()
    recording.trace(loads(1, 2, 3), offset=0, cpu=0)
    recording.trace(loads(2, 3, 4, 5), offset=64, cpu=0)
    assert read(memprof, recording, "latency") == [(n,) for n in (1, 2, 3, 4, 5)]


def test_a_trace_of_branches_alone_says_so(memprof):
    recording = started()
    recording.packets(operation(CODE, kind=BRANCH, time=START), cpu=0)
    recording.save(memprof)
    assert "load_filter=1" in memprof.run("report").stdout


@pytest.mark.parametrize(
    "letters, output",
    [("=M", "made"), ("", "made"), ("=fmti1i", "made"), ("=i1i", "made"), ("", "-")],
)
def test_what_perf_inject_made_counts_as_the_trace_does(memprof, letters, output):
    names = "tid", "time_ns", "addr", "latency", "level", "cost"
    direct = read(memprof, varied(), *names)
    tool(
        "sh",
        "-c",
        f"perf inject --itrace{letters} -i perf.data -o {output} >piped",
        cwd=memprof.directory,
    )
    path = "piped" if output == "-" else output
    samples = [s for s in memprof.samples("-i", path) if s["event"] != "branch-miss"]
    assert values(samples, *names) == direct
    events = [e["name"] for e in memprof.report("-i", path)["events"] if e["name"] != "branch-miss"]
    assert events == ["instructions" if letters == "=i1i" else "memory"]


def test_later_versions_of_perf_give_a_period_of_zero(memprof):
    fields = "identifier ip tid time addr period data_src weight"
    made = (Event(name, 0, HARDWARE, fields, 0, 0) for name in ("l1d-miss", "memory"))
    recording = Recording(*made, arch="aarch64")
    for event in 0, 1, 1:
        recording.sample(event, addr=DATA, latency=50, data_src=LOAD_ONLY)
    assert read(memprof, recording, "event", "cost") == [("memory", 50)] * 2


def test_a_sample_gets_its_global_type_and_member(memprof, build):
    mcol = Image(build("mcol.c", "aarch64-linux-gnu-gcc", "-Og -g"))  # -O1 may pair the loads
    code = tool("aarch64-linux-gnu-objdump", "--disassemble=mat_column", mcol.path)
    recording = started()
    mcol.map_into(recording, build_id=mcol.build_id)
    recording.switch(0, START, 0, PID)
    loads = re.findall(r"(\w+):.*\tldr\tx\d+, \[x\d+(?:, x\d+|(, #8))?\]", code)
    for n, (pc, offset) in enumerate(loads):
        address = mcol.address("aa") + 32 + 8 * bool(offset)
        recording.packets(operation(mcol.bias + int(pc, 16), address, time=START + 40 + n), cpu=0)
    assert sorted(read(memprof, recording, "data_symbol", "type", "member", "width", "symbol")) == [
        ("aa+0x20", "elem_t", "real", 8, "mat_column"),
        ("aa+0x28", "elem_t", "img", 8, "mat_column"),
    ]
