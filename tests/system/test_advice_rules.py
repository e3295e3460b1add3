"""Which loops get which advice, for misses that the tests make up."""

import functools
import json
import re

import pytest
from conftest import PROGRAMS, needs_x86_64, tool, values
from elf_image import Image
from estimated_profile import COLUMNS, FAR, NEAR
from perf_data import L1_HIT, RAM_HIT, READ, WRITE, Event, Recording, timer_event

pytestmark = needs_x86_64

SOURCE = "advice_shapes.c"
LINES = (PROGRAMS / SOURCE).read_text().split("\n")
DATA = 0x7F0000000000
SAMPLES = 20
STRUCTS = dict(COLUMNS, stride=256)
SCATTERED = dict(FAR, pattern="random")
OVERLAPPING = dict(SCATTERED, latency=20)
SHAPES = {
    "fixed_columns": (COLUMNS, "loop_order"),
    "columns": (COLUMNS, "loop_order"),
    "columns_by_pointers": (OVERLAPPING, "loop_order"),
    "planes": (COLUMNS, "loop_order"),
    "product": (COLUMNS, "loop_order"),
    "transpose": (COLUMNS, "blocking"),
    "fixed_transpose": (COLUMNS, "blocking"),
    "tiles": (COLUMNS, None),
    "one_tile": (COLUMNS, None),
    "window": (COLUMNS, None),
    "strides": (COLUMNS, None),
    "sieve": (COLUMNS, None),
    "unrolled_rows": (dict(COLUMNS, stride=64), None),
    "masses": (STRUCTS, "split_struct"),
    "parts_then_total": (STRUCTS, "split_struct"),
    "probe_then_total": (OVERLAPPING, "split_struct"),
    "system_structs": (STRUCTS, None),
    "list": (FAR, "contiguous_nodes"),
    "tree": (FAR, None),
    "chain": (FAR, None),
    "gather": (SCATTERED, "prefetch"),
    "prefetched": (SCATTERED, None),
    "hops": (FAR, None),
    "bisect": (SCATTERED, None),
}


@functools.cache
def marked_accesses(image, function):
    """The instructions of its marked line that access the data, and not a local or `sum`."""
    accesses = [
        at
        for at, text in image.instructions(function)
        if re.search(r"\((?!%rip|%rsp|%rbp\))", text) and not re.search("lea|nop", text)
    ]
    places = tool("addr2line", "-e", image.path, *(hex(at - image.bias) for at in accesses))
    lines = map(int, re.findall(r":(\d+|\?)", places.replace(":?", ":0")))
    return [at for at, line in zip(accesses, lines) if "/* misses */" in LINES[line - 1]]


class Misses(Recording):
    def __init__(self, image, *events):
        super().__init__(*events or [timer_event()])
        self.image = image
        image.map_into(self)
        self.mapping("//anon", DATA, 1 << 30, DATA, READ | WRITE)

    def add_loop(self, function, estimate, samples=SAMPLES):
        accesses = marked_accesses(self.image, function)
        assert accesses, function
        for ip in accesses:
            self.timer_samples(samples, ip, DATA)
            self.estimate(ip, **estimate)
        return self.ladder()


@pytest.fixture(scope="module", params=["gcc -O0", "gcc -O2", "clang -O0", "clang -O2"])
def each_build(request, build):
    compiler, level = request.param.split()
    return Image(build(SOURCE, compiler, f"{level} -gdwarf-4"))


@pytest.fixture(scope="module")
def shapes(build):
    return Image(build(SOURCE, "gcc", "-O2 -gdwarf-4"))


def kinds(memprof, *options):
    return [advice["kind"] for advice in memprof.report(*options)["advice"]]


def line_of(function, text):
    start = next(i for i, line in enumerate(LINES) if f" {function}(" in line)
    return f"{SOURCE}:{next(i for i, line in enumerate(LINES) if i > start and text in line) + 1}"


def test_each_shape_of_loop_gets_its_advice(memprof, each_build):
    recording = Misses(each_build)
    for function, (estimate, _) in SHAPES.items():
        recording.add_loop(function, estimate)
    recording.save(memprof)
    found = {function: kinds(memprof, "--symbols", function) for function in SHAPES}
    assert found == {function: [kind] if kind else [] for function, (_, kind) in SHAPES.items()}


def test_the_advice_names_the_loops_to_swap(memprof, each_build):
    Misses(each_build).add_loop("product", COLUMNS).save(memprof)
    (advice,) = memprof.report()["advice"]
    assert (advice["symbol"], advice["srcline"]) == ("product", line_of("product", "misses"))
    loops = f"{line_of('product', 'j++')} and {line_of('product', 'k++')}"
    assert advice["text"].endswith(f": swap the loops at {loops}")


def test_an_unrolled_loop_has_the_step_of_its_source(memprof, each_build):
    Misses(each_build).add_loop("planes", COLUMNS).save(memprof)
    assert "720,000 bytes a step" in memprof.report()["advice"][0]["text"]


def test_a_member_used_after_the_inner_loop_stays_hot_in_both_commands(memprof, each_build):
    for function, first in ("parts_then_total", "parts"), ("probe_then_total", "mass"):
        Misses(each_build).add_loop(function, SHAPES[function][0]).save(memprof)
        (body,) = json.loads(memprof.run("layout", "--json").stdout)["types"]
        assert body["hot"] == [first, "total"]
        (advice,) = memprof.report()["advice"]
        assert f"keep `{first}`, `total` in" in advice["text"]


