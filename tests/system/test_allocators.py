"""The own functions of jemalloc, tcmalloc and mimalloc are tracked, and only seem to be there
where they are."""

import ctypes.util
import itertools
import subprocess

import pytest
from heap_support import assert_sites, record_touches, sites_in, touched

SITES = sites_in("heap_allocators.c")
PREFIXES = {"jemalloc": "je_", "tcmalloc_minimal": "tc_", "mimalloc": "mi_"}


def own_lines(done):
    """What the program found, and how its libraries are protected. They may load in any order,
    and the kernel need not join again what mprotect has split."""
    lines = [line for line in done.stderr.splitlines() if line.startswith(("found", "mapped"))]
    lines[1:] = sorted(lines[1:], key=lambda line: line.split()[-1])
    return [line for line, _ in itertools.groupby(lines)]


def run_both_ways(memprof, build, flags, *options):
    plugin = build("heap_allocators.c", "gcc", "-O2 -g -shared -fPIC -DPLUGIN", "plugin.so")
    command = build("heap_allocators.c", "gcc", f"-O2 -g {flags}"), plugin
    alone = subprocess.run(command, capture_output=True, text=True, check=True)
    done = record_touches(memprof, *options, *command)
    assert own_lines(done) == own_lines(alone)
    return done


def linking(name):
    library = ctypes.util.find_library(name)
    if not library:
        pytest.skip(f"lib{name} is not installed")
    return f"-Wl,--no-as-needed -l:{library}"


def assert_all_named(memprof, done, name):
    prefix = PREFIXES[name]
    labels = {label for label in SITES if label.startswith(prefix)}
    labels |= {f"{prefix}freed", "by_pointer", "freed_by_plugin"}
    assert_sites(touched(memprof, done), SITES, labels)


@pytest.mark.parametrize("name", PREFIXES)
@pytest.mark.parametrize("flags", ["-Wl,-z,now", "-fno-pie -no-pie -Wl,-z,lazy"])
def test_own_functions(memprof, build, name, flags):
    assert_all_named(memprof, run_both_ways(memprof, build, f"{flags} {linking(name)}"), name)


def test_an_allocator_that_is_not_mallocs(memprof, build):
    flags = f"-Wl,--no-as-needed -lc {linking('mimalloc')}"
    done = run_both_ways(memprof, build, flags, "--heap-min-size", 4096)
    assert_all_named(memprof, done, "mimalloc")


def test_no_allocator_is_found_where_there_is_none(memprof, build):
    assert own_lines(run_both_ways(memprof, build, "-Wl,-z,now"))[0] == "found 000 000"
