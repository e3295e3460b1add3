"""Intel PT traces of a path that is known from single-stepping, against that path and perf."""

import re
import struct
from collections import Counter

import pytest
from conftest import needs_library, values
from elf_image import Image
from intel_pt import CYC, FUP, KERNEL_CODE, MTC, NORETCOMP, PGD, START, TIP, TSC
from intel_pt import Packets, Run, TracedRecording
from perf_data import PID

TIMED = TSC | MTC | CYC
INTERRUPTS = range(100, 10**6, 777)

pytestmark = needs_library("libipt")


@pytest.fixture(scope="module")
def program(build):
    return build("traced.c", flags="-O2 -g -Wl,-z,now")


@pytest.fixture(scope="module")
def run(build, program, tmp_path_factory):
    return Run(build("single_step.c", flags=""), tmp_path_factory.mktemp("run"), program)


@pytest.fixture(scope="module")
def timed(run):
    return Packets(TIMED).follow(run, interrupts=INTERRUPTS)


def save(memprof, run, packets, **options):
    return (
        TracedRecording(packets.config).process(run, **options).stream(packets.data).save(memprof)
    )


def table(memprof, letters, fields, *arguments):
    samples = memprof.samples(f"--itrace={letters}", "-F", fields, *arguments)
    return values(samples, *fields.split(","))


def path(memprof, *arguments, **options):
    done = memprof.run("script", "--itrace=i1i", "-F", "ip", *arguments, **options)
    return [int(ip, 16) for ip in done.stdout.split()]


def gaps(memprof, *arguments):
    """The notes, after checking that their counts add up."""
    report = memprof.report("--sort", "tid", *arguments)
    notes = [note["text"] for note in report["notes"]]
    counts = re.findall(r"has (\d+) gaps? where", " ".join(notes))
    assert report["recordings"][0]["trace_gaps"] == sum(map(int, counts))
    return notes


def is_part_of(some, whole):
    rest = iter(whole)
    return all(item in rest for item in some)


@pytest.mark.parametrize(
    "config,form,words", [(0, "file", 10), (TIMED, "pipe", 17), (TSC | NORETCOMP, "packed", 17)]
)
def test_every_instruction_is_found(memprof, run, config, form, words):
    """The chunks end in the middle of packets, and are padded."""
    packets = Packets(config).follow(run, interrupts=INTERRUPTS)
    recording = TracedRecording(config, info_words=words).process(run)
    recording.stream(packets.data, piece=37)
    if form == "packed":
        recording.compress(81)
    if form == "pipe":
        assert path(memprof, "-i", "-", input=recording.as_pipe(), text=False) == run.ips
    else:
        recording.save(memprof)
        assert path(memprof) == run.ips and gaps(memprof) == []


def test_samples_can_be_skipped(memprof, run, timed):
    save(memprof, run, timed)
    assert table(memprof, "i100i,s3", "ip,period") == [(hex(ip), 100) for ip in run.ips[399::100]]


@pytest.mark.parametrize("letters", ["i100i", "i1us", "i300t", "b", "cr", "qi"])
def test_samples_equal_perfs(memprof, perf, run, timed, letters):
    save(memprof, run, timed)
    text = perf("script", f"--itrace={letters}", "--ns", "-F", "time,period,ip,addr").decode()
    is_branch = "i" not in letters
    expected = []
    for time, period, first, second in re.findall(r"([\d.]+): +(\d+) +(\w+) +(?:=> +)?(\w+)", text):
        ip, target = (first, second) if is_branch else (second, "0")
        target = f"0x{target}" if target != "0" else None
        expected.append((int(time.replace(".", "")), int(period), f"0x{ip}", target))
    found = table(memprof, letters, "time_ns,period,ip,addr_to")
    assert len(expected) > 20
    assert [sample[1:] for sample in found] == [sample[1:] for sample in expected]
    # perf times the position in a PSB before the cycles that it has counted already.
    if letters != "qi":
        assert [s[0] for s in found] == [s[0] - expected[0][0] for s in expected]