def test_a_fill_that_rereads_one_object_does_not_prevent_a_split(memprof, shapes):
    recording = Misses(shapes).add_loop("masses", STRUCTS)
    recording.add_loop("fill", dict(NEAR, pattern="fixed"), samples=2).save(memprof)
    assert ": keep `mass` in" in memprof.report()["advice"][0]["text"]


def test_nothing_is_advised_for_data_in_the_cache(memprof, shapes):
    advised = {name: estimate for name, (estimate, kind) in SHAPES.items() if kind}
    recording = Misses(shapes)
    for function, estimate in advised.items():
        recording.add_loop(function, dict(estimate, latency=1, footprint=NEAR["footprint"]))
    recording.save(memprof)
    assert kinds(memprof) == []
    types = json.loads(memprof.run("layout", "--json", "--top", 9).stdout)["types"]
    assert types and not any(found["advice"] for found in types)


def test_layout_cites_the_loop_that_misses_and_shows_its_members_figures(memprof, shapes):
    recording = Misses(shapes).add_loop("masses", STRUCTS)
    recording.add_loop("probe_then_total", NEAR, samples=5 * SAMPLES).save(memprof)
    (body,) = json.loads(memprof.run("layout", "--json").stdout)["types"]
    assert body["advice"][0].startswith("The loop in masses ")
    options = "--symbols", "masses"
    members = json.loads(memprof.run("layout", "--json", *options).stdout)["members"]
    assert values(members[:2], "member", "mean_latency", "main_level", "main_pattern") == [
        ("mass", 20, "RAM hit", "strided"),
        ("parts", None, None, None),
    ]
    assert re.search(r" mass .* 20 ns +RAM +strided\n", memprof.run("layout", *options).stdout)


@pytest.mark.parametrize(
    "page, footprint, expected",
    [
        (4096, 1 << 30, ["huge_pages"]),
        (2 << 20, 1 << 30, []),
        (0, 1 << 30, []),
        (4096, 2**25, []),
    ],
)
def test_huge_pages_are_for_a_large_footprint_on_small_ones(
    memprof, shapes, page, footprint, expected
):
    event = timer_event()
    event.fields += " data_page_size"
    recording = Misses(shapes, event)
    (ip,) = marked_accesses(shapes, "hops")
    recording.timer_samples(SAMPLES, ip, shapes.address("grid"), data_page_size=page)
    recording.estimate(ip, **dict(FAR, footprint=footprint))
    recording.ladder().save(memprof)
    assert kinds(memprof) == expected


@pytest.mark.parametrize("latency", [20, 5000])
def test_no_prefetch_for_misses_that_overlap_nor_for_page_faults(memprof, shapes, latency):
    Misses(shapes).add_loop("gather", dict(SCATTERED, latency=latency)).save(memprof)
    assert kinds(memprof) == []


def test_text_has_the_costliest_three_and_json_all_that_matter(memprof, shapes):
    recording = Misses(shapes)
    samples = {"list": 100, "gather": 400, "columns": 300, "transpose": 200, "product": 20}
    for function, count in samples.items():
        recording.add_loop(function, SHAPES[function][0], count)
    recording.save(memprof)
    ranked = ["gather", "columns", "transpose", "list"]
    shares = [(name, pytest.approx(samples[name] / 1020)) for name in ranked]
    assert values(memprof.report()["advice"], "symbol", "share") == shares
    assert re.findall(r"^# Advice: (\w+)", memprof.run("report").stdout, re.M) == ranked[:3]
    assert "advice" not in memprof.report("--sort", "symbol")


@pytest.mark.parametrize("level, expected", [(RAM_HIT, True), (L1_HIT, False)])
def test_hardware_s_levels_decide_where_there_are_no_estimates(memprof, shapes, level, expected):
    recording = Misses(shapes, Event())
    for function in "fixed_columns", "masses":
        for i in range(SAMPLES):
            ip = marked_accesses(shapes, function)[0]
            recording.sample(ip=ip, addr=DATA + (i << 20), latency=200, data_src=level)
    recording.save(memprof)
    assert kinds(memprof) == (["loop_order", "split_struct"] if expected else [])


@pytest.mark.parametrize("step, is_advised", [(1 << 20, True), (256, False)])
def test_with_no_levels_only_layout_advises_and_says_so(memprof, shapes, step, is_advised):
    recording = Misses(shapes)
    for i in range(SAMPLES):
        recording.timer_samples(1, marked_accesses(shapes, "masses")[0], DATA + i * step)
    recording.save(memprof)
    assert kinds(memprof) == []
    text = " ".join(memprof.run("layout").stdout.split())
    assert ("Split hot from cold" in text) == ("that it misses is presumed" in text) == is_advised


def test_a_program_that_the_system_installed_gets_none(memprof, shapes):
    root = memprof.directory / "root"
    (root / "usr/bin").mkdir(parents=True)
    (root / "home").mkdir()
    for folder, expected in ("usr/bin", []), ("home", ["loop_order", "split_struct"]):
        (root / folder / "shapes").symlink_to(shapes.path)
        recording = Misses(shapes)
        shapes.map_into(recording, path=f"/{folder}/shapes")
        recording.add_loop("columns", COLUMNS).add_loop("masses", STRUCTS).save(memprof)
        assert kinds(memprof, "--symfs", root) == expected
