"""Recordings are compressed by default, and damage to one costs only the part that it hits."""

import random
import re

import pytest
from conftest import Memprof

FAULTS = ("--source", "faults", "--no-heap", "--no-bursts")
PAGES = 30000
LEAST_BYTES_FOR_THREAD = 256 << 10


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, build):
    memprof = Memprof(tmp_path_factory.mktemp("compression"))
    memprof.record(*FAULTS, "--call-graph=fp", build("touch_pages.c"), PAGES)
    return memprof, (memprof.directory / "memprof.data").read_bytes()


def read(memprof, name):
    done = memprof.run("script", "-i", name, "-G", "-F", "time,addr")
    return done.stdout.splitlines(), done.stderr


def test_a_long_recording_is_small_and_reads_as_through_a_pipe(recorded):
    memprof, data = recorded
    samples = read(memprof, "memprof.data")[0]
    assert LEAST_BYTES_FOR_THREAD < len(data) < 100 * len(samples)
    piped = memprof.run("script", "-i", "-", "-G", "-F", "time,addr", input=data, text=False)
    assert piped.stdout.decode().splitlines() == samples


@pytest.mark.parametrize("size", [1, 5000])
def test_the_samples_after_damage_are_kept(recorded, size):
    memprof, data = recorded
    at = len(data) // 2
    noise = bytes(
        byte ^ random.Random(i).randrange(1, 256) for i, byte in enumerate(data[at:][:size])
    )
    (memprof.directory / "damaged.data").write_bytes(data[:at] + noise + data[at:][size:])
    whole, (samples, warning) = read(memprof, "memprof.data")[0], read(memprof, "damaged.data")
    assert set(samples) <= set(whole) and samples[-1] == whole[-1]
    assert len(samples) > 0.9 * len(whole)
    assert abs(int(re.search(r"corrupt at byte (\d+)", warning)[1]) - at) < 65536
