"""Latency, level and pattern in the reading commands, from estimates that the tests write out."""

import json
import re

import pytest
from conftest import values
from elf_image import Image
from estimated_profile import COLUMNS, FAR, MIDDLE, NEAR, OPEN, Profile
from perf_data import L1_HIT, RAM_HIT, SOURCES_ENTRY, Event

MS = 10**6
ESTIMATED = "latency latency_unit latency_method pattern stride footprint".split()
SUMMED = "accesses mean_latency latency_unit".split()


@pytest.fixture
def mcol(build):
    return Image(build("mcol.c", "gcc", "-O0 -g"))


@pytest.fixture
def profile(mcol):
    return Profile(mcol)


def test_a_level_needs_the_machine_s_ladder(memprof, profile):
    for latency, footprint in (1.3, 16 << 10), (5, 256 << 10), (60, 8 << 20), (150, 1 << 30):
        profile.access(1, 0, latency=latency, pattern="chase", footprint=footprint)
    profile.save(memprof)
    assert values(memprof.samples(), "level", "level_method") == [(None, None)] * 4
    profile.ladder().save(memprof)
    assert values(memprof.samples(), "level", "level_method") == [
        (f"{level} hit", "estimated") for level in ("L1", "L2", "L3 or RAM", "RAM")
    ]


def test_a_sample_has_the_figures_of_its_estimate(memprof, profile):
    profile.access(1, 0, latency=1.5, pattern="strided", stride=-4096, footprint=10**6)
    profile.access(1, 0, latency=150, pattern="chase", method="ratio")
    profile.access(1, 0, pattern="fixed").access(1, 0).save(memprof)
    assert values(memprof.samples(), *ESTIMATED) == [
        (1.5, "ns", "progress", "strided", -4096, 10**6),
        (150, "ns", "ratio", "chase", None, None),
        (None, None, None, "fixed", None, None),
        (None,) * 6,
    ]
    text = memprof.run("script", "-F", "latency,stride,footprint").stdout
    assert text.splitlines()[0] == "1.5 ns -4096 1.00 MB"


def test_hardware_keeps_its_own_latency_and_level_and_gains_a_pattern(memprof, mcol):
    profile = Profile(mcol, Event(), Event("cpu/mem-stores/P", 0x82D0))
    profile.sample(0, ip=profile.code, addr=profile.aa, latency=300, data_src=RAM_HIT)
    profile.sample(1, ip=profile.code, addr=profile.aa, data_src=0)
    profile.estimate(profile.code, 1.5, "sequential", 8, 4096)
    profile.save(memprof)
    assert values(memprof.samples(), *ESTIMATED, "level", "level_method") == [
        (300, "cycles", "hardware", "sequential", 8, 4096, "RAM hit", "hardware"),
        (None, None, None, "sequential", 8, 4096, None, None),
    ]
    assert '"latency":300,' in memprof.run("script", "--json").stdout
    assert values(memprof.report()["rows"], *SUMMED, "main_pattern") == [
        (None, 300, "cycles", "sequential"),
        (None, None, None, "sequential"),
    ]


@pytest.mark.parametrize("options", [(), ("--cost", "weight")])
def test_mean_latency_is_time_divided_by_accesses(memprof, profile, options):
    profile.access(3, 0, latency=100).access(1, 4, latency=2)
    profile.timer_samples(20, profile.code + 8)
    profile.save(memprof)
    accesses = 3 * MS // 100 + MS // 2
    assert values(memprof.rows("symbol", *options), *SUMMED) == [
        (accesses, pytest.approx(4 * MS / accesses), "ns")
    ]


@pytest.mark.parametrize("unknown, expected", [(2, (MS, 10, "ns")), (3, (None, None, None))])
def test_accesses_need_a_latency_for_most_of_the_time(memprof, profile, unknown, expected):
    profile.access(8, 0, latency=10).access(unknown, 4).save(memprof)
    assert values(memprof.report()["rows"], *SUMMED) == [expected]


@pytest.mark.parametrize(
    "others, expected",
    [
        ({"pattern": "random", "footprint": 64}, ("strided", 256, 8192)),
        ({"pattern": "strided", "stride": 512, "samples": 4}, ("strided", None, None)),
        ({"samples": 5}, (None, None, None)),
    ],
)
def test_a_row_has_the_pattern_of_most_of_its_cost(memprof, profile, others, expected):
    profile.access(4, 0, pattern="strided", stride=256, footprint=8192)
    profile.access(**{"samples": 3, "offset": 4, **others}).save(memprof)
    assert values(memprof.report()["rows"], "main_pattern", "stride", "footprint") == [expected]


