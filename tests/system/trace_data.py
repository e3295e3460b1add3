"""Writes tracepoints: their formats as tracefs has them, and their records."""

import struct

from perf_data import TRACEPOINT, Event, Recording

FIELDS = "identifier ip tid time cpu period raw"
COMMON = [
    ("unsigned short common_type", "H"),
    ("unsigned char common_flags", "B"),
    ("unsigned char common_preempt_count", "B"),
    ("int common_pid", "i"),
]


class Tracepoint:
    """Each field is a declaration and its layout for `struct`."""

    def __init__(self, name, fields, printed='""'):
        self.system, self.name = name.split(":")
        self.fields, self.printed, self.id = fields, printed, 0

    def format(self):
        text, offset = f"name: {self.name}\nID: {self.id}\nformat:\n", 0
        for index, (declared, layout) in enumerate(COMMON + self.fields, 1):
            size, signed = struct.calcsize("<" + layout), int(layout[-1] in "bhiq")
            text += f"\tfield:{declared};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n"
            text += "\n" * (index == len(COMMON))
            offset += size
        return f"{text}\nprint fmt: {self.printed}\n".encode()

    def record(self, order, values):
        """A value is a number, a list or bytes. Those of dynamic arrays are bytes."""
        fixed, rest = struct.pack(order + "HBBi", self.id, 0, 0, 1), b""
        end = len(fixed) + struct.calcsize("<" + "".join(layout for _, layout in self.fields))
        for (declared, layout), value in zip(self.fields, values, strict=True):
            if "_loc " in declared and isinstance(value, bytes):
                origin = len(fixed) + 4 if "__rel_loc" in declared else 0
                value, rest = len(value) << 16 | end + len(rest) - origin, rest + value
            fixed += struct.pack(order + layout, *(value if isinstance(value, list) else [value]))
        return fixed + rest


def system_call(name, *arguments, word="Q"):
    return Tracepoint(
        f"syscalls:{name}", [("int __syscall_nr", "i")] + [(a, word) for a in arguments]
    )


class Traced(Recording):
    def __init__(self, *tracepoints, long_size=8, strings=b"", **options):
        self.tracepoints = tracepoints
        for number, point in enumerate(tracepoints, 300):
            point.id = number
        events = [
            Event(f"{p.system}:{p.name}", p.id, TRACEPOINT, FIELDS, 0, 1) for p in tracepoints
        ]
        super().__init__(*events, **{"attr_size": 128, **options})
        data = b"\x17\x08Dtracing0.6\0" + self.pack("?BI", self.order == ">", long_size, 4096)
        data += b"header_page\0" + self.words(0) + b"header_event\0" + self.words(0)
        data += self.pack("II", 0, len(tracepoints))
        for point in tracepoints:
            data += f"{point.system}\0".encode() + self.pack("IQ", 1, len(point.format()))
            data += point.format()
        self.more_features[1] = data + self.pack("II", 0, len(strings)) + strings + self.words(0)

    def raw(self, data):
        data += bytes((4 - len(data)) % 8)
        return self.pack("I", len(data)) + data

    def hit(self, point, *values, cut=None, **fields):
        raw = self.raw(point.record(self.order, values)[:cut])
        self.sample(self.tracepoints.index(point), raw=raw, **fields)
        return self
