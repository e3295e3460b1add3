"""Writes the Intel PT trace that a CPU would have made of a program that was single-stepped.

It follows Intel's manual, and shares no code with memprof or libipt."""

import array
import ctypes
import functools
import os
import re
import subprocess
from pathlib import Path

from perf_data import EXECUTE, PID, READ, SOFTWARE, Event, Recording

PMU = 8
CYC, MTC, TSC, NORETCOMP, BRANCH = 1 << 1, 1 << 9, 1 << 10, 1 << 11, 1 << 13
MTC_PERIOD, CRYSTAL_RATIO, TICK_RATIO, CORE_RATIO = 3, 50, 20, 30
START = 5 * 10**9  # in ticks, of which there are two to the nanosecond
KERNEL_CODE = 0xFFFFFFFF81000000
TIP, PGE, PGD, FUP = 0x0D, 0x11, 0x01, 0x1D
PREFIXES = bytes([0x26, 0x2E, 0x36, 0x3E, 0x64, 0x65, 0x66, 0x67, 0xF2, 0xF3, *range(0x40, 0x50)])


def mappings_in(text):
    """Those of code, as start, end, offset and path."""
    lines = re.findall(r"^([0-9a-f]+)-(\w+) r.x. (\w+) \S+ \d+ +(\S+)$", text, re.M)
    return [(*(int(number, 16) for number in numbers), path) for *numbers, path in lines]


@functools.cache
def contents(path):
    if path != "[vdso]":
        return Path(path).read_bytes()
    own = mappings_in(Path("/proc/self/maps").read_text())
    return next(ctypes.string_at(start, end - start) for start, end, _, name in own if name == path)


def classify(code):
    """What kind of branch the bytes start with, if any, and its length where that matters."""
    rest = code.lstrip(PREFIXES)
    prefixes, (first, second, third) = len(code) - len(rest), rest[:3].ljust(3, b"\0")
    if 0x70 <= first <= 0x7F or 0xE0 <= first <= 0xE3:
        return "conditional", prefixes + 2
    if first == 0x0F and 0x80 <= second <= 0x8F:
        return "conditional", prefixes + 6
    if first == 0xFF and second >> 3 & 7 in (2, 4):
        mod, base = second >> 6, second & 7
        has_index = mod != 3 and base == 4
        is_absolute = mod == 0 and (third & 7 if has_index else base) == 5
        length = prefixes + 2 + has_index + (4 if is_absolute else (0, 1, 4, 0)[mod])
        return "indirect call" if second >> 3 & 7 == 2 else "indirect jump", length
    kinds = {0xE8: "call", 0xE9: "jump", 0xEB: "jump", 0xC2: "return", 0xC3: "return"}
    return "syscall" if (first, second) == (0x0F, 5) else kinds.get(first), prefixes + 5


class Run:
    """`ips` are all the instructions that the command ran, and `kinds` tells its branches."""

    def __init__(self, stepper, directory, *command, env=None):
        path, maps = directory / "steps", directory / "maps"
        subprocess.run([stepper, path, maps, *command], check=True, env=env, stdout=subprocess.PIPE)
        self.ips = array.array("Q", path.read_bytes()).tolist()
        self.mappings = mappings_in(maps.read_text())
        self.kinds = {ip: classify(self.code_at(ip)) for ip in set(self.ips)}

    def mapping_of(self, ip):
        return next(mapping for mapping in self.mappings if mapping[0] <= ip < mapping[1])

    def code_at(self, ip):
        start, _, offset, path = self.mapping_of(ip)
        return contents(path)[ip - start + offset : ip - start + offset + 15]

    def map_into(self, recording, pid=PID, renamed=None):
        for start, end, offset, path in self.mappings:
            path = (renamed or {}).get(Path(path).name, path)
            recording.mapping(path, start, end - start, offset, READ | EXECUTE, pid=pid)


