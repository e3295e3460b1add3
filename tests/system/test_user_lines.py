"""`user_line` is the user's own line past library code, and `function` the innermost function."""

import re

import pytest
from conftest import needs_x86_64
from heap_support import sites_in

pytestmark = needs_x86_64


def record(memprof, program, *options):
    return memprof.record("--source", "faults", "--no-heap", *options, program).stdout


def touches(memprof, printed, *options):
    """The sample in each page that the program printed, by its label."""
    by_page = {int(s["addr"], 16) // 4096: s for s in memprof.samples(*options)}
    pages = dict(line.split() for line in printed.splitlines())
    return {label: by_page[int(page, 16) // 4096] for label, page in pages.items()}


def lines_of(found):
    return {label: sample["user_line"] for label, sample in found.items()}


@pytest.mark.parametrize(
    "compiler, flags", [("g++", "-O2 -g"), ("g++", "-O0 -g"), ("clang++", "-O2 -g")]
)
def test_cpp(memprof, build, compiler, flags):
    printed = record(memprof, build("user_lines.cpp", compiler, f"{flags} -std=c++17"))
    found = touches(memprof, printed)
    assert lines_of(found) == sites_in("user_lines.cpp")
    assert found["first"]["srcline"] == found["second"]["srcline"]
    assert re.fullmatch(r"std::.*::fetch_add", found["first"]["function"])
    assert (found["own"]["function"], found["own"]["symbol"]) == ("own_load", "run")
    assert "operator()" in found["callback"]["function"]
    assert lines_of(touches(memprof, printed, "--max-stack=1", "--no-inline")) == lines_of(found)


def test_rust(memprof, build):
    printed = record(memprof, build("user_lines.rs", "rustc", "-g -C opt-level=3"))
    found = touches(memprof, printed)
    assert lines_of(found) == sites_in("user_lines.rs")
    assert re.fullmatch(r"core::sync::atomic::atomic_add.*", found["helper"]["function"])


def test_without_stacks_only_called_code_has_no_line(memprof, build):
    printed = record(
        memprof, build("user_lines.cpp", "g++", "-O2 -g -std=c++17"), "--call-graph=none"
    )
    expected = sites_in("user_lines.cpp") | {"called": None, "tail_call": None}
    assert lines_of(touches(memprof, printed)) == expected
