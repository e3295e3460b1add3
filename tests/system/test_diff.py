"""`diff` on two builds of a program, and on samples that the tests write out."""

import csv
import json

import pytest
from conftest import Memprof, values
from perf_data import READ, WRITE, Event, Recording

BASE = 0x7F0000000000


def diff(memprof, *arguments):
    return json.loads(memprof.run("diff", "--json", *arguments).stdout)


@pytest.fixture(scope="module", params=["gcc", "clang"])
def rebuilt(request, build, tmp_path_factory):
    memprof = Memprof(tmp_path_factory.mktemp("diff"))
    for name, flags in ("before", "-O2 -g"), ("after", "-O2 -g -DAFTER"):
        memprof.record("-F", 2000, build("diff_sites.c", request.param, flags, name))
    return memprof


def test_rows_match_across_a_rebuild_and_a_rename(rebuilt):
    found = diff(rebuilt)
    rows = [row for row in found["rows"] if row["member"] == "value"]
    assert sorted(values(rows, "data", "data_object", "symbol", "verdict")) == [
        ("added", "after", "walk", "worse"),
        ("diff_sites.c:118", "[heap]", "walk", "noise"),
        ("diff_sites.c:119", "[heap]", "walk", "better"),
        ("diff_sites.c:120", "[heap]", "walk", "noise"),
        ("steady", "after", "walk", "noise"),
    ]
    assert all((row["cost_a"] == 0) == (row["data"] == "added") for row in rows)
    assert ("before", "after") in values(found["renames"], "name_a", "name_b")
    (total,) = found["totals"]
    for name in "cost_a", "cost_b", "delta":
        assert total[name] == sum(row[name] for row in found["rows"])


@pytest.mark.parametrize("key", ["srcline", "user_line", "code_object", "comm", "alloc_function"])
def test_other_keys_match_too(rebuilt, key):
    (row,) = diff(rebuilt, "--sort", key, "--symbols", "walk", "--where", "kind=heap")["rows"]
    assert row["cost_a"] and row["cost_b"]


def test_a_recording_equals_itself(rebuilt):
    found = diff(rebuilt, "memprof.data", "memprof.data", "--sort", "+srcline")
    assert set(values(found["rows"], "delta", "verdict")) == {(0, "noise")}
    assert found["renames"] == []


def test_text_has_a_total_and_warns_of_spread(rebuilt):
    text = rebuilt.run("diff").stdout
    assert "# Total: " in text and "on a VM" in text and "before is matched with after" in text
    assert max(map(len, text.splitlines())) <= 120


def write(memprof, name, period=1000, event="loads", **samples):
    """Each keyword is a mapped file, with the number of samples in it."""
    recording = Recording(Event(event, period=period))
    for index, (file, count) in enumerate(samples.items()):
        start = BASE + 4096 * (index + len(name) * 16)
        recording.mapping(f"/{file}", start, 4096, 0, READ | WRITE)
        for _ in range(count):
            recording.sample(addr=start, latency=10)
    return recording.save(memprof, name)


def test_costs_are_absolute_and_rates_may_differ(memprof):
    write(memprof, "a", period=1000, same=100, falls=400, gone=50, rare=2)
    write(memprof, "bb", period=500, same=210, falls=200, new=90)
    rows = diff(memprof, "-s", "data", "a", "bb")["rows"]
    assert values(rows, "event", "data", "cost_a", "cost_b", "delta", "verdict") == [
        ("loads", "falls", 4000000, 1000000, -3000000, "better"),
        ("loads", "gone", 500000, 0, -500000, "better"),
        ("loads", "new", 0, 450000, 450000, "worse"),
        ("loads", "same", 1000000, 1050000, 50000, "noise"),
        ("loads", "rare", 20000, 0, -20000, "noise"),
    ]
    assert diff(memprof, "-s", "data", "-i", "a", "-i", "bb", "--top", 2)["rows"] == rows[:2]
    text = memprof.run("diff", "a", "bb", "-s", "data", "--jsonl").stdout
    assert [json.loads(line) for line in text.splitlines()] == rows
    table = csv.DictReader(memprof.run("diff", "a", "bb", "-s", "data", "-x,").stdout.splitlines())
    assert [int(row["delta"]) for row in table] == [row["delta"] for row in rows]


def test_several_recordings_bring_in_their_spread(memprof):
    before = [write(memprof, f"a{n}", wobbly=n, firm=1000) for n in (1000, 400, 1600)]
    after = [write(memprof, f"b{n}", wobbly=n, firm=700) for n in (700, 200, 1200)]
    pair = diff(memprof, before[0], after[0])["rows"]
    assert {row["verdict"] for row in pair} == {"better"}
    rows = diff(memprof, *before, "--", *after, "-s", "data")["rows"]
    assert sorted(values(rows, "data", "cost_a", "cost_b", "verdict")) == [
        ("firm", 10000000, 7000000, "better"),
        ("wobbly", 10000000, 7000000, "noise"),
    ]
    assert "on a VM" not in memprof.run("diff", *before, "--", *after).stdout


def test_different_events_are_not_compared(memprof):
    write(memprof, "a", x=5)
    write(memprof, "b", event="other", x=5)
    assert "no event in common" in memprof.run("diff", "a", "b", status=1).stderr
    both = Recording(Event("other"), Event("loads"))
    both.sample(0, addr=BASE, latency=10)
    done = memprof.run("diff", "--json", "a", both.save(memprof))
    assert "a did not record other" in done.stderr
    assert values(json.loads(done.stdout)["totals"], "event", "cost_b") == [("loads", 0)]


@pytest.mark.parametrize("words", ["a a a", "a --", "a -- a -- a", "a a -s nonsense"])
def test_wrong_usage(memprof, words):
    write(memprof, "a", x=1)
    assert not memprof.run("diff", *words.split(), status=2).stdout