def test_latencies_are_grouped_in_buckets(memprof, profile):
    for samples, latency in (5, 2), (4, 4.9), (3, 150), (2, 5), (1, 0.4):
        profile.access(samples, 0, latency=latency)
    profile.save(memprof)
    rows = memprof.rows("symbol,data_symbol,latency")
    assert values(rows, "latency", "samples") == [(2, 9), (100, 3), (5, 2), (0.2, 1)]
    lines = memprof.run("report", "-F", "latency").stdout.splitlines()
    shown = [line.strip() for line in lines if not line.startswith("#")]
    assert shown == ["2-5 ns", "100-200 ns", "5-10 ns", "0.2-0.5 ns"]
    assert memprof.run("report", "-F", "latency", "-x,").stdout.split()[1:3] == ["2", "100"]


def table_of(text):
    return [re.split(r"  +", line.strip()) for line in text.splitlines() if line.startswith(" ")]


def test_the_default_report_shows_how_a_row_behaves(memprof, profile):
    profile.access(9, 0, **COLUMNS).access(1, 4).timer_samples(10, profile.code + 8)
    profile.ladder().save(memprof)
    text = memprof.run("report").stdout
    assert "Cost is time at the access. Latency is estimated for 90.0% of it.\n" in text
    assert "# Cost by level (estimated): RAM hit 45.0%\n" in text
    assert re.search(r" 10.0 ms +aa.*\n.* mat_column +real +20 ns +RAM +strided +48000 +10\n", text)
    assert values(memprof.report()["events"], "latency_share") == [(0.9,)]


def test_a_recording_with_no_estimates_says_how_to_get_them(memprof, profile):
    profile.access(3, 0).save(memprof)
    assert "No latency was measured" in memprof.run("report").stdout
    text = memprof.run("report", "--where", "level=RAM").stdout
    assert "The field level is null in every sample" in text
    assert "is null" not in memprof.run("report", "--where", "level!=RAM").stdout


def test_phases_are_kept_apart(memprof, profile):
    profile.access(4, 0, **NEAR).access(6, 0, **FAR).ladder().save(memprof)
    assert values(memprof.report()["rows"], "mixed") == [(True,)]
    total, row, *phases = table_of(memprof.run("report").stdout)
    assert total[:3] == ["100.0%", "10.0 ms", "aa"]
    assert row == ["100.0%", "└", "mat_column", "real", "mixed", "10"]
    assert phases == [
        ["60.0%", "(of that)", "125 ns", "RAM", "chase", "6"],
        ["40.0%", "(of that)", "1.2 ns", "L1", "chase", "4"],
    ]
    row, *phases = table_of(memprof.run("annotate").stdout)[:3]
    assert row[:4] == ["100.0%", "10.0 ms", "3.25 M", "mixed"]
    assert [phase[:3] for phase in phases] == [
        ["60.0%", "6.00 ms", "48000"],
        ["40.0%", "4.00 ms", "3.20 M"],
    ]


def test_close_latencies_are_one_behaviour(memprof, profile):
    profile.access(4, 0, **OPEN).access(4, 4, **FAR).ladder().save(memprof)
    assert values(memprof.report()["rows"], "mixed") == [(False,)]
    _, row = table_of(memprof.run("report").stdout)
    assert row[4:7] == ["81 ns", "L3 or RAM", "chase"]


@pytest.mark.parametrize(
    "condition, kept",
    [
        ("level=RAM", [60, 125]),
        ("level=*ram*", [60, 125]),
        ("level=RAM hit", [125]),
        ("level=L3 miss", [60, 125]),
        ("level=L1 miss", [5, 60, 125]),
        ("level=L3", [60]),
        ("level!=L1", [5, 60, 125, None]),
        ("pattern=null", [None]),
        ("latency>=60", [60, 125]),
        ("latency>60 ns", [125]),
        ("latency <= 1.25", [1.25]),
        ("latency>0cycles", []),
        ("latency=100", [125]),
        ("latency=5-10 ns", [5]),
        ("latency=1-2,100-200", [1.25, 125]),
        ("footprint<1e6", [1.25, 5]),
    ],
)
def test_filters(memprof, profile, condition, kept):
    for estimate in NEAR, MIDDLE, OPEN, FAR, {}:
        profile.access(1, 0, **estimate)
    profile.ladder().save(memprof)
    assert [sample["latency"] for sample in memprof.samples("--where", condition)] == kept


def test_comparisons_know_signs_and_cycles(memprof, mcol):
    profile = Profile(mcol, Event())
    for offset, latency, source in (0, 30, L1_HIT), (4, 300, RAM_HIT):
        profile.sample(ip=profile.code + offset, addr=profile.aa, latency=latency, data_src=source)
        profile.estimate(profile.code + offset, pattern="sequential", stride=4 * offset - 8)
    profile.save(memprof)
    for condition, kept in [
        ("stride<0", [30]),
        ("latency>30cycles", [300]),
        ("latency>30ns", []),
        ("latency=299", []),
        ("level=RAM", [300]),
        ("level=L1 miss", []),
    ]:
        assert [sample["latency"] for sample in memprof.samples("--where", condition)] == kept


