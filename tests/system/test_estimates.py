"""Latency, level and pattern in the reading commands, from estimates that the tests write out."""

import pytest
from conftest import values
from elf_image import Image
from perf_data import RAM_HIT, Event, Recording, timer_event

MS = 10**6
ESTIMATED = "latency latency_unit latency_method pattern stride footprint".split()
SUMMED = "accesses mean_latency latency_unit".split()


class Profile(Recording):
    """Timer samples of a millisecond each, at the instructions of mcol's loop."""

    def __init__(self, image, *events):
        super().__init__(*events or [timer_event()])
        image.map_into(self)
        self.code, self.aa = image.address("mat_column"), image.address("aa")

    def access(self, samples, offset, **estimate):
        """Adds samples at an offset into the function. The estimate is for just these."""
        first = self.time
        self.timer_samples(samples, self.code + offset, self.aa)
        if estimate:
            self.estimate(self.code + offset, time=(first + 1, self.time), **estimate)
        return self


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
    assert values(rows, "latency", "samples") == [(2, 9), (100, 3), (5, 2), (0, 1)]
    lines = memprof.run("report", "-F", "latency").stdout.splitlines()
    shown = [line.strip() for line in lines if not line.startswith("#")]
    assert shown == ["2-5 ns", "100-200 ns", "5-10 ns", "0-1 ns"]
    assert memprof.run("report", "-F", "latency", "-x,").stdout.split()[1:3] == ["2", "100"]
