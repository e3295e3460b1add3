"""report and script: sort keys, filters, forms of output and bad input."""

import csv
import io
import json
import os
import re
import shutil
import signal
import subprocess

import pytest
from conftest import Memprof

AA_BYTES = 200_000 * 16
CONTRACT_FIELDS = """recording event cost_unit time_ns pid tid comm cpu period mode op latency
    level snoop tlb locked blocked ip symbol code_object srcline addr cacheline phys_addr
    addr_method kind variable data data_offset data_symbol data_object data_function type member
    typeoff data_path type_method alloc_site alloc_function alloc_size stack_status unresolved
    cost""".split()


def recorded(factory, *arguments):
    memprof = Memprof(factory.mktemp("recording"))
    memprof.record(*arguments)
    return memprof


@pytest.fixture(scope="module")
def faults(tmp_path_factory, build):
    return recorded(tmp_path_factory, "--source", "faults", build("mcol.c", "gcc", "-O0 -g"), 2)


@pytest.fixture(scope="module")
def timer(tmp_path_factory, build):
    program = build("mcol.c", "gcc", "-O0 -g")
    return recorded(tmp_path_factory, "--source", "timer", "-F", 8000, program, 1500)


@pytest.fixture(scope="module")
def samples(timer):
    return timer.samples()


def cost_of(rows, **wanted):
    return sum(row["cost"] for row in rows if wanted.items() <= row.items())


def test_faults_name_the_array(faults):
    rows = faults.rows("variable,data_object", "--symbols", "mat_column")
    assert (rows[0]["variable"], rows[0]["data_object"]) == ("aa", "mcol")
    assert rows[0]["share"] >= 0.99


def test_timer_names_the_whole_array(timer):
    samples = timer.samples("--symbols", "mat_column")
    offsets = [sample["data_offset"] for sample in samples if sample["variable"] == "aa"]
    # The share depends on the CPU, from 1 to 40%. That the array's loads always name it does not.
    loads = {sample["ip"] for sample in samples if sample["variable"] == "aa"}
    assert len(loads) in (1, 2)
    assert len(offsets) == sum(sample["ip"] in loads for sample in samples)
    assert min(offsets) < AA_BYTES / 4 and AA_BYTES * 3 / 4 < max(offsets) < AA_BYTES
    assert [sample for sample in samples if sample["unresolved"] == "address_lost"] == []


@pytest.mark.parametrize("compiler,level", [("gcc", "-O2"), ("clang", "-O0"), ("clang", "-O2")])
def test_timer_names_the_array_in_other_builds(memprof, build, compiler, level):
    memprof.record("--source", "timer", "-F", 4000, build("mcol.c", compiler, f"{level} -g"), 600)
    rows = memprof.rows("variable", "--symbols", "mat_column", "--where", "kind=global")
    assert [row["variable"] for row in rows] == ["aa"]


def test_default_table(timer):
    lines = timer.run("report").stdout.splitlines()
    assert re.match(r"# timer: [\d,]+ samples, .* Cost is time at the access", lines[0])
    assert max(map(len, lines)) <= 120
    array_row = r"s  aa\+0x[0-9a-f]+\.\.0x[0-9a-f]+  elem_t  in mcol$"
    assert any(re.search(array_row, line) for line in lines)
    assert any("(no memory access)" in line for line in lines)


def test_samples_have_every_field_and_no_empty_text(timer):
    samples = timer.samples()
    assert all(set(CONTRACT_FIELDS) <= sample.keys() for sample in samples)
    assert all("" not in sample.values() for sample in samples)
    assert {sample["latency_unit"] for sample in samples} <= {"ns", None}
    assert {sample["level_method"] for sample in samples} <= {"estimated", None}
    times = [sample["time_ns"] for sample in samples]
    assert times[0] == 0 and times == sorted(times)
    assert len(timer.run("script").stdout.splitlines()) == len(samples)


def test_fields_agree_with_each_other(faults):
    samples = faults.samples("--where", "variable=aa")
    assert len({int(sample["addr"], 16) - sample["data_offset"] for sample in samples}) == 1
    for sample in samples:
        assert sample["data_symbol"] == f"aa+{sample['data_offset']:#x}"
        assert int(sample["cacheline"], 16) == int(sample["addr"], 16) & ~63
        assert re.fullmatch(r"mcol\.c:\d+", sample["srcline"])
        assert (sample["addr_method"], sample["op"]) == ("exact", "load")


@pytest.mark.parametrize("key", CONTRACT_FIELDS)
def test_rows_add_up_under_any_key(timer, key):
    report = timer.report("--sort", key)
    (event,) = report["events"]
    costs = [row["cost"] for row in report["rows"]]
    assert costs == sorted(costs, reverse=True) and sum(costs) == event["cost"]
    assert sum(row["samples"] for row in report["rows"]) == event["samples"]
    assert sum(row["share"] for row in report["rows"]) == pytest.approx(1)


def test_keys_take_perfs_names_in_any_case(faults):
    assert faults.rows("SYM, Symbol_Daddr,dso,cost") == faults.rows(
        "symbol,data_symbol,code_object"
    )


def test_perf_mem_command_line(timer):
    text = timer.run("-t", "load", "rep", "--stdio", "--sort=symbol,symbol_daddr,cost").stdout
    assert re.search(r"mat_column +aa\+0x[0-9a-f]+\n", text)
    assert "The filters keep" in text


