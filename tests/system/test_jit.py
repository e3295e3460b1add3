"""JIT code has the name that its process's map gave it at the time of the sample."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import needs_x86_64, require, wait_until

pytestmark = needs_x86_64
FAULTS = ("--source", "faults")
ADDRESS = "7000000"


@pytest.fixture
def jit(build):
    return build("names_jit.c")


@pytest.fixture
def record(memprof):
    """Records a command, and returns the maps whose paths it prints. They go with the test."""
    maps = []

    def run(*command):
        maps.extend(map(Path, memprof.record(*FAULTS, *command).stdout.split()))
        return maps

    yield run
    for path in maps:
        path.unlink(missing_ok=True)


def names(memprof, *options):
    """Those of the function's runs, by the page that each stored to."""
    samples = memprof.samples(*options)
    stores = [s for s in samples if s["variable"] == "pages"]
    return [s["symbol"] for s in sorted(stores, key=lambda s: s["data_offset"])]


def test_a_later_map_changes_no_name(memprof, record, jit):
    (path,) = record(jit, *"path open:w name:recorded run:0".split())
    path.write_text(f"{ADDRESS} 4 later\n")
    assert names(memprof) == ["recorded"]
    path.unlink()
    assert names(memprof) == ["recorded"]


@pytest.mark.parametrize("between", ["", "open:w", "unlink open:w"])
def test_replaced_code_is_named_by_its_time(memprof, record, jit, between):
    record(jit, *f"open:w name:old await run:0 sleep {between} name:new await run:1 unlink".split())
    assert names(memprof) == ["old", "new"]
    folded = memprof.run("export", "--format", "folded", "--where", "variable=pages").stdout
    assert "old" in folded and "new" in folded


def test_lines_that_come_together_and_late_name_nothing(memprof, record, jit):
    record(jit, *"path open:w run:0 run:1".split(), f"text:{ADDRESS} 4 old\n{ADDRESS} 4 new\n")
    assert names(memprof) == [None, None]


def test_lines_from_a_buffer_may_be_of_any_time_since_the_last(memprof, record, jit):
    block = f"text:{ADDRESS} 4 old\n9000 4 half"
    rest = f"text: a line\n{ADDRESS} 4 new\n"
    record(jit, "path", "open:w", block, "await", "run:0", "sleep", rest)
    assert names(memprof) == [None]


def test_a_line_that_comes_later_in_a_growing_map_is_for_later_code(memprof, record, jit):
    steps = "await run:0 sleep name:later await run:1 unlink"
    record(jit, "open:w", "text:9000 4 other\n", *steps.split())
    assert names(memprof) == [None, "later"]


def test_a_map_that_is_emptied_at_exit_is_kept(memprof, record, jit):
    record(jit, *"path open:w name:kept run:0 await truncate".split())
    assert names(memprof) == ["kept"]


def test_a_child_has_its_parent_s_code_until_it_makes_its_own(memprof, record, jit):
    child = "run:0 sleep open:w name:child await run:1 unlink"
    record(jit, *f"open:w name:parent await fork {child} join run:2 unlink".split())
    assert names(memprof) == ["parent", "child", "parent"]


@pytest.mark.parametrize(
    "steps, expected",
    [("run:0", None), ("open:a run:0", None), ("open:w name:own run:0", "own")],
)
def test_an_earlier_process_s_map_is_not_used(memprof, record, jit, steps, expected):
    leave = f"echo {ADDRESS} 4 stale >/tmp/perf-$$.map; sleep 0.05"
    record("sh", "-c", f"{leave}; exec {jit} path {steps}")
    assert names(memprof) == [expected]


def test_a_running_process_s_map_is_read_from_its_start(memprof, jit):
    steps = "open:w name:old name:current stop run:0 await unlink"
    with subprocess.Popen([jit, *steps.split()]) as child:
        wait_until(lambda: "(stopped)" in Path(f"/proc/{child.pid}/status").read_text())
        script = f"sleep 0.05; kill -CONT {child.pid}; while [ -e /tmp/perf-{child.pid}.map ]; do"
        try:
            memprof.record(*FAULTS, "-p", child.pid, "sh", "-c", f"{script} sleep 0.05; done")
        finally:
            child.send_signal(signal.SIGKILL)
    assert names(memprof) == ["current"]


def test_a_map_is_found_in_a_container(memprof, record, jit):
    require("unshare")
    user = ["--map-root-user"] if os.geteuid() else []
    # The program's own folder may be under /tmp.
    inside = (
        f"exec 3<{jit}; mount -t tmpfs none /tmp; exec /dev/fd/3 open:w name:inside run:0 await"
    )
    record("--no-heap", "unshare", *user, "--mount", "--pid", "--fork", "sh", "-c", inside)
    assert names(memprof) == ["inside"]


def test_a_byte_order_mark_and_other_line_ends_are_read(memprof, record, jit):
    record(jit, "path", "open:w", f"text:\ufeff0x{ADDRESS} 0X4 from windows\r\n", "run:0")
    assert names(memprof) == ["from windows"]


def test_a_map_that_is_cut_short_says_so_and_gives_no_half_name(memprof, record, jit):
    record(jit, "path", "open:w", f"text:{ADDRESS} 4 half_a_na", "run:0")
    assert names(memprof) == [None]
    assert "was cut short at byte 19" in memprof.run("report").stdout


def test_a_damaged_kept_map_is_not_used(memprof, record, jit):
    record(jit, *"path open:w name:recorded run:0".split())
    path = memprof.directory / "memprof.data"
    path.write_bytes(path.read_bytes().replace(b"\0recorded\0", b"\0recorded!"))
    assert names(memprof) == [None]
    assert "is corrupt" in memprof.run("report").stderr


def test_perf_s_files_use_the_map_unless_it_is_later(memprof, perf, jit, tmp_path):
    options = "-o perf.data -N -e page-faults:u -c 1 -d".split()
    path = Path(perf("record", *options, jit, *"path open:w name:f run:0".split()).decode().strip())
    try:
        assert names(memprof) == ["f"]
        path.write_text(f"{ADDRESS} 4 later\n{ADDRESS}0 4 cut")
        recorded = (tmp_path / "perf.data").stat().st_mtime
        os.utime(path, (recorded + 1, recorded + 1))
        assert names(memprof) == [None]
        assert "was written after the recording" in memprof.run("report").stderr
        (tmp_path / "tmp").mkdir()
        (tmp_path / "tmp" / path.name).write_text(path.read_text())
        assert names(memprof, "--symfs", tmp_path) == ["later"]
        assert "is cut short" in memprof.run("report", "--symfs", tmp_path).stderr
    finally:
        path.unlink()
