"""Spin-waits are told from slow accesses, and from work beside a stop flag."""

import re
from collections import Counter

import pytest
from conftest import needs_x86_64, values
from elf_image import Image
from perf_data import Recording, timer_event

pytestmark = needs_x86_64
EXCHANGES = {"waits_by_exchange", "waits_by_test_and_set", "waits_by_compare_exchange"}
JOINS = "waits_then_exchanges"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_only_the_loops_that_wait_are_labelled(memprof, build, compiler, level):
    memprof.record("-F", "5000", build("spin_waits.c", compiler, f"{level} -g"))
    waiting, others = Counter(), Counter()
    for row in memprof.rows("symbol,data,waiting,addr_method"):
        # Where two ways join, a guess may be the one that never ran, and is no part of the wait.
        if (row["symbol"], row["addr_method"], row["waiting"]) == (JOINS, "inferred", None):
            continue
        # Of a retry loop, only the exchange itself can show that it failed.
        if row["symbol"] not in EXCHANGES or row["data"] in ("lock", "taken"):
            (waiting if row["waiting"] == "spin" else others)[row["symbol"] or ""] += row["samples"]
    waits = {name for name in waiting + others if name.startswith("waits_")}
    assert len(waits) == 9 and set(waiting) == waits
    assert all(waiting[name] > 9 * others[name] for name in waits), (waiting, others)
    assert sum(name.startswith("works_") for name in others) == 7
    assert re.search(
        r" waits_with_pause .* spin ", memprof.run("report", "--percent-limit=0").stdout
    )


def test_a_wait_has_no_estimate_unless_its_address_moves(memprof, build):
    image = Image(build("spin_waits.c", "gcc", "-O2 -g"))
    load = next(at for at, text in image.instructions("waits_plainly") if "<stop>" in text)
    recording = Recording(timer_event())
    image.map_into(recording)
    for pattern in "fixed", "random":
        first = recording.time + 1
        recording.timer_samples(1, load, image.address("stop"))
        recording.estimate(load, 200, pattern, footprint=10**9, time=(first, recording.time))
    recording.save(memprof)
    samples = memprof.samples()
    assert values(samples, "waiting", "latency") == [("spin", None), (None, 200)]
    assert samples[0]["level"] is None
