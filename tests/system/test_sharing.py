"""`sharing` on programs that really contend, or really do not: by timing, then by watchpoint."""

import json
import os
import subprocess

import pytest
from conftest import CPUS, needs_two_cpus, values
from test_privacy import leaks, private_values, record

ATOMIC, PLAIN = "-O2 -g -pthread", "-O2 -g -pthread -DPLAIN"

pytestmark = needs_two_cpus


def ran_at_once(samples):
    """Threads that run together take their samples alternately."""
    tids = [sample["tid"] for sample in samples]
    return sum(a == c != b for a, b, c in zip(tids, tids[1:], tids[2:])) >= 60


@pytest.fixture
def sharing(memprof, build):
    def run(mode, flags=ATOMIC, compiler="gcc", overlaps=True, **options):
        program = build("sharing_counters.c", compiler, flags)
        for milliseconds in 150, 600, *[2400] * 5:
            memprof.record("-F", 5000, "--no-bursts", program, mode, milliseconds, **options)
            if not overlaps or ran_at_once(memprof.samples("-F", "tid")):
                return json.loads(memprof.run("sharing", "--json").stdout)
        pytest.skip("the machine is too busy to run both threads at once")

    return run


def only_line(found):
    (line,) = found["lines"]
    return line


def members_by_thread(found):
    tids = {access["tid"] for access in found["accesses"]}
    return sorted(
        sorted({access["member"] for access in found["accesses"] if access["tid"] == tid})
        for tid in tids
    )


@pytest.mark.parametrize("mode", ["global", "heap"])
@pytest.mark.parametrize(
    "compiler, flags",
    [("gcc", ATOMIC), ("gcc", PLAIN), ("clang", "-O0 -g -pthread -DPLAIN")],
)
def test_neighbouring_counters_are_false_sharing(sharing, mode, compiler, flags):
    found = sharing(mode, flags, compiler)
    line = only_line(found)
    assert (line["verdict"], line["evidence"], line["hitm"]) == ("false_sharing", "timing", None)
    assert line["variable"] == ("counters" if mode == "global" else None)
    assert line["data"].startswith("counters" if mode == "global" else "sharing_counters.c:")
    holders = {row["holder"] for row in [line, *found["accesses"]]}
    assert holders == {None if mode == "global" else "block"}
    assert members_by_thread(found) == [["left"], ["right"]]
    assert set(values(found["accesses"], "line_offset", "symbol", "role")) == {
        (0, "count_for", "own"),
        (8, "count_for", "own"),
    }
    assert line["cost"] == sum(access["cost"] for access in found["accesses"])


@pytest.mark.parametrize("compiler, level", [("gcc", "-O2"), ("gcc", "-O0"), ("clang", "-O0")])
def test_the_load_of_a_plain_counter_stands_for_its_store(sharing, memprof, compiler, level):
    sharing("victim", f"{level} -g -pthread -DPLAIN", compiler)
    found = json.loads(memprof.run("sharing", "--json", "-t", "load").stdout)
    assert only_line(found)["verdict"] == "false_sharing"
    assert set(values(found["accesses"], "data_path", "written_back", "role")) == {
        ("counters.left", True, "own"),
        ("counters.limit", False, "victim"),
    }


@pytest.mark.parametrize("flags", [ATOMIC, PLAIN])
def test_one_counter_is_true_sharing(sharing, memprof, flags):
    assert only_line(sharing("same", flags))["verdict"] == "true_sharing"
    text = memprof.run("c2c").stdout
    assert "suspected true sharing" in text and "padding will not help" in text


def test_blocks_that_are_neighbours(sharing):
    found = sharing("neighbours")
    assert only_line(found)["verdict"] == "false_sharing"
    assert {access["data_offset"] for access in found["accesses"]} == {0}
    assert len({access["line_offset"] for access in found["accesses"]}) == 2


def test_an_earlier_block_at_the_address_takes_no_part(sharing, memprof):
    found = sharing("reused")
    line = only_line(found)
    sites = {
        row["data"] for row in memprof.rows("data", "--where", f"cacheline={line['cacheline']}")
    }
    later = max(site for site in sites if site.startswith("sharing_counters.c:"))
    assert len(sites) >= 2
    assert {access["data"] for access in found["accesses"]} == {later} == {line["data"]}


def test_processes_that_share_a_page(sharing):
    found = sharing("mapped")
    assert only_line(found)["verdict"] == "false_sharing"
    assert len({access["pid"] for access in found["accesses"]}) == 2


