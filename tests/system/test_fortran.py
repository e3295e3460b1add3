"""Fortran's names, subscripts, types and advice, for samples that the tests choose."""

import json
import re

import pytest
from conftest import PROGRAMS, Memprof, needs_x86_64, tool
from elf_image import Image
from estimated_profile import COLUMNS
from perf_data import READ, WRITE, Recording, timer_event

pytestmark = needs_x86_64

SOURCE = "fortran_arrays.F90"
LINES = (PROGRAMS / SOURCE).read_text().split("\n")
WANTED = {
    number: line.split(" ! ")[1].split("; ")
    for number, line in enumerate(LINES, 1)
    if line.lstrip().startswith("TOUCH")
}
LOOPS = "fortran_loops.f90"
DATA = 0x7F0000000000


def line_with(text):
    (number,) = (number for number in WANTED if text in LINES[number - 1])
    return number


AUTOMATIC = {line_with(f"TOUCH({name}(") for name in ("square", "shifted", "line")}


class Run:
    """One recording of the program, and the sample of each of its touches by line."""

    def __init__(self, directory, program):
        self.memprof = Memprof(directory)
        printed = self.memprof.record("--source", "faults", program).stdout
        samples = iter(self.memprof.samples("--where", f"srcline={SOURCE}:*"))
        self.touches = {}
        for line in printed.splitlines():
            number, address = map(int, line.split())
            self.touches[number] = next(
                s for s in samples if s["op"] == "load" and int(s["addr"], 16) == address
            )
        assert set(self.touches) == set(WANTED)

    def names(self, numbers):
        return {
            number: [self.touches[number][field] or "-" for field in ("data_path", "type")]
            for number in numbers
        }


def wanted(numbers):
    return {number: WANTED[number][:2] for number in numbers}


@pytest.fixture(scope="module")
def run(build, tmp_path_factory):
    runs = {}

    def run_once(flags):
        if flags not in runs:
            program = build(SOURCE, "gfortran", f"-g {flags}")
            runs[flags] = Run(tmp_path_factory.mktemp("fortran"), program)
        return runs[flags]

    return run_once


PLAIN = "-O0 -fopenmp -fstack-arrays"
OPTIMISED = "-O2 -fno-inline -gdwarf-4"
INLINED = "-O3 -flto"
ON_STACK = "-O2 -fno-inline -fstack-arrays"


@pytest.mark.parametrize("flags", [PLAIN, OPTIMISED])
def test_each_access_has_fortrans_own_path(run, flags):
    numbers = set(WANTED) - AUTOMATIC
    assert run(flags).names(numbers) == wanted(numbers)


def test_common_members_are_found_where_dwarf_gives_them_no_location(run):
    numbers = {line_with(f"! {name}(") for name in ("second", "blank", "other")}
    assert run(INLINED).names(numbers) == wanted(numbers)


def test_a_common_block_that_procedures_divide_differently_keeps_its_name(run):
    assert run(PLAIN).touches[line_with("TOUCH(b(")]["variable"] == "/grid/"


def test_an_automatic_array_has_no_subscripts_without_its_bounds(run):
    assert run(PLAIN).names(AUTOMATIC) == wanted(AUTOMATIC)
    on_heap = run(OPTIMISED).names(AUTOMATIC)
    assert list(on_heap.values()) == [["real(kind=8)"] * 2] * len(AUTOMATIC)


def test_a_loop_over_an_automatic_array_on_the_stack_names_it(run):
    line = next(n for n, text in enumerate(LINES, 1) if "walked(j, i) =" in text)
    stores = run(ON_STACK).memprof.samples("--where", f"srcline={SOURCE}:{line}")
    assert {sample["data_path"] for sample in stores} == {"walked(:,:)"}


