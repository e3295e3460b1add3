"""The store keeps large debug sections expanded, and no harm to them changes a name."""

import ctypes
import os
import resource
import shutil
import struct
import subprocess

import pytest
from conftest import PROGRAMS, Memprof, tool

FAULTS = ("--source", "faults", "--no-heap")
REPORT = ("report", "-x,", "--sort", "type,member", "--where", "variable=cells")
CHECKSUM_BYTES = 16
STATIC = "-static"  # only root can hide libc's debug file, whose sections would be kept too


def compressed(plain, path, method="zlib"):
    tool("objcopy", f"--compress-debug-sections={method}", plain, path)
    return path


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A folder with the program, plain and compressed, a recording and its store."""
    runner = Memprof(tmp_path_factory.mktemp("recorded"))
    plain = runner.directory / "plain"
    tool("gcc", "-O1", "-g", "-Wl,--build-id", STATIC, PROGRAMS / "long_string.c", "-o", plain)
    runner.record(*FAULTS, compressed(plain, runner.directory / "app"))
    runner.check_sanitizers()
    return runner.directory


@pytest.fixture
def store(memprof, recorded):
    shutil.copy(recorded / "memprof.data", memprof.directory)
    return shutil.copytree(
        recorded / "cache/memprof/store", memprof.directory / "cache/memprof/store"
    )


def sections(memprof):
    return sorted(memprof.directory.glob("cache/memprof/store/derived-section*"))


def assert_named(memprof, *arguments, name="original", **options):
    done = memprof.run(*REPORT, *arguments, **options)
    assert f"struct {name},second" in done.stdout and "store" not in done.stderr


def checksum(name, contents):
    class Hash(ctypes.Structure):
        _fields_ = [("low", ctypes.c_uint64), ("high", ctypes.c_uint64)]

    function = ctypes.CDLL("libxxhash.so.0").XXH3_128bits
    function.restype = Hash
    covered = name.encode() + contents
    found = function(covered, ctypes.c_size_t(len(covered)))
    return struct.pack(">QQ", found.high, found.low)


def renamed(contents):
    assert b"original" in contents
    return contents.replace(b"original", b"imposter")


def rewrite(entry, covered_name):
    contents = renamed(entry.read_bytes()[:-CHECKSUM_BYTES])
    entry.write_bytes(contents + checksum(covered_name, contents))


@pytest.mark.parametrize("method", ["zlib", "zstd"])
def test_the_second_command_reads_what_the_first_kept(memprof, recorded, method):
    memprof.record(*FAULTS, compressed(recorded / "plain", memprof.directory / "app", method))
    assert not sections(memprof)
    assert_named(memprof)
    (entry,) = sections(memprof)
    assert entry.stat().st_mode & 0o777 == 0o600
    rewrite(entry, entry.name)
    assert_named(memprof, name="imposter")


def test_a_damaged_entry_is_made_again(memprof, store):
    assert_named(memprof)
    (entry,) = sections(memprof)
    whole = entry.read_bytes()
    for damaged in (renamed(whole), whole[: len(whole) // 2], b"", whole + b"more"):
        entry.write_bytes(damaged)
        assert_named(memprof)
        assert entry.read_bytes() == whole
    rewrite(entry, "another entry's name")
    assert_named(memprof)
    entry.unlink()
    entry.mkdir()
    assert_named(memprof)


def test_other_dwarf_under_the_same_build_id_has_its_own_entry(memprof, recorded, store):
    assert_named(memprof)
    other = memprof.directory / "other"
    other.write_bytes(renamed((recorded / "plain").read_bytes()))
    shutil.rmtree(store.parent / "pins")
    for binary in store.glob("?" * 40):
        binary.unlink()
    memprof.record(*FAULTS, compressed(other, memprof.directory / "app"))
    assert_named(memprof, name="imposter")
    assert len(sections(memprof)) == 2


def test_damaged_compressed_bytes_are_not_kept(memprof, recorded):
    app = compressed(recorded / "plain", memprof.directory / "app")
    (line,) = (row for row in tool("readelf", "-SW", app).splitlines() if ".debug_str " in row)
    offset, size = (int(word, 16) for word in line.split("PROGBITS")[1].split()[1:3])
    with app.open("r+b") as file:
        file.seek(offset + size - 4)
        file.write(b"oops")
    memprof.record(*FAULTS, app)
    assert "original" not in memprof.run(*REPORT).stdout and not sections(memprof)


def test_commands_may_run_at_once(memprof, store):
    options = dict(cwd=memprof.directory, env=memprof.environment, stdout=subprocess.PIPE)
    running = [subprocess.Popen([memprof.path, *REPORT], **options) for _ in range(4)]
    assert all(b"struct original" in process.communicate()[0] for process in running)
    assert len(sections(memprof)) == 1


def test_nothing_is_kept_where_it_is_not_wanted_or_has_no_room(memprof, recorded, store):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    assert_named(memprof, env={"MEMPROF_STORE_MB": "0"})
    assert_named(memprof, env={"XDG_CACHE_HOME": "/proc/absent"})
    assert_named(memprof, preexec_fn=limit_files)
    memprof.run("archive", "-o", "packed", env={"MEMPROF_STORE_MB": "0"})
    assert_named(memprof, "-i", "packed")
    assert not sections(memprof)
    shutil.rmtree(store.parent)
    memprof.record(*FAULTS, "--no-store", recorded / "app")
    assert_named(memprof)
    assert not store.exists()


def test_a_small_section_is_not_kept(memprof, build):
    memprof.record(*FAULTS, build("names_walker.c", "gcc", f"-O1 -g -gz {STATIC}"))
    assert any(row["type"] for row in memprof.rows("variable,type")) and not sections(memprof)


def test_sections_give_way_to_binaries_and_to_newer_sections(memprof, recorded, store):
    binaries = sorted(store.iterdir())
    megabytes = sum(path.stat().st_size for path in binaries) // 2**20 + 1
    stale = store / "derived-section1-stale"
    stale.write_bytes(bytes(2 << 20))
    os.utime(stale, (1, 1))
    assert_named(memprof, env={"MEMPROF_STORE_MB": str(megabytes + 2)})
    (entry,) = sections(memprof)
    assert entry != stale
    done = memprof.record(*FAULTS, recorded / "app", env={"MEMPROF_STORE_MB": str(megabytes)})
    assert sorted(store.iterdir()) == binaries and "store" not in done.stderr