@pytest.mark.parametrize("condition", ["latency>", "latency>=slow", "stride>8ns", "level>L2"])
def test_a_comparison_needs_numbers(memprof, profile, condition):
    profile.save(memprof)
    assert "number" in memprof.run("report", "--where", condition, status=2).stderr


def as_l3_miss(profile):
    profile.events[0].name = "l3-miss"
    profile.preamble[SOURCES_ENTRY] = profile.pack("II", 1, 1) + profile.string("timer")
    return profile


def test_the_timer_s_l3_misses_are_the_accesses_estimated_to_go_to_ram(memprof, profile):
    profile.access(4, 0, **FAR).access(1, 0, **OPEN).access(2, 4, **NEAR).access(1, 8)
    profile.timer_samples(2, profile.code + 12)
    profile.ladder().save(memprof, "all.data")
    as_l3_miss(profile).save(memprof)
    assert values(memprof.rows("level"), "event", "level", "samples") == [
        ("l3-miss", "RAM hit", 4),
        ("l3-miss", "L3 or RAM hit", 1),
    ]
    text = memprof.run("report").stdout
    assert text.startswith("# l3-miss: 5 samples")
    assert "Of 10.0 ms in all, 20.0% hit a cache and 10.0% has no level." in text
    assert "no event in common" in memprof.run("diff", "all.data", "perf.data", status=1).stderr


def test_annotate_gives_each_instruction_its_own_figures(memprof, profile):
    profile.access(4, 0, **COLUMNS).access(1, 1, **NEAR).ladder().save(memprof)
    rows = json.loads(memprof.run("annotate", "--json", "mat_column").stdout)["rows"]
    assert values(rows[:3], *SUMMED, "main_level", "main_pattern", "stride") == [
        (200000, 20, "ns", "RAM hit", "strided", 48000),
        (800000, 1.25, "ns", "L1 hit", "chase", None),
        (None,) * 6,
    ]
    first = table_of(memprof.run("annotate").stdout)[0]
    assert first[2:7] == ["200 k", "20 ns", "RAM", "strided", "48000"]


@pytest.mark.parametrize(
    "samples, latency, changes, cause",
    [
        (100, 20, ("same", "quicker"), "the same accesses, each 6 times quicker"),
        (150, 120, ("fewer", "same"), "4 times fewer accesses"),
        (300, 24, ("more", "quicker"), "2.5 times more accesses, each 5 times quicker"),
        (600, 48, (None, None), None),
        (5, 1, (None, "quicker"), "each access 120 times quicker"),
        (480, 100, ("same", "same"), None),
        (420, 84, ("same", None), None),
        (100, 0, (None, None), None),
    ],
)
def test_diff_tells_fewer_accesses_from_quicker_ones(
    memprof, mcol, samples, latency, changes, cause
):
    Profile(mcol).access(600, 0, latency=120, pattern="strided").save(memprof, "a")
    Profile(mcol).access(samples, 0, latency=latency, pattern="sequential").save(memprof, "b")
    for files in ["a", "b"], ["a", "a", "--", "b"]:
        found = json.loads(memprof.run("diff", "--json", *files).stdout)
        for table in found["rows"], found["totals"]:
            assert values(table, "accesses_change", "latency_change") == [changes]
            assert values(table, "accesses_a", "mean_latency_a", "cause") == [(5 * MS, 120, cause)]
    said = re.findall(r"\^ (.*): .*, strided to sequential", memprof.run("diff", "a", "b").stdout)
    assert said == ([cause] if cause else [])


def test_l3_miss_with_no_pmu_records_with_the_timer(memprof, build):
    said = memprof.run("rec", "-e", "l3-miss", build("mcol.c", "gcc", "-O0 -g"), 300).stderr
    assert "source timer" in said and "# Only accesses estimated to go to RAM are kept." in said
    [event] = memprof.report()["events"]
    assert (event["name"], event["source"], event["cost_unit"]) == ("l3-miss", "timer", "ns")
    assert event["samples"] < event["unfiltered_samples"]
    assert {sample["level"] for sample in memprof.samples()} <= {"RAM hit", "L3 or RAM hit"}


@pytest.mark.parametrize("width, last", [(120, "Samples"), (80, "Stride"), (72, "Pattern")])
def test_columns_give_way_to_names(memprof, profile, width, last):
    profile.access(4, 0, latency=10, pattern="strided", stride=64, footprint=8 << 20)
    profile.access(1, 4, pattern="sequential").timer_samples(4, profile.code + 8)
    profile.ladder().save(memprof)
    lines = memprof.run("report", env={"COLUMNS": str(width)}).stdout.splitlines()
    [heading] = [line for line in lines if re.match("#  +Overhead", line)]
    assert heading.endswith(last) and len(heading) <= width
    assert not any("…" in line for line in lines)