@pytest.mark.parametrize("flags", [PLAIN, OPTIMISED])
def test_a_heap_array_is_held_by_its_own_name(run, flags):
    numbers = {number for number in WANTED if len(WANTED[number]) == 3}
    numbers -= AUTOMATIC if flags == PLAIN else set()
    holders = {number: run(flags).touches[number]["holder"] for number in numbers}
    assert holders == {number: WANTED[number][2] for number in numbers}


def test_members_are_written_without_subscripts(run):
    assert run(PLAIN).touches[line_with("%corners(")]["member"] == "corners(:,:)%mass"


@pytest.mark.parametrize("flags", [PLAIN, OPTIMISED])
def test_procedures_are_unmangled(run, flags):
    touches = run(flags).touches
    symbols = {
        "TOUCH(kept": "static_arrays",
        "TOUCH(spare": "others::prepare",
        "TOUCH(blank": "in_common",
        "TOUCH(mixed": "polymorphic",
        "TOUCH(halo(8": "arrays",
    }
    assert {text: touches[line_with(text)]["symbol"] for text in symbols} == symbols
    local = touches[line_with("TOUCH(fixed")]
    assert (local["variable"], local["data_function"]) == ("fixed", "on_stack")


def layout_of(run, name):
    return json.loads(run(PLAIN).memprof.run("layout", "--json", name).stdout)["members"]


def test_layout_charges_the_components_of_a_derived_type(run):
    members = layout_of(run, "patch")
    assert [(m["member"], m["member_offset"], m["member_type"], m["samples"]) for m in members] == [
        ("id", 0, "integer(kind=4)", 0),
        ("flux", 4, "real(kind=4) (0:2,-1:1)", 1),
        ("label", 40, "character(len=7)", 0),
        ("corners", 48, "cell (2,2)", 0),
        ("corners(:,:)%mass", 48, "real(kind=8)", 1),
        ("corners(:,:)%heat", 56, "real(kind=8)", 0),
        ("last", 112, "real(kind=8) (1)", 1),
    ]


def test_layout_gives_a_descriptor_its_size(run):
    assert [(m["member"], m["size"], m["member_type"]) for m in layout_of(run, "tile")][1:] == [
        ("density", 88, "real(kind=8), allocatable (:,:)"),
        ("speed", 64, "real(kind=4), pointer (:)"),
        ("flag", 2, "integer(kind=2)"),
    ]


def marked_loads(image, procedure):
    """The instructions of its marked line that read a real from an array."""
    lines = (PROGRAMS / LOOPS).read_text().split("\n")
    loads = [
        at
        for at, text in image.instructions(f"__loops_MOD_{procedure}")
        if re.search(r"\((?!%rip|%rsp|%rbp\))[^)]*\),%xmm", text)
    ]
    places = tool("addr2line", "-e", image.path, *(hex(at - image.bias) for at in loads))
    numbers = map(int, re.findall(r":(\d+)", places))
    return [at for at, number in zip(loads, numbers) if "! misses" in lines[number - 1]]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_walk_along_rows_gets_advice_in_fortrans_words(memprof, build, level):
    swap = r"walks .* by rows, .*: swap the loops at .*runs over the first subscript"
    advised = dict.fromkeys(["fixed_rows", "explicit_rows", "assumed_rows", "allocated_rows"], swap)
    advised["turn"] = r"walks .* by rows, .* another array by columns: tile .*"
    image = Image(build(LOOPS, "gfortran", f"-g {level}"))
    recording = Recording(timer_event())
    image.map_into(recording)
    recording.mapping("//anon", DATA, 1 << 30, DATA, READ | WRITE)
    for procedure in [*advised, "assumed_columns"]:
        assert marked_loads(image, procedure), procedure
        for ip in marked_loads(image, procedure):
            recording.timer_samples(20, ip, DATA)
            recording.estimate(ip, **COLUMNS)
    recording.ladder().save(memprof)
    found = {advice["symbol"]: advice["text"] for advice in memprof.report()["advice"]}
    assert set(found) == set(advised)
    assert all(re.fullmatch(advised[name], text) for name, text in found.items()), found
