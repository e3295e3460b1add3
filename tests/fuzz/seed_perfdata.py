"""Writes one recording of each form into a directory. Usage: seed_perfdata.py BUILD DIRECTORY"""

import itertools
import struct
import sys
from pathlib import Path

import intel_pt
from elf_image import Image
from perf_data import CONTEXT_USER, MEMORY_FIELDS, PID, SOFTWARE, Event, Recording, padded
from simpleperf_data import device_recording
from spe_data import NEOVERSE_N1, STORE, SpeRecording, operation
from trace_data import Traced, Tracepoint, system_call


def example(mcol, order):
    stacks = f"{MEMORY_FIELDS} callchain raw regs_user stack_user regs_intr"
    events = [
        Event(fields=stacks),
        Event("cpu-clock", 0, SOFTWARE, stacks, 0),
        Event("ibs_op//", 0, 11, f"{MEMORY_FIELDS} read branch_stack", 0, read_format=12),
    ]
    recording = Recording(*events, order=order, pmus={11: "ibs_op"})
    words, code, stack = recording.words, mcol.address("mat_column") + 20, 0x7FFC00000000
    recording.build_ids[mcol.path] = mcol.build_id
    recording.comm("mcol")
    mcol.map_into(recording)
    recording.mapping("[stack]", stack, 0x21000, 0, 3, old=True)
    recording.sideband(7, recording.pack("IIIIQ", PID + 1, PID, PID + 1, PID, 1))
    registers = recording.registers({"ip": code, "sp": stack, "di": mcol.address("aa")})
    for event, raw in (
        (0, b"none"),
        (0, b"mprf\1\0\6\0\2\1\2\0\10\0\5\0\6\0\1\1\2\2\2\2"),
        (1, b"none"),
    ):
        recording.sample(
            event,
            ip=code,
            addr=0 if event else mcol.address("aa"),
            latency=40,
            callchain=words(2, CONTEXT_USER, code),
            raw=recording.pack("I", len(raw)) + raw,
            regs_user=registers,
            stack_user=recording.stack(words(mcol.address("main") + 40, stack + 16, 0)),
            regs_intr=words(0),
        )
    recording.end_round()
    recording.sample(2, read=words(1, 500, events[2].id), branch_stack=words(1, 0, 0, 0))
    recording.sideband(2, words(events[0].id, 5))
    return recording


def with_preamble(recording):
    """The file as memprof lays it out, with a version and stored sources before the data."""
    names = b"".join(recording.pack("I", 1) + recording.string(n) for n in ("pebs", "", "later"))
    sources = padded(recording.pack("I", len(recording.events)) + names)
    preamble = b"MEMPROF1" + recording.words(0x10000, 8, 1, 0x10001, len(sources)) + sources
    data = recording.as_file()
    start, size = struct.unpack_from("<QQ", data, 40)
    header = data[:40] + recording.words(start + len(preamble), size) + bytes(48)
    return header + data[len(header) : start] + preamble + data[start : start + size]


def with_spe(cores):
    recording = SpeRecording(cores=cores)
    recording.comm("app")
    recording.switch(0, recording.time, 0, PID)
    load = operation(0x1000, 0x7000, source=9, context=PID, physical=0x9000, time=2 * 10**9)
    recording.packets(load + b"\x21\0\0\0" + operation(0x1004, 0x7008, kind=STORE), cpu=0)
    recording.packets(load[:20], cpu=0, flags=5)
    return recording


def traced():
    fields = [("int state", "i"), ("__rel_loc char[] name", "I"), ("u8 ip[4]", "4B")]
    printed = (
        '"%s %pI4", REC->state & 3 ? __print_flags(REC->state, "|", { 1, "S" }) : "R", REC->ip'
    )
    named = Tracepoint("sched:named", fields, printed)
    call = system_call("sys_enter_openat", "int dfd", "char * filename", "int flags")
    raw = Tracepoint("raw_syscalls:sys_enter", [("long id", "q"), ("unsigned long args[6]", "6Q")])
    recording = Traced(named, call, raw, strings=b'0x10 : "text"\n')
    recording.hit(named, 1, b"name\0", [10, 0, 0, 1]).hit(call, 257, 3, 16, 0o101)
    return recording.hit(raw, 9, [0, 4096, 3, 0x22, 0, 0])


def with_pt(mcol, config, **options):
    """Packets of each kind, which lead into mcol's loop."""
    code, packets = mcol.address("mat_column"), intel_pt.Packets(config)
    packets.sync()
    packets.address(intel_pt.PGE, mcol.address("main"))
    for turn in range(40):
        packets.wait(20_000)
        packets.outcome(turn % 3 == 0)
        if turn % 8 == 7:
            packets.address(intel_pt.TIP, code)
    packets.put(b"\x02\xf3")
    packets.address(intel_pt.FUP, code)
    packets.put(b"\x02\x63\x01\x0c12345678\x02\x33\x02\x13\x01\x00\x99\x21")
    packets.sync(code)
    packets.address(intel_pt.FUP, code)
    packets.visit_kernel(code, True)
    packets.address(intel_pt.PGD)
    recording = intel_pt.TracedRecording(config, **options)
    mcol.map_into(recording)
    recording.switch_to(PID, 0)
    recording.task_record(11, recording.words(0, 100, 1))
    return recording.stream(packets.data, piece=len(packets.data) // 2 + 1, cpu=0)


def main(build, directory):
    mcol = Image(build / "mcol")
    for number, (order, packing) in enumerate(itertools.product("<>", [None, 81, 83])):
        recording = example(mcol, order)
        if packing:
            recording.compress(packing, piece=900)
        (directory / f"seed-{number}-file").write_bytes(recording.as_file())
        (directory / f"seed-{number}-pipe").write_bytes(recording.as_pipe())
    for name, as_messages in ("simpleperf-1", False), ("simpleperf-2", True):
        (directory / f"seed-{name}").write_bytes(device_recording(as_messages).as_file())
    (directory / "seed-traced").write_bytes(traced().as_pipe())
    timed = with_pt(mcol, intel_pt.TSC | intel_pt.MTC | intel_pt.CYC, per_cpu=True)
    (directory / "seed-pt").write_bytes(timed.as_file())
    (directory / "seed-pt-snapshot").write_bytes(with_pt(mcol, 0, snapshot=True).as_pipe())
    (directory / "seed-preamble").write_bytes(with_preamble(example(mcol, "<")))
    for name, cores in ("spe-1", None), ("spe-2", [NEOVERSE_N1]):
        (directory / f"seed-{name}").write_bytes(with_spe(cores).as_pipe())
    watched = example(mcol, "<").watched_write(1, mcol.address("aa") + 8, PID + 1, PID)
    (directory / "seed-watched").write_bytes(watched.notes("a note", "another").as_file())


main(*map(Path, sys.argv[1:]))