class Packets:
    """One stream. Each instruction takes `pace` ticks, and every 16th ten times as many."""

    def __init__(self, config=0, ticks=START, pace=7, sync_bytes=400):
        self.config, self.ticks, self.pace, self.sync_bytes = config, ticks, pace, sync_bytes
        self.data, self.outcomes, self.returns, self.times = bytearray(), [], [], []
        self.last_ip = self.last_sync = self.cycles = 0
        self.cycles_told = self.mtc_told = None

    def put(self, *parts):
        self.flush()
        self.data += b"".join(bytes([part]) if isinstance(part, int) else part for part in parts)

    def flush(self):
        outcomes, self.outcomes = self.outcomes, []
        bits = int("".join(["1", *outcomes]), 2)
        if len(outcomes) > 6:
            self.put(0x02, 0xA3, bits.to_bytes(6, "little"))
        elif outcomes:
            self.put(bits << 1)

    def count_cycles(self):
        now = self.ticks * CORE_RATIO // TICK_RATIO
        cycles, self.cycles_told = now - (self.cycles_told or now), now
        if not self.config & CYC or not cycles:
            return
        self.cycles += cycles
        self.put((cycles & 31) << 3 | (cycles > 31) << 2 | 3)
        for shift in range(5, cycles.bit_length(), 7):
            self.put((cycles >> shift & 127) << 1 | (cycles >> shift > 127))

    def wait(self, ticks):
        end, period = self.ticks + ticks, CRYSTAL_RATIO << MTC_PERIOD
        while self.config & MTC and (self.ticks // period + 1) * period <= end:
            self.ticks = (self.ticks // period + 1) * period
            self.count_cycles()
            self.put(0x59, self.ticks // period & 255)
        self.ticks = end

    def outcome(self, is_taken):
        if self.config & CYC and not self.outcomes:
            self.count_cycles()
        self.outcomes.append("01"[is_taken])
        if len(self.outcomes) == (3 if self.config & CYC else 20):
            self.flush()

    def address(self, kind, ip=None):
        """In the fewest bytes."""
        if kind != FUP:
            self.count_cycles()
        if ip is None:
            return self.put(kind)
        form = next((n for n in (1, 2) if ip >> 16 * n == self.last_ip >> 16 * n), 3)
        self.put(form << 5 | kind, ip.to_bytes(8, "little")[: 2 * form])
        self.last_ip = ip

    def sync(self, ip=None):
        self.put(b"\x02\x82" * 8)
        self.last_ip, self.last_sync, self.returns = 0, len(self.data), []
        if self.config & TSC:
            self.put(0x19, self.ticks.to_bytes(8, "little")[:7])
            self.times.append((len(self.data) - 7, self.ticks))
        if self.config & MTC:
            crystal, rest = divmod(self.ticks, CRYSTAL_RATIO)
            self.put(0x02, 0x73, (crystal & 0xFFFF).to_bytes(2, "little"), 0, rest, 0)
        self.put(0x02, 0x03, CORE_RATIO, 0, 0x99, 0x01)
        if ip:
            self.address(FUP, ip)
        self.put(0x02, 0x23)

    def visit_kernel(self, back, is_traced):
        self.address(*(TIP, KERNEL_CODE) if is_traced else (PGD,))
        self.wait(900)
        if is_traced:
            self.outcome(True)
            self.address(TIP, KERNEL_CODE + 0x100)
        if back:
            self.address(TIP if is_traced else PGE, back)

    def branch(self, kind, after, target, has_kernel):
        if kind == "conditional":
            self.outcome(target != after)
        elif kind == "syscall":
            self.visit_kernel(target, has_kernel)
        elif kind == "return":
            expected = self.returns.pop() if self.returns else None
            if target == expected and not self.config & NORETCOMP:
                self.outcome(True)
            else:
                self.address(TIP, target)
        elif kind.startswith("indirect"):
            self.address(TIP, target)
        if kind.endswith("call") and kind != "syscall":
            self.returns = self.returns[-63:] + [after]

    def follow(self, run, start=0, end=None, has_kernel=False, interrupts=()):
        """Traces these of the run's instructions. Interrupts come before those with their numbers,
        and one ends the trace, unless the program does."""
        self.cycles_told = None
        self.sync()
        self.address(PGE, run.ips[start])
        for index, ip in enumerate(run.ips[start:end], start):
            if index in interrupts:
                self.address(FUP, ip)
                self.visit_kernel(ip, has_kernel)
            if len(self.data) - self.last_sync > self.sync_bytes:
                self.sync(ip)
            self.wait(self.pace * (1 if index % 16 else 10))
            kind, length = run.kinds[ip]
            if kind:
                target = run.ips[index + 1] if index + 1 < len(run.ips) else None
                self.branch(kind, ip + length, target, has_kernel)
        if end is not None:
            self.address(FUP, run.ips[end])
            self.address(PGD)
        self.flush()
        return self

    def repeated(self, count):
        """Each copy is later by whole turns of the crystal's 16 bits, so MTC and TMA still hold."""
        turn, data = CRYSTAL_RATIO << 16, bytearray()
        for copy in range(count):
            start, later = len(data), copy * ((self.ticks - START) // turn + 1) * turn
            data += self.data
            for at, ticks in self.times:
                data[start + at : start + at + 7] = (ticks + later).to_bytes(7, "little")
        return data


class TracedRecording(Recording):
    """As `perf record -e intel_pt//` makes it. Its records are timed before the trace."""

    def __init__(self, config=0, per_cpu=False, snapshot=False, info_words=17):
        fields = "identifier ip tid addr" + " time" * bool(config & TSC) + " cpu" * per_cpu
        config |= 1 | BRANCH | MTC_PERIOD << 14
        trace = Event("intel_pt//", config, PMU, fields, precise=0, period=1)
        super().__init__(trace, Event("dummy", 9, SOFTWARE, fields, 0), pmus={PMU: "intel_pt"})
        self.attr_size, self.host = 128, os.uname().nodename
        self.cpuid = "GenuineIntel,6,85,4"
        info = [PMU, 1, 1, 0, 1, TSC, NORETCOMP, 3 * per_cpu, snapshot, per_cpu, MTC, 15 << 14]
        self.trace_info(1, *[*info, CRYSTAL_RATIO, 1, CYC, TICK_RATIO, 0][:info_words])

    def attr(self, event):
        data = super().attr(event)[:128]
        return (data[:80] + bytes(24)).ljust(self.attr_size, b"\0")

    def at(self, ticks):
        """Times the next record."""
        self.time = ticks // 2 - 1000
        return self

    def task_record(self, kind, body, misc=0, pid=PID, cpu=0):
        fields = self.common_fields(self.events[1], pid, None) | {"cpu": self.pack("II", cpu, 0)}
        order = "tid time cpu identifier".split()
        self.add(kind, body + self.join(self.events[1], order, fields), misc)

    def switch_to(self, pid, cpu, previous=0):
        self.task_record(15, self.pack("II", pid, pid), 1 << 13, previous, cpu)

    def process(self, run, pid=PID, name="traced", **options):
        self.task_record(3, self.pack("II8s", pid, pid, name.encode()), 1 << 13, pid)
        run.map_into(self, pid, **options)
        return self

    def stream(self, data, index=0, piece=None, **options):
        data = bytes(data)
        for offset in range(0, len(data), piece or len(data)):
            chunk = data[offset : offset + (piece or len(data))]
            self.trace(chunk, offset, index, reference=START, **options)
            self.end_round()
        return self
