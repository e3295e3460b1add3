"""Timer samples of arm64 programs get their addresses and names, on any host."""

import json
import re
import struct

import pytest
from conftest import IS_ARM64, Memprof, needs_library, require, tool, values
from elf_image import PROTECTIONS, Image
from perf_data import SOFTWARE, USER, Event, Recording

REGISTERS = 33
COMPILERS = {
    "gcc": ("gcc" if IS_ARM64 else "aarch64-linux-gnu-gcc", ""),
    "clang": ("clang", "--target=aarch64-linux-gnu"),
}


class Replay:
    """Runs the scenes, and writes what they print as perf would have recorded it."""

    def __init__(self, memprof, build, compiler, flags):
        compiler, target = COMPILERS[compiler]
        flags = f"{target} {flags} -g -march=armv8.1-a -mbranch-protection=pac-ret"
        library = build("arm64_scenes.c", compiler, f"{flags} -DLIBRARY -fPIC -shared", "scenes.so")
        program = build("arm64_scenes.c", compiler, f"{flags} {library}")
        emulator = [] if IS_ARM64 else ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
        require(*emulator[:1])
        self.memprof, self.program = memprof, program
        fields = "ip tid time period regs_user stack_user"
        event = Event("cpu-clock", 0, SOFTWARE, fields, precise=0)
        recording = Recording(event, arch="aarch64")
        for line in tool(*emulator, program).splitlines():
            kind, *words = line.split()
            getattr(self, f"add_{kind}")(recording, words)
        recording.save(memprof)
        self.samples = memprof.samples()

    def add_block(self, _, words):
        self.block = int(words[0], 16)

    def add_map(self, recording, words):
        start, end = (int(number, 16) for number in words[0].split("-"))
        protection = sum(PROTECTIONS[c] for c, given in zip("RWE", words[1]) if given != "-")
        path = words[5] if len(words) > 5 else "//anon"
        if path == str(self.program) and not hasattr(self, "image"):
            self.image = Image(self.program, start)
        recording.mapping(path, start, end - start, int(words[2], 16), protection)

    def add_sample(self, recording, words):
        numbers = [int(word, 16) for word in words]
        registers, stack = numbers[:REGISTERS], numbers[REGISTERS:]
        recording.sample(
            misc=USER,
            ip=registers[-1],
            regs_user=recording.words(2, *registers),
            stack_user=recording.stack(struct.pack(f"<{len(stack)}Q", *stack)),
        )

    def accesses(self, scene, *fields, **wanted):
        wanted["symbol"] = scene
        found = [s for s in self.samples if s["op"] and wanted.items() <= s.items()]
        return values(found, *fields)

    def at(self, symbol, offset=0):
        return hex(self.image.address(symbol) + offset)


@pytest.fixture(scope="module", params=["gcc -O2", "clang -O2", "gcc -O0"])
def replay(request, tmp_path_factory, build):
    return Replay(Memprof(tmp_path_factory.mktemp("arm64")), build, *request.param.split())


def test_globals_get_their_addresses_and_members(replay):
    fields = "addr", "addr_method", "variable", "type", "member"
    assert replay.accesses("anchored", *fields, kind="global") == [
        (replay.at("first", 8), "computed", "first", "struct particle", "mass"),
        (replay.at("second", 16), "computed", "second", "struct particle", "charge"),
        (replay.at("crowd", 3 * 32 + 16), "computed", "crowd", "struct particle", "charge"),
    ]


def test_a_librarys_global_is_reached_through_the_got(replay):
    fields = "op", "data_object", "variable", "member", "addr_method"
    assert replay.accesses("through_the_got", *fields, kind="global") == [
        ("load", "arm64_scenes", None, None, "computed"),
        ("store", "scenes.so", "exported", "charge", "computed"),
    ]


@pytest.mark.parametrize(
    "scene,place",
    [("thread_local", ("own", 16, "charge")), ("in_library", ("described", 40, "mass"))],
)
def test_thread_locals_are_named(replay, scene, place):
    assert replay.accesses(scene, "variable", "data_offset", "member", kind="tls", op="store") == [
        place
    ]


@pytest.mark.parametrize(
    "scene,place", [("local", ("mine", 16, "charge")), ("large_frame", ("many", 6408, "mass"))]
)
def test_locals_are_named(replay, scene, place):
    assert place in replay.accesses(scene, "variable", "data_offset", "member", kind="stack")


def test_saved_registers_are_named_as_they_are_saved_and_restored(replay):
    assert replay.accesses("by_table", "op", variable="(saved x29)") == [("store",), ("load",)]


def test_a_pointer_gives_its_type(replay):
    found = replay.accesses("through_a_pointer", "addr", "type", "member", "type_method")
    assert (hex(replay.block + 40), "struct particle", "mass", "dataflow") in found


def test_a_tag_is_no_part_of_the_address(replay):
    found = replay.accesses("tagged", "addr", "variable", kind="global")
    assert found == [(replay.at("second", 16), "second")]


def test_a_jump_table_leads_into_the_middle_of_a_case(replay):
    assert replay.accesses("by_table", "member", variable="first", addr_method="computed") == [
        ("mass",)
    ]


def test_an_array_is_named_when_its_index_is_lost(replay):
    assert replay.accesses("lost_index", "variable", kind="global") == [("more_links",), ("links",)]


def test_atomic_accesses_and_spin_waits(replay):
    assert replay.accesses("counts", "op", "variable", "waiting", kind="global") == [
        ("modify", "hits", None)
    ]
    assert replay.accesses("waits", "variable", "waiting", kind="global")[-1] == ("ready", "spin")


@needs_library("capstone")
def test_annotate_prints_instructions_and_their_globals(replay):
    listing = json.loads(replay.memprof.run("annotate", "--json", "counts").stdout)
    text = json.dumps(listing)
    assert re.search(r'"add x\d+, x\d+, #0x\w+ <hits>"', text), text
    assert re.search(r'"ldaddal x\d+, x\d+, \[x\d+\]"', text)
    assert not re.search(r"adrp[^\"]*<", text)
