"""layout: members against pahole, heat against the report, and advice against known loops."""

import json
import re
import subprocess

import pytest
from conftest import Memprof, require, values
from elf_image import Image
from perf_data import RAM_HIT, STORE_L1_MISS, Event, Recording

PAHOLE_MEMBER = re.compile(
    r"^\t[^\t/].*?(\w+)(?:\)\(.*\))?[][\d]*(?::\d+)?(?: __attr.*)?; +/\*(.*)\*/"
)


def layout(memprof, *arguments):
    return json.loads(memprof.run("layout", "--json", *arguments).stdout)


def by_member(document, *fields):
    return {row["member"]: tuple(row[name] for name in fields) for row in document["members"]}


def pahole(program, name):
    """Each direct, named member's first bit and bits."""
    require("pahole")
    text = subprocess.run(["pahole", "-C", name, program], capture_output=True, text=True).stdout
    members = {}
    for found in filter(None, map(PAHOLE_MEMBER.match, text.splitlines())):
        offset, *bit, size = map(int, re.findall(r"\d+", found[2]))
        width = re.search(r":(\d+);", found[0])
        members[found[1]] = (8 * offset + sum(bit), int(width[1]) if width else 8 * size)
    assert members, text
    return members


def assert_as_pahole(memprof, program, name):
    rows = layout(memprof, name)["members"]
    found = {
        row["member"]: (
            8 * row["member_offset"] + (row["bit_offset"] or 0),
            row["bit_size"] or 8 * row["size"],
        )
        for row in rows
        if row["depth"] == 0 and row["role"] == "member" and row["member"][0] not in "(_"
    }
    assert found == pahole(program, name)


def recorded(factory, program, *options):
    memprof = Memprof(factory.mktemp("layout"))
    memprof.record(*options, program)
    memprof.program = program
    return memprof


@pytest.fixture(scope="module", params=["gcc -gdwarf-5", "clang -gdwarf-4"])
def shapes(request, build, tmp_path_factory):
    compiler, debug = request.param.split()
    other = build("layout_shapes.c", compiler, f"-O1 {debug} -c -DOTHER_UNIT")
    program = build("layout_shapes.c", compiler, f"-O1 {debug} {other}")
    return recorded(tmp_path_factory, program, "--source", "faults")


def test_members_are_where_pahole_has_them(shapes):
    for name in "nest", "flags", "number", "wire", "apart", "message", "point":
        assert_as_pahole(shapes, shapes.program, name)


def test_a_type_without_samples_has_its_holes_and_padding(shapes):
    document = layout(shapes, "holes_t")
    assert values(document["types"], "type", "size", "cost", "advice") == [("holes_t", 24, 0, [])]
    holes = values(document["holes"], "role", "member_offset", "size")
    assert holes == [("hole", 1, 7), ("padding", 20, 4)]
    assert "no samples" in shapes.run("layout", "struct", "holes_t").stdout


def test_nested_members_have_the_reports_names_and_costs(shapes):
    document = layout(shapes, "nest")
    members = by_member(document, "member_offset", "cacheline_index", "loads", "stores")
    assert members["trail[].y"] == (56, 0, 1, 0)
    assert members["number.whole|real"] == (24, 0, 0, 1)
    assert members["high"] == (42, 0, 0, 0) and members["last"] == (216, 3, 0, 0)
    reported = values(shapes.rows("member", "--where", "type=struct nest"), "member", "cost")
    assert {m: cost for m, cost in values(document["members"], "member", "cost") if cost} == dict(
        reported
    )
    assert by_member(document, "cost", "total_cost")["trail"] == (0, 1)


def test_bit_fields_of_one_byte_and_a_flexible_array(shapes):
    flags = by_member(layout(shapes, "flags"), "samples")
    assert [name.split("|")[:2] for name in flags if flags[name] == (1,)] == [["ready", "level"]]
    assert by_member(layout(shapes, "message"), "size", "stores")["text"] == (0, 1)


@pytest.mark.parametrize("name", ["point", "struct point", "point_t"])
def test_spellings_units_and_enclosing_types_count_for_one_type(shapes, name):
    assert by_member(layout(shapes, name), "loads", "stores") == {"x": (0, 1), "y": (1, 1)}


