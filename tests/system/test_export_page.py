"""The data in the exported page, and the limit on its size."""

import json
import os
import re
import shutil
from collections import Counter

from conftest import BUILD, needs_x86_64, tool, values
from elf_image import Image
from estimated_profile import FAR, NEAR, Profile
from export_support import (
    AWKWARD_SHOWN,
    MAPPED,
    crowd,
    loads_and_stores,
    save_awkward_names,
    shop,
    two_mappings_of_one_name,
    two_phases,
)
from perf_data import READ, WRITE, Recording, timer_event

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


def test_an_access_heats_all_its_bytes(memprof):
    recording = Recording(timer_event())
    recording.mapping("/table", MAPPED, 4096, protection=READ | WRITE)
    recording.timer_samples(1, 0x1000, MAPPED + 250, width=16)
    recording.save(memprof)
    [detail] = export(memprof)[1]["details"]
    sixteenths = {
        view: {place: cost * 16 / 10**6 for _, place, cost in cells(detail, view)}
        for view in ("offset", "stride")
    }
    assert sixteenths["offset"] == {248: 2, 252: 4, 256: 4, 260: 4, 264: 2}
    assert sixteenths["stride"] == {248: 2, 252: 4, 0: 4, 4: 4, 8: 2}


def test_the_histogram_has_the_report_s_buckets_and_levels(memprof, build):
    mcol = Image(build("mcol.c", "gcc", "-O0 -g"))
    Profile(mcol).access(4, 0, **NEAR).access(6, 0, **FAR).access(1, 1).ladder().save(memprof)
    data = export(memprof)[1]
    bins = data["details"][0]["latencies"]["rows"]
    assert values(bins, "from", "below", "unit", "level", "samples") == [
        (100, 200, "ns", "RAM hit", 6),
        (1, 2, "ns", "L1 hit", 4),
    ]
    assert not data["slowest"]["rows"]


@needs_x86_64
def test_the_page_says_what_the_report_says(memprof, build):
    shop(build).save(memprof)
    report, (_, data) = memprof.run("report"), export(memprof)
    [event] = data["events"]["rows"]
    notes = [f"# {row['text']}" for row in event["notes"]["rows"]]
    assert any("Cost by level" in note for note in notes)
    assert any("binary_missing" in note for note in notes)
    assert set(notes) <= set(report.stdout.split("\n"))
    warnings = "".join(f"memprof: warning: {row['text']}\n" for row in data["warnings"]["rows"])
    assert "/gone/program is missing" in warnings and warnings == report.stderr
    latencies = sorted((sample["latency"] for sample in memprof.samples()), reverse=True)
    assert [row["cycles"] for row in data["slowest"]["rows"]] == latencies[:20]


def quoted(memprof, *arguments):
    page, data = export(memprof, *arguments)
    uses = [use for detail in data["details"] for use in detail["uses"]["rows"]]
    texts = {use["source"] for use in uses} - {None}
    assert data["quoted_lines"] == len(texts) == len(set(re.findall(rb"sum \+= \w+", page)))
    return texts, {use["source_fault"] for use in uses} - {None}


@needs_x86_64
def test_only_the_costliest_lines_of_unchanged_source_are_quoted(memprof):
    lines = [f"sum += {i};" for i in range(1, 121)]
    source, program = memprof.directory / "long.c", memprof.directory / "long"
    source.write_text(
        "\n".join(["int sum; int main(void) {", *lines, '#line 1 "key"', "sum -= 1; }"])
    )
    (memprof.directory / "key").write_text("a secret\n")
    tool("gcc", "-g", source, "-o", program, cwd=memprof.directory)
    image, recording = Image(program), Recording()
    image.map_into(recording)
    loads = [at for at, text in image.instructions("main") if "(%rip),%eax" in text]
    for i, ip in enumerate(loads):
        recording.sample(ip=ip, addr=image.address("sum"), latency=1 + i)
    recording.save(memprof)
    assert quoted(memprof) == (set(lines[20:]), set())
    assert "quotes 100 lines" in memprof.run("export", "-o", "page.html").stderr
    assert quoted(memprof, "--no-source") == (set(), set())
    (memprof.directory / "copy").mkdir()
    shutil.copy2(source, memprof.directory / "copy")
    os.utime(source, (2**32, 2**32))
    assert quoted(memprof) == (set(), {"changed"})
    source.unlink()
    assert quoted(memprof) == (set(), {"missing"})
    assert quoted(memprof, "--source-dir", "copy") == (set(lines[20:]), set())
    assert (
        "cannot use" in memprof.run("export", "--source-dir", "no", "-o", "a.html", status=1).stderr
    )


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
    """A tenth of them, merged ten times."""
    # After the second, a copy takes no path that is new to a sanitizer.
    copies = 10 if "MEMPROF_SANITIZE:STRING=\n" in (BUILD / "CMakeCache.txt").read_text() else 2
    recording = crowd(20_000, 100_000)
    page, data = export(memprof, *["-i", recording.save(memprof)] * copies)
    assert 3 * MB < len(page) < 5 * MB
    objects, [event] = data["objects"], data["events"]["rows"]
    assert event["cost"] == copies * 100_000 * 1000 * 100
    assert objects["total"] > len(objects["rows"]) > len(data["details"]) >= 50
    for listed, detail in zip(objects["rows"], data["details"]):
        assert sum(cost for _, _, cost in cells(detail, "offset")) == listed["cost"]
    assert data["details"][0]["callees"]["total"] > len(data["details"][0]["callees"]["rows"]) > 10
