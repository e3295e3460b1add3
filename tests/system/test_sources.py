"""A source is described in src/source alone, and a recording says which each event had."""

import re
import struct

import pytest
from conftest import ROOT, tool, values
from cpus import sysfs
from perf_data import HARDWARE, LOAD_ONLY, NOTHING_KNOWN, RAW, SOFTWARE, Event, Recording

SOURCES = ROOT / "src" / "source"
NAMES = sorted(
    name
    for path in SOURCES.glob("*.c")
    for name in re.findall(r'^    \.name = "(\w+)",$', path.read_text(), re.MULTILINE)
)
# These names are plain words too, which count only where they are used as names.
WORDS = {"timer", "faults"}
COMMENT_OR_STRING = re.compile(r'/\*.*?\*/|//[^\n]*|("(?:\\.|[^"\\\n])*")', re.DOTALL)
STORED_SOURCES = struct.pack("<Q", 0x10001)
HW_CACHE = 3


def sources_named_in(text):
    code = COMMENT_OR_STRING.sub(lambda match: match[1] or "", text)
    # perf has a software event called "faults".
    as_name = 'source_{0}\\b|"{0}"(?!, SOFTWARE)|--source {0}\\b'
    anywhere = "(?<![a-z]){0}(?![a-z])"
    return [
        name
        for name in NAMES
        if re.search((as_name if name in WORDS else anywhere).format(name), code, re.IGNORECASE)
    ]


def test_the_check_tells_code_from_comments():
    assert sources_named_in('/* PEBS */ f("page-faults", "a timer", "libs"); // "timer"') == []
    text = 'is_ibs(&source_timer, "use --source faults", "/* PEBS */")'
    assert sources_named_in(text) == ["faults", "ibs", "pebs", "timer"]


def test_no_other_folder_names_a_source():
    files = [path for path in ROOT.glob("src/**/*.*") if path.suffix in (".c", ".h", ".js")]
    named = {
        path: sources_named_in(path.read_text()) for path in files if SOURCES not in path.parents
    }
    # SPE is also a kind of trace in perf's files, which is decoded where the others are.
    for path in *ROOT.glob("src/auxtrace/*.*"), ROOT / "src/perfdata/aux_data.h":
        named[path] = [name for name in named[path] if name != "spe"]
    assert named and not {path: names for path, names in named.items() if names}


def test_the_commands_offer_every_source(memprof):
    choices = re.search(r"--source=auto\|(\S+)", memprof.run("rec", "--help").stdout)[1].split("|")
    assert sorted(choices) == NAMES
    doctor = memprof.run("doctor", status=None).stdout.splitlines()
    assert [line.split()[0] for line in doctor if line.split()[0] in NAMES] == choices


@pytest.fixture
def stored(memprof, build):
    """Page faults that were recorded as pebs. Their attr alone would make them `faults`."""
    memprof.record("-c", 1, build("mcol.c"), 1, env=sysfs(memprof.directory, "stand_in"))
    return memprof.directory / "memprof.data"


def overwrite(path, offset, data):
    """Changes the stored sources, and returns the place in the file where they start."""
    contents = bytearray(path.read_bytes())
    start = contents.index(STORED_SOURCES, contents.index(b"MEMPROF1")) + 16
    contents[start + offset : start + offset + len(data)] = data
    path.write_bytes(contents)
    return start


def sources_of(memprof):
    return values(memprof.report()["events"], "source", "cost_unit")


def test_a_recording_keeps_its_source_and_zero_weights_are_no_latency(memprof, stored):
    assert sources_of(memprof) == [("pebs", "events")]
    assert not memprof.run("report").stderr
    assert len(tool("perf", "script", "-G", "-Fip", "-i", stored).split()) == len(memprof.samples())


def test_an_unfinished_recording_keeps_its_source(memprof, stored):
    contents = stored.read_bytes()
    data_start, data_size = struct.unpack_from("<QQ", contents, 40)
    stored.write_bytes(contents[:72] + bytes(32) + contents[104 : data_start + data_size])
    assert sources_of(memprof) == [("pebs", "events")]


def test_a_source_of_a_later_release_keeps_its_samples(memprof, stored):
    before = values(memprof.samples(), "ip", "addr", "data_symbol")
    overwrite(stored, 12, b"next")
    assert "newer than this memprof" in memprof.run("report").stderr
    assert sources_of(memprof) == [(None, "events")]
    assert values(memprof.samples(), "ip", "addr", "data_symbol") == before


