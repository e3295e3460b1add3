"""Variables that have the same bytes: locals in one stack slot, and merged constants."""

import pytest
from conftest import needs_large_buffers, tool
from heap_support import touched

TYPES = {"winds": "struct wind", "rains": "struct rain"}
BUILDS = [
    ("gcc", "-O0 -g"),
    ("gcc", "-O2 -g"),
    ("gcc", "-Os -gdwarf-4 -fmerge-all-constants"),
    ("gcc", "-O3 -g -flto"),
    ("clang", "-O2 -g"),
]


def record(memprof, program):
    return memprof.record("--source", "faults", "-c", 1, program)


@needs_large_buffers
@pytest.mark.parametrize("compiler, flags", BUILDS)
def test_a_shared_slot_is_never_given_to_the_wrong_local(memprof, build, compiler, flags):
    touches = touched(memprof, record(memprof, build("shared_bytes.c", compiler, flags)))
    assert len(touches) == 16
    for label, samples in touches.items():
        function, variable = label.split(":")
        is_certain = function in ("turn", "distinct_ends") or "-O0" in flags
        for sample in samples:
            if is_certain:
                assert sample["variable"] == variable, label
            elif sample["variable"] or compiler == "gcc":
                assert variable in sample["variable"].split("|"), label
            if sample["type"]:
                assert sample["type"] in (TYPES.get(variable, "struct wind"), "char"), label
    if (compiler, flags) == ("gcc", "-O2 -g"):
        names = ("variable", "type", "member", "unresolved")
        same, other = touches["equal_ends:north"][0], touches["whole_branches:winds"][0]
        assert [same[name] for name in names] == ["north|south", "struct wind", "speed", None]
        assert [other[name] for name in names] == ["rains|winds", None, None, "no_type"]
        assert same["data_function"] == "equal_ends"


def constants(memprof, program):
    record(memprof, program)
    rows = memprof.rows("symbol,variable,member", "--where", "symbol=read_*", "--where=kind=global")
    return {row["symbol"].removeprefix("read_"): (row["variable"], row["member"]) for row in rows}


@pytest.mark.parametrize("compiler, flags", BUILDS)
def test_merged_constants_have_both_names_and_an_alias_one(memprof, build, compiler, flags):
    program = build("shared_bytes.c", compiler, flags)
    found = constants(memprof, program)
    for name in ("gusts", "breezes"):
        assert found[name] == (name if "-O0" in flags else "breezes|gusts", "angle")
    rows = memprof.rows("variable", "--where", "symbol=get_*", "--where=kind=global")
    expected = {"tides", "waves"} if "-O0" in flags else {"tides|waves"}
    assert {row["variable"] for row in rows} == expected
    assert found["storms"] == ("storms", "angle")
    # With these options, nothing tells an alias from a constant that was merged.
    if "-flto" not in flags and "-fmerge-all-constants" not in flags:
        assert found["lulls"] == ("calms", "angle")


def test_merged_constants_without_debug_information(memprof, build):
    tool("strip", "-g", build("shared_bytes.c", "gcc", "-O2 -g"), "-o", memprof.directory / "plain")
    found = constants(memprof, "./plain")
    assert (found["gusts"][0], found["lulls"][0]) == ("breezes|gusts", "calms")
