"""A thread's accesses to the locals of another."""

import collections

import pytest
from conftest import Memprof

OWN_LOCALS = {"values", "steps", "sum", "i"}
ARRAYS = {"first", "second", "beside", "nested", "slow", "quick", "left", "right"}


@pytest.fixture(scope="module", params=["g++ -O0", "clang++ -O2"])
def readers(request, build, tmp_path_factory):
    """The samples on stacks of each reader, by the name of its array."""
    compiler, level = request.param.split()
    memprof = Memprof(tmp_path_factory.mktemp("other_stacks"))
    program = build("other_stacks.cpp", compiler, f"{level} -g -fopenmp -pthread")
    # A worker that spins at a barrier would take the time of a busy machine's main thread.
    environment = {"OMP_WAIT_POLICY": "passive"}
    memprof.record("--no-bursts", "-F", 4000, program, env=environment)
    found = collections.defaultdict(list)
    for sample in memprof.samples("--symbols", "read_*", "--where", "kind=stack"):
        if sample["variable"] not in OWN_LOCALS and sample["op"] == "load":
            found[sample["symbol"].removeprefix("read_")].append(sample)
    assert set(found) == ARRAYS
    return found


def is_mostly_named(samples):
    return sum(sample["variable"] is not None for sample in samples) > len(samples) / 2


def test_no_array_is_taken_for_another_that_had_its_bytes(readers):
    for name, samples in readers.items():
        arrays = {sample["variable"] for sample in samples} & ARRAYS
        assert arrays <= {name}


@pytest.mark.parametrize(
    "name, owner",
    [("first", "joins_pthread"), ("second", "joins_thread"), ("nested", "is_no_main_thread")],
)
def test_a_local_is_named_while_its_thread_waits_in_a_join(readers, name, owner):
    assert is_mostly_named(readers[name])
    named = [sample for sample in readers[name] if sample["variable"] == name]
    assert {(sample["data_function"], sample["type"]) for sample in named} == {(owner, "long")}
    assert all(s["data_path"] in (f"{name}[]", path_of(s)) for s in named)


def path_of(sample):
    return f"{sample['variable']}[{(sample['data_offset'] or 0) // 8}]"


def test_a_local_is_named_while_its_thread_works(readers):
    threads = {sample["tid"] for sample in readers["beside"] if sample["variable"] == "beside"}
    assert len(threads) == 2


@pytest.mark.parametrize("name", ["left", "right"])
def test_short_parallel_regions_that_take_turns_name_their_own_arrays(readers, name):
    assert is_mostly_named([s for s in readers[name] if s["tid"] != s["pid"]])
