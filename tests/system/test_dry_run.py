"""The attributes that each CPU generation gets, and perf's event syntax. No event is opened."""

import json
import shlex

import pytest
from cpus import sysfs

TRACEPOINTS = {
    "syscalls": {"sys_enter_brk": {"id": 31}, "sys_exit_brk": {"id": 30}},
    "sched": {"sched_switch": {"id": 7}},
}
MEMORY_FIELDS = {"IP", "TID", "TIME", "ADDR", "DATA_SRC", "WEIGHT_STRUCT"}
COUNT_OPERATIONS = 1 << 19
AUX, CORE_AUX = "cpu/mem-loads-aux/", "cpu_core/mem-loads-aux/"


@pytest.fixture
def dry_run(memprof):
    def run(cpu, arguments="", status=0):
        environment = sysfs(memprof.directory, cpu, TRACEPOINTS)
        words = ["record", "--dry-run", *shlex.split(arguments)]
        return memprof.run(*words, env=environment, status=status)

    return run


@pytest.fixture
def plan(dry_run):
    return lambda cpu, arguments="": json.loads(dry_run(cpu, f"--json {arguments}").stdout)


def columns(plan, names):
    """A tuple for each event, with the configs as numbers."""
    return [
        tuple(int(event[n], 16) if n.startswith("config") else event[n] for n in names.split())
        for event in plan["events"]
    ]


PEBS = {
    "nehalem": [("cpu", 4, 0x100B, 30, 2, None)],
    "sandy_bridge": [("cpu", 4, 0x1CD, 30, 2, None), ("cpu", 4, 0x2CD, 0, 2, None)],
    "skylake": [("cpu", 4, 0x1CD, 30, 2, None), ("cpu", 4, 0x82D0, 0, 2, None)],
    "sapphire_rapids": [
        ("cpu", 4, 0x8203, 0, 2, None),
        ("cpu", 4, 0x1CD, 30, 2, AUX),
        ("cpu", 4, 0x2CD, 0, 2, None),
    ],
    "alder_lake": [
        ("cpu_core", 4, 0x8203, 0, 2, None),
        ("cpu_core", 4, 0x1CD, 30, 2, CORE_AUX),
        ("cpu_core", 4, 0x2CD, 0, 2, None),
        ("cpu_atom", 10, 0x5D0, 30, 2, None),
        ("cpu_atom", 10, 0x6D0, 0, 2, None),
    ],
    "panther_lake": [
        ("cpu_core", 4, 0x1CD, 30, 2, None),
        ("cpu_core", 4, 0x2CD, 0, 2, None),
        ("cpu_atom", 10, 0x5D0, 30, 2, None),
        ("cpu_atom", 10, 0x6D0, 0, 2, None),
    ],
}


@pytest.mark.parametrize("cpu", PEBS)
def test_pebs_on_each_generation(plan, cpu):
    made = plan(cpu)
    assert (made["schema"], made["source"]) == (1, "pebs")
    assert columns(made, "pmu type config config1 precise_ip leader") == PEBS[cpu]
    for event in made["events"]:
        assert (event["sample_freq"], event["exclude_kernel"]) == (1000, False)
        if "aux" not in event["name"]:
            assert MEMORY_FIELDS | {"REGS_INTR", "STACK_USER"} <= set(event["sample_type"])


def test_a_code_is_not_trusted_on_a_generation_that_is_not_known(dry_run):
    assert "l3-miss needs" in dry_run("nova_lake", "--source pebs -e l3-miss", status=125).stderr


def test_each_kind_of_core_keeps_to_its_cpus(plan):
    found = set(columns(plan("alder_lake"), "pmu cpus"))
    assert found == {("cpu_core", "0-15"), ("cpu_atom", "16-23")}


@pytest.mark.parametrize("cpu, swfilt", [("zen3", 0), ("zen5", 1)])
def test_ibs(plan, cpu, swfilt):
    made = plan(cpu)
    assert made["source"] == "ibs"
    found = columns(made, "pmu type config config1 config2 precise_ip exclude_kernel")
    assert found == [("ibs_op", 11, COUNT_OPERATIONS, 0, swfilt, 0, False)]
    assert MEMORY_FIELDS <= set(made["events"][0]["sample_type"])


@pytest.mark.parametrize("cpu", ["none", "skylake_guest"])
def test_the_timer_where_there_is_no_precise_pmu(plan, cpu):
    made = plan(cpu)
    assert made["source"] == "timer"
    assert columns(made, "name type config exclude_kernel") == [("cpu-clock", 1, 0, True)]