@pytest.mark.parametrize("letters", ["i97iy", "i97ig", "i300tyg"])
@pytest.mark.parametrize("renamed", [{}, {"libc.so.6": "/gone/libc.so"}], ids=["whole", "gaps"])
def test_skimming_changes_no_sample(memprof, run, letters, renamed):
    """With `b` every step is taken. Few timing packets leave long stretches to skim."""
    packets = Packets(TSC | MTC, pace=5).follow(run, has_kernel=True, interrupts=INTERRUPTS)
    save(memprof, run, packets, renamed=renamed)

    def samples(more):
        found = table(memprof, letters + more, "time_ns,event,period,ip,stack")
        found = [sample for sample in found if sample[1] != "branches"]
        return [(time - found[0][0], *rest) for time, *rest in found]

    skimmed = samples("")
    assert len(skimmed) > 10 and skimmed == samples("b")


def test_data_is_named_from_the_code_alone(memprof, run, timed):
    save(memprof, run, timed)
    fields = "symbol,op,variable,type,member,addr,addr_method"
    samples = Counter(table(memprof, "i1i", fields))
    assert {sample[-2:] for sample in samples} == {(None, None)}
    named = {sample[:-2]: count for sample, count in samples.items()}
    assert named["sum_list", "load", None, "struct node", "weight"] == 50
    assert named["sum_list", "load", None, "struct node", "next"] == 50
    assert named["move_point", "store", "points", "struct point", "y"] == 50
    assert named["add_to_total", "modify", "total", "long", None] == 21
    lines = memprof.rows("srcline", "--itrace=i1i", "-S", "move_point", "-t", "store")
    assert values(lines, "srcline", "cost") == [("traced.c:32", 50)]


def test_stacks_follow_calls_system_calls_and_longjmp(memprof, run, timed):
    save(memprof, run, timed)

    def stacks(letters):
        found = table(memprof, letters, "stack", "-S", "sum_list,after_jump,add_to_total,compare")
        return {" ".join(f["symbol"] or "?" for f in s if not f["tail_call"]) for s, in found}

    # The trace starts inside main, whose call it has not seen.
    deep = stacks("i1ig99")
    own = {stack for stack in deep if re.match("sum_list|after_jump|add_to_total", stack)}
    assert own == {"sum_list work main", "after_jump work main"} | {
        "add_to_total " + "descend " * depth + "work main" for depth in range(21)
    }
    compares = [stack for stack in deep if stack.startswith("compare")]
    assert compares and all(stack.endswith(" work main") for stack in compares)
    assert max(len(stack.split()) for stack in stacks("i1ig")) == 16


def test_cycles_add_up_and_are_the_default(memprof, run):
    packets = Packets(TIMED, pace=500).follow(run)
    save(memprof, run, packets)
    untraced = 900 * 3 // 2 * sum(run.kinds[ip][0] == "syscall" for ip in run.ips[:-1])
    (cycles,) = memprof.report("--itrace=y1i")["events"]
    # Tracing never begins again after the last system call.
    assert cycles["cost"] == pytest.approx(packets.cycles - untraced, abs=2 * 1350)
    report = memprof.report("-g", "--sort", "symbol")
    sampled = dict(values(report["events"], "name", "samples"))
    assert sampled.keys() == {"instructions", "cycles"}
    assert sampled["cycles"] == pytest.approx((packets.ticks - START) / 2**17, abs=2)
    calls = values(memprof.samples(), "event", "symbol", "symbol_to")
    assert calls.count(("branches", "work", "move_point")) == 50
    assert not memprof.samples("--no-itrace")


def test_cycles_that_are_not_counted_are_called_an_estimate(memprof, run):
    packets = Packets(TSC | MTC, pace=500).follow(run)
    save(memprof, run, packets)
    report = memprof.report("--itrace=y1iw")
    assert report["events"][0]["cost"] == pytest.approx((packets.ticks - START) * 1.5, rel=0.01)
    unheeded, estimate = values(report["notes"], "text")
    assert "--itrace=w has no effect" in unheeded[0] and "estimated from its time" in estimate[0]


def test_a_missing_library_is_a_counted_gap(memprof, run):
    save(memprof, run, Packets(TSC | NORETCOMP).follow(run), renamed={"libc.so.6": "/gone/libc.so"})
    is_kept = ["libc" not in run.mapping_of(ip)[3] for ip in run.ips]
    assert path(memprof) == [ip for ip, kept in zip(run.ips, is_kept) if kept]
    # Each system call ends tracing, and so one gap.
    count = sum(
        not is_kept[i] and (not i or is_kept[i - 1] or run.kinds[run.ips[i - 1]][0] == "syscall")
        for i in range(len(run.ips))
    )
    note = f"the trace has {count} gaps where the code of libc.so is missing"
    assert gaps(memprof) == [note]
    done = memprof.run("report", "--itrace=i1ie")
    assert f"# Note: {note}." in done.stdout
    assert len(re.findall(rf"a gap at \d+ ns in thread {PID} from 0x", done.stderr)) == count


