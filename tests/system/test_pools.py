"""A pool's chunks are no objects."""

import pytest
from heap_support import record_touches, touched


@pytest.mark.parametrize(
    "compiler, flags", [("g++", "-O2"), ("clang++", "-O0"), ("clang++", "-O2 -DCARVER=inline")]
)
def test_chunks_are_told_from_objects(memprof, build, compiler, flags):
    program = build("heap_pools.cpp", compiler, f"-std=c++17 -g {flags}")
    touches = touched(memprof, record_touches(memprof, program))
    pools = {label for label, (sample,) in touches.items() if sample["unresolved"] == "inside_pool"}
    objects = {label for label, (sample,) in touches.items() if sample["alloc_site"]}
    assert pools == {label for label in touches if label.startswith("pool_")} and len(pools) == 10
    assert objects == set(touches) - pools and len(objects) == 9

    (sample,) = touches["pool_refilled"]
    assert (sample["kind"], sample["data"], sample["alloc_size"]) == ("heap", "[heap]", None)
    assert "Refilled::refill" in [frame["symbol"] for frame in sample["alloc_stack"]]
    report = memprof.report("--where", "symbol=*load_byte*", "--where", "kind=heap")
    (coverage,) = report["coverage"]
    assert (coverage["object_cost"], coverage["inside_pool"]) == (len(objects), len(pools))
