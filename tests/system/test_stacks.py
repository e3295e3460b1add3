"""Call stacks as users see them. A page fault is a sample at a known instruction."""

import json
import mmap
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from conftest import IS_ARM64, needs_large_buffers, require
from heap_support import touched

PAGE = mmap.PAGESIZE
SHAPES = """plain inlines tail_calls forked_tail_calls recursion variable_frame realigned_frame
    callback library vdso signal thread no_return""".split()
FAULTS = ("--source", "faults", "--no-heap")
PERF_FAULTS = ("-e", "page-faults", "-c", 1, "-d", "-o", "perf.data")

pytestmark = pytest.mark.system_debug_files

GDB_SCRIPT = """
import json
gdb.execute("set backtrace past-main on")
gdb.execute("run trap")
while gdb.selected_thread():
    frames, frame = [], gdb.newest_frame()
    while frame:
        place, kind = frame.find_sal(), frame.type()
        line = place.symtab and f"{place.symtab.filename.split('/')[-1]}:{place.line}"
        frames.append([frame.name(), line, kind == gdb.INLINE_FRAME, kind == gdb.TAILCALL_FRAME])
        frame = frame.older()
    offset = gdb.parse_and_eval("(char *)$_siginfo._sifields._sigfault.si_addr - (char *)&pages")
    print("stop", json.dumps([int(offset), frames]))
    gdb.execute("continue")
"""


@pytest.fixture
def shapes(build):
    return build("stack_shapes.c", "gcc", "-O2 -g -pthread")


