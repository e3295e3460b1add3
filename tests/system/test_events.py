"""Recording with -e and the hardware sources: through stand-in PMUs, and a real one if present."""

import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from conftest import CPUS, PROGRAMS, needs_hardware, needs_two_cpus, require, require_sampling, tool
from cpus import stand_in, sysfs

DEVICES = Path("/sys/bus/event_source/devices")
REAL_SYSFS = {"SYSFS_PATH": "/sys"}
AA_BYTES = 3_200_000
PAGE_BYTES = 4096


@pytest.fixture
def mcol(build):
    return build("mcol.c")


@pytest.fixture
def watched(build):
    return build("events_watched.c", "gcc", "-O2 -g -no-pie")


def perf_events(memprof):
    lines = tool("perf", "script", "-G", "-Fevent", "-i", memprof.directory / "memprof.data")
    return Counter(line.strip().removesuffix(":") for line in lines.splitlines())


def on_aa(memprof):
    return [s for s in memprof.samples() if s["variable"] == "aa"]


@pytest.mark.parametrize("pmus", ["stand_in", "stand_in_with_aux"])
def test_the_stand_in_names_exact_addresses(memprof, mcol, pmus):
    done = memprof.run("rec", "-c", 1, mcol, 1, env=sysfs(memprof.directory, pmus))
    assert "source pebs: cpu/mem-loads,ldlat=30/P" in done.stderr
    assert [event["source"] for event in memprof.report()["events"]] == ["pebs"]
    samples = on_aa(memprof)
    assert samples
    for sample in samples:
        assert sample["data_symbol"] == f"aa+{sample['data_offset']:#x}"
        assert sample["data_offset"] < AA_BYTES
    own = {(s["addr_method"], s["op"]) for s in samples if s["symbol"] == "mat_column"}
    assert own == {("exact", "load")}
    assert perf_events(memprof) == Counter(s["event"] for s in memprof.samples())


@needs_two_cpus
def test_each_kind_of_core_samples_its_own_cpus(memprof, mcol):
    require("taskset")
    kinds = {"cpu_core": CPUS[0], "cpu_atom": CPUS[1]}
    pmus = {name: {**stand_in(), "cpus": cpu} for name, cpu in kinds.items()}
    twice = "; ".join(f"taskset -c {cpu} {mcol} 1" for cpu in kinds.values())
    environment = sysfs(memprof.directory, pmus)
    memprof.record("-t", "load", "-c", 1, "sh", "-c", twice, env=environment)
    assert {(s["event"].split("/")[0], s["cpu"]) for s in on_aa(memprof)} == set(kinds.items())


def test_the_recorder_filters_levels_for_an_ibs_that_cannot(memprof):
    def modes(*options):
        # The kernel takes the faults on the buffer that it fills.
        command = ["dd", "if=/dev/zero", "of=/dev/null", "bs=8M", "count=1"]
        environment = sysfs(memprof.directory, "stand_in_ibs")
        done = memprof.record(*options, *command, env=environment, status=None)
        if "perf_event_paranoid" in done.stderr:
            pytest.skip("the kernel may not be sampled")
        assert done.returncode == 0, done.stderr
        return {s["mode"] for s in memprof.samples()}

    assert modes("-e", "ibs_op/config=2/") == {"user", "kernel"}
    assert modes("-e", "ibs_op/config=2/u") == {"user"}
    assert modes("-e", "ibs_op/config=2/", "-K") == {"kernel"}


def test_auto_passes_over_a_source_that_gives_no_addresses(memprof):
    environment = sysfs(memprof.directory, "stand_in_guest")
    said = memprof.run("rec", "true", env=environment).stderr
    assert (
        "source timer" in said and "pebs was passed over: it opens, but gave no addresses" in said
    )


@pytest.mark.parametrize("options", [(), ("-D", 20), ("-C", CPUS[0])])
def test_an_event_with_a_counter_of_its_own_runs_all_the_time(memprof, mcol, options):
    environment = sysfs(memprof.directory, "stand_in")
    done = memprof.record(*options, mcol, 300, env=environment, status=None)
    if "-C" in options and "perf_event_paranoid" in done.stderr:
        pytest.skip("whole CPUs may not be sampled")
    assert done.returncode == 0 and "turns" not in done.stderr, done.stderr
    assert [event["running"] for event in memprof.report("-s", "pid")["events"]] == [1]


def test_only_auto_passes_over_a_source_that_does_not_open(memprof):
    environment = sysfs(memprof.directory, "unopenable")
    said = memprof.run("rec", "true", env=environment).stderr
    assert "source timer" in said and "pebs was passed over" in said
    for named in (("--source", "pebs"), ("-e", "l3-miss")):
        done = memprof.run("rec", *named, "echo", env=environment, status=125)
        assert "--source timer" in done.stderr and not done.stdout


def test_physical_addresses_are_recorded_or_said_to_be_refused(memprof, watched):
    event = f"mem:{address_of(watched, 'watched')}:w"
    if "refuses physical" in memprof.record("--phys-data", "-e", event, watched).stderr:
        pytest.skip("the kernel gives this user no physical addresses")
    offsets = [
        (int(s["phys_addr"], 16) % PAGE_BYTES, int(s["addr"], 16) % PAGE_BYTES)
        for s in memprof.samples()
    ]
    assert offsets and all(physical == virtual for physical, virtual in offsets)


def test_a_group_samples_each_member(memprof, mcol):
    memprof.record("-e", "{cpu-clock,page-faults/period=2/}:u", mcol, 500)
    assert {s["period"] for s in on_aa(memprof) if "faults" in s["event"]} == {2}
    assert [event["source"] for event in memprof.report()["events"]] == ["timer", "faults"]


