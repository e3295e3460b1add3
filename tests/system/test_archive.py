"""An archive reads as its recording did, where nothing else of that is left."""

import json
import os
import resource
import shutil
import signal
import struct
from pathlib import Path

import pytest
from conftest import PROGRAMS, ROOT, needs_x86_64, tool
from test_kernel import MODULE_SYMBOLS, MOVED, image, write_recording  # noqa: F401

FAULTS = ("--source", "faults")
MEMBER = "grid.cells[812].at.y"
RECORDING, BINARY = 1, 4


def compile_members(folder, *flags, compiler="gcc", name="app"):
    folder.mkdir(exist_ok=True)
    tool(compiler, "-g", "-O2", *flags, PROGRAMS / "members.c", "-o", name, cwd=folder)
    return folder / name


def with_debuglink(folder):
    program = compile_members(folder)
    tool("objcopy", "--only-keep-debug", "--compress-debug-sections", "app", "a.dbg", cwd=folder)
    tool("objcopy", "--strip-all", "--add-gnu-debuglink=a.dbg", "app", cwd=folder)
    return program


def with_dwz(folder):
    program = compile_members(folder)
    shutil.copy(program, folder / "sibling")
    tool("dwz", "-m", folder / "shared.debug", "app", "sibling", cwd=folder)
    return program


def with_dwo_of_clang(folder):
    objects = compile_members(folder, "-c", "-gsplit-dwarf", compiler="clang", name="m.o")
    tool("gcc", objects, "-o", folder / "app")
    return folder / "app"


BUILDS = {
    "no build id": lambda folder: compile_members(folder, "-Wl,--build-id=none"),
    "debuglink": with_debuglink,
    "dwz": with_dwz,
    "dwo": lambda folder: compile_members(folder, "-gsplit-dwarf", "-gz", name=folder / "app"),
    "dwo of clang": with_dwo_of_clang,
}


def pack(memprof, recording="memprof.data", *options):
    """Makes the archive take the recording's name, and empties the cache."""
    done = memprof.run("archive", "-i", recording, "-o", "packed", *options)
    path = memprof.directory / recording
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    (memprof.directory / "packed").rename(path)
    shutil.rmtree(memprof.directory / "cache", ignore_errors=True)
    return done.stderr


def members(data):
    """The kind, and the offset and size of the contents, of each."""
    offset = 16
    while offset < len(data):
        kind, name_size, size = struct.unpack_from("<IIQ", data, offset)
        offset += 24 + name_size + -name_size % 8
        yield kind, offset, size
        offset += size + -size % 8 + 8


