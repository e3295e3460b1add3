"""What `sharing` concludes from samples that the tests write out."""

import csv
import json

import pytest
from conftest import values
from elf_image import Image
from perf_data import (
    CONTEXT_USER,
    KERNEL,
    L1_HIT,
    L3_HITM,
    LOAD_ONLY,
    MEMORY_FIELDS,
    PID,
    READ,
    SOFTWARE,
    STORE_L1_MISS,
    WRITE,
    Event,
    Recording,
)

LINE, MS = 0x7F0000001000, 10**6
STORE, LOAD = STORE_L1_MISS, LOAD_ONLY
LOADS, STORES = "cpu/mem-loads,ldlat=30/P", "cpu/mem-stores/P"
A, B, C = 0, 1, 2


class Trace(Recording):
    """Thread n runs on CPU n, unless a sample says otherwise."""

    def touch(self, thread, offset, source, ms=None, cpu=None, pid=PID, base=LINE, **more):
        more.setdefault("event", int(source == STORE and len(self.events) > 1))
        self.sample(
            tid=self.pack("II", pid, pid + thread),
            cpu=self.pack("II", thread if cpu is None else cpu, 0),
            time=None if ms is None else 2 * 10**9 + int(ms * MS),
            addr=base + offset,
            data_src=source,
            **more,
        )

    def repeat(self, *touches, times=10):
        for touch in touches * times:
            self.touch(*touch, latency=100)
        return self

    def found(self, memprof, *arguments):
        self.save(memprof)
        return json.loads(memprof.run("sharing", "--json", *arguments).stdout)

    def verdicts(self, memprof):
        return [line["verdict"] for line in self.found(memprof)["lines"]]


def hardware(fields=MEMORY_FIELDS):
    return Trace(Event(fields=fields), Event(STORES, 0x82D0, fields=fields))


def timer(fields="identifier ip tid time addr cpu period data_src"):
    return Trace(Event("cpu-clock", 0, SOFTWARE, fields, precise=0, period=MS))


@pytest.mark.parametrize("cpuid, verdicts", [("25,1,1", ["false_sharing"]), ("25,17,1", [])])
def test_no_hitm_is_no_evidence_on_zen_3(memprof, cpuid, verdicts):
    trace = Trace(Event("ibs_op//", 0, 11, precise=0), pmus={11: "ibs_op"})
    trace.cpuid = f"AuthenticAMD,{cpuid}"
    trace.repeat((A, 0, STORE), (B, 8, STORE), (B, 8, LOAD), times=40)
    assert trace.verdicts(memprof) == verdicts


def test_hitm_names_the_line_its_members_and_its_cost(memprof, build):
    mcol, trace = Image(build("mcol.c", "gcc", "-O0 -g")), hardware()
    mcol.map_into(trace)
    line = mcol.address("aa") + 63 & ~63
    for _ in range(5):
        for thread, source in (A, L3_HITM), (A, STORE), (B, L3_HITM), (B, L1_HIT):
            trace.touch(
                thread, 8 * thread, source, base=line, ip=mcol.address("mat_column"), latency=100
            )
    found = trace.found(memprof)
    assert found["schema"] == 1
    assert values(found["lines"], "id", "pid", "cacheline", "verdict", "evidence", "variable") == [
        (1, PID, hex(line), "false_sharing", "hitm", "aa")
    ]
    assert values(found["lines"], "event", "cost", "hitm", "loads", "stores", "threads") == [
        (LOADS, 15 * 100 * 1000, 10, 15, 5, 2)
    ]
    names = "line line_offset member tid op symbol samples hitm role".split()
    assert values(found["accesses"], *names) == [
        (1, 0, "real", PID, "load", "mat_column", 5, 5, "own"),
        (1, 0, "real", PID, "store", "mat_column", 5, 0, "own"),
        (1, 8, "img", PID + 1, "load", "mat_column", 10, 5, "victim"),
    ]
    text = memprof.run("sharing").stdout
    assert "false sharing" in text and "suspected" not in text and "victim" in text


