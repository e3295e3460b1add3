"""The store keeps what existing recordings need, and says what it does about its limit."""

import os
import shutil
import subprocess

import pytest
from conftest import require_sampling, wait_until

FAULTS = ("--source", "faults", "--no-heap")
# One program fits in the limit, and two do not.
FLAGS = "-O1 -g -static -Wl,--build-id -DPADDING=2000000"
LIMIT = {"MEMPROF_STORE_MB": "4"}


@pytest.fixture
def memprof(memprof):
    """Works two folders down, so that the search for recordings sees no other test's."""
    memprof.directory = memprof.directory / "project" / "work"
    memprof.directory.mkdir(parents=True)
    memprof.environment.update(LIMIT)
    return memprof


@pytest.fixture
def record(memprof, build):
    """Records a program that is then deleted, and returns the messages."""

    def run(name, *options):
        app = memprof.directory / "app"
        shutil.copy(build("names_walker.c", "gcc", f"{FLAGS} -DNAME={name}"), app)
        done = memprof.record(*FAULTS, *options, app)
        app.unlink()
        return done.stderr

    return run


def has_name(memprof, path, name):
    return any(sample["variable"] == name for sample in memprof.samples("-i", path))


def test_an_older_recording_keeps_its_names_past_the_limit(memprof, record):
    assert "store" not in record("east")
    messages = record("west")
    assert "cannot keep its limit of 4 MB" in messages and "evicted" not in messages
    assert has_name(memprof, "memprof.data.old", "east")
    assert has_name(memprof, "memprof.data", "west")


def test_what_only_a_deleted_recording_needed_is_evicted(memprof, record, tmp_path):
    record("east", "-o", "first.data")
    (memprof.directory / "first.data").unlink()
    messages = record("west")
    assert "evicted 1 file" in messages and "cannot keep" not in messages
    assert sum(path.stat().st_size for path in tmp_path.glob("cache/memprof/store/*")) < 4 << 20
    assert has_name(memprof, "memprof.data", "west")


def copy_and_delete(source, target):
    shutil.copy(source, target)
    os.unlink(source)


@pytest.mark.parametrize("move", [os.rename, copy_and_delete])
@pytest.mark.parametrize("folder", ["project/work/runs/1", "project/kept", "far"])
def test_a_moved_recording_keeps_its_names(memprof, record, tmp_path, move, folder):
    record("east", "-z")
    moved = tmp_path / folder / "moved"
    moved.parent.mkdir(parents=True)
    move(memprof.directory / "memprof.data", moved)
    if folder == "far":
        memprof.run("report", "-i", moved)
    assert "evicted" not in record("west")
    assert has_name(memprof, moved, "east")


def test_a_recording_from_before_there_were_pins_keeps_its_names(memprof, record, tmp_path):
    record("east", "-o", "first.data")
    shutil.rmtree(tmp_path / "cache/memprof/pins")
    assert "evicted" not in record("west")
    assert has_name(memprof, "first.data", "east")


def test_the_search_for_recordings_says_nothing_of_their_damage(memprof, record):
    record("east", "-o", "first.data")
    whole = (memprof.directory / "first.data").read_bytes()
    (memprof.directory / "cut.data").write_bytes(whole[: len(whole) // 2])
    messages = record("west")
    assert "cannot keep its limit" in messages and "cut.data" not in messages
    assert "cut.data" in memprof.run("report", "-i", "cut.data").stderr


def test_a_running_recorder_keeps_its_entries(memprof, record, build, tmp_path):
    require_sampling()
    app = shutil.copy(build("names_walker.c", "gcc", f"{FLAGS} -DNAME=east"), tmp_path / "slow")
    command = [memprof.path, "record", "-q", *FAULTS, "-o", "slow.data", app, "wait"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=memprof.environment, stdin=subprocess.PIPE
    ) as recorder:
        store = tmp_path / "cache/memprof/store"
        wait_until(lambda: any(p.stat().st_size > 1e6 for p in store.glob("?" * 40)))
        os.unlink(app)
        assert "evicted" not in record("west")
    assert recorder.returncode == 0 and has_name(memprof, tmp_path / "slow.data", "east")
