"""Go's heap, stacks and names, with and without symbols. Any `go` from 1.16 on will do."""

import collections
import functools
import os
import re

import pytest
from conftest import PROGRAMS, Memprof, require, tool, values
from elf_image import Image
from estimated_profile import FAR
from heap_support import sites_in
from perf_data import Recording, timer_event

SOURCE = "go_touches.go"
SITES = sites_in(SOURCE)
LINES = {
    label: f"{SOURCE}:{number}"
    for number, line in enumerate((PROGRAMS / SOURCE).read_text().splitlines(), 1)
    for label in re.findall(r"line: (\w+)", line)
}
# Newer compilers give these locals a place in DWARF only with -N. The linker alone makes the PIE,
# so that the standard library need not be compiled again.
BUILDS = {
    "plain": ["-gcflags=-N"],
    "stripped": ["-gcflags=-N", "-ldflags=-s -w"],
    "external": [
        "-ldflags=-s -w -buildmode=pie -linkmode=external",
        PROGRAMS / "go_touches_cgo.go",
    ],
}


@pytest.fixture(scope="module")
def go(tmp_path_factory):
    require("go", "gcc")
    home = tmp_path_factory.mktemp("go")
    own = {"GOCACHE": home / "cache", "GOPATH": home, "HOME": home, "GOPROXY": "off"}
    environment = dict(os.environ, **own, GOTOOLCHAIN="local", CGO_ENABLED="1", CC="gcc")
    return functools.partial(tool, "go", env=environment, cwd=home)


class Run:
    """A build of the program, and a recording of its page faults."""

    def __init__(self, go, directory, arguments):
        self.memprof = Memprof(directory)
        self.program = directory / "touches"
        go("build", "-o", self.program, *arguments, PROGRAMS / SOURCE)
        printed = self.memprof.record("--source", "faults", self.program).stderr
        self.samples = self.memprof.samples()
        self.pages = {label: int(at) for label, at in re.findall(r"^(\w+) (\d+)$", printed, re.M)}

    def faults_at(self, label):
        return [
            s for s in self.samples if 0 <= int(s["addr"] or "0", 16) - self.pages[label] < 4096
        ]

    def touch(self, label):
        (sample,) = [s for s in self.faults_at(label) if s["user_line"] == SITES[label]]
        return sample


def names(sample):
    """Symbol tables mark the functions that have the stack ABI, and Go's own table does not."""
    return [(frame["symbol"] or "").removesuffix(".abi0") for frame in sample["stack"]]


@pytest.fixture(scope="module")
def runs(go, tmp_path_factory):
    return {name: Run(go, tmp_path_factory.mktemp(name), how) for name, how in BUILDS.items()}


@pytest.fixture(params=BUILDS)
def run(request, runs):
    return runs[request.param]


def test_kinds(run):
    kinds = {label: run.touch(label)["kind"] for label in SITES}
    assert kinds.pop("deep_local") in ("stack", "mapped")
    assert kinds == {
        "global": "global",
        **dict.fromkeys(["inlined", "library", "called", "panicking"], "heap"),
        **dict.fromkeys(["own_local", "callers_local"], "stack"),
    }
    assert run.touch("inlined")["data_object"] == "[heap]"


def test_the_note_names_the_allocator(runs):
    (note,) = [note for note in runs["plain"].memprof.report()["notes"] if "untracked" in str(note)]
    assert "Go has its own allocator" in str(note)


def test_locals_have_their_names(runs):
    found = [runs["plain"].touch(label) for label in ("own_local", "callers_local")]
    expected = [("local", "main.ownLocal"), ("lent", "main.lend")]
    assert values(found, "variable", "data_function") == expected


def test_inlined_calls(run):
    own, library = run.touch("inlined"), run.touch("library")
    assert (own["symbol"], own["function"]) == ("main.work", "main.middle")
    assert [frame["inlined"] for frame in own["stack"][:2]] == [True, False]
    assert library["function"] == "encoding/binary.bigEndian.Uint64"
    assert library["srcline"].startswith("binary.go:")
    assert run.touch("called")["function"] == "runtime.memmove"


def test_a_goroutine_ends_at_goexit(run):
    sample = run.touch("callers_local")
    assert names(sample)[:6] == [*["main.descend"] * 4, "main.lend", "main.work"]
    assert (names(sample)[-1], sample["stack_status"]) == ("runtime.goexit", "complete")
    assert run.touch("deep_local")["stack_status"] == "truncated"