OPTIONS = [
    ("skylake", "-t load --ldlat 100", "config config1", [(0x1CD, 100)]),
    ("skylake", "-t store", "config", [(0x82D0,)]),
    ("sapphire_rapids", "-t store", "config leader", [(0x2CD, None)]),
    ("skylake", "-t load -c 5003", "sample_period sample_freq", [(5003, None)]),
    ("sapphire_rapids", "-e mem-stores:ppp -c 127", "sample_period precise_ip", [(127, 2)]),
    ("sapphire_rapids", "-e mem-stores:ppp -c 128", "sample_period precise_ip", [(128, 3)]),
    ("skylake", "-t load -F 200 -d -W -g", "sample_period sample_freq", [(None, 200)]),
    ("skylake", "-t load -U", "exclude_user exclude_kernel", [(False, True)]),
    ("skylake", "-t load -K", "exclude_user exclude_kernel", [(True, False)]),
    ("skylake", "--source timer", "name", [("cpu-clock",)]),
    ("skylake", "--source timer -e faults", "type config", [(1, 2), (1, 0)]),
    ("skylake", "--source pebs -e l3-miss", "config", [(0x20D1,)]),
    ("zen3", "-U", "exclude_kernel config2", [(False, 0)]),
    ("zen3", "-e ibs_op//u", "exclude_kernel config2", [(False, 0)]),
    ("zen5", "-U", "exclude_kernel config2", [(True, 1)]),
    ("zen5", "--ldlat 256", "config1", [(256,)]),
    ("zen5", "-c 1000", "sample_period", [(992,)]),
    ("zen5", "-c 10", "sample_period", [(144,)]),
]
L3_MISS = [
    ("haswell", "-e l3-miss", "config precise_ip", [(0x20D1, 2)]),
    ("sapphire_rapids", "-e l3-miss", "config leader", [(0x20D1, None)]),
    ("alder_lake", "-e l3-miss", "type config", [(4, 0x20D1), (10, 0x80D1)]),
    ("panther_lake", "-e l3-miss", "pmu config", [("cpu_core", 0x20D1)]),
    ("zen5", "-e l3-miss", "pmu config", [("ibs_op", COUNT_OPERATIONS | 1 << 16)]),
    ("none", "-e l3-miss -c 100", "name pmu sample_freq", [("l3-miss", "software", 999)]),
    ("none", "--source timer -e l3-miss -c 50000", "name sample_period", [("l3-miss", 50000)]),
    (
        "haswell",
        "-d --call-graph dwarf -c 10000 -e mem_load_uops_retired.l3_miss:uppp ./app",
        "type config precise_ip exclude_user exclude_kernel sample_period",
        [(4, 0x20D1, 3, False, True, 10000)],
    ),
]
SYNTAX = [
    ("skylake", "-e cpu/mem-loads,ldlat=64/", "config config1 precise_ip", [(0x1CD, 64, 2)]),
    ("skylake", "-e cpu/ldlat=64,mem-loads/pp --ldlat 9", "config1 precise_ip", [(64, 2)]),
    ("skylake", "-e mem-loads:P --ldlat 9", "config1", [(9,)]),
    ("skylake", "-e ldlat-loads,ldlat-stores", "config config1", [(0x1CD, 30), (0x82D0, 0)]),
    ("zen3", "-e mem-ldst", "type config", [(11, COUNT_OPERATIONS)]),
    ("zen6", "-e ibs_op/strmst=1/", "config1", [(1 << 12,)]),
    ("skylake", "-e cpu/event=0xa3,umask=4,cmask=4,inv/", "config", [(0x48004A3,)]),
    ("skylake", "-e cpu/config=0x1234,config1=5/", "config config1", [(0x1234, 5)]),
    ("skylake", "-e r81d0:upp", "type config precise_ip exclude_kernel", [(4, 0x81D0, 2, True)]),
    ("skylake", "-e cpu/r81d0/k", "config exclude_user", [(0x81D0, True)]),
    ("panther_lake", "-e cpu_core/event=1,umask=0x302/", "config", [(0x3 << 40 | 0x201,)]),
    ("zen3", "-e cpu/event=0x1c0/", "config", [(1 << 32 | 0xC0,)]),
    ("skylake", "-e cycles:P -e LLC-load-misses", "type config", [(0, 0), (3, 0x10002)]),
    ("alder_lake", "-e instructions", "type config", [(0, 4 << 32 | 1), (0, 10 << 32 | 1)]),
    ("skylake", "-e mem_inst_retired.all_loads:pp", "config precise_ip", [(0x81D0, 2)]),
    ("skylake", "-e MEM_LOAD_RETIRED:L2_MISS:u", "config", [(0x10D1,)]),
    ("sandy_bridge", "-e mem_uops_retired.all_stores", "config", [(0x82D0,)]),
    ("none", "-e minor-faults,task-clock:k", "config exclude_user", [(5, False), (1, True)]),
    ("none", "-e 'faults/name=first/' -e \"cs/name='a,b'/\"", "name", [("first",), ("a,b",)]),
    ("none", "-e cs,cs -e cs", "name", [("cs",), ("cs#2",), ("cs#3",)]),
    ("panther_lake", "-e l3-miss:u", "name", [("cpu_core/l3-miss/u",)]),
    ("panther_lake", "-e l3-miss/freq=9/k", "name", [("cpu_core/l3-miss,freq=9/k",)]),
    ("none", "-e '{cs,faults}:u,faults'", "leader", [(None,), ("cs",), (None,)]),
    ("none", "-e '{cpu-clock,faults}:k'", "exclude_user", [(True,), (True,)]),
    ("sapphire_rapids", "-e cpu/mem-loads/P", "config leader", [(0x8203, None), (0x1CD, AUX)]),
    (
        "sapphire_rapids",
        "-e '{cpu/mem-loads-aux/,cpu/mem-loads,ldlat=30/}:P'",
        "config leader",
        [(0x8203, None), (0x1CD, AUX)],
    ),
    (
        "none",
        "-c 7 -e faults/freq=50/,faults/period=3/,faults",
        "sample_period sample_freq",
        [(None, 50), (3, None), (7, None)],
    ),
    ("none", "-e sched:sched_switch", "type config exclude_kernel", [(2, 7, False)]),
    ("none", "-e 'syscalls:*_brk'", "config leader", [(31, None), (30, None)]),
    ("none", "-e mem:0x1000", "type config1 config2 bp_type", [(5, 0x1000, 4, 3)]),
    ("none", "-e mem:0x1002:w", "config1 config2 bp_type", [(0x1002, 2, 2)]),
    ("none", "-e mem:4096/8:rw/period=2/u", "config2 sample_period", [(8, 2)]),
]
STACKS = [
    ("none", options, "call_graph max_stack sample_stack_user", expected)
    for options, expected in {
        "-e cs": [("dwarf", None, 16384)],
        "-e cs --call-graph dwarf,4K --max-stack 9": [("dwarf", 9, 4096)],
        "-e cs/max-stack=2/,cs --max-stack 9": [("dwarf", 2, 16384), ("dwarf", 9, 16384)],
        "-e cs/max-stack=0/ --max-stack 9": [("dwarf", 9, 16384)],
        "-e cs/max-stack=2/ --max-stack 0": [("dwarf", 2, 16384)],
        "-e cs/call-graph=no/,cs --call-graph fp": [("none", None, 1024), ("fp", None, 1024)],
        "-e cs/call-graph=dwarf/ --call-graph none": [("dwarf", None, 16384)],
        "-e cs/stack-size=2048/ --call-graph dwarf,4096": [("dwarf", None, 2048)],
    }.items()
]