def test_two_types_of_one_name_are_listed_and_can_be_chosen(shapes):
    refusal = shapes.run("layout", "node", status=1).stderr
    assert "{key, next}" in refusal and "{weight, left, right}" in refusal
    sizes = [layout(shapes, "node", "--nth", n)["types"][0]["size"] for n in (1, 2)]
    assert sorted(sizes) == [16, 24]
    shapes.run("layout", "node", "--nth", 3, status=1)
    assert layout(shapes, "node", "--symbols", "set_weight")["types"][0]["size"] == 24
    nodes = [t for t in layout(shapes, "--top", 99)["types"] if t["type"] == "struct node"]
    assert len({node["type_id"] for node in nodes}) == 2


def test_unknown_names_and_scalars_are_refused(shapes):
    for name in "nonesuch", "long":
        assert f"'{name}'" in shapes.run("layout", name, status=1).stderr


def test_merged_recordings_and_json_lines(shapes):
    lines = shapes.run("layout", "point", "--jsonl", "-t", "store", *["-i", "memprof.data"] * 2)
    rows = [json.loads(line) for line in lines.stdout.splitlines()]
    assert values(rows, "member", "samples") == [("x", 2), ("y", 2)]


def test_text_marks_holes_and_lines_and_warns_of_what_samples_cannot_show(shapes):
    text = shapes.run("layout", "apart").stdout
    assert re.search(r"4 +60 +\(hole\)\n# ---- cache line 1 starts at 64\n +64 +4 +int +tail", text)
    assert "cannot prove a member cold" in text and "Advice" not in text


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_classes(build, tmp_path_factory, compiler):
    program = build("layout_classes.cpp", compiler, "-O2 -g")
    memprof = recorded(tmp_path_factory, program)
    assert_as_pahole(memprof, program, "Item")
    item = layout(memprof, "shop::Item")
    places = by_member(item, "member_offset", "size", "role")
    assert places["shop::Empty"] == (0, 0, "base_class")
    assert places["shop::Entity"] == (0, 18, "base_class")
    assert places["_vptr"] == (0, 8, "member") and places["id"] == (8, 8, "member")
    assert set(item["types"][0]["order"][:3]) == {"price", "stock", "shelf"}
    assert sorted(item["types"][0]["hot"]) == ["price", "stock"]
    assert by_member(layout(memprof, "Product"), "member_offset")["name"] == (24,)
    assert not layout(memprof, "Shared")["holes"]
    assert layout(memprof, "Box")["types"][0]["type"] == "shop::Box<double>"


def test_a_containers_node_stands_back_for_its_value(memprof, build):
    memprof.record("-F", "5000", build("layout_classes.cpp", "g++", "-O2 -g"), "list")
    assert memprof.run("report").stdout.endswith(" layout shop::Item\n")
    item = next(t for t in layout(memprof)["types"] if t["type"] == "shop::Item")
    assert set(item["order"][:3]) == {"price", "stock", "shelf"} and item["hot"] is None


@pytest.fixture(scope="module")
def accesses(build, tmp_path_factory):
    program = build("layout_accesses.cpp", "g++", "-O1 -g")
    return recorded(tmp_path_factory, program, "--source", "faults")


def test_a_vector_load_marks_the_members_that_it_spans(accesses):
    assert by_member(layout(accesses, "Particle"), "samples", "access_size", "accessed_with") == {
        "id": (0, None, None),
        "x": (20, 16, None),
        **dict.fromkeys("yzw", (0, None, "x")),
        "charge": (0, None, None),
    }
    text = accesses.run("layout", "Particle").stdout
    assert text.count("(with x)") == 3 and "16-byte load spans `x`, `y`, `z`, `w`;" in text


def test_a_row_for_several_members_of_a_union_follows_them(accesses):
    rows = values(layout(accesses, "Cell")["members"], "member", "depth", "accessed_with")
    assert rows[2:5] == [
        ("whole", 1, "whole|real"),
        ("real", 1, "whole|real"),
        ("whole|real", 1, None),
    ]
    assert [row[2] for row in rows[5:]] == [None] * 4


