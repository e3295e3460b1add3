"""The default report's objects, the sums of spread ones, and the width of text."""

import re

import pytest
from conftest import Memprof
from elf_image import Image
from perf_data import CONTEXT_USER, MEMORY_FIELDS, Event, Recording, timer_event

SHARE = r" *([\d.]+)% +"


@pytest.fixture(scope="module")
def scene(tmp_path_factory, build):
    """Of 1000 samples, 400 make no access, and 300 are spread over `aa`. The costliest row with
    data is the stack's. The last 100 are in 20 mappings."""
    memprof = Memprof(tmp_path_factory.mktemp("objects"))
    mcol, recording = Image(build("mcol.c", "gcc", "-O0 -g")), Recording(timer_event())
    mcol.map_into(recording)
    recording.mapping("[stack]", 0x7000000, 4096, protection=3)
    column, main, aa = (mcol.address(name) for name in ("mat_column", "main", "aa"))
    recording.timer_samples(400, column + 1)
    recording.timer_samples(200, column, 0x7000000)
    for index in range(10):
        recording.timer_samples(15, column, aa + 16 * index)
        recording.timer_samples(10, column, aa + 16 * index + 8)
    recording.timer_samples(46, main, aa)
    recording.timer_samples(2, main, aa + 8)
    recording.timer_samples(2, 0x10, aa + 8)
    for index in range(20):
        start = 0x8000000 + 0x10000 * index
        recording.mapping(f"/{'a_long_name_' * 9}{index}", start, 4096, protection=3)
        recording.timer_samples(5, column, start)
    recording.save(memprof)
    return memprof


def objects(memprof, *options):
    """Each object's share and name, with the share, symbol and member of its rows."""
    found = []
    for line in memprof.run("report", *options).stdout.splitlines():
        if row := re.match(SHARE + r"[├└]  (.*?) +\d+$", line):
            found[-1][2].append((float(row[1]), *re.split(r"  +", row[2])))
        elif total := re.match(SHARE + r"[\d.]+ ms  (.*)", line):
            found.append((float(total[1]), total[2], []))
    return found


def test_objects_lead_and_their_rows_add_up(scene):
    first, second, *small, last = objects(scene)
    assert first[:2] == (30, "aa+0x0..0x98  elem_t  in mcol")
    assert first[2] == [
        (15, "mat_column", "real"),
        (10, "mat_column", "img"),
        (4.6, "main", "real"),
        (0.4, "(2 more)"),
    ]
    assert second == (20, "[stack]", [(20, "mat_column")])
    assert last == (40, "(no memory access)", [(40, "mat_column")])
    assert len(small) == 13 and "# 7 more objects: 3.5%" in scene.run("report").stdout


def test_limits_count_objects(scene):
    assert [share for share, _, _ in objects(scene, "--top", 1)] == [30, 40]
    limited = objects(scene, "--percent-limit", 12)
    assert [share for share, _, _ in limited] == [30, 20, 40]
    assert limited[0][2] == [(15, "mat_column", "real"), (15, "(4 more)")]
    everything = objects(scene, "--percent-limit", 0)
    assert sum(len(rows) for _, _, rows in everything) == len(scene.report()["rows"]) == 27
    assert len(scene.report("--top", 2)["rows"]) == 2


def test_samples_with_no_data_are_a_flat_table(scene):
    text = scene.run("report", "--where", "kind=none").stdout
    assert re.search(r"100.0% +400 +400 ms +mat_column +\(no memory access\)", text)


@pytest.mark.parametrize("keys", ["symbol,symbol_daddr,cost", "symbol,data,data_offset"])
def test_a_spread_object_is_summed_above_its_rows(scene, keys):
    lines = scene.run("report", "--sort", keys).stdout.splitlines()
    sums = [line for line in lines if "the sum of" in line]
    assert sums == ["# aa+0x0..0x98 has 30.0% (300 ms), the sum of 23 rows."]
    assert sum(line.startswith(" ") for line in lines) == len(scene.rows(keys))


@pytest.mark.parametrize("width", [72, 80, 120])
def test_text_obeys_columns_in_a_pipe(scene, width):
    for words in "report", "report -s symbol,data", "diff perf.data perf.data":
        text = scene.run(*words.split(), env={"COLUMNS": str(width)}).stdout
        lines = [line for line in text.splitlines() if not line.startswith("# Next")]
        assert max(map(len, lines)) == width, text


def test_callers_with_long_names_obey_columns(memprof, build):
    image = Image(build("export_map.cpp", "g++"))
    recording = Recording(Event(fields=MEMORY_FIELDS + " callchain"))
    image.map_into(recording)
    for ip, _ in image.instructions("main"):
        chain = recording.words(2, CONTEXT_USER, ip)
        recording.sample(ip=ip, addr=image.address("node"), callchain=chain)
    recording.save(memprof)
    text = memprof.run("report", "-s", "srcline", "-g", env={"COLUMNS": "80"}).stdout
    callers = [line for line in text.splitlines() if "(inlined)" in line]
    assert any("…" in line for line in callers) and max(map(len, callers)) <= 80


def test_columns_that_is_no_width_is_ignored(scene):
    for value in "", "0", "wide", "-5":
        assert scene.run("report", env={"COLUMNS": value}).stdout == scene.run("report").stdout
    assert "aa" in scene.run("report", env={"COLUMNS": "1"}).stdout


def test_annotate_labels_each_row_that_has_samples(scene):
    text = scene.run("annotate", "mat_column").stdout
    assert re.search(r"40.0% +400 ms +0x1 .*\(no memory access\)", text)
    narrow = scene.run("annotate", "mat_column", env={"COLUMNS": "80"}).stdout
    assert max(len(line) for line in narrow.splitlines() if "/" not in line) <= 80
    instructions = re.compile(r" 0x\w+  (\S+(?: \S+)*)")
    assert instructions.findall(narrow) == instructions.findall(text) != []
