"""What differs on a terminal, and the command that a report suggests."""

import fcntl
import os
import pty
import re
import shlex
import struct
import subprocess
import termios
import time

import pytest
from elf_image import Image
from perf_data import L3_HITM, PID, Recording

COLOUR = re.compile(r"\x1b\[\d+m")


def on_terminal(memprof, arguments, columns=80, feed=(), **environment):
    """All that the command writes, while standard input gets the pieces a second apart."""
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    child = subprocess.Popen(
        [memprof.path, *arguments],
        cwd=memprof.directory,
        env={**memprof.environment, "TERM": "xterm", "NO_COLOR": "", **environment},
        stdin=subprocess.PIPE,
        stdout=terminal,
        stderr=terminal,
    )
    os.close(terminal)
    for index, piece in enumerate(feed):
        time.sleep(min(index, 1))
        child.stdin.write(piece)
        child.stdin.flush()
    child.stdin.close()
    shown = b""
    with open(screen, "rb", buffering=0) as reader, pytest.raises(OSError):
        while True:
            shown += reader.read(65536)
    assert child.wait(timeout=60) == 0
    return shown.decode().replace("\r\n", "\n")


def suggestion(memprof, *arguments):
    last = memprof.run("report", *arguments).stdout.splitlines()[-1]
    assert last.startswith("# Next: ")
    program, *words = shlex.split(last.removeprefix("# Next: "))
    assert program == str(memprof.path)
    memprof.run(*words)
    return words


@pytest.fixture
def orders(memprof, build):
    memprof.record("-F", "5000", build("guide_orders.c"), 40)
    return memprof


def test_colour_only_on_a_terminal_and_text_fits_it(orders):
    for command in "report", "layout", "annotate":
        assert "\x1b" not in orders.run(command).stdout
        assert "\x1b" not in on_terminal(orders, [command], NO_COLOR="1")
        shown = on_terminal(orders, [command], columns=90)
        assert COLOUR.search(shown)
        # A path, or a command to paste, is never broken.
        lines = [line for line in COLOUR.sub("", shown).splitlines() if "/" not in line]
        assert max(map(len, lines)) <= 90


def test_the_suggestion_carries_inputs_and_filters(orders):
    assert suggestion(orders) == ["layout", "struct order"]
    (orders.directory / "memprof.data").rename(orders.directory / "it's $HOME")
    options = ["-i", "it's $HOME", "--where", "symbol=book*"]
    assert suggestion(orders, *options, "-s", "symbol") == ["annotate", *options, "book_value"]
    assert "Next" not in orders.run("report", "-x,", *options).stdout


def on_mcol(build, count, **values):
    mcol, recording = Image(build("mcol.c")), Recording()
    mcol.map_into(recording)
    for _ in range(count):
        recording.sample(ip=mcol.address("mat_column"), addr=mcol.address("aa"), **values)
    return recording


def test_contention_leads_to_sharing_and_a_small_struct_to_the_code(memprof, build):
    on_mcol(build, 10, latency=90, data_src=L3_HITM).save(memprof)
    assert suggestion(memprof) == ["sharing"]
    on_mcol(build, 10, latency=90).save(memprof)
    assert suggestion(memprof) == ["annotate", "mat_column"]


def test_a_watched_write_leads_to_sharing(memprof, build):
    mcol, recording = Image(build("mcol.c")), on_mcol(build, 0)
    place = {"ip": mcol.address("mat_column"), "addr": mcol.address("aa")}
    for tick in range(10):
        recording.sample(time=2 * 10**9 + tick * 1000, latency=90, **place)
    recording.watched_write(2 * 10**9 + 500, place["addr"] + 8, 7, PID).save(memprof)
    assert suggestion(memprof) == ["sharing"]


def test_slow_reading_shows_progress_and_erases_it(memprof, build):
    data = on_mcol(build, 4000, latency=90).as_pipe()
    shown = on_terminal(memprof, ["report", "-i", "-"], feed=[data[:-999], data[-999:]])
    assert re.match(r"(memprof: [\d,]+ samples *\r)+ +\r# ", shown)
    assert "Next" not in shown
