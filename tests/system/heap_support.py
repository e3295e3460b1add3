"""Runs the programs that use heap_touch.h, and pairs their touches with samples."""

import collections
import re

from conftest import PROGRAMS

SHIM = "libmemprof-heap.so"


def sites_in(*sources):
    """The line that each "site:" comment stands on, by its label."""
    return {
        label: f"{source}:{number}"
        for source in sources
        for number, line in enumerate((PROGRAMS / source).read_text().splitlines(), 1)
        for label in re.findall(r"site: (\w+)", line)
    }


def preloading(memprof, library):
    """memprof loads the library too, which a sanitized one must be told to accept."""
    options = memprof.environment["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": options}


def record_touches(memprof, *command, **options):
    return memprof.run("record", "--source", "faults", "--call-graph=none", *command, **options)


def touched(memprof, done, *arguments):
    """The samples of each label that the program printed."""
    samples = collections.defaultdict(collections.deque)
    for sample in memprof.samples("--where", "symbol=*load_byte*", *arguments):
        samples[sample["pid"], sample["addr"]].append(sample)
    by_label = collections.defaultdict(list)
    for line in done.stdout.splitlines():
        label, pid, address = line.split()
        by_label[label].append(samples[int(pid), address].popleft())
    return dict(by_label)


def assert_sites(touches, sites, labels):
    """Exactly these labels were touched, and each touch has the site that its label names."""
    found = {label: {sample["alloc_site"] for sample in touches[label]} for label in touches}
    assert set(found) == set(labels), set(found) ^ set(labels)
    wrong = {label: names for label, names in found.items() if names != {sites.get(label)}}
    assert not wrong, wrong


def untracked_lines(done):
    return [line for line in done.stderr.splitlines() if "heap is untracked" in line]
