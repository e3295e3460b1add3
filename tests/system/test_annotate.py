"""annotate: instructions against objdump, and costs against the report."""

import json
import os
import re
import shutil
import subprocess
import time

import pytest
from conftest import PROGRAMS, values
from elf_image import Image
from perf_data import PID, RAM_HIT, STORE_L1_MISS, Event, Recording

LOADS, STORES = "cpu/mem-loads,ldlat=30/P", "cpu/mem-stores/P"

pytestmark = pytest.mark.system_debug_files


def annotate(memprof, *arguments):
    return json.loads(memprof.run("annotate", "--json", *arguments).stdout)["rows"]


def test_cost_is_on_the_access_and_adds_up_to_the_report(memprof, build):
    program = build("guide_orders.c", "gcc", "-O2 -g")
    memprof.record("-F", "5000", program, 60)
    rows = annotate(memprof, "book_value")
    listed = [at for at, _ in Image(program).instructions("book_value")]
    assert sorted({row["symbol_offset"] for row in rows}) == [at - listed[0] for at in listed]
    sampled = [row for row in rows if row["samples"]]
    loads = [
        row for row in sampled if re.match(r"(?!lea|nop|cs |data16).*\(%r", row["instruction"])
    ]
    assert loads and loads == [row for row in sampled if row["type"]]
    for row in loads:
        assert row["type"] == "struct order" and row["member"] in ("price", "qty")
        assert row["data"].startswith("guide_orders.c:")
    assert sum(row["cost"] for row in annotate(memprof)) == memprof.report()["events"][0]["cost"]
    text = memprof.run("annotate", "book_value").stdout
    assert re.search(rf"^{loads[0]['srcline']}  value \+= book\[i\]", text, re.M)


def two_events(memprof, program, before_saving=lambda: None):
    """Two processes load in mat_column; a store is in main."""
    image = Image(program)
    recording = Recording(Event(), Event(STORES, 0x82D0))
    image.map_into(recording)
    recording.sideband(7, recording.pack("IIIIQ", PID + 1, PID, PID + 1, PID, 0))
    code, aa = image.address("mat_column"), image.address("aa")
    for pid, offset in (PID, 0), (PID + 1, 0), (PID + 1, 8):
        recording.sample(0, ip=code, addr=aa + offset, latency=2, data_src=RAM_HIT, pid=pid)
    recording.sample(1, ip=image.address("main"), addr=aa, period=7, data_src=STORE_L1_MISS)
    before_saving()
    recording.save(memprof)


@pytest.fixture
def own_mcol(memprof):
    """Built from a copy of its source."""
    source = memprof.directory / "src" / "mcol.c"
    source.parent.mkdir()
    shutil.copy(PROGRAMS / "mcol.c", source)
    subprocess.run(["cc", "-g", source, "-o", memprof.directory / "mcol"], check=True)
    two_events(memprof, memprof.directory / "mcol")
    return source


def test_each_event_has_a_column_and_each_function_appears_once(memprof, own_mcol):
    twice = ["-i", "perf.data"] * 2
    assert values(annotate(memprof, *twice), "event", "symbol", "data", "member", "cost") == [
        (LOADS, "mat_column", "aa", "real", 8000),
        (LOADS, "mat_column", "aa", "img", 4000),
        (STORES, "main", "aa", "real", 14),
    ]
    text = memprof.run("annotate", "--top", "1", *twice).stdout
    assert text.count("# mat_column in mcol:") == text.count("# main in mcol:") == 1
    assert re.search(rf"# +{LOADS} +{STORES} +Offset", text)
    assert re.search(r"66\.7% +0x0 +push %rbp +aa +elem_t +real\n +33\.3% +aa +elem_t +img", text)
    lines = memprof.run("annotate", "--jsonl", "--where", "member=img").stdout.splitlines()
    assert [json.loads(line)["cost"] for line in lines] == [2000]


def test_source_that_is_changed_missing_or_moved(memprof, own_mcol):
    def text(*options):
        return memprof.run("annotate", "mat_column", *options).stdout

    assert "real += " in text() and "# Source" not in text()
    os.utime(own_mcol, (time.time() + 60,) * 2)
    assert "newer than the recording" in text()
    own_mcol.parent.rename(memprof.directory / "moved")
    assert "is missing" in text() and "push %rbp" in text() and "real += " not in text()
    assert "real += " in text("--source-dir", "moved")
    own_mcol.parent.mkdir()
    os.mkfifo(own_mcol)
    assert "is missing" in text()


def test_without_debug_information_symbols_or_binary(memprof, own_mcol):
    program = memprof.directory / "mcol"
    subprocess.run(["strip", "--strip-debug", program], check=True)
    two_events(memprof, program)
    assert "no source lines" in memprof.run("annotate", "mat_column").stdout
    two_events(memprof, program, lambda: subprocess.run(["strip", program], check=True))
    assert values(annotate(memprof), "symbol", "instruction")[0] == (None, "push %rbp")
    program.unlink()
    assert "the binary is missing" in memprof.run("annotate").stdout
    assert sum(row["samples"] for row in annotate(memprof)) == 4


def test_a_wrong_name_gets_the_nearest(memprof, own_mcol):
    assert "did you mean 'mat_column'" in memprof.run("annotate", "mat_colum", status=1).stderr
    assert {row["symbol"] for row in annotate(memprof, "ma*")} == {"mat_column", "main"}


def test_an_inlined_function_shows_its_caller(memprof, build):
    memprof.record("--source", "faults", build("layout_classes.cpp", "g++", "-O2 -g"))
    assert {row["symbol"] for row in annotate(memprof, "vector::vector")} == {"main"}
    assert "(inlined at layout_classes.cpp:" in memprof.run("annotate", "main").stdout


def test_a_call_does_not_access_the_array_at_the_stack_pointer(memprof, build):
    memprof.record("--source", "faults", build("types_indirect.c", "gcc", "-O2 -g -fopenmp"))
    rows = annotate(memprof, "variable_length")
    assert {row["type"] for row in rows if row["instruction"].startswith("call")} == {None}
