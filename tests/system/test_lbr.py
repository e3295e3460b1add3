"""LBR call stacks, in written-out files and in the attributes that `record` asks for."""

import json

import pytest
from conftest import PROGRAMS, needs_x86_64, values
from cpus import sysfs
from elf_image import Image
from perf_data import CONTEXT_USER, EXACT_IP, HARDWARE, KERNEL, USER, Event, Recording

pytestmark = needs_x86_64

BRANCH_USER, ANY, CALL_STACK, HW_INDEX, COUNTERS = 1, 1 << 3, 1 << 11, 1 << 17, 1 << 19
LBR = BRANCH_USER | CALL_STACK | 3 << 14
CONTEXT_KERNEL, KERNEL_IP, STACK = 2**64 - 128, 0xFFFFFFFF81000100, 0x7FFC00000000
FIELDS = "identifier ip tid time addr cpu period callchain branch_stack"
WHOLE = ["leaf", "middle", "main", "_start"]


class Calls:
    def __init__(self, image, branch_type=LBR, fields=FIELDS, **options):
        self.image, self.branch_type = image, branch_type
        event = Event("cycles", 0, HARDWARE, fields, precise=0, branch_type=branch_type)
        self.recording = Recording(event, attr_size=128, **options)
        self.recording.comm("lbr_calls")
        image.map_into(self.recording, build_id=image.build_id)
        self.recording.mapping("[stack]", STACK, 0x21000, 0, 3)
        self.leaf = image.instructions("leaf")[1][0]
        self.outer = [self.call("main", "middle"), self.call("_start", "main", "call")]
        self.direct = [self.call("middle", "leaf"), *self.outer]

    def call(self, caller, callee, text=None):
        lines = self.image.instructions(caller)
        site = next(at for at, line in lines if (text or f"<{callee}>") in line)
        return site, self.image.address(callee)

    def sample(self, entries, ip=None, chain=None, misc=USER | EXACT_IP, **fields):
        words, ip = self.recording.words, ip or self.leaf
        chain = [CONTEXT_USER, ip] if chain is None else chain
        branches = words(len(entries)) + (words(7) if self.branch_type & HW_INDEX else b"")
        branches += b"".join(words(source, target, 0) for source, target in entries)
        branches += words(*[3] * len(entries)) if self.branch_type & COUNTERS else b""
        chain = words(len(chain), *chain)
        self.recording.sample(misc=misc, ip=ip, callchain=chain, branch_stack=branches, **fields)


@pytest.fixture(scope="module")
def image(build):
    return Image(build("lbr_calls.c", "gcc", "-O2 -g -fno-inline -fno-ipa-ra"))


def stacks(samples):
    return [([f["symbol"] for f in s["stack"]], s["stack_status"]) for s in samples]


def line_with(mark):
    lines = (PROGRAMS / "lbr_calls.c").read_text().splitlines()
    return f"lbr_calls.c:{next(n for n, text in enumerate(lines, 1) if mark in text)}"


@pytest.mark.parametrize(
    "more, order, form",
    [(0, "<", "file"), (HW_INDEX, "<", "pipe"), (HW_INDEX | COUNTERS, ">", "file")],
)
def test_each_entry_is_a_caller_at_the_line_of_its_call(memprof, image, more, order, form):
    calls = Calls(image, LBR | more, f"{FIELDS} data_page_size", order=order)
    calls.sample(calls.direct, data_page_size=4096)
    (sample,) = memprof.samples("-i", calls.recording.save(memprof, form=form))
    assert stacks([sample]) == [(WHOLE, "complete")]
    lines = [frame["srcline"] for frame in sample["stack"][1:3]]
    assert lines == [line_with("direct"), line_with("outer")]
    assert sample["data_page_size"] == 4096


def test_perf_shows_the_same_functions(memprof, perf, image):
    calls = Calls(image, LBR | HW_INDEX)
    calls.sample(calls.direct)
    calls.sample(calls.direct[:1] * 32)
    calls.sample(calls.outer, ip=image.address("middle") + 1)
    calls.recording.save(memprof)
    shown = perf("script", "-F", "ip,sym", "--no-inline").decode().strip().split("\n\n")
    theirs = [stack.split()[1::2] for stack in shown]
    assert [names for names, _ in stacks(memprof.samples())] == theirs