def test_no_path_is_made_up_after_a_gap(memprof, run, timed):
    """With returns that are one bit, the calls before a gap say nothing of those after it."""
    save(memprof, run, timed, renamed={"libc.so.6": "/gone/libc.so"})
    assert is_part_of(path(memprof), run.ips)
    assert {len(stack) for stack, in table(memprof, "i1ig", "stack", "-S", "compare")} == {1}


def kcore():
    """The kernel that Packets.visit_kernel() runs: jz, jmp *%rax and iretq."""
    code = b"\x74\x00\xff\xe0".ljust(0x100, b"\xcc") + b"\x48\xcf"
    header = b"\x7fELF\2\1\1".ljust(16, b"\0")
    header += struct.pack("<HHIQQQIHHHHHH", 4, 62, 1, 0, 64, 0, 0, 64, 56, 1, 0, 0, 0)
    return header + struct.pack("<II6Q", 1, 7, 120, KERNEL_CODE, 0, len(code), len(code), 8) + code


def test_the_kernel_is_a_gap_unless_its_code_was_kept(memprof, run):
    packets = Packets(TIMED).follow(run, has_kernel=True, interrupts=INTERRUPTS)
    name = save(memprof, run, packets)
    visits = sum(run.kinds[ip][0] == "syscall" or i in INTERRUPTS for i, ip in enumerate(run.ips))
    assert path(memprof) == run.ips
    (note,) = gaps(memprof)
    assert f"has {visits} gaps where the kernel's code is missing" in note
    stacks = table(memprof, "i1ig", "stack", "-S", "after_jump")
    assert {len(stack) for stack, in stacks} == {3}

    folder = memprof.directory / "kept" / "kcore_dir"
    folder.mkdir(parents=True)
    (folder / "kcore").write_bytes(kcore())
    (memprof.directory / name).rename(folder.parent / "data")
    assert path(memprof, "-i", "kept", "--where", "mode=user") == run.ips
    at_entry = ("-i", "kept", "--where", f"ip={KERNEL_CODE:#x}")
    in_kernel = [stack for stack, in table(memprof, "i1ig", "stack", *at_entry)]
    assert len(in_kernel) == visits
    assert any(
        [f["symbol"] for f in stack[:3]] == [None, "getppid", "descend"] for stack in in_kernel
    )


def test_tasks_share_cpus_move_and_exec(memprof, run, program):
    """One task moves from CPU 0 to CPU 1. The other follows it on CPU 0, first as a program that is
    gone. All chunks come last."""
    other, half, step = PID + 1, len(run.ips) // 2, 10**6
    recording = TracedRecording(TIMED, per_cpu=True).process(run)
    recording.process(run, other, "before", renamed={program.name: "/gone/before"})
    cpus = [Packets(TIMED), Packets(TIMED)]
    turns = [(0, PID, 0, half), (1, PID, half, None), (0, other, 0, 500), (0, other, 0, None)]
    for number, (cpu, pid, start, end) in enumerate(turns):
        cpus[cpu].ticks = START + step * (1, 2, 2, 3)[number]
        recording.at(cpus[cpu].ticks - 20_000).switch_to(pid, cpu)
        if number == 3:
            recording.process(run, other, "after")
        cpus[cpu].follow(run, start, end)
        recording.end_round()
    for cpu, packets in enumerate(cpus):
        recording.stream(packets.data, cpu, tid=-1, cpu=cpu)
    recording.save(memprof)
    samples = table(memprof, "i1i", "time_ns,comm,cpu,ip")
    times = [sample[0] for sample in samples]
    assert times == sorted(times)

    def ran(*place):
        return [int(sample[3], 16) for sample in samples if sample[1:3] == place]

    assert (ran("traced", 0), ran("traced", 1)) == (run.ips[:half], run.ips[half:])
    assert ran("after", 0) == run.ips
    assert {run.mapping_of(ip)[3] for ip in ran("before", 0)} == {run.mapping_of(run.ips[0])[3]}
    assert {len(stack) for stack, in table(memprof, "i1ig", "stack", "-S", "after_jump")} == {3}