def test_a_stack_limit_may_exceed_the_kernels(memprof, watched):
    memprof.record("--source", "faults", "--max-stack", 60000, watched)
    assert max(len(s["stack"]) for s in memprof.samples()) > 2


def address_of(program, symbol):
    lines = map(str.split, tool("nm", program).splitlines())
    return next(f"0x{words[0]}" for words in lines if words[-1] == symbol)


def line_of(text):
    lines = (PROGRAMS / "events_watched.c").read_text().splitlines()
    return f"events_watched.c:{[line.strip() for line in lines].index(text) + 1}"


@pytest.mark.parametrize("accesses, loads", [("w", 0), ("rw", 12)])
def test_a_watchpoint_names_the_instruction_before_its_trap(memprof, watched, accesses, loads):
    event = f"mem:{address_of(watched, 'watched')}/8:{accesses}"
    memprof.record("-e", event, watched)
    fields = ("op", "srcline", "data_symbol", "addr_method")
    assert Counter(tuple(s[f] for f in fields) for s in memprof.samples()) == +Counter(
        {
            ("store", line_of("watched = value;"), "watched+0x0", "exact"): 30,
            ("load", line_of("return watched;"), "watched+0x0", "exact"): loads,
        }
    )
    assert perf_events(memprof) == {event: 30 + loads}


def test_a_breakpoint_counts_calls_and_names_no_data(memprof, watched):
    memprof.record("-e", f"mem:{address_of(watched, 'store')}:x", watched)
    assert Counter((s["symbol"], s["addr"]) for s in memprof.samples()) == {("store", None): 30}


def test_watchpoints_that_cannot_work_say_why(memprof):
    many = ",".join(f"mem:{8 * i:#x}/8" for i in range(1, 20))
    assert "no debug register" in memprof.record("-e", many, "true", status=125).stderr
    assert "multiple of its" in memprof.record("-e", "mem:9/8", "true", status=125).stderr
    assert "-no-pie" in memprof.run("rec", "-e", "mem:8", "true").stderr


@pytest.fixture
def record_traced(memprof):
    """Records with tracefs in sight, mounting it in a private namespace if need be."""
    require_sampling()
    if os.access("/sys/kernel/tracing/events", os.R_OK):
        prefix = ["env", "SYSFS_PATH=/sys"]
    else:
        require("unshare", "mount")
        folder = memprof.directory / "sys/kernel/tracing"
        folder.mkdir(parents=True)
        prefix = ["unshare", "-m", "sh", "-c", 'mount -t tracefs nodev "$0" && exec "$@"', folder]
    listed = 'test -r "$SYSFS_PATH/kernel/tracing/events/syscalls/sys_enter_brk/id"'
    if subprocess.run([*prefix, "sh", "-c", listed], env=memprof.environment).returncode:
        pytest.skip("the tracepoints of system calls are not readable")

    def record(*arguments):
        command = [*prefix, memprof.path, "record", "-q", *arguments]
        subprocess.run(command, cwd=memprof.directory, env=memprof.environment, check=True)

    return record


def test_a_tracepoint_keeps_its_own_stack_limit(memprof, record_traced, watched):
    brk = "syscalls:sys_enter_brk"
    record_traced("-e", f"{brk}/max-stack=2/", "-e", "faults", "--max-stack", "4", watched)
    samples = memprof.samples()
    counts = Counter(s["event"] for s in samples)
    deepest = {
        event: max(
            sum(not f["inlined"] for f in s["stack"]) for s in samples if s["event"] == event
        )
        for event in counts
    }
    assert deepest == {brk: 2, "faults": 4}
    assert counts[brk] >= 5
    assert {(s["kind"], s["unresolved"]) for s in samples if s["event"] == brk} == {("none", None)}
    assert perf_events(memprof) == counts


def pmu_files(pattern):
    return [path.read_text(errors="replace").strip() for path in DEVICES.glob(pattern)]


def require_pebs():
    if not pmu_files("cpu*/events/mem-loads") or "0" in pmu_files("cpu*/caps/max_precise"):
        pytest.skip(needs_hardware("Intel PEBS"))


def test_real_pebs_measures_latencies(memprof, mcol):
    require_pebs()
    memprof.record("--source", "pebs", "-t", "load", "--ldlat", 4, mcol, 3000, env=REAL_SYSFS)
    samples = on_aa(memprof)
    assert {(s["addr_method"], s["op"]) for s in samples} == {("exact", "load")}
    assert any(s["latency"] and s["level"] for s in samples)


def test_real_l3_misses_have_addresses(memprof):
    require_pebs()
    if {"nehalem", "westmere", "sandybridge", "ivybridge"} & set(pmu_files("cpu/caps/pmu_name")):
        pytest.skip(needs_hardware("Haswell or later"))
    command = ["dd", "if=/dev/zero", "of=/dev/null", "bs=512M", "count=2", "conv=swab"]
    memprof.record("-e", "l3-miss", "-c", 11, *command, env=REAL_SYSFS)
    samples = memprof.samples()
    assert {s["level"] for s in samples} == {"L3 miss"}
    assert any(s["addr_method"] == "exact" for s in samples)


def test_real_ibs_tags_accesses_and_other_operations(memprof, mcol):
    if not pmu_files("ibs_op/type"):
        pytest.skip(needs_hardware("AMD IBS"))
    done = memprof.run("rec", "--source", "ibs", mcol, 3000, env=REAL_SYSFS, status=None)
    if "perf_event_paranoid" in done.stderr and done.returncode or "whole CPUs" in done.stderr:
        pytest.skip("this kernel's IBS needs root, or may give no addresses")
    assert {s["addr_method"] for s in on_aa(memprof)} == {"exact"}
    assert "none" in {s["kind"] for s in memprof.samples()}
