"""The estimated level and footprint of loops whose data is of a known size."""

import pytest
from bursts_support import assert_measured, repeated_if_unmeasured
from conftest import needs_x86_64

LOOPS = "chase", "gather", "stride", "fill"
NEAR, FAR = {"L1 hit", "L1 or L2 hit", "L2 hit"}, {"L3 hit", "L3 or RAM hit", "RAM hit"}


@needs_x86_64
@pytest.mark.parametrize("kilobytes, right", [(16, NEAR), (128 << 10, FAR)], ids=["near", "far"])
@repeated_if_unmeasured
def test_no_level_is_on_the_wrong_side_of_l2(memprof, build, kilobytes, right):
    memprof.record(build("latency_loops.c"), 0.35, *(f"{loop}:{kilobytes}" for loop in LOOPS))
    rows = memprof.rows("symbol,level,footprint", "--symbols", ",".join(LOOPS))
    levels = {row["level"] for row in rows} - {None}
    assert_measured(levels)
    assert levels <= right
    footprints = [row["footprint"] for row in rows if row["footprint"]]
    assert 0.5 < max(footprints) / (kilobytes << 10) < 2