@pytest.mark.parametrize(
    "offset, damage",
    [(0, b"\x07"), (8, b"\xff\xff"), (12, b"no end.."), (24, b"\xff\xff")],
    ids=["count", "length", "terminator", "last entry"],
)
def test_damaged_sources_are_guessed(memprof, stored, offset, damage):
    count = len(memprof.samples())
    start = overwrite(stored, offset, damage)
    assert f"section at byte {start} is corrupt" in memprof.run("report").stderr
    assert values(memprof.report()["events"], "source", "samples") == [("faults", count)]


@pytest.mark.parametrize("config, source", [(2, "ibs"), (0, None)])
def test_a_stored_ibs_must_still_give_addresses(memprof, build, config, source):
    """Software event 2 gives addresses. Event 0 gives none, like IBS before Linux 6.1."""
    pmus = {"ibs_op": {"type": SOFTWARE, "format": {"swfilt": "config2:0"}}}
    event = f"ibs_op/config={config},period={100_000 if source is None else 144}/u"
    environment = sysfs(memprof.directory, pmus)
    memprof.record("-e", event, build("mcol.c"), 2000, env=environment)
    assert values(memprof.report()["events"], "source") == [(source,)]


def test_a_version_1_recording_has_its_sources_guessed(memprof):
    path = ROOT / "tests" / "formats" / "1" / "kinds.data"
    assert {event["source"] for event in memprof.report("-i", path)["events"]} == WORDS


def meaning(memprof, event, **options):
    """What is made of one sample of the event."""
    recording = Recording(event, **options)
    recording.sample(addr=0x7000, latency=9, data_src=NOTHING_KNOWN)
    recording.save(memprof)
    sample = values(memprof.samples(), "addr", "op", "level", "latency")
    return values(memprof.report()["events"], "source"), sample


@pytest.mark.parametrize(
    "name, config, kind",
    [
        ("branch_table_loads", 0x1CD, RAW),
        ("branchy", 2, SOFTWARE),
        ("not-mem-loads-aux", 0x1CD, RAW),
        ("after-mem-loads", 0xC0, RAW),
        ("after-mem-stores", 0xC0, RAW),
        ("no_l3_miss", 0x1D1, RAW),
        ("dram_hits_or_not", 0x81D0, RAW),
        ("why_hitm", 0x20D1, RAW),
        ("cpu_faults", 2, SOFTWARE),
        ("cpu_side", 0x1CD, 17),
        ("ibs_opinion", 0, 17),
    ],
)
def test_a_chosen_name_does_not_change_what_an_event_means(memprof, name, config, kind):
    plain = meaning(memprof, Event("plain", config, kind))
    assert plain[1][0][0] == "0x7000"
    assert meaning(memprof, Event(name, config, kind)) == plain


@pytest.mark.parametrize(
    "event, arch, address",
    [
        (Event("jumps", 4, HARDWARE), "x86_64", None),
        (Event("jumps", 5, HW_CACHE), "x86_64", None),
        (Event("branch-miss", 0, HARDWARE), "aarch64", None),
        (Event("branch", 0, HARDWARE), "aarch64", None),
        (Event("branch_table", 0, HARDWARE), "aarch64", "0x7000"),
    ],
)
def test_a_branchs_target_is_no_data_address(memprof, event, arch, address):
    assert meaning(memprof, event, arch=arch)[1][0][0] == address


@pytest.mark.parametrize(
    "name, config, level",
    [
        ("remote", 0x2D3, "L3 miss"),
        ("mem_load_uops_retired.dram_hit:pp", 0x80D1, "L3 miss"),
        ("mem_load_uops_retired.l2_miss:pp", 0x80D1, None),
        ("mem_load_uops_retired.hitm:pp", 0x20D1, None),
    ],
)
def test_a_name_decides_only_a_code_that_differs_between_cpus(memprof, name, config, level):
    recording = Recording(Event(name, config))
    recording.sample(addr=0x7000, data_src=LOAD_ONLY)
    recording.save(memprof)
    assert values(memprof.samples(), "level") == [(level,)]


def test_a_recorded_event_named_like_a_branch_keeps_its_addresses(memprof, build):
    memprof.record("-e", "page-faults/name=branch_faults/", build("mcol.c"), 1)
    assert "aa" in {sample["variable"] for sample in memprof.samples()}