def test_the_stack_s_ends(memprof, image):
    calls = Calls(image)
    in_kernel = {"ip": KERNEL_IP, "misc": KERNEL}
    kernel = [CONTEXT_KERNEL, KERNEL_IP, KERNEL_IP + 64]
    calls.sample(calls.direct, chain=[*kernel, CONTEXT_USER, calls.leaf], **in_kernel)
    calls.sample(calls.direct, chain=kernel, **in_kernel)
    calls.sample(calls.direct, chain=kernel, pid=77, **in_kernel)
    calls.sample(calls.direct[:1] * 32)
    calls.sample(calls.direct[:2])
    calls.sample([calls.call("middle", "jumper"), *calls.outer])
    calls.sample(calls.direct, chain=[CONTEXT_USER, calls.leaf, image.address("jumper") + 5])
    calls.recording.save(memprof)
    assert stacks(memprof.samples()) == [
        ([None, None, *WHOLE], "complete"),
        ([None, None, *WHOLE], "complete"),
        ([None, None], "complete"),
        (["leaf"] + ["middle"] * 32, "truncated"),
        (WHOLE[:3], "truncated"),
        (["leaf", "jumper", *WHOLE[1:]], "complete"),
        (WHOLE, "complete"),
    ]


def test_an_lbr_from_after_a_precise_sample_is_set_right_or_distrusted(memprof, image):
    calls = Calls(image)
    in_middle = image.address("middle") + 1
    calls.sample(calls.direct, ip=in_middle, chain=[CONTEXT_USER, calls.leaf])
    calls.sample(calls.direct, chain=[CONTEXT_USER, in_middle])
    calls.sample(calls.outer, chain=[CONTEXT_USER, in_middle])
    calls.recording.save(memprof)
    called, simultaneous, returned = stacks(memprof.samples())
    assert (called, simultaneous) == ((WHOLE[1:], "complete"), (WHOLE, "complete"))
    assert returned[1] == "unreliable"


@pytest.mark.parametrize("branch_type", [HW_INDEX, BRANCH_USER | ANY, LBR | ANY])
def test_other_branches_are_no_callers(memprof, image, branch_type):
    calls = Calls(image, branch_type)
    calls.sample(calls.direct)
    calls.recording.save(memprof)
    assert stacks(memprof.samples()) == [(["leaf"], "truncated")]


def test_no_local_is_named_from_a_caller(memprof, image):
    calls = Calls(image, fields=f"{FIELDS} regs_user")
    registers = calls.recording.registers({"ip": calls.leaf, "sp": STACK + 0x1000})
    for offset in range(8, 72, 8):
        calls.sample(calls.direct, addr=STACK + 0x1000 + offset, regs_user=registers)
    calls.recording.save(memprof)
    found = values(memprof.samples(), "kind", "variable", "data_function", "stack_status")
    assert set(found) == {("stack", None, None, "complete")}


def planned(memprof, cpu, *arguments):
    words = ["record", "--dry-run", "--json", "--call-graph", "lbr", *arguments]
    done = memprof.run(*words, env=sysfs(memprof.directory, cpu))
    return [e for e in json.loads(done.stdout)["events"] if "aux" not in e["name"]], done.stderr


@pytest.mark.parametrize("cpu", ["haswell", "sapphire_rapids", "alder_lake"])
def test_an_intel_core_is_asked_for_user_calls(memprof, cpu):
    events, said = planned(memprof, cpu)
    assert len(events) >= 2 and "LBR" not in said
    for event in events:
        assert (event["call_graph"], event["sample_stack_user"]) == ("lbr", 1024)
        assert {"CALLCHAIN", "BRANCH_STACK"} <= set(event["sample_type"])
        assert event["branch_sample_type"] == ["USER", "CALL_STACK", "NO_FLAGS", "NO_CYCLES"]


@pytest.mark.parametrize(
    "cpu, arguments",
    [("none", ""), ("zen5", ""), ("zen5", "-e cycles"), ("sandy_bridge", ""), ("skylake", "-e cs")],
)
def test_an_event_without_an_lbr_gets_dwarf_and_says_so(memprof, cpu, arguments):
    events, said = planned(memprof, cpu, *arguments.split())
    assert set(values(events, "call_graph", "branch_sample_type")) == {("dwarf", None)}
    assert "LBR call stacks need" in said and "--call-graph dwarf" in said