@pytest.mark.parametrize("cpu, arguments, names, expected", OPTIONS + L3_MISS + SYNTAX + STACKS)
def test_attributes(plan, cpu, arguments, names, expected):
    assert columns(plan(cpu, arguments), names) == expected


@pytest.mark.parametrize("arguments", ["-e l3-miss", "-t load", "--source faults"])
def test_physical_addresses_come_with_addresses(plan, arguments):
    (event,) = plan("skylake", f"--phys-data {arguments}")["events"]
    assert {"ADDR", "PHYS_ADDR"} <= set(event["sample_type"])


@pytest.mark.parametrize(
    "cpu, event, position, said",
    [
        ("none", "cpu-clok", 1, "did you mean 'cpu-clock'?"),
        ("none", "cs,page-fualts:u", 4, "did you mean 'page-faults'?"),
        ("none", "faults/max-stak=2/", 8, "did you mean 'max-stack'?"),
        ("none", "syscalls:sys_entr_brk", 1, "did you mean 'syscalls:sys_enter_brk'?"),
        ("none", "mem_load_retired.l3_mis:pp", 1, "did you mean 'mem_load_retired.l3_miss'?"),
        ("skylake", "mem_load_retired.l2_mis", 1, "did you mean 'mem_load_retired.l2_miss'?"),
        ("skylake", "l3miss", 1, "did you mean 'l3-miss'?"),
        ("skylake", "cpu/mem-loads,ldlta=3/", 15, "did you mean 'ldlat'?"),
        ("skylake", "cpu/mem-load/", 5, "did you mean 'mem-loads'?"),
        ("zen5", "ibs_ops//", 1, "did you mean 'ibs_op'?"),
        ("skylake", "cpu/event=0x100/", 5, "too many bits for event"),
        ("skylake", "cpu/event=1", 12, "expected ',' or '/'"),
        ("skylake", "cycles:uz", 9, "'z' is not a modifier"),
        ("skylake", "cycles:pppp", 11, "the highest precision is ppp"),
        ("none", "{cs,faults", 11, "expected ',' or '}'"),
        ("none", "cs,", 4, "expected an event"),
        ("none", "cs/period=ten/", 11, "not 'ten'"),
        ("none", "cs/period=1,freq=1/", 1, "give one of them"),
        ("none", "cs/call-graph=bts/", 15, "dwarf, fp, lbr or none"),
        ("none", "mem:0x1000/3", 12, "1, 2, 4 or 8 bytes"),
        ("none", "mem:0x1000:q", 12, "r, w and x"),
    ],
)
def test_a_typo_gets_its_position_and_the_nearest_name(dry_run, cpu, event, position, said):
    message = dry_run(cpu, f"-e '{event}'", status=125).stderr
    assert f"position {position}: " in message and said in message


