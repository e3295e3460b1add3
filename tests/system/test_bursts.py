"""What bursts measure of a running program, and that they leave it alone when they must.

tests/accuracy/latency_loops.py checks their figures on many kinds of loop.
"""

import subprocess

import pytest
from bursts_support import assert_measured, repeated_if_unmeasured
from conftest import needs_two_cpus, needs_x86_64, require, require_sampling

pytestmark = [needs_x86_64, needs_two_cpus]

# A recorder that sanitizers slow down has time for too few bursts.
needs_full_speed = pytest.mark.unsanitized

# Between a chase in L1 and one in 64 MB there is a factor of 20 or more.
FAST_NS, SLOW_NS = 8, 15


@pytest.fixture
def phases(build):
    return build("latency_phases.c", "gcc", "-O2 -g -pthread")


def accesses_of(samples):
    timed = [sample for sample in samples if sample["latency"]]
    assert_measured(3 * len(timed) > len(samples))
    return sum(sample["period"] / sample["latency"] for sample in timed) * len(samples) / len(timed)


def samples_of(memprof, variable):
    fields = "time_ns,period,latency,latency_method,pattern,stride,footprint,level"
    return memprof.samples("-F", fields, "--where", f"variable={variable}", "--where", "op=load")


@repeated_if_unmeasured
def test_mcol_s_array_has_a_latency_and_a_stride(memprof, build):
    memprof.record(build("mcol.c", "gcc", "-O0 -g"), 2000)
    rows = memprof.rows("symbol,data_symbol,latency,pattern,stride", "--where", "variable=aa")
    timed = [row for row in rows if row["latency"]]
    assert_measured(2 * len(timed) > len(rows))
    assert all(row["data_symbol"].startswith("aa+0x") for row in timed)
    assert {(row["pattern"], row["stride"]) for row in rows} - {(None, None)} == {
        ("sequential", 32)
    }


@pytest.mark.parametrize("mode", ["phases", "alternating", "threads"])
@needs_full_speed
@repeated_if_unmeasured
def test_one_instruction_has_figures_for_each_ring(memprof, phases, mode):
    counted = memprof.record(phases, mode, 2).stdout.split()
    small, large = samples_of(memprof, "small"), samples_of(memprof, "large")
    assert max(sample["latency"] or 0 for sample in small) < FAST_NS
    assert min(sample["latency"] or SLOW_NS for sample in large) >= SLOW_NS
    assert_measured(any(sample["pattern"] for sample in small + large))
    assert {sample["pattern"] for sample in small + large} - {None} == {"chase"}
    assert max(sample["footprint"] or 0 for sample in small) < 16 << 10
    assert 0.5 < accesses_of(small) / float(counted[0]) < 2
    assert 0.5 < accesses_of(large) / float(counted[1]) < 2


@needs_full_speed
@repeated_if_unmeasured
def test_a_change_of_pattern_on_the_same_data_starts_a_phase(memprof, phases):
    memprof.record(phases, "orders", 1.4)
    samples = [sample for sample in samples_of(memprof, "words") if sample["pattern"]]
    patterns = [sample["pattern"] for sample in samples]
    assert_measured(len(set(patterns)) > 1)
    assert set(patterns) == {"sequential", "random"}
    assert patterns == sorted(patterns, reverse=True)


@pytest.mark.parametrize("mode", ["rows", "row_starts"])
@needs_full_speed
@repeated_if_unmeasured
def test_a_pointer_that_skips_between_runs_of_its_loop_is_no_count(memprof, phases, mode):
    counted = float(memprof.record(phases, mode, 0.7).stdout)
    assert 0.6 < accesses_of(samples_of(memprof, "words")) / counted < 1.6


@needs_full_speed
@repeated_if_unmeasured
def test_code_in_no_timed_loop_is_counted_in_windows(memprof, phases):
    counted = float(memprof.record(phases, "dispatch", 1.5).stdout)
    samples = samples_of(memprof, "words")
    assert 0.5 < accesses_of(samples) / counted < 2


@repeated_if_unmeasured
def test_a_running_process_is_measured(memprof, phases):
    require_sampling()
    with subprocess.Popen([phases, "rows", "60"]) as process:
        try:
            memprof.record("-p", process.pid, "--duration", 0.7)
            assert process.poll() is None
        finally:
            process.kill()
    assert accesses_of(samples_of(memprof, "words"))


def assert_recorded_without_figures(memprof):
    samples = samples_of(memprof, "large")
    assert len(samples) > 20
    assert {(sample["latency"], sample["pattern"]) for sample in samples} == {(None, None)}


def test_they_can_be_switched_off(memprof, phases):
    memprof.record("--no-bursts", phases, "phases", 0.4)
    assert_recorded_without_figures(memprof)


def test_a_program_keeps_the_debug_registers_that_it_has(memprof, phases):
    assert "too few debug registers" in memprof.run("record", phases, "watched", 0.4).stderr
    assert_recorded_without_figures(memprof)


@needs_full_speed
@repeated_if_unmeasured
def test_a_debugger_can_have_the_registers_at_any_time(memprof, phases):
    require("gdb")
    commands = ["break printf", "run", *[f"watch -l words[{i}]" for i in range(4)], "continue"]
    gdb = ["gdb", "-nx", "-batch", *(word for command in commands for word in ("-ex", command))]
    done = memprof.run("record", "--no-heap", *gdb, "--args", phases, "phases", 0.4)
    assert "exited normally" in done.stdout
    assert_recorded_without_figures(memprof)
    assert_measured("under a debugger" in done.stderr, "no burst was tried in time")