def damage(path, kind):
    data = bytearray(path.read_bytes())
    offset, size = next(member[1:] for member in members(data) if member[0] == kind)
    data[offset + size // 2] ^= 1
    path.write_bytes(data)


@pytest.fixture
def packed(memprof, build):
    memprof.record(*FAULTS, build("members.c"))
    memprof.run("archive", "-o", "packed")
    return memprof.directory / "packed"


@pytest.mark.parametrize("kind", BUILDS)
def test_samples_have_the_same_names_with_all_files_gone(memprof, tmp_path, kind):
    memprof.record(*FAULTS, BUILDS[kind](tmp_path / "build"))
    before = memprof.run("script", "--json").stdout
    assert MEMBER in before and "warning" not in pack(memprof)
    shutil.rmtree(tmp_path / "build")
    after = memprof.run("script", "--json")
    assert (after.stdout, after.stderr) == (before, "")
    pack(memprof)
    assert memprof.run("script", "--json").stdout == before


def test_every_reading_command_prints_the_same(memprof, tmp_path):
    memprof.record(*FAULTS, "-z", compile_members(tmp_path / "build"))
    commands = ["report", "report -g", "annotate", "layout grid", "sharing", "export -f html"]
    commands += ["diff memprof.data memprof.data", "report -i memprof.data memprof.data"]
    before = [memprof.run(*command.split()).stdout for command in commands]
    pack(memprof)
    shutil.rmtree(tmp_path / "build")
    assert [memprof.run(*command.split()).stdout for command in commands] == before


def test_it_goes_through_pipes(memprof, packed):
    recording = (memprof.directory / "memprof.data").read_bytes()
    archive = memprof.run("archive", "-i", "-", "-o", "-", input=recording, text=False).stdout
    shown = memprof.run("script", "--json", "-i", "-", input=archive, text=False).stdout
    assert MEMBER.encode() in shown


@needs_x86_64
@pytest.mark.parametrize("form", [[], ["--threads"]], ids=["file", "directory"])
def test_perf_s_files_take_their_jit_map_along(memprof, perf, build, tmp_path, form):
    program = shutil.copy(build("names_jit.c"), tmp_path)
    options = "-o perf.data -N -e page-faults:u -c 1 -d".split()
    steps = "path open:w name:jitted run:0".split()
    path = Path(perf("record", *options, *form, program, *steps).decode().strip())
    try:
        before = memprof.samples()
        pack(memprof, "perf.data")
        os.unlink(program)
        path.write_text("7000000 4 later\n")
        assert memprof.samples() == before
    finally:
        path.unlink()
    assert ("jitted", "pages") in [(sample["symbol"], sample["variable"]) for sample in before]


def test_a_recording_of_version_1_is_packed_with_files_from_symfs(memprof, tmp_path):
    kept = ROOT / "tests" / "formats" / "1"
    shutil.copy(kept / "kinds.data", tmp_path / "memprof.data")
    before = memprof.samples("--symfs", kept / "root")
    pack(memprof, "memprof.data", "--symfs", kept / "root")
    assert memprof.samples() == before and any(sample["variable"] for sample in before)


@pytest.mark.parametrize("option", ["--kallsyms", "--vmlinux"])
def test_the_kernel_s_symbols_are_packed(memprof, image, tmp_path, option):  # noqa: F811
    kernel = image()
    write_recording(memprof, kernel)
    (tmp_path / "kallsyms").write_text(kernel.kallsyms(MOVED) + MODULE_SYMBOLS)
    given = (option, "kallsyms" if option == "--kallsyms" else kernel.path)
    before = memprof.samples(*given)
    pack(memprof, next(tmp_path.glob("*.data")).name, *given)
    assert memprof.samples() == before and before[0]["symbol"] == "tick"


@pytest.mark.parametrize(
    "kind, lost", [("no build id", "app"), ("dwz", "shared.debug"), ("dwo", "app-members.dwo")]
)
def test_what_is_missing_is_said_and_not_looked_for_outside(memprof, tmp_path, kind, lost):
    memprof.record(*FAULTS, "--no-store", BUILDS[kind](tmp_path / "build"))
    (tmp_path / "build" / lost).rename(tmp_path / "aside")
    assert lost in pack(memprof)
    (tmp_path / "aside").rename(tmp_path / "build" / lost)
    done = memprof.run("script", "--json")
    assert MEMBER not in done.stdout and lost in done.stderr


def test_it_is_private_and_replaces_only_an_archive(memprof, packed):
    packed.chmod(0o644)
    memprof.run("archive", "-o", packed)
    assert packed.stat().st_mode & 0o777 == 0o600
    recording, archive = (memprof.directory / "memprof.data").read_bytes(), packed.read_bytes()
    assert "is not an archive" in memprof.run("archive", "-o", "memprof.data", status=2).stderr
    memprof.record("-o", packed, "true", status=125)

    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(archive) // 2, len(archive) // 2))

    failure = memprof.run("archive", "-o", packed, status=1, preexec_fn=fill_the_disk).stderr
    assert "cannot write" in failure
    assert (memprof.directory / "memprof.data").read_bytes() == recording
    assert packed.read_bytes() == archive


def test_damage_is_named(memprof, packed):
    whole = packed.read_bytes()
    for size in (9, 40, len(whole) // 2, len(whole) - 1):
        packed.write_bytes(whole[:size])
        assert f"cut short at byte {size}" in memprof.run("report", "-i", packed, status=1).stderr
    for offset, cause in ((8, "needs a newer memprof"), (25, "member at byte 16")):
        packed.write_bytes(whole[:offset] + b"\x7f" + whole[offset + 1 :])
        assert cause in memprof.run("report", "-i", packed, status=1).stderr
    packed.write_bytes(whole)
    damage(packed, BINARY)
    done = memprof.run("report", "--json", "-i", packed)
    assert "the binary at byte" in done.stderr and json.loads(done.stdout)["rows"]
    damage(packed, RECORDING)
    assert "the recording at byte" in memprof.run("report", "-i", packed, status=1).stderr
