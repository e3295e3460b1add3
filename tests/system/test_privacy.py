"""A recording holds addresses, and none of the program's data unless --keep-stack is given."""

import os
import struct

import pytest
from conftest import BUILD, PROGRAMS, require, tool, values

TEXT, PIN, KEY = "qx-tangerine-walrus-58", 7391845, 0x5EC2E7D00D1E5A1B
SECRETS = {
    "text": TEXT[:8].encode(),
    "end of text": TEXT[-6:].encode(),
    "PIN": struct.pack("<Q", PIN)[:6],
    "key": struct.pack("<Q", KEY)[2:],
}
PAYLOAD, FRAMES = b"mprf", 5


def record(memprof, program, *arguments, options=("-F", 5000)):
    """Returns the file, uncompressed so that it can be searched, and what the program printed."""
    done = memprof.record("-z0", *options, program, *arguments, input=f"{TEXT} {PIN} {KEY}\n")
    return (memprof.directory / "memprof.data").read_bytes(), done.stdout


def numbers_in(packed):
    number = shift = 0
    for byte in packed:
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield number >> 1 ^ -(number & 1)
            number = shift = 0


def frame_pointers(file):
    """Those of every payload. They are stored as differences, which a search would miss."""
    found, at = set(), 0
    while (at := file.find(PAYLOAD, at) + 4) >= 4:
        end = at - 4 + struct.unpack_from("<I", file, at - 8)[0]
        while at + 4 <= end:
            tag, size = struct.unpack_from("<HH", file, at)
            if tag == FRAMES:
                pointer = 0
                for difference in list(numbers_in(file[at + 5 : at + 4 + size]))[4::5]:
                    found.add(pointer := (pointer + difference) % 2**64)
            at += 4 + size
    return found


def leaks(file):
    file += b"".join(struct.pack("<Q", pointer) for pointer in frame_pointers(file))
    return {name for name, secret in SECRETS.items() if secret in file}


def private_values(build, compiler="gcc", flags="-O2"):
    return build("private_values.c", compiler, f"{flags} -g -pthread")


@pytest.mark.parametrize(
    "compiler, flags", [("gcc", "-O2"), ("gcc", "-O2 -no-pie -fno-pie"), ("clang", "-O0")]
)
def test_locals_and_registers_stay_out(memprof, build, compiler, flags):
    file, _ = record(memprof, private_values(build, compiler, flags), "hold", 1000)
    assert not leaks(file)
    assert ("table", "value") in values(memprof.rows("variable,member"), "variable", "member")


@pytest.mark.parametrize(
    "options",
    [
        ("--source", "faults", "-c", 10),
        ("--call-graph", "fp"),
        ("--call-graph", "none"),
        ("-e", "cpu-clock", "-e", "page-faults/period=10/"),
    ],
    ids=["faults", "fp", "none", "events"],
)
def test_whatever_is_sampled(memprof, build, options):
    file, _ = record(memprof, private_values(build), "hold", 1000, options=options)
    assert not leaks(file)
    assert memprof.samples("--where", "symbol=hold*")


def test_samples_in_the_kernel(memprof, build):
    if os.getuid():
        pytest.skip("only root may sample the kernel")
    file, _ = record(memprof, private_values(build), "hold", 1000, options=("-K", "-F", 10000))
    assert not leaks(file)
    assert values(memprof.rows("mode"), "mode") == [("kernel",)]


def test_keep_stack_keeps_them_all(memprof, build):
    options = ("--keep-stack", "--call-graph", "dwarf,1024")
    file, _ = record(memprof, private_values(build), "hold", 1000, options=options)
    assert leaks(file) == set(SECRETS)
    assert frame_pointers(file) & {KEY, PIN}


def test_text_over_part_of_a_pointer(memprof, build):
    def is_kept(*options):
        program = private_values(build)
        file, printed = record(memprof, program, "overlay", 4000, options=("-F", 5000, *options))
        return TEXT[:2].encode() + struct.pack("<Q", int(printed.split()[0], 16))[2:] in file

    assert not is_kept()
    assert is_kept("--keep-stack", "--call-graph", "dwarf,1024")


def test_a_chase_that_ends_in_data(memprof, build):
    file, _ = record(memprof, private_values(build), "chase", 15000)
    assert not leaks(file)
    guesses = memprof.samples("--where", "symbol=chase*", "--where", "addr_method=inferred")
    assert {sample["variable"] for sample in guesses} == {"nodes"}


def test_a_chase_of_indices_that_ends_in_data(memprof, build):
    _, printed = record(memprof, private_values(build), "chase_indices", 15000)
    samples = memprof.samples("--where", "symbol=chase_indices*")
    assert any(sample["addr_method"] == "inferred" for sample in samples)
    assert printed.strip() not in {sample["addr"] for sample in samples}


def test_a_prefetch_of_data(memprof, build):
    file, _ = record(memprof, private_values(build), "prefetch", 15000)
    assert not leaks(file)
    assert memprof.samples("--where", "symbol=prefetch*")


@pytest.mark.parametrize("compiler, flags", [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O0")])
def test_the_bounds_of_an_array_are_kept_and_no_other_number(memprof, build, compiler, flags):
    file, _ = record(memprof, private_values(build, compiler, flags), "variable_length", 10000)
    assert not leaks(file)
    paths = {s["data_path"] for s in memprof.samples("--where", "variable=cells", "-t", "store")}
    assert paths and paths <= {f"cells[{index}].value" for index in range(1, 9)}


def test_scrubbing_costs_no_names(memprof):
    """The figures of doc/privacy.md."""
    require("python3-dbg")
    options = "--keep-stack --call-graph dwarf,1024 --no-bursts -F 10000".split()
    memprof.record(*options, "python3-dbg", PROGRAMS / "types_dicts.py", 5)
    program = BUILD / "tests" / "accuracy" / "scrubbed_names"
    printed = tool(program, "memprof.data", cwd=memprof.directory, env=memprof.environment)
    scores = {name: list(map(int, rest)) for name, *rest in map(str.split, printed.splitlines())}
    for name, floor in ("object", 0.99), ("variable", 0.99), ("type", 0.99), ("pointer", 0.9):
        before, after, changed = scores[name]
        assert before >= 100 and after - changed >= floor * before, name