@pytest.mark.parametrize(
    "verdict, touches",
    [
        ("true_sharing", [(A, 0, STORE), (B, 0, L3_HITM)]),
        # With no stores sampled.
        ("true_sharing", [(A, 0, L3_HITM), (B, 0, L3_HITM)]),
        ("false_sharing", [(A, 0, L3_HITM), (B, 8, L3_HITM)]),
        # Two readers of one constant share nothing that is written.
        ("false_sharing", [(A, 0, STORE), (B, 8, L3_HITM), (C, 8, L3_HITM)]),
        # Moving the constant would not free threads that also share the counter.
        ("true_sharing", [(A, 0, STORE), (A, 8, L3_HITM), (B, 0, STORE), (B, 8, L3_HITM)]),
        # But it would free a third that only reads it.
        ("false_sharing", [(A, 0, STORE), (B, 0, STORE), (C, 8, L3_HITM)]),
    ],
)
def test_verdicts(memprof, verdict, touches):
    assert hardware().repeat(*touches).verdicts(memprof) == [verdict]


def test_setting_up_and_adding_up_do_not_make_sharing_true(memprof):
    trace = hardware().repeat((C, 0, STORE), (C, 8, STORE), times=1)
    trace.repeat((A, 0, STORE), (A, 0, L3_HITM), (B, 8, STORE), (B, 8, L3_HITM), times=20)
    trace.repeat((A, 8, L3_HITM), (C, 0, L3_HITM), (C, 8, L3_HITM), times=1)
    assert trace.verdicts(memprof) == ["false_sharing"]


def test_hardware_that_saw_no_hitm_is_believed(memprof):
    touches = (A, 0, STORE), (B, 8, STORE)
    assert hardware().repeat(*touches, (A, 0, L1_HIT)).verdicts(memprof) == []
    lines = hardware().repeat(*touches).found(memprof)["lines"]
    assert values(lines, "evidence", "event") == [("timing", STORES)]


def test_a_handover_or_a_lone_thread_is_counted_but_not_listed(memprof):
    trace = hardware().repeat((A, 0, STORE)).repeat((B, 8, L3_HITM), times=1)
    assert trace.repeat((B, 8, L1_HIT), (C, 64, L3_HITM)).verdicts(memprof) == []
    assert "Not listed: 11 HitM" in memprof.run("sharing").stdout


@pytest.mark.parametrize(
    "first, second, frame_distance, is_shared",
    [
        ({"inode": 7}, {"inode": 7}, 0, False),
        ({"inode": 7, "shared": True}, {"inode": 7, "shared": True}, 4096, True),
        ({"inode": 7, "shared": True}, {"inode": 8, "shared": True}, 4096, False),
        ({"shared": True}, {"shared": True}, 0, True),
        ({"shared": True}, {"shared": True}, 4096, False),
    ],
)
def test_memory_of_two_processes(memprof, first, second, frame_distance, is_shared):
    trace = hardware(MEMORY_FIELDS + " phys_addr")
    trace.mapping("/dev/shm/a", LINE - 4096, 8192, 0, READ | WRITE, **first)
    trace.mapping("/dev/shm/a", 2 * LINE, 4096, 4096, READ | WRITE, pid=99, **second)
    for _ in range(5):
        trace.touch(A, 0, L3_HITM, phys_addr=0x5000)
        trace.touch(B, 8, L3_HITM, pid=99, base=2 * LINE, phys_addr=0x5008 + frame_distance)
    assert trace.verdicts(memprof) == ["false_sharing"] * is_shared


@pytest.mark.parametrize("base, pids", [(LINE, []), (0xFFFF888000001000, [None])])
def test_only_kernel_addresses_are_the_same_in_every_process(memprof, base, pids):
    trace = hardware()
    for thread in (A, B) * 5:
        trace.touch(thread, 8 * thread, L3_HITM, pid=100 + 10 * thread, base=base, misc=KERNEL)
    assert [line["pid"] for line in trace.found(memprof)["lines"]] == pids


def together(trace, first=STORE, second=STORE, step=1, **options):
    for tick in range(20):
        trace.touch(A, 0, first, tick * step, **options)
        trace.touch(B, 8, second, (tick + 0.5) * step, **options)
    return trace


