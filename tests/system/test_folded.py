"""Functions that identical code folding has merged: their names, and the types that they touch."""

import collections

import pytest

from conftest import tool

ICF = "-ffunction-sections -Wl,--icf=all"
# gcc 14 keeps apart functions whose types may not alias.
LTO = "-flto -fno-strict-aliasing"
WITH_CALL_SITES = [
    ("gcc", f"-O2 {LTO}"),
    ("gcc", f"-O2 -fuse-ld=gold {ICF}"),
    ("clang", f"-O2 -fuse-ld=lld {ICF}"),
    ("g++", f"-O1 -fuse-ld=lld {ICF}"),
]
Touch = collections.namedtuple("Touch", "kind truth found sample")


def touches(memprof, program, *options):
    printed = memprof.record("--source", "faults", *options, program).stdout.splitlines()
    lines = [line.split() for line in printed]
    addresses = {line[1] for line in lines}
    samples = [s for s in memprof.samples("--where", "symbol=touch_*") if s["addr"] in addresses]
    assert [s["addr"] for s in samples] == [line[1] for line in lines] and lines
    assert len({s["ip"] for s in samples[:2]}) == 1, "the functions were not folded"
    return [
        Touch(kind, tuple(truth), (s["symbol"], s["type"], s["member"]), s)
        for (kind, _, *truth), s in zip(lines, samples)
    ]


def assert_right_or_unnamed(touch):
    assert touch.truth[0] in touch.found[0].split("|"), touch[:3]
    if touch.found[1]:
        assert touch.found[1:] == touch.truth[1:], touch[:3]
    else:
        assert touch.sample["unresolved"] in ("folded_code", "untracked_heap"), touch[:3]


@pytest.mark.parametrize("compiler, flags", WITH_CALL_SITES)
def test_the_call_site_names_the_function_and_its_types(memprof, build, compiler, flags):
    program = build("types_folded.c", compiler, f"{flags} -g")
    found = touches(memprof, program)
    for touch in found:
        # A clone leaves no trace of the second name, and a call through a pointer names no callee.
        first = 1 if touch.kind in ("clone", "taken") else 0
        assert touch.kind == "own" or touch.found[first:] == touch.truth[first:], touch[:3]
    made = [t.sample for t in found if t.kind == "made"]
    assert [sample["alloc_function"] for sample in made] == ["new_boats", "new_carts"]
    stacks = [[frame["symbol"] for frame in s["stack"][:3]] for s in made + [found[1].sample]]
    assert stacks == [
        ["touch_bytes", "hoist", "main"],
        ["touch_bytes", "grease", "main"],
        ["touch_cart", "visit", "main"],
    ]
    # The stack's dump ends at the missing page, so nothing tells whose locals these are.
    owned = [(t.sample["variable"], t.sample["unresolved"]) for t in found if t.kind == "own"]
    assert owned == [(None, "folded_code")] * 2

    untracked = [t for t in touches(memprof, program, "--no-heap") if t.kind in ("heap", "clone")]
    assert [t.found[1:] for t in untracked] == [t.truth[1:] for t in untracked]


@pytest.mark.parametrize("compiler, flags", WITH_CALL_SITES[:3])
def test_with_no_caller_both_are_named_and_the_object_gives_the_type(
    memprof, build, compiler, flags
):
    program = build("types_folded.c", compiler, f"{flags} -g")
    found = [t for t in touches(memprof, program, "--call-graph=none") if t.kind == "heap"]
    assert found[0].found[0] == found[1].found[0] == "touch_boat|touch_cart"
    assert [t.found[1:] for t in found] == [t.truth[1:] for t in found]
    assert not found[0].sample["srcline"]

    found = touches(memprof, program, "--call-graph=none", "--no-heap")
    assert found[0].found[1] is found[1].found[1] is None
    assert all(t.found[1:] in (t.truth[1:], (None, None)) for t in found if t.kind != "clone")
    assert all(t.found[1:] == t.truth[1:] for t in found if t.kind == "global")


def test_a_function_that_became_a_jump_to_its_twin(memprof, build):
    found = touches(memprof, build("types_folded.c", "gcc", f"-Os {LTO} -g"), "--no-heap")
    assert [t.found for t in found if t.kind == "taken"] == [
        ("touch_frame|touch_hull", "boat", "keel"),
        ("touch_frame|touch_hull", "cart", "axle"),
    ]


def test_with_no_call_sites_the_arguments_give_the_type(memprof, build):
    program = build("types_folded.c", "clang", f"-O0 -g -fuse-ld=lld {ICF}")
    found = touches(memprof, program, "--no-heap")
    for touch in found:
        assert_right_or_unnamed(touch)
    assert all(t.found[1] for t in found if t.kind == "heap")


@pytest.mark.parametrize("options", [[], ["--no-heap"], ["--call-graph=none"]])
def test_rustc_merges_functions_without_a_trace(memprof, build, options):
    program = build("types_folded.rs", "rustc", "-O -g")
    assert tool("nm", program).count("touch_") == 1, "the functions were not merged"
    printed = memprof.record("--source", "faults", *options, program).stdout.splitlines()
    samples = memprof.samples("--where", "symbol=*touch_*", "-t", "store")
    assert [f"{s['addr']} {s['type']} {s['member']}" for s in samples] == printed


@pytest.mark.parametrize("flags", ["-Os -flto", f"-O2 -fuse-ld=lld {ICF}"])
def test_containers_whose_allocators_are_folded(memprof, build, flags):
    program = build("types_folded.cpp", "g++", f"{flags} -g")
    printed = memprof.record("--source", "faults", program).stdout.splitlines()
    samples = memprof.samples("--where", "symbol=touch*", "--where", "kind=heap")
    assert [f"{s['addr']} {s['type']} {s['member']}" for s in samples] == printed and printed
