"""Writes perf.data files as any version of perf might, for hardware that tests cannot have.

It shares no code with memprof's own writer, so that the two cannot agree on a mistake.
"""

import os
import struct
from dataclasses import dataclass, field

# PERF_SAMPLE_*, by bit.
FIELD_BITS = """ip tid time addr read callchain id cpu period stream_id raw branch_stack regs_user
    stack_user weight data_src identifier transaction regs_intr phys_addr aux cgroup data_page_size
    code_page_size weight_struct""".split()
SAMPLE_ORDER = """identifier ip tid time addr id stream_id cpu period read callchain raw
    branch_stack regs_user stack_user weight weight_struct data_src transaction regs_intr phys_addr
    cgroup data_page_size code_page_size aux""".split()
TRAILER_ORDER = "tid time id stream_id cpu identifier".split()
MEMORY_FIELDS = "identifier ip tid time addr cpu period data_src weight_struct"
X86_REGISTERS = "ax bx cx dx si di bp sp ip flags cs ss".split() + [f"r{n}" for n in range(8, 16)]
X86_REGISTER_MASK, ARM64_REGISTER_MASK = 0xFF0FFF, 2**33 - 1

HARDWARE, SOFTWARE, TRACEPOINT, RAW = 0, 1, 2, 4
KERNEL, USER, MMAP_DATA, EXACT_IP, HAS_BUILD_ID = 1, 2, 1 << 13, 1 << 14, 1 << 14
READ, WRITE, EXECUTE = 1, 2, 4
CONTEXT_USER, CONTEXT_DEFERRED = 2**64 - 512, 2**64 - 640
PID = 4321

# perf_mem_data_src
L1_HIT, L3_HITM, RAM_HIT = 0x10268100142, 0x10668800842, 0x11A50201042
STORE_L1_MISS, LOAD_ONLY, NOTHING_KNOWN = 0x1E05080184, 0x1E05080022, 0x1E05080021

# memprof's own entries, and the numbers that its estimates use.
VERSION_ENTRY, SOURCES_ENTRY, ESTIMATES_ENTRY, LADDER_ENTRY, WRITES_ENTRY = range(0x10000, 0x10005)
NOTES_ENTRY, RUNNING_ENTRY = 0x10005, 0x10008
# By KB of data: the ns of a dependent load, and of each line of a stream.
RUNGS = {8: (1.2, 0.2), 32: (1.3, 0.2), 64: (3.7, 0.6), 512: (8, 0.7), 1024: (14, 1.2)}
RUNGS |= {8192: (25, 1.3), 16384: (110, 2.9), 32768: (135, 3.2)}
METHODS = [None, "progress", "ratio", "interval"]
PATTERNS = [None, "fixed", "sequential", "strided", "chase", "random"]
EVERY = (0, 2**64 - 1)
TIMER_PERIOD = 10**6


@dataclass
class Event:
    name: str = "cpu/mem-loads,ldlat=30/P"
    config: int = 0x1CD
    type: int = RAW
    fields: str = MEMORY_FIELDS
    precise: int = 2
    period: int = 1000
    read_format: int = 0
    branch_type: int = 0
    id: int = field(default=0, init=False)

    def has(self, name):
        return name in self.fields.split()


def timer_event():
    """Its samples come with their addresses, so that they need no registers."""
    fields = "identifier ip tid time addr cpu period raw"
    return Event("cpu-clock", 0, SOFTWARE, fields, precise=0, period=TIMER_PERIOD)


def padded(data):
    return data + bytes(-len(data) % 8)


def zstd_block(data):
    """A block that is stored as it is."""
    return (len(data) << 3).to_bytes(3, "little") + data


ZSTD_FRAME_START = b"\x28\xb5\x2f\xfd\x00\x50"


