"""What makes reading fast must change no result."""

import collections
import subprocess

from conftest import BUILD, tool, values
from perf_data import PID, READ, Event, Recording

GENERATOR = BUILD / "bench" / "generate_samples"


def test_one_instruction_and_address_is_named_anew_when_its_meaning_changes(memprof):
    recording = Recording(Event())
    recording.mapping("/data/first", 0x7000, 0x1000, protection=READ)
    recording.mapping("/data/other", 0x7000, 0x1000, protection=READ, pid=PID + 1)
    for pid in (PID, PID, PID + 1, PID):
        recording.sample(addr=0x7008, pid=pid)
    recording.mapping("/data/second", 0x7000, 0x1000, protection=READ)
    recording.sample(addr=0x7008)
    recording.save(memprof)
    names = [sample["data"] for sample in memprof.samples()]
    assert names == ["first", "first", "other", "first", "second"]


def test_rows_past_every_cache_limit_hold_exactly_their_samples(memprof):
    recording = Recording(Event())
    addresses = [0x7000 + 8 * (n % 310_000) for n in range(330_000)]
    for address in addresses:
        recording.sample(addr=address, latency=10)
    recording.save(memprof)
    lines = memprof.run("report", "-F", "addr,samples", "-x", ",").stdout.split()[1:]
    expected = collections.Counter(addresses).most_common()
    assert lines == [f"{address:#x},{count}" for address, count in expected]


def test_the_main_level_is_found_among_many_levels(memprof):
    hit, levels = 0x02, [0x08, 0x10, 0x20, 0x40, 0x80, 0x100, 0x200, 0x400]
    recording = Recording(Event())
    for level in levels + levels[-1:]:
        recording.sample(addr=0x7000, latency=10, data_src=(hit | level) << 5 | 0x02)
    recording.save(memprof)
    seen = [sample["level"] for sample in memprof.samples()]
    assert len(set(seen)) == len(levels)
    assert values(memprof.report()["rows"], "main_level", "samples") == [(seen[-1], len(seen))]


def test_the_benchmarks_recording_reads_alike_from_a_file_and_a_pipe(memprof, build):
    program = build("mcol.c", "gcc", "-O2 -g -static")
    command = (GENERATOR, program, "200", "5000", "stacks")
    tool(*command, memprof.directory / "perf.data")
    piped = subprocess.run([*command, "-"], check=True, capture_output=True).stdout
    fields = ("script", "-F", "time,ip,symbol,width,data_symbol,stack")
    lines = memprof.run(*fields).stdout
    assert lines == memprof.run(*fields, "-i", "-", input=piped, text=False).stdout.decode()
    times = [float(line.split()[0]) for line in lines.splitlines()]
    assert len(times) == 5000 and times == sorted(times)
