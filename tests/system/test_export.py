"""export's options, folded stacks, and pprof profiles as pprof's own schema decodes them."""

import gzip
import runpy
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from conftest import Memprof, require
from export_support import AWKWARD_SHOWN, LOADS, STORES, loads_and_stores, save_awkward_names

SCHEMA = Path("/usr/share/gocode/src/github.com/google/pprof/proto/profile.proto")


@pytest.fixture
def two_events(memprof, build):
    loads_and_stores(build).save(memprof)
    return memprof


@pytest.fixture(scope="module")
def containers(tmp_path_factory, build):
    memprof = Memprof(tmp_path_factory.mktemp("containers"))
    memprof.record("--source", "faults", "-c", 7, build("types_containers.cpp", "g++"), 0)
    return memprof


@pytest.fixture(scope="session")
def decode(tmp_path_factory):
    require("protoc")
    pytest.importorskip("google.protobuf")
    if not SCHEMA.exists():
        pytest.skip("golang-github-google-pprof-dev is not installed")
    folder = tmp_path_factory.mktemp("schema")
    subprocess.run(["protoc", f"-I{SCHEMA.parent}", f"--python_out={folder}", SCHEMA], check=True)
    message = runpy.run_path(folder / "profile_pb2.py")["Profile"]

    def export(memprof, *arguments):
        done = memprof.run("export", "--format", "pprof", *arguments, text=False)
        return Profile(message.FromString(gzip.decompress(done.stdout)))

    return export


class Profile:
    """Follows every id, so that one which leads nowhere fails."""

    def __init__(self, message):
        text = message.string_table
        assert text[0] == ""
        functions = {f.id: (text[f.name], text[f.filename]) for f in message.function}
        mappings = {0: None, **{m.id: text[m.filename] for m in message.mapping}}
        places = {
            place.id: [
                (*functions[line.function_id], line.line, mappings[place.mapping_id])
                for line in place.line
            ]
            for place in message.location
        }
        self.types = [(text[kind.type], text[kind.unit]) for kind in message.sample_type]
        self.default_type = text[message.default_sample_type]
        self.values = [list(sample.value) for sample in message.sample]
        self.labels = [{text[x.key]: text[x.str] for x in s.label} for s in message.sample]
        self.stacks = [[places[place] for place in s.location_id] for s in message.sample]


def folded(memprof, *arguments):
    lines = memprof.run("export", "--format", "folded", *arguments).stdout.splitlines()
    costs = {tuple(line.rsplit(" ", 1)[0].split(";")): int(line.split()[-1]) for line in lines}
    assert len(costs) == len(lines)
    return costs


def test_folded_keeps_events_apart(two_events):
    done = two_events.run("export", "--format", "folded")
    assert done.stdout.splitlines() == [
        f"{LOADS};mcol;mat_column;aa (elem_t.img) [data] 800",
        f"{LOADS};mcol;mat_column;aa (elem_t.real) [data] 3000",
        f"{STORES};mcol;mat_column;aa (elem_t.img) [data] 7",
    ]
    assert "--where event=" in done.stderr


def test_filters_merging_and_the_cost_rule_apply(two_events):
    img = ("mcol", "mat_column", "aa (elem_t.img) [data]")
    assert folded(two_events, "-t", "store") == {img: 7}
    assert folded(two_events, "-t", "store", "-i", "perf.data", "-i", "perf.data") == {img: 14}
    assert folded(two_events, "-t", "load", "--where", "member=img", "--cost=weight") == {img: 40}


def test_folded_has_the_stacks_that_script_has(containers):
    expected, found = Counter(), Counter()
    for sample in containers.samples("--where", "data=types_containers.cpp:*"):
        symbols = (frame["symbol"] for frame in reversed(sample["stack"]))
        expected[(*symbols, sample["holder"] or "", sample["data"])] += sample["cost"]
    for frames, cost in folded(containers, "--where", "data=types_containers.cpp:*").items():
        symbols = (None if "+0x" in frame else frame for frame in frames[1:-1])
        holder, _, rest = frames[-1].rpartition(" @ ")
        found[(*symbols, holder, rest.split()[0])] += cost
    assert len(expected) >= 3 and found == expected
    assert sum(folded(containers).values()) == containers.report()["events"][0]["cost"]
    cut = folded(containers, "--max-stack", "1", "--symbols", "fill")
    assert {frames[1] for frames in cut} == {"(truncated)"}


