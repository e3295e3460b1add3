"""Recordings pass both ways between memprof and the installed perf."""

import os
import re
from collections import Counter

import pytest
from conftest import CPUS, values

AA_BYTES = 200000 * 16
FAULTS = ("-e", "page-faults", "-c", 1, "-d")


@pytest.fixture
def mcol(build):
    return build("mcol.c", "gcc", "-O0 -g")


def record_with(perf, *arguments):
    # The thread that watches for BPF programs takes a second to end.
    return perf("record", "--no-bpf-event", "-o", "perf.data", *arguments)


def script_of(perf, fields):
    lines = perf("script", "-i", "perf.data", "-G", "-F", fields).decode().splitlines()
    return [line.split() for line in lines]


def test_perf_reads_timer_samples_with_their_recovered_addresses(memprof, perf, mcol):
    # Some CPUs put only 1% of this build's samples on the array.
    memprof.record("--source", "timer", "-F", 10000, "-o", "perf.data", mcol, 500)
    ours = memprof.samples()
    assert any(sample["variable"] == "aa" for sample in ours)
    assert script_of(perf, "tid,period,addr,ip") == [
        [str(s["tid"]), str(s["period"]), (s["addr"] or "0x0")[2:], s["ip"][2:]] for s in ours
    ]
    table = perf("mem", "report", "-i", "perf.data", "--stdio").decode().splitlines()
    assert any("mat_column" in row for row in table if not row.startswith("#"))


@pytest.mark.parametrize("extra", [(), ("-g",), ("--call-graph", "dwarf,512"), ("--buildid-mmap",)])
def test_perfs_page_faults_name_the_array(memprof, perf, mcol, extra):
    record_with(perf, *FAULTS, *extra, mcol, 1)
    ours = memprof.samples()
    assert [[s["addr"][2:], s["ip"][2:]] for s in ours] == script_of(perf, "addr,ip")
    summing = [sample for sample in ours if sample["symbol"] == "mat_column"]
    named = [s for s in summing if (s["variable"], s["data_object"]) == ("aa", "mcol")]
    # The function may also fault once on its own code, and once on its frame.
    assert named and len(named) >= len(summing) - 2
    assert len({int(s["addr"], 16) - s["data_offset"] for s in named}) == 1
    assert memprof.run("report").stderr == ""


def test_perfs_registers_give_addresses(memprof, perf, mcol):
    record_with(perf, "-e", "cpu-clock:u", "-F", 10000, "--user-regs", mcol, 600)
    ours = memprof.samples()
    assert len(ours) == len(script_of(perf, "ip"))
    offsets = [s["data_offset"] for s in ours if s["variable"] == "aa"]
    assert offsets and 0 <= min(offsets) < AA_BYTES / 2 < max(offsets) < AA_BYTES
    summing = [sample for sample in ours if sample["symbol"] == "mat_column"]
    assert {sample["variable"] for sample in summing if sample["kind"] == "global"} == {"aa"}
    assert "`perf record -d` adds them" in memprof.run("report").stdout


def test_perfs_timer_without_registers_names_no_array(memprof, perf, mcol):
    record_with(perf, "-e", "cpu-clock:u", "-F", 4000, mcol, 100)
    summing = memprof.samples("--symbols", "mat_column")
    assert summing and all(sample["addr"] is None for sample in summing)


def test_a_rebuilt_program_lends_no_names_to_perfs_file(memprof, perf, mcol, build):
    program = memprof.directory / "mcol"
    program.write_bytes(mcol.read_bytes())
    program.chmod(0o755)
    record_with(perf, *FAULTS, "--no-buildid-cache", program, 1)
    program.write_bytes(build("mcol.c", "gcc", "-O0 -g -Daa=other").read_bytes())
    rows = memprof.rows("variable,unresolved")
    assert not {"aa", "other"} & {row["variable"] for row in rows}
    assert "binary_missing" in {row["unresolved"] for row in rows}


@pytest.mark.parametrize(
    "extra", [("-z",), ("--threads",), ("--threads", "-z"), ("--no-timestamp", "--per-thread")]
)
def test_perfs_other_layouts(memprof, perf, mcol, extra):
    record_with(perf, *FAULTS, *extra, mcol, 1)
    ours = memprof.samples()
    assert [[s["addr"][2:], s["ip"][2:]] for s in ours] == script_of(perf, "addr,ip")
    assert any(sample["variable"] == "aa" for sample in ours)


def test_perfs_pipe(memprof, perf, mcol):
    data = perf("record", "--no-bpf-event", "-o", "-", *FAULTS, mcol, 1)
    (memprof.directory / "perf.data").write_bytes(data)
    rows = memprof.rows("variable", "-i", "-", input=data, text=False)
    assert rows[0]["variable"] == "aa"
    assert sum(row["samples"] for row in rows) == len(script_of(perf, "ip"))


