"""Writes the seeds of fuzz_archive.c into a directory. Usage: seed_archive.py BUILD DIRECTORY"""

import struct
import sys
from pathlib import Path

from perf_data import MEMORY_FIELDS, Event, Recording

RECORDING, RING_FILE, TIME, JIT_MAP, KALLSYMS = 1, 2, 3, 8, 9


def member(kind, name, contents):
    return struct.pack("<BBH", kind, len(name) + 1, len(contents)) + name + b"\0" + contents


def main(directory):
    recording = Recording(Event(fields=MEMORY_FIELDS))
    recording.comm("app")
    recording.sample(0, ip=0x1000, addr=0x2000)
    members = [
        member(TIME, b"", bytes(8)),
        member(RECORDING, b"", recording.as_file()),
        member(RING_FILE, b"1", struct.pack("<IHH", 68, 0, 8)),
        member(JIT_MAP, b"1 0", b"\xef\xbb\xbf0x1000 10 old\r\n1008 4 new\n2000 4 cu"),
        member(KALLSYMS, b"boot", b"ffffffff81000000 T _stext\nffffffffc0000000 t f\t[m]\n"),
    ]
    (directory / "seed-members").write_bytes(b"".join(members))
    head = b"\x89MEM_ARC" + struct.pack("<QIIQ", 1, RECORDING, 0, 8)
    (directory / "seed-head").write_bytes(head + bytes(32))


main(Path(sys.argv[2]))