def test_timing_needs_two_running_threads_and_a_write(memprof):
    assert together(timer(), second=LOAD).verdicts(memprof) == ["false_sharing"]
    assert together(timer(), LOAD, LOAD).verdicts(memprof) == []
    assert together(timer(), cpu=0).verdicts(memprof) == []
    # Each runs half of the time: they hand the line to and fro, and sleep in between.
    assert together(timer(), step=2).verdicts(memprof) == []


def test_without_cpu_numbers_running_time_tells(memprof):
    fields = "identifier ip tid time addr period data_src"
    assert together(timer(fields)).verdicts(memprof) == ["false_sharing"]
    assert together(timer(fields), step=2).verdicts(memprof) == []


def test_a_table_that_was_written_earlier_is_read_only(memprof):
    trace = timer()
    for tick in range(-20, 0):
        trace.touch(A, 0, STORE, tick)
    assert together(trace, LOAD, LOAD).verdicts(memprof) == []


def test_what_a_thread_did_alone_has_no_say(memprof):
    trace = timer()
    for tick in range(-100, -1):
        trace.touch(A, 8, STORE, tick)
    assert together(trace).verdicts(memprof) == ["false_sharing"]


@pytest.mark.parametrize("turn", [3, 10, 100])
def test_threads_that_swap_lines_and_never_sleep(memprof, turn):
    trace = timer()
    trace.mapping("//anon", LINE, 4096, 0, READ | WRITE)
    for tick in range(10 * turn):
        for thread in A, B:
            trace.touch(thread, (tick // turn + thread) % 2 * 64, STORE, tick + thread / 2)
    assert trace.verdicts(memprof) == []


def test_contention_spread_over_the_lines_of_one_object(memprof):
    trace = timer()
    trace.mapping("//anon", LINE, 4096, 0, READ | WRITE)
    for tick in range(200):
        for thread in A, B:
            line = (tick + 16 * thread) % 32
            trace.touch(thread, 64 * line + 8 * thread, STORE, tick + thread / 2)
    assert trace.verdicts(memprof) == ["false_sharing"] * 32
    assert "22 more lines" in memprof.run("sharing").stdout


def reading(trace, source=LOAD, **options):
    """Thread A uses offset 16 for 100 ms."""
    for tick in range(100):
        trace.touch(A, 16, source, tick, **options)
    return trace


def write(trace, offset, ms=50.5, base=LINE, user=A, **options):
    time = 2 * 10**9 + int(ms * MS)
    return trace.watched_write(time, base + offset, PID + B, PID + user, **options)


def test_a_watched_write_names_a_writer_that_has_no_samples(memprof, build):
    mcol, trace = Image(build("mcol.c", "gcc", "-O0 -g")), timer()
    mcol.map_into(trace)
    line = mcol.address("aa") + 63 & ~63
    reading(trace, base=line, ip=mcol.address("mat_column"))
    assert trace.verdicts(memprof) == []
    for ms in 10.5, 60.5:
        write(trace, 8, ms, line, ip=mcol.address("main"))
    found = trace.found(memprof)
    assert values(found["lines"], "verdict", "evidence", "threads", "watched_writes") == [
        ("false_sharing", "watchpoint", 2, 10)
    ]
    assert values(found["lines"], "samples", "cost", "stores") == [(100, 100 * MS, 0)]
    assert found["events"][0]["samples"] == 100
    names = "line_offset tid op symbol samples cost watched_writes role".split()
    assert values(found["accesses"], *names) == [
        (8, PID + B, "store", "main", 0, 0, 10, "own"),
        (16, PID, "load", "mat_column", 100, 100 * MS, None, "victim"),
    ]
    assert found["accesses"][0]["member"] == "img"


@pytest.mark.parametrize(
    "offset, width, verdict",
    [(16, 8, "true_sharing"), (0, 32, "true_sharing"), (20, 4, "false_sharing")],
)
def test_the_bytes_of_watched_writes_give_the_verdict(memprof, offset, width, verdict):
    assert write(reading(timer()), offset, width=width).verdicts(memprof) == [verdict]


def test_a_few_watched_writes_weigh_as_much_as_many_sampled_ones(memprof):
    trace = timer()
    for tick in range(400):
        trace.touch(A, *[(0, STORE), (16, LOAD)][tick % 2], tick)
    assert write(trace, 16, count=3).verdicts(memprof) == ["true_sharing"]


def test_a_watched_write_needs_the_other_threads_samples_around_it(memprof):
    assert write(reading(timer()), 0, user=C).verdicts(memprof) == []
    assert write(reading(timer()), 64).verdicts(memprof) == []
    trace = write(reading(timer()), 0, ms=150)
    trace.touch(A, 128, LOAD, 200)
    assert trace.verdicts(memprof) == []


@pytest.mark.parametrize(
    "options, count",
    [
        (["--time", "0.04,0.06"], 1),
        (["--time", "0.06,"], 0),
        (["--tid", f"{PID},{PID + B}"], 1),
        (["--tid", PID], 0),
        (["--tid", PID + B], 0),
        (["-t", "load"], 0),
    ],
)
def test_filters_apply_to_watched_writes(memprof, options, count):
    assert len(write(reading(timer()), 0).found(memprof, *options)["lines"]) == count


def test_watchpoints_rank_between_hitm_and_timing(memprof):
    def evidence(trace):
        return values(trace.found(memprof)["lines"], "evidence", "threads")

    assert evidence(write(together(timer()), 8, ms=5.2)) == [("watchpoint", 2)]
    assert evidence(write(reading(hardware(), L3_HITM), 0)) == [("hitm", 2)]
    assert evidence(write(reading(hardware(), L1_HIT), 0)) == [("watchpoint", 2)]


@pytest.mark.parametrize("damage", [{"count": 0}, {"user": B}, {"event": 1}, {"op": 1}])
def test_damaged_watched_writes_are_not_used(memprof, damage):
    write(write(reading(timer()), 0), 8, **damage).save(memprof)
    done = memprof.run("sharing", "--json")
    assert json.loads(done.stdout)["lines"] == [] and "corrupt" in done.stderr


def test_forms_filters_and_several_recordings(memprof):
    trace = hardware().repeat((A, 0, L3_HITM), (B, 8, L3_HITM), times=3)
    found = trace.repeat((A, 64, L3_HITM), (C, 64, L3_HITM)).found(memprof)
    assert values(found["lines"], "id", "hitm") == [(1, 20), (2, 6)]
    for table, options in ("lines", []), ("accesses", ["--accesses"]):
        text = memprof.run("sharing", "--jsonl", *options).stdout
        assert [json.loads(line) for line in text.splitlines()] == found[table]
        rows = csv.DictReader(memprof.run("sharing", "-x,", *options).stdout.splitlines())
        assert [int(row["cost"]) for row in rows] == [row["cost"] for row in found[table]]
    assert {access["line"] for access in trace.found(memprof, "--top", 1)["accesses"]} == {1}
    kept = trace.found(memprof, "--tid", f"{PID},{PID + B}")["lines"]
    assert values(kept, "verdict", "hitm") == [("false_sharing", 6)]
    memprof.run("sharing", "-x,", "--json", status=2)

    hardware().repeat((C, 0, L3_HITM)).save(memprof, "other.data")
    merged = trace.found(memprof, "-i", "other.data", "-i", "perf.data")["lines"]
    assert values(merged, "recording", "threads") == [("perf.data", 2)] * 2


def test_real_recordings_without_contention(memprof, real_recordings):
    for path in real_recordings.glob("*.data"):
        assert json.loads(memprof.run("sharing", "--json", "-i", path).stdout)["lines"] == []
        text = memprof.run("sharing", "-i", path).stdout
        assert ("no data addresses" in text) == (path.name != "pebs-loads-skylake.data")


def snoop(*bits, number=15):
    """A load that hit, with these further bits of perf_mem_data_src."""
    return 0x2 | 1 << 6 | number << 33 | sum(1 << bit for bit in bits)


L2, L3, ONE_HOP, TWO_HOPS, HITM, REMOTE, PEER, SAME_NODE = 10, 11, 15, 16, 23, 37, 39, 43
ANY_CACHE = 11


@pytest.mark.parametrize(
    "source, evidence, local, remote, peer",
    [
        (L3_HITM, "hitm", 10, 0, 0),
        (snoop(HITM, ONE_HOP), "hitm", 0, 10, 0),  # before Skylake
        (snoop(HITM, REMOTE, number=ANY_CACHE), "hitm", 0, 10, 0),  # from Skylake
        (snoop(HITM, L3, ONE_HOP), "hitm", 10, 0, 0),  # AMD's own complex, before Zen 4
        (snoop(HITM, ONE_HOP, REMOTE, SAME_NODE, number=ANY_CACHE), "hitm", 0, 10, 0),
        (snoop(HITM, TWO_HOPS), "hitm", 0, 10, 0),
        (snoop(PEER, L2), "peer", 0, 0, 10),
        (snoop(PEER, REMOTE, number=ANY_CACHE), "peer", 0, 0, 10),
    ],
)
def test_each_snoop_is_counted_in_one_class(memprof, source, evidence, local, remote, peer):
    found = hardware().repeat((A, 0, STORE), (B, 8, source)).found(memprof)
    names, counts = ("hitm", "local_hitm", "remote_hitm", "peer"), (local, remote, peer)
    assert values(found["lines"], "evidence", *names) == [(evidence, local + remote, *counts)]
    assert values(found["accesses"], *names) == [(0, 0, 0, 0), (local + remote, *counts)]
    text = memprof.run("sharing").stdout
    assert (" Remote " in text, " Peer " in text) == (bool(remote), bool(peer))


def test_readers_that_pass_a_line_around_do_not_contend(memprof):
    assert not hardware().repeat((A, 0, snoop(PEER, L2)), (B, 8, snoop(PEER, L2))).verdicts(memprof)
    assert "Not listed: 20 Peer" in memprof.run("sharing").stdout


def test_double_lines_join_an_aligned_pair_only(memprof):
    trace = hardware().repeat((A, 56, STORE), (B, 120, L3_HITM), (C, 128, L3_HITM))
    assert not trace.verdicts(memprof)
    found = trace.found(memprof, "--double-cl")
    assert values(found["lines"], "cacheline", "verdict", "hitm") == [
        (hex(LINE), "false_sharing", 10)
    ]
    assert values(found["accesses"], "line_offset", "tid") == [(56, PID), (120, PID + 1)]
    assert "128 bytes away" in memprof.run("sharing", "--double-cl").stdout


def test_nodes_and_callers_of_a_line(memprof, build):
    mcol = Image(build("mcol.c", "gcc", "-O0 -g"))
    trace = hardware(f"{MEMORY_FIELDS} callchain phys_addr")
    mcol.map_into(trace)
    trace.nodes({0: "0", 1: "1"}, {0: [0], 1: [1]})
    ip, caller = mcol.address("mat_column"), mcol.address("main") + 8
    for thread, source, chain in [(A, STORE, [ip]), (B, L3_HITM, [ip, caller])] * 5:
        callchain = trace.words(len(chain) + 1, CONTEXT_USER, *chain)
        trace.touch(
            thread, 8 * thread, source, ip=ip, callchain=callchain, phys_addr=1 << 27, latency=9
        )
    found = trace.found(memprof, "-g")
    assert values(found["lines"], "data_node") == [(1,)]
    callers = [
        (row["cpu_node"], stack["samples"], [frame["symbol"] for frame in stack["stack"]])
        for row in found["accesses"]
        for stack in row["stacks"]
    ]
    assert callers == [(0, 5, ["mat_column"]), (1, 5, ["mat_column", "main"])]
    plain, with_callers = (memprof.run("sharing", *more).stdout for more in ([], ["-g"]))
    assert "Data Node" in plain and " main " not in plain and " main " in with_callers
    assert "stacks" not in trace.found(memprof)["accesses"][0]
