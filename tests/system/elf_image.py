"""A compiled program as a loader would map it, for recordings that tests write out."""

import re

from conftest import require, tool
from perf_data import EXECUTE, READ, WRITE

PROTECTIONS = {"R": READ, "W": WRITE, "E": EXECUTE, " ": 0}


class Image:
    def __init__(self, path, bias=0x555555550000):
        require("readelf")
        self.path, self.bias = path, bias
        self.headers = self.output("readelf", "-W", "--segments", "--notes", "--symbols")
        found = re.search(r"Build ID: (\w+)", self.headers)
        self.build_id = bytes.fromhex(found[1]) if found else None

    def output(self, *command):
        return tool(*command, self.path, errors="replace")

    def address(self, symbol):
        return self.bias + int(re.search(rf"^ *\d+: (\w+) .* {symbol}$", self.headers, re.M)[1], 16)

    def instructions(self, function):
        """Pairs of address and text."""
        require("objdump")
        text = self.output("objdump", f"--disassemble={function}", "--no-show-raw-insn")
        lines = re.findall(r"^ *([0-9a-f]+):\t(.*)$", text, re.M)
        return [(self.bias + int(at, 16), " ".join(line.split())) for at, line in lines]

    def map_into(self, recording, page=4096, path=None, **options):
        segments = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) (\w+) (...)", self.headers)
        for *numbers, flags in segments:
            offset, address, file_size, size = (int(number, 16) for number in numbers)
            start, end, bss_end = (
                self.bias + (address + extra) // page * page
                for extra in (0, file_size + page - 1, size + page - 1)
            )
            protection = sum(PROTECTIONS[flag] for flag in flags)
            place = (start, end - start, offset // page * page, protection)
            recording.mapping(path or self.path, *place, **options)
            if bss_end > end:
                recording.mapping("//anon", end, bss_end - end, end, protection)