def test_operation_filter_takes_modify_for_both(timer):
    rows = timer.rows("op")
    for op in "load", "store":
        expected = cost_of(rows, op=op) + cost_of(rows, op="modify")
        assert timer.report("-t", op)["events"][0]["cost"] == expected


@pytest.mark.parametrize(
    "condition,keeps",
    [
        ("variable=a?", lambda sample: sample["variable"] == "aa"),
        ("variable!=aa", lambda sample: sample["variable"] != "aa"),
        ("variable=null", lambda sample: sample["variable"] is None),
        ("KIND=Stack", lambda sample: sample["kind"] == "stack"),
        ("dso_daddr=[stack]", lambda sample: sample["data_object"] == "[stack]"),
        ("width=0x8", lambda sample: sample["width"] == 8),
    ],
)
def test_where(timer, samples, condition, keeps):
    expected = list(filter(keeps, samples))
    assert expected and timer.samples("--where", condition) == expected


def test_time_and_task_filters(timer, samples):
    middle = [sample for sample in samples if 20e6 <= sample["time_ns"] <= 50e6]
    assert timer.samples("--time", "0.02,0.05") == middle
    assert timer.samples("--pid", f"1,{samples[0]['pid']}", "--comms", "mcol") == samples
    assert timer.samples("--tid", "1") == []
    in_program = [sample for sample in samples if sample["code_object"] == "mcol"]
    assert timer.samples("--dsos", "/any/where/mcol") == in_program


def test_limits(faults):
    rows = faults.rows("ip")
    assert faults.rows("ip", "--top", 2) == rows[:2]
    assert faults.rows("ip", "--percent-limit", 50) == rows[:1]
    assert f"# {len(rows) - 2} more rows" in faults.run("report", "-s", "ip", "--top", 2).stdout


def test_other_forms_hold_the_same_rows(faults):
    rows = faults.rows("symbol")
    lines = faults.run("report", "-s", "symbol", "--jsonl").stdout.splitlines()
    assert list(map(json.loads, lines)) == rows
    table = csv.DictReader(io.StringIO(faults.run("report", "-s", "symbol", "-x,").stdout))
    assert [(line["symbol"] or None, int(line["cost"])) for line in table] == [
        (row["symbol"], row["cost"]) for row in rows
    ]


def test_chosen_fields(faults):
    heading = faults.run("report", "-F", "samples,sym", "-s", "dso").stdout
    assert re.search(r"^# +Samples +Symbol +Code Object$", heading, re.M)
    assert faults.samples("-F", "sym,addr")[0].keys() == {"symbol", "addr", "schema"}


def test_merging_adds_up_by_name(faults, memprof, build):
    memprof.record("--source", "faults", build("mcol.c", "clang", "-O2 -g"), 2)
    where = ["--where", "variable=aa"]
    alone = faults.rows("data", *where) + memprof.rows("data", *where)
    (row,) = faults.rows(
        "data",
        *where,
        "-i",
        "memprof.data",
        "-i",
        memprof.directory / "memprof.data",
        env=memprof.environment,
    )
    assert row["cost"] == cost_of(alone)


def test_standard_input(faults):
    data = (faults.directory / "memprof.data").read_bytes()
    assert faults.rows("symbol", "-i", "-", input=data, text=False) == faults.rows("symbol")


def test_hostile_names_stay_text(memprof, build):
    program = os.fsdecode(os.fsencode(memprof.directory) + b'/=a"\x1b[2J,\xff\n')
    shutil.copy(build("mcol.c"), program)
    memprof.record("--source", "faults", program, 1)
    where = ["--where", "variable=aa"]
    assert memprof.rows("comm", *where)[0]["comm"] == '=a"\x1b[2J,\\xff\n'
    for command in ["report"], ["script"], ["report", "-x,"]:
        assert "\x1b" not in memprof.run(*command).stdout
    (line,) = csv.DictReader(io.StringIO(memprof.run("report", "-x,", "-s", "comm", *where).stdout))
    assert line["comm"] == "'=a\"\\x1b[2J,\\xff\\x0a"


@pytest.mark.parametrize("command", ["script", "report"])
def test_closed_pipe_ends_quietly(timer, command):
    with subprocess.Popen(
        [timer.path, command, "--json"],
        cwd=timer.directory,
        env=timer.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        restore_signals=False,
        preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE]),
    ) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    "arguments,status,words",
    [
        ("report", 1, "no memprof.data or perf.data"),
        ("report -i absent", 1, "absent"),
        ("report -i empty", 1, "empty"),
        ("script -i foreign", 1, "not a"),
        ("report --sort colour", 2, "data_symbol"),
        ("script -F colour", 2, "unknown field"),
        ("report --where kind", 2, "FIELD=GLOB"),
        ("report --time 2,1", 2, "ends before"),
        ("report --pid me", 2, "not a pid"),
        ("report --top many", 2, "--top"),
        ("report other.data", 2, "-i"),
        ("-t fetch report", 2, "load or store"),
        ("explain", 2, "not a command"),
    ],
)
def test_bad_input_gets_one_line(memprof, arguments, status, words):
    (memprof.directory / "empty").touch()
    (memprof.directory / "foreign").write_text("a text file\n" * 20)
    done = memprof.run(*arguments.split(), status=status)
    assert done.stdout == "" and done.stderr.count("\n") == 1 and words in done.stderr