@pytest.mark.parametrize(
    "cpu, arguments, said",
    [
        ("none", "--source pebs -e l3-miss", "--source timer"),
        ("none", "-e l3-miss --no-bursts", "leave out --no-bursts"),
        ("sandy_bridge", "-e l3-miss", "--source timer"),
        ("zen3", "-e l3-miss", "--source timer"),
        ("zen5", "-e mem_load_retired.l3_miss", "--source timer"),
        ("none", "--source pebs", "--source timer"),
        ("zen5", "--source pebs", "--source timer"),
        ("skylake", "--source ibs", "--source timer"),
        ("nehalem", "--source pebs -t store", "cannot sample stores"),
        ("panther_lake", "-e mem_inst_retired.all_loads", "cpu_core/event=0xNN"),
        ("zen5", "--ldlat 30", "from 128 to 2048"),
        ("none", "-U -K", "give one of them"),
    ],
)
def test_what_was_asked_for_by_name_is_not_replaced(dry_run, cpu, arguments, said):
    done = dry_run(cpu, arguments, status=125)
    assert said in done.stderr and not done.stdout


@pytest.mark.parametrize(
    "cpu, arguments, said",
    [
        ("skylake", "--ldlat 5000", "lower --ldlat"),
        ("skylake", "-c 100000000", "gives few samples"),
        ("skylake", "-e l3-miss -t store", "samples only loads"),
        ("sapphire_rapids", "-e l3-miss:ppp -c 9", "gets pp"),
        ("zen3", "--ldlat 200", "--ldlat has no effect"),
        ("none", "--ldlat 200", "--where 'latency>=NS'"),
        ("none", "-e l3-miss", "estimated to go to RAM"),
        ("zen3", "--source timer -e l3-miss", "estimated to go to RAM"),
        ("none", "-e l3-miss -c 100", "is not used"),
        ("none", "--phys-data", "--phys-data has no effect"),
        ("panther_lake", "-e l3-miss", "only the performance cores"),
    ],
)
def test_a_setting_that_gives_little_gets_a_hint(dry_run, cpu, arguments, said):
    assert said in dry_run(cpu, arguments).stderr


def test_a_long_list_of_events_is_cut_short(dry_run):
    first_line = dry_run("none", "-e " + ",".join(["cs"] * 9)).stdout.splitlines()[0]
    assert first_line.endswith("cs#6, every event; and 3 more")


def test_the_text_form_runs_nothing(dry_run, memprof):
    done = dry_run("skylake", "touch ran")
    assert done.stdout.startswith("source pebs: ") and not done.stderr
    assert ["config", "0x82d0"] in [line.split() for line in done.stdout.splitlines()]
    assert [path.name for path in memprof.directory.iterdir()] == ["sys"]