def test_perf_reads_a_compressed_recording(memprof, perf, mcol):
    memprof.record("--source", "faults", "-z0", "-o", "plain.data", mcol, 1)
    memprof.record("--source", "faults", "-o", "perf.data", mcol, 1)
    ours = memprof.samples()
    assert any(sample["variable"] == "aa" for sample in ours)
    assert script_of(perf, "addr,ip") == [[s["addr"][2:], s["ip"][2:]] for s in ours]
    plain, packed = (memprof.directory / name for name in ("plain.data", "perf.data"))
    assert packed.stat().st_size < plain.stat().st_size / 2


SIX_EVENTS = "cpu-clock,task-clock,page-faults,minor-faults,major-faults,alignment-faults"
each_form = pytest.mark.parametrize("form", ["file", "pipe"])


def record_as(form, memprof, perf, *arguments):
    """Leaves perf.data, in either form, and returns its bytes."""
    path = memprof.directory / "perf.data"
    if form == "pipe":
        path.write_bytes(perf("record", "--no-bpf-event", "-o", "-", *arguments))
    else:
        record_with(perf, "--no-buildid", *arguments)
    return path.read_bytes()


@pytest.mark.parametrize(
    "form, options, events",
    [
        ("file", "-e {cpu-clock,page-faults}:u", 2),
        ("file", "-e {cpu-clock,page-faults}:uS", 2),
        ("file", f"-e {SIX_EVENTS} --all-user", 4),
        ("pipe", f"-e {SIX_EVENTS} --all-user", 4),
        ("pipe", "-e {cpu-clock,page-faults}:uS -z", 2),
        ("file", "-e page-faults -c 1 -g --switch-events --stat --running-time", 1),
        ("file", "-e page-faults -c 1 -W -R --sample-cpu --intr-regs --code-page-size", 1),
    ],
)
def test_perfs_samples_are_read_event_by_event(memprof, perf, mcol, form, options, events):
    data = record_as(form, memprof, perf, *options.split(), mcol, 40)
    theirs = Counter(map(tuple, script_of(perf, "event,tid,period,ip")))
    ours = values(memprof.samples(), "tid", "period", "event", "ip")
    assert Counter((str(t), str(p), f"{event}:", ip[2:]) for t, p, event, ip in ours) == theirs
    assert len({event for _, _, event, _ in ours}) >= events

    rows = memprof.rows("symbol", "-i", "-", input=data, text=False)
    assert sum(row["samples"] for row in rows) == len(ours)
    assert "mat_column" in {row["symbol"] for row in rows}
    for command in "report", "sharing":
        done = memprof.run(command)
        assert "no data addresses" in done.stdout
        assert not re.search("corrupt|cut short|newer", done.stderr)


def test_perfs_records_of_namespaces_and_cgroups_are_passed_over(memprof, perf, mcol):
    if os.geteuid():
        pytest.skip("only root may record namespaces")
    record_with(perf, *FAULTS, "--no-buildid", "--namespaces", "--all-cgroups", "env", mcol, 1)
    assert b"NAMESPACES" in perf("report", "-i", "perf.data", "--stats")
    assert [[s["addr"][2:], s["ip"][2:]] for s in memprof.samples()] == script_of(perf, "addr,ip")
    assert "corrupt" not in memprof.run("report").stderr


@each_form
def test_perfs_call_chains(memprof, perf, mcol, form):
    record_as(form, memprof, perf, *FAULTS, "-g", mcol, 1)
    samples = memprof.samples("--where", "variable=aa")
    stacks = {tuple(frame["symbol"] for frame in sample["stack"][:2]) for sample in samples}
    assert stacks == {("mat_column", "main")}


@each_form
def test_samples_that_perf_lost_are_counted(memprof, perf, tasks, form):
    # The workload stops perf, its parent, and overfills the ring. The kernel says so with the
    # next sample that fits on that CPU.
    script = f"kill -STOP $PPID; {tasks} touch 2000; kill -CONT $PPID; sleep 0.2; {tasks} touch 9"
    pinned = "taskset", "-c", CPUS[0]
    record_as(form, memprof, perf, *FAULTS, "-m", 4, *pinned, "sh", "-c", script)
    (event,) = memprof.report()["events"]
    assert event["samples"] == len(script_of(perf, "ip"))
    text = perf("script", "-i", "perf.data", "--show-lost-events", "-F", "ip").decode()
    assert event["lost"] >= sum(map(int, re.findall(r"LOST lost (\d+)", text))) > 1000
    assert 2000 < event["samples"] + event["lost"] < 3500
    assert f"{event['lost']:,} " in memprof.run("report").stdout