def test_pprof_has_sample_types_for_each_event(two_events, decode):
    profile = decode(two_events)
    assert profile.types == [
        (f"{LOADS}:samples", "count"),
        (f"{LOADS}:cost", "cycles"),
        (f"{STORES}:samples", "count"),
        (f"{STORES}:cost", "count"),
    ]
    assert profile.default_type == f"{LOADS}:cost"
    assert profile.values == [[2, 3000, 0, 0], [1, 800, 0, 0], [0, 0, 1, 7]]
    assert profile.labels[0] == dict(
        comm="mcol", kind="global", data="aa", data_object="mcol", type="elem_t", member="real"
    )
    assert profile.stacks[0] == [
        [("aa (elem_t.real) [data]", "", 0, None)],
        [("mat_column", "mcol.c", 20, "mcol")],
    ]


def test_pprof_adds_up_to_the_report_and_groups_inlined_calls(containers, decode):
    profile = decode(containers)
    assert profile.types == [("samples", "count"), ("cost", "count")]
    costs = Counter()
    for labels, (_, cost) in zip(profile.labels, profile.values):
        costs[labels["kind"]] += cost
    assert costs == {row["kind"]: row["cost"] for row in containers.rows("kind")}
    in_fill = [place for stack in profile.stacks for place in stack if place[-1][0] == "fill"]
    assert any(len(place) > 1 for place in in_fill)
    assert {place[-1][1] for place in in_fill} == {"types_containers.cpp"}


def test_pprof_itself_reads_the_file(two_events):
    require("go")
    two_events.run("export", "-o", "out.pb.gz")
    command = ["go", "tool", "pprof", "-top", "-tagfocus=member=img", "out.pb.gz"]
    done = subprocess.run(command, cwd=two_events.directory, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "800cycles 21.05%" in done.stdout and "aa (elem_t.img) [data]" in done.stdout


def test_names_cannot_break_a_line_or_a_string(memprof, decode):
    save_awkward_names(memprof)
    [frames] = folded(memprof)
    assert len(frames) == 3 and frames[0] == AWKWARD_SHOWN.replace(";", ",")
    assert decode(memprof).labels[0]["comm"] == AWKWARD_SHOWN


def test_no_samples_give_a_valid_file_and_a_warning(two_events, decode):
    done = two_events.run("export", "--format", "folded", "--pid", "1")
    assert done.stdout == "" and "the filters keep no samples" in done.stderr
    profile = decode(two_events, "--pid", "1")
    assert profile.types and not profile.values


@pytest.mark.parametrize(
    "arguments, start",
    [
        ("-o out.html", b"<!DOCTYPE html>"),
        ("-o out.pb.gz", b"\x1f\x8b"),
        ("-o out.PPROF", b"\x1f\x8b"),
        ("-o out.folded", b"cpu/"),
        ("--format folded -o out.html", b"cpu/"),
    ],
)
def test_the_extension_chooses_the_format_unless_it_is_given(two_events, arguments, start):
    assert two_events.run("export", *arguments.split()).stdout == ""
    assert (two_events.directory / arguments.split()[-1]).read_bytes().startswith(start)


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ("", 2, "choose --format"),
        ("-o out.svg", 2, "choose --format"),
        ("--format svg", 2, "not 'svg'"),
        ("--format folded --json", 2, "no JSON"),
        ("--format folded -o ./perf.data", 2, "would overwrite the recording"),
        ("-o missing/out.folded", 1, "cannot write missing/out.folded"),
        ("--format pprof -o /dev/full", 1, "No space left"),
        ("-i missing.data -o kept.folded", 1, "missing.data"),
    ],
)
def test_a_failure_names_its_cause_and_destroys_nothing(two_events, arguments, status, message):
    (two_events.directory / "kept.folded").write_text("kept")
    assert message in two_events.run("export", *arguments.split(), status=status).stderr
    assert (two_events.directory / "kept.folded").read_text() == "kept"
    assert two_events.report()["rows"]
