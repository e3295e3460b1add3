"""However debug information is packed, it gives the same names, or a warning says what it needs.

MEMPROF_NEW_ELFUTILS may name a folder with a newer libdw and libelf. The same memprof then reads
each recording with those too.
"""

import ctypes
import os
import shutil
import struct
from pathlib import Path

import pytest
from conftest import PROGRAMS, tool

NEW_ELFUTILS = os.environ.get("MEMPROF_NEW_ELFUTILS")
WITH_ZSTD, WITH_PACKAGES = 189, 191
FIELDS = "symbol,srcline,variable,alloc_function,type,member"
SOURCES = [PROGRAMS / "formats_main.cpp", PROGRAMS / "formats_ledger.cpp"]
NAMES = {
    ("post", "books", "shop::ledger", "entries[].amount"),
    ("stamp", None, "shop::entry", "day"),
}


def system_release():
    libdw = ctypes.CDLL("libdw.so.1")
    libdw.dwfl_version.restype = ctypes.c_char_p
    return int(libdw.dwfl_version(None).split(b".")[1])


def libraries():
    """Each elfutils, as its release and the environment that selects it."""
    yield system_release(), {}
    if NEW_ELFUTILS:
        (library,) = Path(NEW_ELFUTILS).glob("libdw-0.*.so")
        yield int(library.name.split(".")[1]), {"LD_LIBRARY_PATH": NEW_ELFUTILS}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "build").mkdir()
    return tmp_path / "build"


def link(folder, compiler="g++", *flags):
    tool(compiler, "-g", "-O2", *flags, "-c", *SOURCES, cwd=folder)
    tool("gcc", *sorted(folder.glob("*.o")), "-o", "app", cwd=folder)
    return folder / "app"


def record(memprof, program, *options):
    memprof.record("--source", "faults", *options, program)


def read(memprof, env, *options):
    """The program's rows, and the warnings."""
    done = memprof.run("report", "-x|", "--sort", FIELDS, "--dsos", "app", *options, env=env)
    return done.stdout, done.stderr


def names(memprof, env, *options):
    rows = memprof.rows("symbol,variable,type,member", "--dsos", "app", *options, env=env)
    return {
        (row["symbol"].split("(")[0].split("::")[-1], row["variable"], row["type"], row["member"])
        for row in rows
    }


def assert_read_whole(memprof, release=0):
    """With an elfutils before that release, a warning must ask for it."""
    for found, env in libraries():
        if found >= release:
            assert NAMES <= names(memprof, env) and not read(memprof, env)[1]
        else:
            assert read(memprof, env)[1].count(f"needs elfutils 0.{release} or later") == 1


def pack_and_remove(memprof, folder):
    assert "warning" not in memprof.run("archive", "-o", "packed").stderr
    (memprof.directory / "packed").rename(memprof.directory / "memprof.data")
    shutil.rmtree(folder)
    shutil.rmtree(memprof.directory / "cache", ignore_errors=True)


def compress(path):
    tool("objcopy", "--compress-debug-sections=zstd", path)
    assert "ZSTD" in tool("readelf", "-t", path)


def section_offset(path, name):
    line = next(line for line in tool("readelf", "-SW", path).splitlines() if f" {name} " in line)
    return int(line.split("]")[1].split()[3], 16)


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def test_zstd_in_the_program_and_in_its_debug_file(memprof, folder):
    program = link(folder)
    record(memprof, program, "--no-store")
    plain = read(memprof, {})
    compress(program)
    assert all(read(memprof, env) == plain for _, env in libraries())
    tool("objcopy", "--only-keep-debug", "app", "app.debug", cwd=folder)
    compress(folder / "app.debug")
    tool("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app", cwd=folder)
    pack_and_remove(memprof, folder)
    assert_read_whole(memprof)


@pytest.mark.parametrize(
    "offset, data",
    [(0, b"\x09"), (8, struct.pack("<Q", 1 << 60)), (24, bytes(8))],
    ids=["method", "size", "contents"],
)
def test_a_damaged_compressed_section_is_named(memprof, folder, build, offset, data):
    program = shutil.copy(build("members.c"), folder / "app")
    record(memprof, program, "--no-store")
    compress(program)
    overwrite(program, section_offset(program, ".debug_abbrev") + offset, data)
    assert all(".debug_abbrev is damaged" in read(memprof, env)[1] for _, env in libraries())


def test_zstd_in_dwo_files(memprof, folder):
    record(memprof, link(folder, "g++", "-gsplit-dwarf"))
    for dwo in folder.glob("*.dwo"):
        compress(dwo)
    assert_read_whole(memprof, WITH_ZSTD)