def test_snapshots_count_what_they_share_once(memprof, run, timed):
    data, third = timed.data, len(timed.data) // 24 * 8
    recording = TracedRecording(TIMED, snapshot=True).process(run)
    for start, end in (0, third), (0, third), (third - 96, 2 * third), (third, len(data)):
        recording.trace(bytes(data[start:end]), 4096 + end, reference=START)
    recording.save(memprof)
    assert path(memprof) == run.ips


@pytest.mark.parametrize("loss", ["snapshot", "truncated", "overflow", "corrupt"])
def test_the_path_goes_on_after_a_loss(memprof, run, loss):
    """The first part stops at an indirect branch, so that all of it can be followed."""
    first = next(i for i in range(900, 9999) if run.kinds[run.ips[i]][0] == "indirect call") + 1
    resumed = first + 300
    packets = Packets(TSC, sync_bytes=9999).follow(run, 0, first)
    packets.data = packets.data[: packets.data.rindex(bytes([1 << 5 | FUP]))]
    cut = len(packets.data)
    if loss == "overflow":
        packets.put(0x02, 0xF3)
        packets.address(FUP, run.ips[resumed])
    else:
        packets.put(b"\x02\xff" if loss == "corrupt" else b"\x6d\x01")
        cut += 2
    packets.follow(run, resumed)
    recording = TracedRecording(TSC, snapshot=loss == "snapshot").process(run)
    if loss == "truncated":
        recording.task_record(11, recording.words(0, cut, 1))
    recording.trace(bytes(packets.data[:cut]), reference=START)
    recording.trace(bytes(packets.data[cut:]), cut, reference=START)
    recording.save(memprof)
    assert path(memprof) == run.ips[:first] + run.ips[resumed:]
    cause = {"overflow": "faster than it could write", "corrupt": "corrupt"}.get(loss, "were lost")
    assert re.search(f"1 gap where .*{cause}", gaps(memprof)[-1])


def test_packets_that_do_not_change_the_path_are_passed_over(memprof, run):
    packets = Packets(0)
    follow_branch = packets.branch

    def branch(kind, after, target, has_kernel):
        follow_branch(kind, after, target, has_kernel)
        if kind != "indirect call":
            return
        # PTWRITE, a transaction's start and a block of PEBS values each have a FUP.
        for packet in b"\x02\x92abcd", b"\x99\x21", b"\x02\x63\x01\x0c12345678\x02\xb3":
            packets.put(packet)
            packets.address(FUP, target)
        packets.put(b"\x02\x53\x0012345678", b"\x02\x13\x01\x00", b"\x02\x43\0\0\1\0\0\0")

    packets.branch = branch
    save(memprof, run, packets.follow(run))
    assert path(memprof) == run.ips and gaps(memprof) == []


def test_packets_that_do_not_fit_the_code_end_the_path(memprof, program):
    image, packets = Image(program), Packets()
    packets.sync(image.address("sum_list"))
    packets.address(TIP, image.address("after_jump"))
    packets.address(PGD)
    recording = TracedRecording()
    image.map_into(recording)
    recording.stream(packets.data).save(memprof)
    symbols = [symbol for symbol, in table(memprof, "i1i", "symbol")]
    assert symbols[0] == "sum_list" and symbols[-2:] == ["after_jump"] * 2
    assert re.search("1 gap where it does not match the code", *gaps(memprof))


def test_an_archive_has_all_the_code(memprof, run, timed):
    save(memprof, run, timed)
    memprof.run("archive", "-o", "traced.archive")
    assert path(memprof, "-i", "traced.archive") == run.ips


def test_a_file_that_is_cut_gives_the_start_of_the_path(memprof, run, timed):
    data = TracedRecording(TIMED).process(run).stream(timed.data).as_pipe()
    (memprof.directory / "perf.data").write_bytes(data[: -len(timed.data) // 2])
    found = path(memprof)
    assert len(found) > 500 and found == run.ips[: len(found)]


@pytest.mark.parametrize(
    "letters,words",
    [("i10x", "i takes a period"), ("g0", "depth"), ("k", "cannot read 'k'"), ("s", "to skip")],
)
def test_letters_that_perf_lacks_are_refused(memprof, letters, words):
    assert words in memprof.run("script", "--itrace", letters, status=2).stderr
