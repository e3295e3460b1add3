"""What makes reading fast must change no result."""

import collections
import json
import os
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
PYTHON = Path("/usr/bin/python3.11d")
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


def test_merged_samples_keep_every_field(varied):
    memprof, samples = varied
    for field in samples[0].keys() - {"schema", "stack", "alloc_stack", "event", "cost"}:
        assert sums(memprof.rows(field), field) == sums(samples, field), field


@pytest.mark.parametrize(
    "field",
    """time_ns tid comm cpu period latency ins_lat level snoop tlb locked blocked phys_addr
    data_page_size stack_status cost""".split(),
)
def test_merged_samples_can_be_told_apart_by_a_filter(varied, field):
    memprof, samples = varied
    value = next(sample[field] for sample in reversed(samples) if sample[field])
    kept = [sample for sample in samples if sample[field] == value]
    assert len(kept) < len(samples)
    assert sums(memprof.rows("symbol", "--where", f"{field}={value}"), "symbol") == sums(
        kept, "symbol"
    )


def test_merged_samples_keep_their_stacks_and_their_place_in_every_command(varied):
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
def test_of_equal_costs_the_first_sampled_leads(memprof, mcol, functions):
    recording = Recording(Event())
    mcol.map_into(recording)
    for function in functions:
        recording.sample(ip=mcol.address(function), addr=0x7000, latency=10)
    recording.save(memprof)
    assert next_command(memprof) == ["annotate", functions[0]]
    rows = json.loads(memprof.run("annotate", "--json", "--top", 1).stdout)["rows"]
    assert {row["symbol"] for row in rows} == {functions[0]}


def test_writes_that_only_the_code_shows_lead_to_sharing_unless_one_thread_is_chosen(memprof, mcol):
    recording = Recording(Event())
    mcol.map_into(recording)
    ip = next(at for at, text in mcol.instructions("mat_column") if re.match(r"add.*\)$", text))
    for n in range(40):
        tid, cpu = recording.pack("II", PID, PID + n % 2), recording.pack("II", n % 2, 0)
        recording.sample(ip=ip, addr=0x7000, latency=10, tid=tid, cpu=cpu)
    recording.save(memprof)
    assert next_command(memprof)[0] == "sharing"
    assert next_command(memprof, "--where", f"tid={PID}")[0] == "annotate"


def test_samples_with_and_without_registers_stay_in_order(memprof):
    recording = Recording(Event(), Event("other", fields=f"{MEMORY_FIELDS} regs_user"))
    count = 30_000
    for n in range(count):
        has_registers = n % 12_000 > 11_997
        recording.sample(has_registers, addr=n + 1, regs_user=recording.registers({"ip": 0x1000}))
    recording.save(memprof)
    assert memprof.run("script", "-F", "addr").stdout.split() == [hex(n + 1) for n in range(count)]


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
    addresses = [0x7000 + 8 * (n % 310_000) for n in range(330_000)]
    for address in addresses:
        recording.sample(addr=address, latency=10)
    recording.save(memprof)
    lines = memprof.run("report", "-F", "addr,samples", "-x", ",").stdout.split()[1:]
    expected = collections.Counter(addresses).most_common()
    assert lines == [f"{address:#x},{count}" for address, count in expected]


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
    """Enough for several sets of bundles, where latency keeps most of them apart."""
    memprof = Memprof(tmp_path_factory.mktemp("long"))
    program = build("mcol.c", "gcc", "-O2 -g -static")
    tool(GENERATOR, program, "8000", "1200000", "flat", memprof.directory / "perf.data")
    return memprof


def test_no_sample_is_lost_between_threads(long):
    fields = "ip,addr,latency"
    samples = long.run("script", "-F", fields, "-x", ",").stdout.split()[1:]
    rows = long.run("report", "-F", f"{fields},samples", "-x", ",").stdout.split()[1:]
    counts = {key: int(count) for key, count in (row.rsplit(",", 1) for row in rows)}
    assert len(samples) == 1_200_000 and counts == collections.Counter(samples)


def test_a_long_table_has_its_rows_in_order_on_any_number_of_cpus(long):
    def use_one_cpu():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    command = ("report", "-F", "samples,ip,symbol_daddr")
    text = long.run(*command).stdout
    assert text == long.run(*command, preexec_fn=use_one_cpu).stdout
    lines = [line for line in text.splitlines() if not line.startswith("#")]
    assert len(lines) > 20_000 and len({line.index(" 0x") for line in lines}) == 1
    separated = long.run(*command, "-x", " ").stdout.splitlines()[1:]
    assert [line.split() for line in lines] == [line.split() for line in separated]


@pytest.mark.parametrize("command", [["script"], ["report", "--sort", "ip,addr"]])
def test_output_that_fails_midway_ends_every_thread(long, command):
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


@pytest.mark.skipif(not PYTHON.exists(), reason="python3.11-dbg is not installed")
def test_functions_are_typed_alike_after_they_have_been_dropped(memprof):
    tool(GENERATOR, PYTHON, "600", "3000", "flat", memprof.directory / "perf.data")
    keys = ("ip", "addr", "type", "member", "type_method")
    samples = memprof.samples("-F", ",".join((*keys, "event", "cost")))
    assert sum(sample["type_method"] == "dataflow" for sample in samples) > 100
    assert sums(memprof.rows(",".join(keys)), *keys) == sums(samples, *keys)
