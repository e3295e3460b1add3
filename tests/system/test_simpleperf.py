"""Files of Android's simpleperf, as the tests write them."""

import pytest
from conftest import needs_library, needs_x86_64, values
from elf_image import Image
from perf_data import HARDWARE, TRACEPOINT, Event
from simpleperf_data import (
    CALLCHAIN,
    ELF,
    EVENT_IDS,
    FIELDS,
    KERNEL_START,
    KERNEL_SYMBOLS,
    SPLIT,
    TRACING_DATA,
    Simpleperf,
    device_recording,
)
from trace_data import Traced, Tracepoint

FRAMES = [
    ("wlan_poll", "[wlan]"),
    ("vfs_read", "[kernel.kallsyms]"),
    ("@plt", "libgame.so"),
    ("game::draw", "libgame.so"),
    ("java.util.List.get", "[JIT]"),
    ("com.example.Main.run", "base.vdex"),
    ("_start", "linker64"),
]


def read(memprof, recording, *arguments):
    """The samples of a file that deserves no warning."""
    assert not memprof.run("script", "-i", recording.save(memprof), *arguments).stderr
    return memprof.samples(*arguments)


def frames(sample):
    return values(sample["stack"], "symbol", "code_object")


@pytest.mark.parametrize("as_messages", [False, True])
def test_its_symbols_name_every_kind_of_code(memprof, as_messages):
    whole, partial = read(memprof, device_recording(as_messages))
    assert (frames(whole), whole["stack_status"], whole["event"]) == (
        FRAMES,
        "complete",
        "cpu-cycles",
    )
    assert frames(partial) == [(None, "libgame.so"), FRAMES[3]]
    assert partial["stack_status"] == "truncated"
    memprof.run("archive", "-o", "moved")
    assert frames(memprof.samples("-i", "moved")[0]) == FRAMES


def test_frame_pointers_are_not_vouched_for(memprof):
    sample, _ = read(memprof, device_recording(True, options="--call-graph fp"))
    assert (frames(sample), sample["stack_status"]) == (FRAMES, "unreliable")


def test_the_first_mappings_may_be_a_feature_and_the_rest_compressed(memprof):
    recording = device_recording(True)
    samples, recording.records = recording.records[-2:], recording.records[:-2]
    recording.compress(81)
    recording.more_features[134], recording.records = b"".join(recording.records), samples
    recording.compress(81)
    assert frames(read(memprof, recording)[0]) == FRAMES


@needs_library("libtraceevent")
@pytest.mark.parametrize("piece, is_compressed", [(None, False), (65527, False), (999, True)])
def test_records_beyond_64_kb(memprof, piece, is_compressed):
    point = Tracepoint("sched:long", [("int pid", "i")], f'"{"x" * 70000}"')
    traced = Traced(point)
    formats = traced.more_features[1]
    events = [
        Event("cpu-cycles", 0, HARDWARE, f"{FIELDS} raw", 0),
        Event("sched:long", point.id, TRACEPOINT, f"{FIELDS} raw", 0),
    ]
    recording = Simpleperf(*events)
    del recording.more_features[129]
    names = "".join(f"{KERNEL_START + 16 * n:x} T function_{n}\n" for n in range(3000)).encode()
    recording.add_own(KERNEL_SYMBOLS, recording.pack("I", len(names)) + names, piece)
    recording.add_own(TRACING_DATA, recording.pack("I", len(formats)) + formats, piece)
    recording.add_own(EVENT_IDS, recording.words(2, 0, 7001, 1, 7002))
    recording.add_own(CALLCHAIN, recording.words(1, 0, 5, 1, 0x1000, 0x7000))
    raw = traced.raw(point.record("<", [42]))
    recording.stack(kernel=[KERNEL_START + 16 * 2900], id=7002, raw=raw)
    recording.stack(kernel=[KERNEL_START + 17], id=7001, raw=traced.raw(b""))
    if is_compressed:
        recording.compress(81, piece=30000)
    assert values(read(memprof, recording), "event", "symbol", "args") == [
        ("sched:long", "function_2900", {"pid": 42}),
        ("cycles", "function_1", None),
    ]


@needs_library("libtraceevent")
def test_early_versions_put_the_formats_inside_perf_s_record(memprof):
    point = Tracepoint("sched:early", [("int pid", "i")])
    recording = Traced(point)
    formats = recording.more_features.pop(1)
    recording.add(66, recording.pack("I", len(formats)) + formats)
    assert read(memprof, recording.hit(point, -3))[0]["trace"] == "early(pid: -3)"


@needs_x86_64
def test_a_binary_that_is_here_adds_lines_and_a_stripped_one_loses_no_names(memprof, build):
    image = Image(build("lbr_calls.c", "gcc", "-O2 -g -fno-inline -fno-ipa-ra"))
    code = image.instructions("middle")
    call = next(n for n, (_, line) in enumerate(code) if "<jumper>" in line)
    recording = Simpleperf(arch="x86_64")
    image.map_into(recording, path="/data/app", build_id=image.build_id)
    symbols = [(image.address(name) - image.bias, 0x20, name) for name in ("leaf", "middle")]
    recording.file("/data/app", ELF, symbols, 0, 0)
    recording.stack(image.address("leaf"), code[call + 1][0] - 1)
    (memprof.directory / "app").write_bytes(image.path.read_bytes())
    (sample,) = read(memprof, recording, "--symfs", ".")
    assert [frame["symbol"] for frame in sample["stack"]] == ["leaf", "jumper", "middle"]
    assert all(frame["srcline"] for frame in sample["stack"])

    image.output("strip", "-o", memprof.directory / "app")
    (sample,) = read(memprof, recording, "--symfs", ".")
    assert [frame["symbol"] for frame in sample["stack"] if not frame["tail_call"]] == [
        "leaf",
        "middle",
    ]


def test_damage_is_told_and_the_rest_is_read(memprof):
    recording = device_recording(False)
    recording.more_features[128] = recording.more_features[128][:-9]
    recording.add(SPLIT, b"unfinished")
    recording.add_own(CALLCHAIN, b"")
    recording.add_own(EVENT_IDS, recording.words(1, 9, 7001))
    done = memprof.run("script", "-F", "stack", "-i", recording.save(memprof))
    assert "com.example.Main.run <- (in linker64)" in done.stdout
    assert "header section" in done.stderr and "2 corrupt records" in done.stderr
