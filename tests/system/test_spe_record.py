"""Recording with Arm SPE: the attrs that sysfs leads to, and the recorder on a stand-in driver."""

import json
import os
import shlex
import subprocess
from collections import Counter

import pytest
from conftest import require_sampling, tool, values
from cpus import sysfs, write_tree

TIMES, PHYSICAL, JITTER, LOADS, STORES = 1, 2, 1 << 16, 1 << 33, 1 << 34
DEFAULT = TIMES | JITTER | LOADS | STORES
PERIOD, LATENCY = 131072, 200


def machine(memprof, cpu, online):
    environment = sysfs(memprof.directory, cpu)
    core = {"regs": {"identification": {"midr_el1": "0x00000000413fd0c1"}}}
    cpus = {"online": online, **{f"cpu{n}": core for n in range(os.cpu_count())}}
    write_tree(memprof.directory / "sys/devices/system/cpu", cpus)
    return environment


@pytest.fixture
def dry_run(memprof):
    def run(arguments, cpu="neoverse", status=0):
        words = ["record", "--dry-run", "--json", *shlex.split(arguments)]
        done = memprof.run(*words, env=machine(memprof, cpu, "0-6"), status=status)
        return json.loads(done.stdout or "{}"), done.stderr

    return run


@pytest.mark.parametrize(
    "arguments, config, latency, period, said",
    [
        ("", DEFAULT, 0, PERIOD, "no callers or local variables"),
        ("-t load --ldlat 50", DEFAULT & ~STORES, 50, PERIOD, "drops quick stores"),
        ("-t store --phys-data", DEFAULT & ~LOADS | PHYSICAL, 0, PERIOD, ""),
        ("-c 5000", DEFAULT, 0, 4864, ""),
        ("-c 300", DEFAULT, 0, 1024, "least, 1024"),
        ("-c 5000000000", DEFAULT, 0, 0xFFFFFF00, "few samples"),
        ("-F 1000", DEFAULT, 0, 499968, "takes no frequency"),
        ("-F max", DEFAULT, 0, 1024, "least, 1024"),
        ("-e arm_spe//", TIMES, 0, PERIOD, ""),
        ("-e spe-load", TIMES | LOADS, 0, PERIOD, ""),
        ("--ldlat 9 -e arm_spe_0/pct_enable=1,min_latency=70,period=2048/", TIMES, 70, 2048, ""),
    ],
)
def test_what_the_options_ask_of_the_driver(dry_run, arguments, config, latency, period, said):
    plan, messages = dry_run(arguments)
    (event,) = plan["events"]
    assert plan["source"] == "spe" and event["type"] == 1000 and event["cpus"] == "0-6"
    assert (int(event["config"], 16), int(event["config2"], 16)) == (config, latency)
    assert (event["sample_period"], event["sample_freq"]) == (period, None)
    assert ("PHYS_ADDR" in event["sample_type"]) == bool(config & PHYSICAL)
    assert not {"REGS_USER", "STACK_USER", "CALLCHAIN"} & set(event["sample_type"])
    assert said in messages and "no effect" not in messages and "only loads" not in messages


def test_each_kind_of_core_gets_an_event(dry_run):
    events = dry_run("-U", "arm_with_two_kinds")[0]["events"]
    assert values(events, "type", "cpus", "exclude_user", "exclude_kernel") == [
        (1000, "0-3", False, True),
        (1001, "4-6", False, True),
    ]


def test_what_cannot_work_is_refused(dry_run):
    assert "arm_spe_pmu" in dry_run("--source spe", "arm_guest", status=125)[1]
    assert dry_run("", "arm_guest")[0]["source"] == "timer"
    assert "too large" in dry_run("--ldlat 4096", status=125)[1]


@pytest.fixture
def driver(memprof, build):
    require_sampling()
    with open("/sys/devices/system/cpu/online") as online:
        environment = machine(memprof, "neoverse", online.read().strip())
    environment["LD_PRELOAD"] = str(build("record_fake_spe.c", "gcc", "-O1 -shared -fPIC"))
    return lambda mode="": {**environment, "FAKE_SPE": mode}


@pytest.fixture
def rounds(build):
    return build("spe_rounds.c", "gcc", "-O1 -g")


def test_packets_become_samples_of_the_right_process_and_block(memprof, driver, rounds):
    done = memprof.run("rec", "--phys-data", rounds, 100, env=driver())
    assert "source spe" in done.stderr and "dropped" not in done.stderr
    parent, child = map(int, done.stdout.split()[:2])
    everything = memprof.samples()
    samples = [sample for sample in everything if sample["symbol"] == "fault_in"]
    samples = [sample for sample in samples if sample["kind"] == "heap"]
    assert {(int(s["addr"], 16) % 4096, s["pid"], s["alloc_function"]) for s in samples} == {
        (0, parent, "first_site"),
        (8, parent, "second_site"),
        (16, child, "first_site"),
        (24, child, "second_site"),
    }
    assert 40 < len(samples) <= 400
    assert set(values(samples, "latency", "level", "period", "phys_addr", "stack")) == {
        (LATENCY, "RAM hit", PERIOD, "0x80001000", None)
    }
    assert values(memprof.report()["events"], "source", "cost_unit") == [("spe", "cycles")]
    assert "--source timer" in memprof.run("report", "-g").stderr
    weights = tool("perf", "script", "-Fweight", "-i", memprof.directory / "memprof.data")
    assert Counter(weights.split()) == {str(LATENCY): len(everything)}


def test_a_running_process(memprof, driver, tasks):
    with subprocess.Popen([tasks, "touch", str(10**12)]) as target:
        try:
            memprof.record("--source=spe", "-p", target.pid, "--duration", 0.1, env=driver("small"))
        finally:
            target.kill()
    assert values(memprof.rows("pid,symbol")[:1], "pid", "symbol") == [(target.pid, "touch")]


def test_a_full_buffer_is_told_of_and_sampling_goes_on(memprof, driver, tasks):
    done = memprof.record("--source=spe", "-m", 2, tasks, "touch", 20000, env=driver())
    assert "filled its AUX buffer" in done.stderr
    assert "filled its AUX buffer" in memprof.run("report").stdout
    assert memprof.report()["events"][0]["samples"] > 2 * os.sysconf("SC_PAGESIZE") // 64


def test_an_ordinary_user_gets_what_is_permitted(memprof, driver, rounds):
    done = memprof.run("rec", "--source=spe", "--phys-data", rounds, 30, env=driver("unprivileged"))
    assert "user code only" in done.stderr and "refuses physical addresses" in done.stderr
    assert set(values(memprof.samples(), "mode", "phys_addr")) == {("user", None)}


def test_it_is_the_default_only_if_it_passes_the_trial(memprof, driver, rounds):
    assert json.loads(memprof.run("doctor", "--json", env=driver()).stdout)["source"] == "spe"
    said = memprof.run("rec", "true", env=driver("no_clock")).stderr
    assert "source timer" in said and "spe was passed over" in said
    said = memprof.record("--source=spe", rounds, 30, env=driver("no_clock")).stderr
    assert "their times are not those of the CPU's counter" in said
