"""Every command adds up the same samples that `script` lists, however many there are."""

import collections
import json
import random
import re
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, Memprof, tool, values
from elf_image import Image
from perf_data import (
    CONTEXT_USER,
    L1_HIT,
    L3_HITM,
    MEMORY_FIELDS,
    PID,
    RAM_HIT,
    READ,
    WRITE,
    Event,
    Recording,
)

GENERATOR = BUILD / "bench" / "generate_samples"
PYTHON = Path("/usr/bin/python3-dbg").resolve()
LOCKED, BLOCKED = 1 << 25, 1 << 41


@pytest.fixture(scope="module")
def mcol(build):
    return Image(build("mcol.c", "gcc", "-O0 -g"))


@pytest.fixture(scope="module")
def varied(tmp_path_factory, mcol):
    """Samples of few instructions and addresses, which differ in each other way that they can."""
    memprof = Memprof(tmp_path_factory.mktemp("varied"))
    fields = f"{MEMORY_FIELDS} phys_addr data_page_size callchain"
    recording = Recording(Event(fields=fields), Event("cpu/mem-stores/P", 0x82D0, fields=fields))
    mcol.map_into(recording)
    pick = random.Random(1).choice
    code = [mcol.address("mat_column") + 4, mcol.address("main") + 4]
    for n in range(600):
        if n % 200 == 0:
            recording.comm(f"phase{n}")
        ip = pick(code)
        chain = [CONTEXT_USER, ip, *pick([[], [0x10], [code[1] + 1, code[1] + 1]])]
        recording.sample(
            pick([0, 0, 1]),
            ip=ip,
            addr=mcol.address("aa") + pick([0, 8, 64]),
            tid=recording.pack("II", PID, PID + pick([0, 1])),
            cpu=recording.pack("II", pick([0, 5]), 0),
            period=pick([1000, 1007]),
            latency=pick([0, 30, 31]) | pick([0, 40]) << 32,
            data_src=pick([L1_HIT, L3_HITM, RAM_HIT, L1_HIT | LOCKED, L1_HIT | BLOCKED]),
            phys_addr=pick([0, 0x5000]),
            data_page_size=pick([4096, 2 << 20]),
            callchain=recording.words(len(chain), *chain),
        )
    recording.save(memprof)
    return memprof, memprof.samples()


def sums(rows, *keys):
    """Of a report's rows, or of samples."""
    found = collections.defaultdict(lambda: (0, 0))
    for row in rows:
        key = tuple(str(row[name]) for name in ("event", *keys))
        found[key] = (found[key][0] + row.get("samples", 1), found[key][1] + row["cost"])
    return found


def test_a_report_by_any_field_adds_up_the_samples(varied):
    memprof, samples = varied
    for field in samples[0].keys() - {"schema", "stack", "alloc_stack", "event", "cost"}:
        assert sums(memprof.rows(field), field) == sums(samples, field), field


@pytest.mark.parametrize(
    "field",
    """time_ns tid comm cpu period latency ins_lat level snoop tlb locked blocked phys_addr
    data_page_size stack_status cost""".split(),
)
def test_a_filter_keeps_just_the_samples_with_its_value(varied, field):
    memprof, samples = varied
    value = next(sample[field] for sample in reversed(samples) if sample[field])
    kept = [sample for sample in samples if sample[field] == value]
    assert len(kept) < len(samples)
    assert sums(memprof.rows("symbol", "--where", f"{field}={value}"), "symbol") == sums(
        kept, "symbol"
    )


def test_stacks_latencies_and_annotations_add_up_the_samples(varied):
    memprof, samples = varied
    rows = memprof.rows("symbol", "-g")
    stacks = [{**row, **stack} for row in rows for stack in row["stacks"]]
    assert sums(stacks, "stack", "stack_status") == sums(samples, "stack", "stack_status")
    for row in rows:
        own = [s for s in samples if (s["event"], s["symbol"]) == (row["event"], row["symbol"])]
        latencies = [sample["latency"] for sample in own if sample["latency"]]
        mean = pytest.approx(sum(latencies) / len(latencies)) if latencies else None
        assert row["mean_latency"] == mean
    annotated = json.loads(memprof.run("annotate", "--json", "mat_column").stdout)["rows"]
    in_function = [sample for sample in samples if sample["symbol"] == "mat_column"]
    assert sums(row for row in annotated if row["samples"]) == sums(in_function)