class Recording:
    """Gathers records, then lays them out as a file or a pipe. `order` is struct's < or >."""

    def __init__(self, *events, order="<", attr_size=136, arch="x86_64", host=None, pmus=()):
        self.events = events or [Event()]
        self.order, self.attr_size = order, attr_size
        self.arch, self.host, self.pmus = arch, host, dict(pmus)
        self.cpuid, self.more_features = None, {}
        self.records, self.build_ids, self.time = [], {}, 10**9
        # memprof's entries by number. With any, the file is one of memprof's.
        self.preamble, self.trailer, self.estimates, self.writes = {}, {}, [], []
        for index, event in enumerate(self.events):
            event.id = 100 + index

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *values)

    def string(self, text):
        data = padded(os.fsencode(text) + b"\0")
        return self.pack("I", len(data)) + data

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind, body=b"", misc=0):
        self.records.append(self.record(kind, body, misc))

    def common_fields(self, event, pid, time):
        self.time += 1000
        return {
            "tid": self.pack("II", pid, pid),
            "time": self.time if time is None else time,
            "id": event.id,
            "identifier": event.id,
            "cpu": self.pack("II", 3, 0),
        }

    def join(self, event, names, values):
        """A field without a value gets one that would show if it were read as another."""
        chosen = (values.get(name, 0x5A5A5A5A5A5A5A5A) for name in names if event.has(name))
        return b"".join(v if isinstance(v, bytes) else self.words(v) for v in chosen)

    def sideband(self, kind, body, misc=0, event=0, pid=PID, time=None):
        event = self.events[event]
        trailer = self.join(event, TRAILER_ORDER, self.common_fields(event, pid, time))
        self.add(kind, padded(body) + trailer, misc)

    def comm(self, name, pid=PID):
        self.sideband(3, self.pack("II", pid, pid) + os.fsencode(name) + b"\0", pid=pid)

    def mapping(self, path, start, size, offset=0, protection=READ | EXECUTE, **options):
        """MMAP2, or with old=True MMAP."""
        pid, inode = options.get("pid", PID), options.get("inode", 0)
        body = self.pack("IIQQQ", pid, pid, start, size, offset)
        misc = USER | (0 if protection & EXECUTE else MMAP_DATA)
        build_id = options.get("build_id")
        if build_id:
            misc |= HAS_BUILD_ID
        if not options.get("old"):
            file = self.words(0, inode, 0)
            body += self.pack("B3x20s", len(build_id), build_id) if build_id else file
            body += self.pack("II", protection, 1 if options.get("shared") else 2)
        body += os.fsencode(path) + b"\0"
        self.sideband(1 if options.get("old") else 10, body, misc, pid=pid)

    def cgroup(self, number, path):
        self.sideband(19, self.words(number) + os.fsencode(path) + b"\0")

    def nodes(self, cpus, blocks, block_bytes=1 << 27):
        """Each node's list of CPUs, and its blocks of physical memory."""
        listed = (
            self.pack("IQQ", n, 2**20, 2**19) + self.string(text) for n, text in cpus.items()
        )
        self.more_features[14] = self.pack("I", len(cpus)) + b"".join(listed)
        self.more_features[22] = self.words(1, block_bytes, len(blocks))
        for node, numbers in blocks.items():
            bits, bitmap = max(numbers) + 1, sum(1 << number for number in numbers)
            words = (bitmap >> at & 2**64 - 1 for at in range(0, bits, 64))
            self.more_features[22] += self.words(node, bits, bits, *words)

    def registers(self, values, vectors=0):
        words = [values.get(name, 0) for name in X86_REGISTERS]
        if vectors:
            return self.words(2 | 4, *words, vectors, 2, 1, 1, *[7] * (2 * vectors + 1))
        return self.words(2, *words)

    def stack(self, data):
        return self.words(len(data)) + data + self.words(len(data))

    def sample(self, event=0, misc=USER | EXACT_IP, time=None, pid=PID, latency=0, **values):
        event = self.events[event]
        defaults = {"ip": 0x1000, "addr": 0, "period": event.period, "data_src": L1_HIT}
        defaults.update(weight=latency, weight_struct=latency)
        values = {**defaults, **self.common_fields(event, pid, time), **values}
        self.add(9, self.join(event, SAMPLE_ORDER, values), misc)

    def timer_samples(self, count, ip, addr=None, store=False, width=8, is_lost=False, **values):
        """As memprof writes them, for a timer_event(). With no address they made no access, unless
        it `is_lost`."""
        made = (2, 2 if store else 1, 0 if is_lost else 2, 0, width)
        made = (1, 0, 0, 0, 0) if addr is None and not is_lost else made
        payload = b"mprf" + self.pack("HH4BH6x", 1, 6, *made)
        raw = self.pack("I", len(payload)) + payload
        self.preamble.setdefault(VERSION_ENTRY, self.pack("I", 1))
        for _ in range(count):
            self.sample(misc=USER, ip=ip, addr=addr or 0, raw=raw, **values)

    def estimate(self, ip, latency=0, pattern=None, stride=0, footprint=0, **options):
        """Latency is in ns. `time`, `tid` and `addr` are the first and last that it is for."""
        method = METHODS.index(options.get("method", "progress" if latency else None))
        data = self.pack("QIBBH", ip, options.get("pid", PID), method, PATTERNS.index(pattern), 0)
        for axis in "time", "tid", "addr":
            data += self.words(*options.get(axis, EVERY))
        self.estimates.append(data + self.pack("QqQ", round(latency * 1000), stride, footprint))
        head = self.pack("II", len(self.estimates), len(self.estimates[0]))
        self.trailer[ESTIMATES_ENTRY] = head + b"".join(self.estimates)

    def watched_write(self, time, addr, tid, user, count=5, width=8, op=2, **options):
        payload = b"mprf" + self.pack("HH4BH6x", 1, 6, 2, op, 1, 0, width)
        data = self.words(time, options.get("ip", 0x1000), addr)
        data += self.pack("7I", PID, tid, 1, count, user, options.get("event", 0), len(payload))
        self.writes.append(data + payload)
        self.trailer[WRITES_ENTRY] = self.pack("II", len(self.writes), 48) + b"".join(self.writes)
        return self

    def ladder(self):
        """Gives the estimates their levels. L1 holds 32 KB, L2 512 KB, and L3 from 3 to 32 MB."""
        data = self.pack("II", len(RUNGS), 24) + self.words(32 << 10, 512 << 10, 32 << 20)
        for kilobytes, times in RUNGS.items():
            data += self.words(kilobytes << 10, *(round(ns * 1000) for ns in times))
        self.trailer[LADDER_ENTRY] = data
        return self

    def notes(self, *lines):
        ended = [os.fsencode(line) + b"\0" for line in lines]
        sized = (self.pack("I", len(line)) + line for line in ended)
        self.trailer[NOTES_ENTRY] = self.pack("I", len(ended)) + b"".join(sized)
        return self

    def entries(self, entries):
        sized = (self.words(key, len(padded(e))) + padded(e) for key, e in entries.items())
        return b"MEMPROF1" + b"".join(sized) if entries else b""

    def trace_info(self, kind, *words):
        self.add(70, self.pack("II", kind, 0) + self.words(*words))

    def trace(self, data, offset=0, index=0, tid=PID, cpu=-1, reference=0):
        """A chunk of the stream of a CPU, or else of a thread."""
        body = self.words(len(padded(data)), offset, reference)
        body += self.pack("IiiI", index, tid, cpu, 0)
        self.records.append(self.record(71, body) + padded(data))

    def end_round(self):
        self.add(68)

    def compress(self, kind, piece=50):
        """One zstd stream over all records, cut into pieces that ignore their bounds."""
        data, self.records = b"".join(self.records), []
        for at in range(0, len(data), piece):
            packed = (b"" if at else ZSTD_FRAME_START) + zstd_block(data[at:][:piece])
            self.add(kind, self.words(len(packed)) + padded(packed) if kind == 83 else packed)

    def attr_flags(self, event):
        sample_id_all = 1 << 18
        if self.order == "<":
            return self.words(sample_id_all | event.precise << 15)
        return self.words(1 << 63 - 18 | event.precise << 63 - 16)

    def attr(self, event):
        sample_type = sum(1 << FIELD_BITS.index(name) for name in event.fields.split())
        data = self.pack("II", event.type, self.attr_size)
        data += self.words(event.config, event.period, sample_type, event.read_format)
        data += self.attr_flags(event)
        mask = ARM64_REGISTER_MASK if self.arch == "aarch64" else X86_REGISTER_MASK
        data += self.words(0, 0, 0, event.branch_type, mask, 0, mask)
        return data.ljust(self.attr_size, b"\0")[: self.attr_size]

    def features(self):
        names = self.pack("II", len(self.events), self.attr_size)
        for event in self.events:
            names += self.attr(event) + self.pack("I", 1) + self.string(event.name)
            names += self.words(event.id)
        pmus = [self.pack("I", kind) + self.string(name) for kind, name in self.pmus.items()]
        build_ids = b"".join(
            self.record(67, self.pack("i24s", -1, value) + f"{path}\0".encode(), USER)
            for path, value in self.build_ids.items()
        )
        sections = {
            2: build_ids,
            3: self.host and self.string(self.host),
            6: self.string(self.arch),
            9: self.cpuid and self.string(self.cpuid),
            12: names,
            16: self.pack("I", len(pmus)) + b"".join(pmus),
            60: b"a feature from the future",
        }
        return {
            bit: section
            for bit, section in sorted((sections | self.more_features).items())
            if section
        }

    def magic(self):
        return self.words(int.from_bytes(b"PERFILE2", "little"))

    def as_file(self):
        count, entry_size, features = len(self.events), self.attr_size + 16, self.features()
        attrs_at = 104 + 8 * count
        version = {VERSION_ENTRY: self.pack("I", 1)} if self.preamble or self.trailer else {}
        preamble = self.entries(version and version | {12: features[12]} | self.preamble)
        data_at, data = attrs_at + count * entry_size + len(preamble), b"".join(self.records)
        out = self.magic() + self.words(104, entry_size, attrs_at, count * entry_size)
        bits = sum(1 << bit for bit in features)
        out += self.words(data_at, len(data), 0, 0)
        out += self.words(*(bits >> at & 2**64 - 1 for at in range(0, 256, 64)))
        out += self.words(*(event.id for event in self.events))
        for index, event in enumerate(self.events):
            out += self.attr(event) + self.words(104 + 8 * index, 8)
        out += preamble + data
        at = len(out) + 16 * len(features)
        for section in features.values():
            out += self.words(at, len(section))
            at += len(section)
        return out + b"".join(features.values()) + self.entries(self.trailer)

    def as_pipe(self):
        attrs = [self.record(64, self.attr(e) + self.words(e.id)) for e in self.events]
        sections = self.features()
        formats = padded(sections.pop(1, b""))
        features = [self.record(80, self.words(bit) + s) for bit, s in sections.items()]
        features += [self.record(66, self.pack("II", len(formats), 0)) + formats] if formats else []
        return self.magic() + self.words(16) + b"".join(attrs + features + self.records)

    def save(self, memprof, name="perf.data", form="file"):
        (memprof.directory / name).write_bytes(getattr(self, f"as_{form}")())
        return name
