"""Each view tells the blocks of a shared allocation site apart by their holders."""

import json

import pytest
from conftest import Memprof, values

TOUCHES = ("--symbols", "touch", "--where", "kind=heap")
AFTER = {"left": 11, "right": 21, "moved": 31, "renamed": 41}


@pytest.fixture(scope="module")
def rebuilt(build, tmp_path_factory):
    memprof = Memprof(tmp_path_factory.mktemp("holders"))
    for name, flags in ("before", "-O0 -g"), ("after", "-O0 -g -DAFTER"):
        memprof.record("--source", "faults", build("diff_holders.cpp", "g++", flags, name))
    return memprof


def document(memprof, command, *arguments):
    return json.loads(memprof.run(command, "--json", *TOUCHES, *arguments).stdout)


def test_diff_follows_a_holder_to_another_line_site_or_name(rebuilt):
    rows = document(rebuilt, "diff")["rows"]
    assert sorted(values(rows, "holder", "samples_a", "samples_b")) == sorted(
        (holder, count - 1, count) for holder, count in AFTER.items()
    )


def test_diff_follows_a_caller_by_its_holder(rebuilt):
    rows = document(rebuilt, "diff", "--sort", "alloc_caller")["rows"]
    assert {(10, 11), (20, 21)} <= set(values(rows, "samples_a", "samples_b"))


def test_layout_names_the_holders_of_a_type(rebuilt):
    assert document(rebuilt, "layout")["types"][0]["holders"] == list(AFTER)[::-1]
    assert "Held by `renamed` (39.4%), `moved`" in rebuilt.run("layout", *TOUCHES).stdout


def test_the_report_says_how_much_of_the_heap_has_a_holder(rebuilt):
    coverage = document(rebuilt, "report")["coverage"]
    assert values(coverage, "heap_cost", "holder_cost") == [(104, 104)]
    assert "of that, 100.0% has a holder" in rebuilt.run("report", *TOUCHES).stdout


def test_annotate(rebuilt):
    rows = document(rebuilt, "annotate", "touch")["rows"]
    assert {row["holder"]: row["samples"] for row in rows if row["samples"]} == AFTER
    assert "renamed @ diff_holders.cpp:" in rebuilt.run("annotate", "touch").stdout


def test_folded_stacks(rebuilt):
    lines = rebuilt.run("export", "--format", "folded", *TOUCHES).stdout.splitlines()
    leaves = [line.split(";")[-1].split() for line in lines]
    assert {leaf[0]: int(leaf[-1]) for leaf in leaves if leaf[1] == "@"} == AFTER