def test_registers_rename_no_earlier_sample(memprof, mcol):
    recording = Recording(Event(), Event("other", fields=f"{MEMORY_FIELDS} regs_user"))
    mcol.map_into(recording)
    stack, ip = 0x7F0000001000, mcol.address("mat_column")
    recording.mapping("//anon", stack - 0x1000, 0x1000, protection=0)
    recording.mapping("//anon", stack, 0x10000, protection=READ | WRITE)
    recording.sample(addr=stack + 0x100)
    recording.sample(1, ip=ip, regs_user=recording.registers({"ip": ip, "sp": stack + 0x8000}))
    recording.sample(addr=stack + 0x100)
    recording.save(memprof)
    samples = memprof.samples()
    assert values(samples[::2], "kind") == [("mapped",), ("stack",)]
    assert sums(memprof.rows("kind"), "kind") == sums(samples, "kind")


def next_command(memprof, *arguments):
    return memprof.run("report", *arguments).stdout.splitlines()[-1].split()[3:]


@pytest.mark.parametrize("functions", [("main", "mat_column"), ("mat_column", "main")])
def test_of_equal_costs_the_first_sampled_comes_first(memprof, mcol, functions):
    recording = Recording(Event())
    mcol.map_into(recording)
    for function in functions:
        recording.sample(ip=mcol.address(function), addr=0x7000, latency=10)
    recording.save(memprof)
    assert next_command(memprof) == ["annotate", functions[0]]
    rows = json.loads(memprof.run("annotate", "--json", "--top", 1).stdout)["rows"]
    assert {row["symbol"] for row in rows} == {functions[0]}


@pytest.mark.parametrize("registers", ["", "regs_user"])
def test_the_sharing_hint_goes_by_the_samples_that_the_filter_keeps(memprof, mcol, registers):
    """Only the code shows that these samples write."""
    recording = Recording(Event(fields=f"{MEMORY_FIELDS} {registers}"))
    mcol.map_into(recording)
    ip = next(at for at, text in mcol.instructions("mat_column") if re.match(r"add.*\)$", text))
    for n in range(40):
        tid, cpu = recording.pack("II", PID, PID + n % 2), recording.pack("II", n % 2, 0)
        regs = recording.registers({"ip": ip})
        recording.sample(ip=ip, addr=0x7000, latency=10, tid=tid, cpu=cpu, regs_user=regs)
    recording.save(memprof)
    assert next_command(memprof)[0] == "sharing"
    assert next_command(memprof, "--where", "symbol=mat_column")[0] == "sharing"
    assert next_command(memprof, "--where", f"tid={PID}")[0] == "annotate"


def test_one_instruction_and_address_is_named_anew_when_its_meaning_changes(memprof):
    recording = Recording(Event())
    recording.mapping("/data/first", 0x7000, 0x1000, protection=READ)
    recording.mapping("/data/other", 0x7000, 0x1000, protection=READ, pid=PID + 1)
    for pid in (PID, PID, PID + 1, PID):
        recording.sample(addr=0x7008, pid=pid)
    recording.mapping("/data/second", 0x7000, 0x1000, protection=READ)
    recording.sample(addr=0x7008)
    recording.save(memprof)
    names = [sample["data"] for sample in memprof.samples()]
    assert names == ["first", "first", "other", "first", "second"]


def test_many_rows_hold_exactly_their_samples_and_equals_stay_in_order(memprof):
    recording = Recording(Event())
    addresses = [0x7000 + 8 * (n % 31_000) for n in range(33_000)]
    for address in addresses:
        recording.sample(addr=address, latency=10)
    recording.save(memprof)
    lines = memprof.run("report", "-F", "addr,samples", "-x", ",").stdout.split()[1:]
    expected = collections.Counter(addresses).most_common()
    assert lines == [f"{address:#x},{count}" for address, count in expected]