def test_an_access_that_straddles_two_lines_is_told(accesses):
    costs = by_member(layout(accesses, "Packet"), "cost", "straddling_cost")
    assert (costs["length"], costs["serial"]) == ((20, 20), (20, 0))
    text = accesses.run("layout", "Packet").stdout
    assert text.count("straddle") == 1 and "of `length` is in accesses that straddle" in text


def test_a_library_s_type_shows_the_cost_of_the_value_in_it(accesses):
    arguments = "--top", 9, "-S", "load_key,load_price"
    document = layout(accesses, *arguments)
    assert values(document["types"], "cost") == [(60,), (20,)]
    rows = by_member(document, "cost", "total_cost", "counted_in")
    assert (rows["first"], rows["second"]) == ((20, 20, None), (0, 60, "Offer"))
    assert re.search(r"second +75\.0%", accesses.run("layout", *arguments).stdout)
    assert len(layout(accesses, "--top", 9, "-S", "load_price")["types"]) == 1


def test_rust(build, tmp_path_factory):
    program = build("layout_fields.rs", "rustc", "-O -g")
    memprof = recorded(tmp_path_factory, program)
    assert_as_pahole(memprof, program, "Mixed")
    assert by_member(layout(memprof, "Shape"), "size")["Rectangle.width"] == (4,)
    body = layout(memprof, "Body")
    assert list(by_member(body)) == ["mass", "history", "speed"]
    assert body["types"][0]["hot"] == ["mass", "speed"]


@pytest.mark.parametrize("compiler, level", [("gcc", "-O2"), ("gcc", "-O0"), ("clang", "-O1")])
def test_advice(build, tmp_path_factory, compiler, level):
    program = build("layout_loops.c", compiler, f"{level} -g")
    memprof = recorded(tmp_path_factory, program, "-F", "10000")
    types = {t["type"].split()[-1]: t for t in layout(memprof, "--top", 99)["types"]}
    fat = types["fat"]
    assert "uses 24 of the 128 bytes" in fat["advice"][0]
    assert "`side` and `qty` are 184 bytes apart" in fat["advice"][0]
    assert fat["order"][:3] == fat["hot"] == ["price", "side", "qty"]
    assert (types["front"]["order"], types["front"]["hot"]) == (None, ["key", "value"])
    assert set(types["helped"]["hot"]) == {"key", "extra"}
    assert types["link"]["order"] == ["next", "weight", "between", "name"]
    assert types["link"]["hot"] is None
    assert types["scanned"]["order"] is None
    assert types["picked"]["order"] == ["first", "last", "between"]
    assert types["whole"]["advice"] == types["cached"]["advice"] == []
    # Unoptimised, these two loops spend too little of their time at the struct.
    if level != "-O0":
        assert "from 40 to 24 bytes" in types["gappy"]["advice"][1]
        assert types["straddler"]["advice"][1].startswith("Align the objects")


@pytest.mark.parametrize(
    "source, flags, name", [("mcol.c", "-O0", "elem_t"), ("guide_orders.c", "-O2 -DSPLIT", "order")]
)
def test_no_advice_where_nothing_is_to_gain(memprof, build, source, flags, name):
    memprof.record("-F", "10000", build(source, "gcc", f"{flags} -g"), 1000)
    (found,) = layout(memprof, name)["types"]
    assert found["samples"] > 16 and found["advice"] == []


def test_hardware_events_stay_apart_and_a_member_without_samples_stays_hot(memprof, build):
    mcol = Image(build("mcol.c", "gcc", "-O2 -g"))
    recording = Recording(Event(), Event("cpu/mem-stores/P", 0x82D0))
    mcol.map_into(recording)
    load = next(
        at for at, text in mcol.instructions("mat_column") if re.match(r"(add|movdq).*\(", text)
    )
    for i in range(100):
        recording.sample(
            0, ip=load, addr=mcol.address("aa") + 4096 * i, latency=3, data_src=RAM_HIT
        )
    recording.sample(1, ip=load, addr=mcol.address("aa") + 8, period=7, data_src=STORE_L1_MISS)
    recording.save(memprof)
    document = layout(memprof)
    assert values(document["types"], "type", "cost", "advice") == [
        ("elem_t", 300000, []),
        ("elem_t", 7, []),
    ]
    assert values(document["members"], "member", "loads", "stores", "used")[:2] == [
        ("real", 100, 0, True),
        ("img", 0, 0, True),
    ]