def test_a_panic_leads_back_to_the_faulting_line(run):
    sample = run.touch("panicking")
    faulting = sample["stack"][names(sample).index("runtime.sigpanic") + 1]
    assert (faulting["symbol"], faulting["srcline"]) == ("main.crash", LINES["crash"])
    assert "main.survive" in names(sample) and sample["stack_status"] == "complete"


def test_stacks_cross_from_the_system_stack(run):
    crossing = [s for s in run.samples if "runtime.(*mheap).alloc.func1" in names(s)]
    own = [s for s in crossing if s["user_line"] == LINES["allocate"]]
    assert own and set(values(own, "stack_status", "alloc_site")) == {("complete", None)}
    for stack in map(names, own):
        at = stack.index("runtime.(*mheap).alloc.func1")
        assert stack[at + 1 : at + 3] == ["runtime.systemstack", "runtime.(*mheap).alloc"]
        assert stack[-3:] == ["main.main", "runtime.main", "runtime.goexit"]


def test_a_stack_that_is_being_copied_is_not_heap(run):
    copies = [s for s in run.samples if names(s)[:2] == ["runtime.memmove", "runtime.copystack"]]
    assert copies and "heap" not in {s["kind"] for s in copies}
    assert {(names(s)[-1], s["stack_status"]) for s in copies} == {
        ("runtime.morestack", "complete")
    }


def test_c_code_reads_the_heap(runs):
    (sample,) = [
        s for s in runs["external"].faults_at("from_c") if "runtime.asmcgocall" in names(s)
    ]
    assert sample["kind"] == "heap" and sample["stack_status"] != "unreliable"


def test_names_agree_with_addr2line(runs, go):
    """The twin that is not stripped has the same code at the same addresses."""
    samples = [s for s in runs["stripped"].samples if s["code_object"] == "touches"]
    found = {s["ip"]: s for s in samples}
    lines = go("tool", "addr2line", runs["plain"].program, input="\n".join(found)).splitlines()
    theirs = list(zip(lines[::2], map(os.path.basename, lines[1::2])))
    assert len(found) > 20 and values(found.values(), "symbol", "srcline") == theirs


def test_timer_samples_of_a_stripped_program(runs):
    run = runs["stripped"]
    run.memprof.record("-o", "timed", "-F", "10000", run.program, env={"TIMED": "1"})
    samples = run.memprof.samples("-i", "timed")
    scattering = [s for s in samples if s["symbol"] == "main.scatter" and s["op"]]
    assert sum(s["kind"] == "heap" for s in scattering) > len(scattering) / 2
    # The vDSO runs on the thread's own stack.
    clocks = [s for s in samples if s["code_object"] == "[vdso]"]
    assert sum("main.clock" in names(s) for s in clocks) > len(clocks) / 2


def test_advice_is_what_go_can_follow(runs, memprof):
    image, event = Image(runs["plain"].program), timer_event()
    event.fields += " data_page_size"
    recording = Recording(event)
    image.map_into(recording)
    for ip, text in image.instructions("main.scatter"):
        if re.search(r"\((?!%rip|%rsp|%r14)", text) and not re.search("lea|nop", text):
            recording.timer_samples(20, ip, image.address("main.global"), data_page_size=4096)
            recording.estimate(ip, **dict(FAR, pattern="random"))
    recording.ladder().save(memprof)
    (advice,) = memprof.report()["advice"]
    assert advice["text"].endswith("transparent_hugepage/enabled to always")


def test_holders(go, memprof):
    source = PROGRAMS / "go_holders.go"
    go("build", "-o", memprof.directory / "holders", source)
    memprof.record("--source", "faults", "./holders")
    expected = {
        f"{source.name}:{number}": {holder}
        for number, line in enumerate(source.read_text().splitlines(), 1)
        for holder in re.findall(r"// holder: (\S+)", line)
    }
    # From Go 1.24 on, making a map touches all its pages.
    if int(re.search(r"go1\.(\d+)", go("version"))[1]) >= 24:
        expected = {
            line: holders for line, holders in expected.items() if holders != {"shop.fresh"}
        }
    found = collections.defaultdict(set)
    for row in memprof.rows("user_line,holder", "--where", "kind=heap"):
        found[row["user_line"]].add(row["holder"])
    assert {line: found[line] for line in expected} == expected
