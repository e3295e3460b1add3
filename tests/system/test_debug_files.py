"""DWARF that lies outside the binary, and dwarfvars as its own users meet it."""

import re
import shutil
import subprocess

import pytest
from conftest import BUILD, PROGRAMS, tool

QUERY = BUILD / "dwarfvars" / "dwarfvars-query"
KNOWN_PATH = "grid.cells[812].at.y"


def compile_members(output, *flags):
    tool("gcc", "-g", "-O2", *flags, PROGRAMS / "members.c", "-o", output, cwd=output.parent)
    return output


def build_id(path):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", path))[1]


def read(memprof, *options, **settings):
    """Whether a local and its member are named, and the warnings."""
    done = memprof.run("script", "--json", *options, **settings)
    return f'"{KNOWN_PATH}"' in done.stdout, done.stderr


def test_a_missing_dwo_file_is_named_once(memprof, tmp_path):
    memprof.record("--source", "faults", compile_members(tmp_path / "app", "-gsplit-dwarf"))
    assert read(memprof)[0]
    (dwo,) = tmp_path.glob("*.dwo")
    dwo.unlink()
    is_named, warnings = read(memprof)
    assert not is_named and warnings.count(f"{dwo} is missing") == 1


def share_with_dwz(directory, *flags):
    directory.mkdir()
    program = compile_members(directory / "app", *flags)
    shutil.copy(program, directory / "sibling")
    tool("dwz", "-m", "shared.debug", "app", "sibling", cwd=directory)
    return program, directory / "shared.debug"


def test_a_dwz_file_must_have_the_right_build_id(memprof, tmp_path):
    program, shared = share_with_dwz(tmp_path / "old")
    memprof.record("--source", "faults", program)
    assert read(memprof)[0]

    digits = build_id(shared)
    installed = tmp_path / f"root/usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug"
    installed.parent.mkdir(parents=True)
    shared.rename(installed)
    shutil.copy(share_with_dwz(tmp_path / "new", "-Dcells=slots")[1], shared)
    is_named, warnings = read(memprof)
    assert not is_named and "shared.debug" in warnings and "from another build" in warnings
    assert read(memprof, "--symfs", tmp_path / "root")[0]

    refusal = subprocess.run([QUERY, program, "type", "grid"], capture_output=True, text=True)
    assert refusal.returncode == 1 and "from another build" in refusal.stderr


def test_debuginfod_is_asked_only_where_the_user_names_a_server(memprof, tmp_path):
    if "libdebuginfod.so" not in tool("/sbin/ldconfig", "-p"):
        pytest.skip("libdebuginfod is not installed")
    program = compile_members(tmp_path / "app", "-Wl,--build-id")
    served = tmp_path / "server" / "buildid" / build_id(program) / "debuginfo"
    served.parent.mkdir(parents=True)
    tool("objcopy", "--only-keep-debug", program, served)
    tool("strip", program)
    cache = tmp_path / "downloads"
    server = {"DEBUGINFOD_URLS": f"file://{tmp_path}/server", "DEBUGINFOD_CACHE_PATH": str(cache)}
    memprof.record("--source", "faults", program, env=server)
    assert not cache.exists()
    assert not read(memprof)[0]
    assert read(memprof, env=server)[0]


def test_the_example_answers_about_code_data_and_types(build):
    program = build("mcol.c", "gcc", "-O0 -g")
    symbols = {line.split()[-1]: line.split()[0] for line in tool("nm", program).splitlines()}
    function, array = (int(symbols[name], 16) for name in ("mat_column", "aa"))
    assert re.search(r"m: elem_t \* is at cfa-\d+", tool(QUERY, program, "pc", hex(function + 8)))
    assert tool(QUERY, program, "global", hex(array + 4120)) == "aa[257].img: byte 0 of long\n"
    assert tool(QUERY, program, "type", "elem_t", "9") == "elem_t.img: byte 1 of long\n"
