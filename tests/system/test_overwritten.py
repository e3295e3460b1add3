"""A binary with no build id never gets the names of another that had its place."""

import os
import shutil
import sys
import time
from collections import defaultdict

import pytest

FAULTS = ("--source", "faults")
# The recorder has read a binary once the store has one more.
PRELUDE = """
import _ctypes, ctypes, glob, os, signal, subprocess, sys, time
def install(source):
    with open("app", "r+b") as target:
        target.write(open(source, "rb").read())
    os.utime("app", (1, 1))
def is_kept(source):
    kept = glob.glob("cache/memprof/store/xxh3-" + "?" * 32)
    return any(open(path, "rb").read() == open(source, "rb").read() for path in kept)
def run_program(source, waits):
    child = subprocess.Popen(["./app", "wait"], stdin=subprocess.PIPE)
    while waits and not is_kept(source):
        time.sleep(0.01)
    child.communicate()
def run_library(source, waits):
    library = ctypes.CDLL("./app")
    library.walk()
    while waits and not is_kept(source):
        time.sleep(0.01)
    _ctypes.dlclose(library._handle)
run = globals()["run_" + sys.argv[1]]
first, second = sys.argv[2:]
"""


@pytest.fixture(params=["program", "library"])
def twins(request, build, tmp_path):
    """The kind of binary, and two of one size. The first is installed as `app`."""
    flags = "-O1 -g -Wl,--build-id=none" + " -shared -fPIC" * (request.param == "library")
    pair = [build("names_walker.c", "gcc", f"{flags} -DNAME={name}") for name in ("east", "west")]
    assert pair[0].stat().st_size == pair[1].stat().st_size
    shutil.copy(pair[0], tmp_path / "app")
    return request.param, *pair


def record_script(memprof, twins, script):
    memprof.record(*FAULTS, "--no-heap", sys.executable, "-S", "-c", PRELUDE + script, *twins)


def names_in_order(memprof, *options):
    counts = defaultdict(int)
    for sample in memprof.samples(*options):
        if sample["variable"] in ("east", "west"):
            counts[sample["variable"]] += 1
    return list(counts.items())


def test_each_run_has_the_names_of_its_own_bytes(memprof, twins):
    record_script(memprof, twins, "run(first, True); install(second); run(second, True)")
    assert names_in_order(memprof) == [("east", 16), ("west", 16)]
    shutil.copyfile(twins[1], memprof.directory / "app")
    assert names_in_order(memprof) == [("east", 16), ("west", 16)]


def test_a_recorder_that_comes_too_late_gives_no_name(memprof, twins):
    script = """
os.kill(os.getppid(), signal.SIGSTOP)
time.sleep(0.05)
run(first, False)
time.sleep(0.05)
install(second)
time.sleep(0.05)
os.kill(os.getppid(), signal.SIGCONT)
run(second, True)
"""
    record_script(memprof, twins, script)
    assert names_in_order(memprof) == [("west", 16)]
    assert "was written to during the recording" in memprof.run("report").stderr


def test_perf_s_files_notice_an_overwrite_that_keeps_the_time(memprof, perf, build):
    east, west = (
        build("names_walker.c", "gcc", f"-O1 -g -Wl,--build-id=none -DNAME={name}")
        for name in ("east", "west")
    )
    app = shutil.copy(east, memprof.directory / "app")
    options = ("-o", "perf.data", "-N", "-B", "-e", "page-faults:u", "-c", 1, "-d")
    perf("record", *options, app)
    assert names_in_order(memprof) == [("east", 16)]
    shutil.copyfile(west, app)
    os.utime(app, (1, 1))
    assert names_in_order(memprof) == []
    piped = memprof.directory / "piped.data"
    piped.touch()
    time.sleep(0.02)
    shutil.copyfile(west, app)
    piped.write_bytes(perf("record", *options[2:], "-o", "-", app))
    assert names_in_order(memprof, "-i", piped) == [("west", 16)]
    perf("record", *options, "sh", "-c", f"./app; sleep 0.05; cp {east} app")
    assert names_in_order(memprof) == []