def test_dwo_files_are_found_beside_a_program_that_does_not_say_where_it_was_built(memprof, folder):
    record(memprof, link(folder, "clang++", "-gsplit-dwarf", "-fdebug-compilation-dir=."))
    assert_read_whole(memprof)


def test_dwo_files_are_read_from_an_archive(memprof, folder):
    """With clang, the last file's name ends its section, and is shorter than what replaces it."""
    tool("clang++", "-g", "-O2", "-gsplit-dwarf", "-c", SOURCES[0], "-o", "a.o", cwd=folder)
    tool("clang++", "-g", "-O2", "-gsplit-dwarf", "-c", SOURCES[1], "-o", "b.o", cwd=folder)
    tool("gcc", "a.o", "b.o", "-o", "app", cwd=folder)
    record(memprof, folder / "app")
    pack_and_remove(memprof, folder)
    assert_read_whole(memprof)


def package(folder, packer):
    tool(packer, "-e", "app", "-o", "app.dwp", cwd=folder)
    for dwo in folder.glob("*.dwo"):
        dwo.unlink()


@pytest.mark.parametrize(
    "compiler, flags, packer",
    [
        ("clang++", "-gdwarf-5", "llvm-dwp"),
        ("clang++", "-gdwarf-4 -fdebug-types-section", "llvm-dwp"),
        ("g++", "-gdwarf-4", "dwp"),
    ],
)
def test_a_package_is_read_beside_the_program_from_the_store_and_from_an_archive(
    memprof, folder, tmp_path, compiler, flags, packer
):
    program = link(folder, compiler, "-gsplit-dwarf", *flags.split())
    package(folder, packer)
    (tmp_path / "temporary").mkdir()
    memprof.environment["TMPDIR"] = str(tmp_path / "temporary")
    record(memprof, program, "--no-store")
    assert_read_whole(memprof, WITH_PACKAGES)
    record(memprof, program)
    (folder / "app.dwp").unlink()
    assert_read_whole(memprof, WITH_PACKAGES)
    pack_and_remove(memprof, folder)
    assert_read_whole(memprof, WITH_PACKAGES)
    assert not list((tmp_path / "temporary").iterdir())


def test_a_package_of_another_build_is_not_read(memprof, folder, tmp_path):
    record(memprof, link(folder, "clang++", "-gsplit-dwarf"))
    package(folder, "llvm-dwp")
    link(tmp_path, "clang++", "-gsplit-dwarf", "-Damount=price", "-Dpost=book", "-Dstamp=date")
    package(tmp_path, "llvm-dwp")
    shutil.move(tmp_path / "app.dwp", folder / "app.dwp")
    for _, env in libraries():
        rows, warnings = read(memprof, env)
        assert "price" not in rows and "from another build" in warnings


def share(folder, *flags):
    program = link(folder, "g++", *flags)
    shutil.copy(program, folder / "unshared")
    shutil.copy(program, folder / "sibling")
    tool("dwz", "-5", "-m", "shared.debug", "app", "sibling", cwd=folder)
    return program


def test_a_supplement_gives_the_same_rows(memprof, folder):
    program = share(folder)
    record(memprof, program, "--no-store")
    compress(folder / "shared.debug")
    shared = [read(memprof, env) for _, env in libraries()]
    program.rename(folder / "kept")
    (folder / "unshared").rename(program)
    assert set(shared) == {read(memprof, {})}
    (folder / "kept").rename(program)
    pack_and_remove(memprof, folder)
    assert_read_whole(memprof)


def test_a_supplement_must_have_the_right_checksum(memprof, folder, tmp_path):
    record(memprof, share(folder))
    share(tmp_path, "-Damount=price")
    shutil.move(tmp_path / "shared.debug", folder / "shared.debug")
    for _, env in libraries():
        rows, warnings = read(memprof, env)
        assert "price" not in rows and "shared.debug is" in warnings


def test_mini_debug_info_names_functions_and_globals(memprof, folder):
    program = link(folder)
    tool("objcopy", "--only-keep-debug", "app", "symbols", cwd=folder)
    tool("objcopy", "--strip-debug", "symbols", cwd=folder)
    tool("xz", "-0", "symbols", cwd=folder)
    tool("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=symbols.xz", "app", cwd=folder)
    record(memprof, program, "--no-store")
    for _, env in libraries():
        assert {("post", "books", None, None), ("stamp", None, None, None)} <= names(memprof, env)
    overwrite(program, section_offset(program, ".gnu_debugdata") + 64, bytes(64))
    rows, warnings = read(memprof, {})
    assert "books" not in rows and ".gnu_debugdata" in warnings