@pytest.mark.parametrize(
    "mode, flags",
    [
        ("global", ATOMIC + " -DPADDED"),
        ("victim", ATOMIC + " -DPADDED"),
        ("heap", PLAIN + " -DPADDED"),
        ("readers", ATOMIC),
        ("forked", ATOMIC),
    ],
)
def test_quiet_where_threads_run_at_once_but_do_not_contend(sharing, mode, flags):
    found = sharing(mode, flags)
    assert found["lines"] == found["accesses"] == []


def test_quiet_on_threads_that_take_turns(sharing):
    assert sharing("turns", overlaps=False)["lines"] == []


def test_quiet_on_one_cpu(sharing, memprof):
    found = sharing("global", overlaps=False, preexec_fn=lambda: os.sched_setaffinity(0, CPUS[:1]))
    assert len(memprof.rows("tid", "--where", "variable=counters")) == 2
    assert found["lines"] == []
    assert "No contended cache lines" in memprof.run("sharing").stdout


def test_a_table_that_both_threads_update_is_true_sharing(sharing):
    lines = sharing("buckets")["lines"]
    assert {line["variable"] for line in lines} == {"buckets"}
    assert max(lines, key=lambda line: line["samples"])["verdict"] == "true_sharing"


@pytest.fixture
def watched(memprof, build):
    """Records for longer and longer, until a watch has found the line."""

    def run(mode, flags=ATOMIC, record=memprof.record):
        for milliseconds in 500, 1500, 4500, 13500:
            record(build("sharing_counters.c", "gcc", flags), mode, milliseconds)
            found = json.loads(memprof.run("sharing", "--json").stdout)
            if any(line["evidence"] == "watchpoint" for line in found["lines"]):
                break
        assert only_line(found)["evidence"] == "watchpoint"
        return found

    return run


def watched_writes(found, *names):
    return set(values([each for each in found["accesses"] if each["watched_writes"]], *names))


def test_a_watchpoint_finds_the_writer_that_samples_miss(watched, memprof):
    found = watched("quiet")
    assert only_line(found)["verdict"] == "false_sharing"
    assert watched_writes(found, "data_path", "width", "op", "symbol", "role") == {
        ("counters.left", 8, "store", "publish", "own")
    }
    assert ("counters.limit", "victim") in values(found["accesses"], "data_path", "role")
    text = memprof.run("sharing").stdout
    assert "Watched" in text and "false sharing" in text and "suspected" not in text


def test_watched_writes_to_what_is_read_are_true_sharing_also_when_attached(watched, memprof):
    def attach(*command):
        with subprocess.Popen([*map(str, command)]) as target:
            memprof.record("-p", target.pid)

    found = watched("published", record=attach)
    assert only_line(found)["verdict"] == "true_sharing"
    assert watched_writes(found, "data_path", "symbol") == {("counters.limit", "publish")}


@pytest.mark.parametrize("mode, flags", [("heap", "-O0 -g -pthread -DPLAIN"), ("mapped", ATOMIC)])
def test_watched_writes_are_named_as_samples_are(watched, mode, flags):
    found = watched(mode, flags)
    line = only_line(found)
    assert line["verdict"] == "false_sharing"
    assert watched_writes(found, "data", "symbol", "role") == {(line["data"], "count_for", "own")}
    assert len(set(values(found["accesses"], "tid", "line_offset"))) == 2


@pytest.mark.parametrize(
    "mode, flags",
    [
        ("global", ATOMIC + " -DPADDED"),
        ("readers", ATOMIC),
        ("seldom", ATOMIC),
        ("handoff", ATOMIC),
        ("forked", ATOMIC),
    ],
)
def test_watchpoints_confirm_nothing_without_contention(memprof, build, mode, flags):
    memprof.record(build("sharing_counters.c", "gcc", flags), mode, 600)
    lines = json.loads(memprof.run("sharing", "--json").stdout)["lines"]
    assert [line for line in lines if line["watched_writes"]] == []


def test_watched_writes_keep_none_of_the_program_s_data(memprof, build):
    for rounds in 10000, 40000, *[160000] * 5:
        file, _ = record(memprof, private_values(build), "share", rounds)
        assert not leaks(file)
        lines = json.loads(memprof.run("sharing", "--json").stdout)["lines"]
        if any(line["watched_writes"] for line in lines):
            return
    pytest.skip("the machine is too busy to run both threads at once")
