"""The data in the exported page, and the limit on its size."""

import json
import re
import struct
from collections import Counter

from conftest import BUILD
from export_support import (
    AWKWARD_SHOWN,
    MAPPED,
    loads_and_stores,
    save_awkward_names,
    two_mappings_of_one_name,
    two_phases,
)
from perf_data import CONTEXT_USER, MEMORY_FIELDS, READ, USER, WRITE, Event, Recording

MB = 1_000_000


def export(memprof, *arguments):
    page = memprof.run("export", "--format", "html", *arguments, text=False).stdout
    data = re.search(r'<script id="profile"[^>]*>(.*?)</script>', page.decode(), re.S)[1]
    assert "<" not in data
    return page, json.loads(data)


def cells(detail, view):
    """The time, place and cost of each."""
    [chosen] = [each for each in detail["maps"]["rows"] if each["view"] == view]
    numbers = iter(chosen["cells"])
    return [
        (
            chosen["start_ns"] + column * chosen["column_ns"],
            int(chosen["start"], 16) + row * chosen["row_bytes"],
            cost,
        )
        for column, row, cost in zip(numbers, numbers, numbers)
    ]


def test_the_page_refers_to_no_other_file(memprof, build):
    loads_and_stores(build).save(memprof)
    page, _ = export(memprof)
    assert not re.search(rb"\b(src|href)=|url\(|@import|https?:", page)
    assert b"default-src 'none'" in page


def test_names_stay_inside_the_data(memprof):
    save_awkward_names(memprof)
    assert export(memprof)[1]["events"]["rows"][0]["name"] == AWKWARD_SHOWN


def test_phases_and_strides_survive_the_binning(memprof, build):
    two_phases(build).save(memprof)
    _, data = export(memprof)
    [aa], [detail] = data["objects"]["rows"], data["details"]
    assert (aa["data"], aa["size"], aa["cost"]) == ("aa", 3_200_000, 4000 * 10)
    for view in "timeline", "offset", "stride":
        assert sum(cost for _, _, cost in cells(detail, view)) == aa["cost"]
    sweep = [(time, place) for time, place, _ in cells(detail, "offset") if time < 1.9e9]
    assert sweep and all(abs(place - time * 1.6e-3) < 150_000 for time, place in sweep)
    assert {place for time, place, _ in cells(detail, "offset") if time > 2.1e9} == {0}
    late = {place for time, place, _ in cells(detail, "stride") if time > 2.1e9}
    assert late == {8, 72, 136, 200}


def test_a_real_sweep_rises(memprof, build):
    memprof.record("--source", "faults", "-c", 7, build("export_phases.c"))
    _, data = export(memprof, "--symbols", "move")
    assert data["objects"]["rows"][0]["type"] == "struct body"
    places = [place for _, place, _ in sorted(cells(data["details"][0], "offset"))]
    assert len(set(places)) >= 16 and places == sorted(places)


def test_addresses_tell_mappings_of_one_name_apart_within_one_memory(memprof):
    name = two_mappings_of_one_name().save(memprof)
    [detail] = export(memprof)[1]["details"]
    assert {place for _, place, _ in cells(detail, "offset")} == {0}
    assert {place for _, place, _ in cells(detail, "address")} == {MAPPED, MAPPED + 2**30}
    [merged] = export(memprof, "-i", name, "-i", name)[1]["details"]
    assert [each["view"] for each in merged["maps"]["rows"]] == ["timeline", "offset"]


def test_every_panel_adds_up_to_the_report(memprof, build):
    memprof.record("--source", "faults", "-c", 7, build("types_orders.c"))
    _, data = export(memprof, "--where", "alloc_site=?*")
    rows = memprof.rows("data,type,member", "--where", "alloc_site=?*")
    assert rows and len(data["details"]) == len({row["data"] for row in rows})
    for listed, detail in zip(data["objects"]["rows"], data["details"]):
        own = [row for row in rows if row["data"] == listed["data"]]
        members = Counter()
        for use in detail["uses"]["rows"]:
            members[use["type"], use["member"]] += use["cost"]
        assert members == {(row["type"], row["member"]): row["cost"] for row in own}
        for tree in detail["callers"]["rows"], detail["callees"]["rows"]:
            assert sum(node["cost"] for node in tree if node["parent"] is None) == listed["cost"]
            assert all(node["parent"] is None or node["parent"] < i for i, node in enumerate(tree))
        for layout in detail["layouts"]["rows"]:
            outer = [member for member in layout["members"]["rows"] if member["depth"] == 0]
            expected = sum(row["cost"] for row in own if row["type"] == layout["type"])
            assert sum(member["cost"] for member in outer) == expected
    assert any(detail["layouts"]["rows"] for detail in data["details"])


def test_a_million_samples_on_many_objects_and_stacks_stay_under_5_mb(memprof):
    """A tenth of them, merged ten times. Every other one is on the first 50 of 20,000 objects."""
    # After the second, a copy takes no path that is new to a sanitizer.
    copies = 10 if "MEMPROF_SANITIZE:STRING=\n" in (BUILD / "CMakeCache.txt").read_text() else 2
    recording = Recording(Event(fields=MEMORY_FIELDS + " callchain"))
    for i in range(200):
        recording.mapping(f"/{'<' * 150}{i}.so", (i + 1) << 20, 4096)
    for i in range(20_000):
        recording.mapping(f"/{'<' * 200}{i}", MAPPED + (i << 20), 1 << 19, protection=READ | WRITE)
    layout = struct.Struct("<QQIIQQQQ6QQQ")
    for i in range(100_000):
        scattered = i * 0x9E3779B97F4A7C15 % 2**61
        address = MAPPED + ((scattered >> 7) % (50 if i % 2 else 20_000) << 20) + (scattered >> 42)
        calls = [((scattered >> 8 * n) % 200 + 1 << 20) + 64 for n in range(4)]
        head = (100, calls[0], 4321, 4321, 2 * 10**9 + 1000 * i, address, 0, 1000)
        recording.add(9, layout.pack(*head, 5, CONTEXT_USER, *calls, 100, 0x142), USER)
    page, data = export(memprof, *["-i", recording.save(memprof)] * copies)
    assert 3 * MB < len(page) < 5 * MB
    objects, [event] = data["objects"], data["events"]["rows"]
    assert event["cost"] == copies * 100_000 * 1000 * 100
    assert objects["total"] > len(objects["rows"]) > len(data["details"]) >= 50
    for listed, detail in zip(objects["rows"], data["details"]):
        assert sum(cost for _, _, cost in cells(detail, "offset")) == listed["cost"]
    assert data["details"][0]["callees"]["total"] > len(data["details"][0]["callees"]["rows"]) > 10