def test_a_long_table_has_its_rows_aligned_and_in_order(long):
    command = ("report", "-F", "samples,ip,symbol_daddr")
    lines = [line for line in long.run(*command).stdout.splitlines() if not line.startswith("#")]
    assert len(lines) > 5_000 and len({line.index(" 0x") for line in lines}) == 1
    separated = long.run(*command, "-x", " ").stdout.splitlines()[1:]
    assert [line.split() for line in lines] == [line.split() for line in separated]


def test_the_main_level_is_found_among_many_levels(memprof):
    hit, levels = 0x02, [0x08, 0x10, 0x20, 0x40, 0x80, 0x100, 0x200, 0x400]
    recording = Recording(Event())
    for level in levels + levels[-1:]:
        recording.sample(addr=0x7000, latency=10, data_src=(hit | level) << 5 | 0x02)
    recording.save(memprof)
    seen = [sample["level"] for sample in memprof.samples()]
    assert len(set(seen)) == len(levels)
    assert values(memprof.report()["rows"], "main_level", "samples") == [(seen[-1], len(seen))]


def test_the_benchmarks_recording_reads_alike_from_a_file_and_a_pipe(memprof, build):
    program = build("mcol.c", "gcc", "-O2 -g -static")
    command = (GENERATOR, program, "200", "5000", "stacks")
    tool(*command, memprof.directory / "perf.data")
    piped = subprocess.run([*command, "-"], check=True, capture_output=True).stdout
    fields = ("script", "-F", "time,ip,symbol,width,data_symbol,stack")
    lines = memprof.run(*fields).stdout
    assert lines == memprof.run(*fields, "-i", "-", input=piped, text=False).stdout.decode()
    times = [float(line.split()[0]) for line in lines.splitlines()]
    assert len(times) == 5000 and times == sorted(times)


@pytest.fixture(scope="module")
def long(tmp_path_factory, build):
    memprof = Memprof(tmp_path_factory.mktemp("long"))
    program = build("mcol.c", "gcc", "-O2 -g -static")
    tool(GENERATOR, program, "2000", "60000", "flat", memprof.directory / "perf.data")
    return memprof


@pytest.mark.parametrize("command", [["script"], ["report", "--sort", "ip,addr"]])
def test_output_that_fails_midway_ends_the_command(long, command):
    words = [long.path, *command]
    options = dict(cwd=long.directory, env=long.environment, stderr=subprocess.PIPE, text=True)
    with open("/dev/full", "w") as full:
        done = subprocess.run(words, stdout=full, timeout=120, **options)
    assert done.returncode == 1 and done.stderr.count("No space left on device") == 1
    with subprocess.Popen(words, stdout=subprocess.PIPE, **options) as process:
        process.stdout.read(300_000)
        process.stdout.close()
        assert process.wait(120) == -signal.SIGPIPE and "write" not in process.stderr.read()
    long.check_sanitizers()


@pytest.mark.skipif(not PYTHON.exists(), reason="python3-dbg is not installed")
def test_functions_are_typed_alike_after_they_have_been_dropped(memprof):
    tool(GENERATOR, PYTHON, "600", "3000", "flat", memprof.directory / "perf.data")
    keys = ("ip", "addr", "type", "member", "type_method")
    samples = memprof.samples("-F", ",".join((*keys, "symbol")))
    typed = [sample for sample in samples if sample["type_method"] == "dataflow"]
    assert len(typed) > 100
    # With few functions to type, none is dropped.
    few = ",".join({sample["symbol"] for sample in typed[-10:]})
    alone = memprof.samples("-F", ",".join(keys), "--symbols", few)
    kept = [sample for sample in samples if sample["symbol"] in few.split(",")]
    assert values(alone, *keys) == values(kept, *keys)