def by_page(memprof, *options, names=SHAPES):
    samples = memprof.samples("--where", "variable=pages", *options)
    found = {names[sample["data_offset"] // PAGE]: sample for sample in samples}
    assert sorted(found) == sorted(names)
    return found


def symbols(sample):
    return [frame["symbol"] for frame in sample["stack"]]


def up_to_main(sample):
    return symbols(sample)[: symbols(sample).index("main") + 1]


def backtraces_of_gdb(memprof, program):
    require("gdb")
    script = memprof.directory / "stops.py"
    script.write_text(GDB_SCRIPT)
    command = ["gdb", "-nx", "-batch", "-ex", "handle SIGUSR1 nostop", "-x", script, program]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=120, env=memprof.environment
    )
    stops = map(json.loads, re.findall(r"^stop (.*)", done.stdout, re.MULTILINE))
    found = {SHAPES[offset // PAGE]: frames for offset, frames in stops}
    assert sorted(found) == sorted(SHAPES), done.stderr
    return found


def comparable(frames):
    """Of other code only the real frames count: its aliases and debug files vary."""
    own = [(line or "").startswith("stack_shapes.c") for _, line, _, _ in frames]
    return [
        (name.split(".")[0], line, is_inlined, is_tail_call) if is_own else "library"
        for (name, line, is_inlined, is_tail_call), is_own in zip(frames, own)
        if is_own or not (is_inlined or is_tail_call)
    ]


@needs_large_buffers
@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", "-O0"),
        ("gcc", "-O1 -gdwarf-4"),
        ("gcc", "-O2"),
        ("gcc", "-O3 -flto -no-pie"),
        ("clang", "-O0"),
        ("clang", "-O2 -fuse-ld=lld"),
        ("clang", "-O3 -gdwarf-4"),
    ],
)
def test_stacks_equal_the_backtraces_of_gdb(memprof, build, compiler, flags):
    program = build("stack_shapes.c", compiler, f"{flags} -g -pthread")
    theirs = backtraces_of_gdb(memprof, program)
    memprof.record(*FAULTS, program)
    for shape, sample in by_page(memprof).items():
        ours = [[f["symbol"], f["srcline"], f["inlined"], f["tail_call"]] for f in sample["stack"]]
        if compiler == "clang":
            # gdb reads clang's tail calls only in DWARF 4.
            ours, theirs[shape] = ([f for f in both if not f[3]] for both in (ours, theirs[shape]))
        assert sample["stack_status"] == "complete", shape
        assert comparable(ours) == comparable(theirs[shape]), shape


@pytest.mark.parametrize("compiler, flags", [("gcc", "-g"), ("gcc", ""), ("clang", "-g")])
def test_tail_calls_are_restored_or_marked(memprof, build, compiler, flags):
    memprof.record(*FAULTS, build("stack_shapes.c", compiler, f"-O2 {flags} -pthread"))
    found = by_page(memprof)
    marks = {
        shape: [(f["symbol"], f["tail_call"], f["follows_gap"]) for f in sample["stack"]]
        for shape, sample in found.items()
    }
    touch, main = ("touch", False, False), ("main", False, False)
    jumps = [("second_jump", True, False), ("first_jump", True, False)]
    assert marks["tail_calls"][:4] == [touch, *jumps, main]
    assert marks["forked_tail_calls"][:3] == [touch, ("either_jump", True, True), main]
    assert marks["plain"][:2] == [touch, main]
    text = memprof.run("script", "--where", "variable=pages").stdout
    assert "touch <- (unknown tail calls) <- either_jump (tail call) <- main" in text


def test_the_dynamic_linker_is_no_tail_call(memprof, build):
    memprof.record(*FAULTS, build("stack_shapes.c", "gcc", "-O2 -g -pthread -Wl,-z,lazy"))
    for sample in memprof.samples():
        for callee, caller in zip(sample["stack"], sample["stack"][1:]):
            if (callee["symbol"] or "").startswith("_dl_runtime_resolve"):
                assert not caller["follows_gap"]


def test_inlined_calls_can_be_left_out(memprof, shapes):
    memprof.record(*FAULTS, shapes)
    whole = by_page(memprof)["inlines"]
    assert up_to_main(whole) == "inner_inline outer_inline has_inlines inlined_caller main".split()
    assert whole["symbol"] == "has_inlines"
    real = [frame for frame in whole["stack"] if not frame["inlined"]]
    assert by_page(memprof, "--no-inline")["inlines"]["stack"] == real


def test_max_stack_when_reading(memprof, shapes):
    memprof.record(*FAULTS, shapes)
    whole = by_page(memprof)["recursion"]
    depth = len(whole["stack"])
    for limit, status in ((2, "truncated"), (depth - 1, "truncated"), (depth, "complete")):
        cut = by_page(memprof, "--max-stack", limit)["recursion"]
        assert (cut["stack"], cut["stack_status"]) == (whole["stack"][:limit], status)
    assert by_page(memprof, "--max-stack", 0)["recursion"] == whole


def test_an_events_own_max_stack_beats_the_global_one(memprof, shapes):
    events = ("-e", "page-faults/max-stack=2,name=own/", "-e", "minor-faults/name=global/")
    memprof.record("--no-heap", *events, "-c", 1, "--max-stack", 4, shapes)
    for event, depth in (("own", 2), ("global", 4)):
        sample = by_page(memprof, "--where", f"event={event}")["recursion"]
        assert (len(sample["stack"]), sample["stack_status"]) == (depth, "truncated")


def test_a_stack_beyond_the_dump_says_that_it_was_cut(memprof, build):
    program = build("stack_depth.c", "gcc", "-O1 -g")
    memprof.record(*FAULTS, "--call-graph", "dwarf,8192", program)
    found = by_page(memprof, names=["shallow", "deep", "large"])
    assert up_to_main(found["shallow"]) == ["descend"] * 3 + ["main"]
    assert found["shallow"]["stack_status"] == "complete"
    assert set(symbols(found["deep"])) == {"descend"}
    assert symbols(found["large"])[:2] == ["large_frame", "main"]
    assert found["deep"]["stack_status"] == found["large"]["stack_status"] == "truncated"
    assert "descend <- (truncated)" in memprof.run("script").stdout


@pytest.mark.parametrize("mode", ["dwarf,8192", "fp"])
def test_frame_pointers_reach_beyond_the_dump(memprof, build, mode):
    memprof.record(*FAULTS, "--call-graph", mode, build("stack_depth.c", "gcc", "-O0 -g"))
    found = by_page(memprof, names=["shallow", "deep", "large"])
    assert up_to_main(found["deep"]) == ["descend"] * 101 + ["main"]


def test_without_stacks_the_fields_are_null(memprof, shapes):
    memprof.record(*FAULTS, "--call-graph", "none", shapes)
    assert {(sample["stack"], sample["stack_status"]) for sample in memprof.samples()} == {
        (None, None)
    }
    assert "--call-graph" in memprof.run("report", "-g").stderr


@needs_large_buffers
def test_perfs_stack_dumps_give_the_same_stacks(memprof, perf, shapes):
    memprof.record(*FAULTS, shapes)
    perf("record", "--no-bpf-event", *PERF_FAULTS, "-m", 2048, "--call-graph=dwarf,16384", shapes)
    theirs = by_page(memprof, "-i", "perf.data")
    for shape, ours in by_page(memprof).items():
        assert (theirs[shape]["stack"], theirs[shape]["stack_status"]) == (
            ours["stack"],
            "complete",
        )


def test_perfs_frame_pointer_chains_are_trusted_only_where_the_code_keeps_them(
    memprof, perf, build
):
    def recursion_with(flags):
        program = build("stack_shapes.c", "gcc", f"{flags} -g -pthread")
        perf("record", "--no-bpf-event", *PERF_FAULTS, "--call-graph", "fp", program)
        return by_page(memprof, "-i", "perf.data")["recursion"]

    kept = recursion_with("-O0")
    assert up_to_main(kept) == ["touch"] + ["recurse"] * 6 + ["main"]
    assert kept["stack_status"] != "unreliable"
    # This leaf makes no frame, so the chain skips its caller. On arm64 perf adds the link register.
    skipping = recursion_with("-O1 -fno-omit-frame-pointer -momit-leaf-frame-pointer")
    if IS_ARM64:
        assert (up_to_main(skipping), skipping["stack_status"]) == (up_to_main(kept), "complete")
    else:
        assert skipping["stack_status"] == "unreliable"


@pytest.mark.parametrize("options", [(), ("--keep-stack",)])
def test_perf_shows_our_call_chains(memprof, perf, shapes, options):
    memprof.record(*FAULTS, *options, "-o", "perf.data", shapes)
    text = perf("script", "--no-inline", "-F", "ip,sym").decode()
    chains = [re.findall(r"^\s+\w+ (\S+)", sample, re.MULTILINE) for sample in text.split("\n\n")]
    assert ["touch", "fill", "variable_frame", "main"] in [chain[:4] for chain in chains]


def test_report_lists_the_stacks_of_each_row(memprof, shapes):
    memprof.record(*FAULTS, shapes)
    expected = Counter(
        json.dumps([sample["symbol"], sample["stack_status"], sample["stack"]])
        for sample in memprof.samples()
    )
    rows = memprof.rows("symbol", "-g")
    assert expected == {
        json.dumps([row["symbol"], entry["stack_status"], entry["stack"]]): entry["samples"]
        for row in rows
        for entry in row["stacks"]
    }
    assert all(row["cost"] == sum(entry["cost"] for entry in row["stacks"]) for row in rows)
    assert "stacks" not in memprof.rows("symbol")[0]


def test_report_draws_callers_as_a_tree(memprof, shapes):
    memprof.record(*FAULTS, shapes)
    options = ("-s", "symbol", "--where", "variable=pages", "--where", "data_offset=2[04]???")

    def tree(*words):
        text = memprof.run("report", *words, "--max-stack", 3, *options).stdout
        lines = re.sub(r"  stack_shapes.c:\d+|  \(stack_shapes\)", "", text).split("\n")
        return [line for line in lines if line and not line.startswith("#")][1:]

    assert tree("-g") == tree("-gn") == tree("-g", "memprof.data") == tree("-g", "graph,callee")
    assert tree("-g", "none") == tree("--call-graph=none") == []
    assert tree("-g", "graph,60%")[2:] == ["              100.0%  (smaller callers)"]
    assert "stack_shapes.c" not in memprof.run("report", "-g", "function", *options).stdout
    assert tree("-g", "graph,0.5,caller") == tree("-gcaller") == tree("-G")
    assert [line.strip() for line in tree("-G")] == [
        *("50.0%  (truncated)", "realigned_frame", "fill", "touch"),
        *("50.0%  (truncated)", "variable_frame", "fill", "(its calls as above)"),
    ]
    assert tree("-g") == [
        "            100.0%  touch",
        "                    fill",
        "               50.0%  realigned_frame",
        "                      (truncated)",
        "               50.0%  variable_frame",
        "                      (truncated)",
    ]


def test_script_prints_stacks_in_each_form(memprof, shapes):
    memprof.record(*FAULTS, shapes)

    def lines(*options):
        only = ("--where", "variable=pages", "--where", "data_offset=0", "--max-stack", 2)
        return memprof.run("script", *only, *options).stdout.splitlines()

    assert lines("-F", "symbol") == ["touch"]
    assert lines("-F", "stack") == ["touch <- main <- (truncated)"]
    assert lines("-F", "symbol,stack", "-x,") == [
        "symbol,stack",
        "touch,touch <- main <- (truncated)",
    ]
    assert lines()[0].endswith("touch <- main <- (truncated)")
    assert "main" not in lines("-G")[0]
    below = [line.split()[0] for line in lines("-F", "kind", "-g")]
    assert below == ["global", "touch", "main", "(truncated)"]


def test_jit_code_is_named_by_its_map(memprof, build):
    path = Path(memprof.record(*FAULTS, build("stack_jit.c")).stdout.strip())
    try:
        found = by_page(memprof, names=["named", "reused", "unnamed"])
    finally:
        path.unlink()
    named = found["named"]
    assert (named["symbol"], named["code_object"]) == ("JS:*store file.js:1", "[JIT]")
    assert symbols(named)[0] == named["symbol"] and named["stack_status"] != "complete"
    assert found["reused"]["symbol"] is None and found["unnamed"]["symbol"] is None


def test_stacks_take_little_room(memprof, build):
    memprof.record("--source", "timer", "-F", 4000, build("mcol.c", "gcc", "-O0 -g"), 500)
    samples = memprof.samples()
    in_loop = [sample for sample in samples if sample["symbol"] == "mat_column"]
    assert {(symbols(sample)[1], sample["stack_status"]) for sample in in_loop} == {
        ("main", "complete")
    }
    assert (memprof.directory / "memprof.data").stat().st_size < 300 * len(samples)


@needs_large_buffers
@pytest.mark.parametrize("compiler, flags", [("gcc", ""), ("clang", "-fbasic-block-sections=all")])
def test_a_jump_between_parts_of_a_function_is_no_tail_call(memprof, build, compiler, flags):
    done = memprof.record(*FAULTS, build("stack_parts.c", compiler, f"-O2 -g {flags}"))
    found = {}
    for label, (sample,) in touched(memprof, done, "--no-inline").items():
        frames = sample["stack"][symbols(sample).index("touch") + 1 : len(up_to_main(sample))]
        assert not any(frame["follows_gap"] for frame in frames)
        found[label] = [frame["symbol"] + "!" * frame["tail_call"] for frame in frames]
    assert found == {
        "hot": ["branching", "main"],
        "cold": ["rarely", "branching.cold" if compiler == "gcc" else "branching", "main"],
        "tail": ["last", "jumping!", "main"],
    }
