"""What lets memprof be built elsewhere: the carried perf ABI, CMake's checks, the package lists and
the check of a tarball's tree."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT, is_built_without, require, tool
from perf_data import Recording
from trace_data import Traced, Tracepoint

ABI = ROOT / "src/sample/perf_abi.h"
OLD_SYSROOTS = list(filter(None, os.environ.get("MEMPROF_OLD_SYSROOTS", "").split(":")))


def perf_names(*paths):
    return {name for path in paths for name in re.findall(r"\bPERF_\w+", path.read_text())}


def test_one_file_includes_the_kernel_s_perf_header():
    sources = (ROOT / "src").rglob("*.[ch]")
    assert [path for path in sources if "<linux/perf_event.h>" in path.read_text()] == [ABI]


if OLD_SYSROOTS:

    @pytest.mark.parametrize("sysroot", OLD_SYSROOTS)
    def test_what_an_old_header_lacks_is_carried(sysroot):
        header = "usr/include/linux/perf_event.h"
        newer = perf_names(Path("/", header)) - perf_names(Path(sysroot, header))
        used = perf_names(*(ROOT / "src").rglob("*.[ch]"))
        assert newer & used and newer & used <= perf_names(ABI)


def test_cmake_names_every_library_that_is_missing_or_old(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(probe NONE)\n"
        f'set(CMAKE_FIND_LIBRARY_PREFIXES lib)\ninclude("{ROOT}/cmake/libraries.cmake")\n'
    )
    files = {
        "lib/pkgconfig/libxxhash.pc": "Name: x\nDescription: x\nVersion: 0.7.3\n",
        "lib/pkgconfig/libzstd.pc": "Name: z\nDescription: z\nVersion: 1.10.0\n",
        "include/Zydis/Zydis.h": "#define ZYDIS_VERSION (ZyanU64)0x0003000200010000\n",
        "lib/libZydis.a": "",
    }
    prefix = tmp_path / "build/libraries"
    for name, text in files.items():
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).write_text(text)

    def lacking():
        only_ours = dict(os.environ, PKG_CONFIG_LIBDIR=str(prefix / "lib/pkgconfig"))
        command = "cmake", "-S", tmp_path, "-B", tmp_path / "build"
        done = subprocess.run(command, env=only_ours, capture_output=True, text=True)
        assert done.returncode != 0
        return done.stderr

    said = lacking()
    assert "libxxhash 0.8.0 or later; found 0.7.3" in said
    assert "Zydis 4.0 or later; found 3.2" in said
    assert "libdw 0.183 or later; found none" in said
    assert "libzstd" not in said
    optional, required = said.split("memprof needs these")
    assert "tracepoints, for lack of libtraceevent 1.5 or later; found none" in optional
    assert "libtraceevent" not in required

    (prefix / "include/Zydis/Zydis.h").write_text("#define ZYDIS_VERSION 0x0005000000000000ULL\n")
    assert "Zydis" not in lacking()


if is_built_without("libipt"):

    def test_a_build_without_libipt_says_so_and_reads_the_other_samples(memprof):
        recording = Recording()
        recording.add(70, recording.pack("II", 1, 0))
        recording.add(71, recording.words(8, 0, 0, 0, 0))
        recording.records.append(bytes(8))
        recording.sample(addr=0x7000)
        done = memprof.run("script", "-F", "addr", "-i", recording.save(memprof))
        assert done.stdout.split() == ["0x7000"]
        assert done.stderr.count("built without libipt") == 1 and "perf inject" in done.stderr


if is_built_without("libtraceevent"):

    def test_a_build_without_libtraceevent_says_so_and_reads_the_samples(memprof):
        point = Tracepoint("sched:one", [("int pid", "i")])
        recording = Traced(point).hit(point, 1).hit(point, 2)
        done = memprof.run("script", "-i", recording.save(memprof))
        assert done.stdout.count("sched:one") == 2
        assert done.stderr.count("built without libtraceevent") == 1


# They answer from $HAS and $OFFERS, and write to $LOG what would change the system.
PACKAGE_TOOLS = {
    "dpkg-query": """[[ $HAS == libc6* ]] && printf 'installed all any,%s (= 1), more\\n' $HAS &&
        echo 'installed foreign libdw-dev,' && echo 'config-files all old,'""",
    "rpm": '[[ $HAS == glibc* ]] && printf "%s\\n" $HAS',
    "apt-cache": """[[ " $OFFERS " == *" $2 "* ]] && version=1.0 || version='(none)'
        printf '%s:\\n  Installed: (none)\\n  Candidate: %s\\n' "$2" "$version" """,
    "apt-get": '[[ $1 == indextargets ]] && echo Packages || echo "apt-get $*" >>"$LOG"',
    "dnf": """[[ $2 == repoquery ]] || { echo "dnf $*" >>"$LOG"; exit; }
        [[ " $OFFERS " != *" $3 "* ]] || echo "$3-1.0" """,
    "sudo": 'exec "$@"',
}
ENTRIES = "make", "libdw-dev elfutils-devel", "new|old -", "- libasan", "rare"


@pytest.fixture
def install(tmp_path):
    """The packages that would be installed, and what is said."""
    for name, body in PACKAGE_TOOLS.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{body}\n")
        (tmp_path / name).chmod(0o755)

    def run(has, offers):
        log = tmp_path / "log"
        log.write_text("")
        system = {"PATH": f"{tmp_path}:/usr/bin:/bin", "HAS": has, "OFFERS": offers, "LOG": log}
        script = 'set -euo pipefail; source "$0"; install_packages "$@"'
        command = "bash", "-c", script, ROOT / "scripts/packages.sh", *ENTRIES
        done = subprocess.run(command, env=system, capture_output=True, text=True, check=True)
        return re.sub(r" (-o \S+|-\S+)", "", log.read_text()).splitlines(), done.stderr

    return run


def test_apt_installs_the_first_name_on_offer_and_names_the_rest(install):
    ran, said = install("libc6 make", "make libdw-dev old libasan")
    assert ran == ["apt-get update", "apt-get install libdw-dev old"]
    assert "does not offer: rare\n" in said


def test_dnf_installs_its_own_names(install):
    ran, _ = install("glibc", "make elfutils-devel old libasan rare")
    assert ran == ["dnf install make elfutils-devel libasan rare"]


def test_nothing_is_run_as_root_for_what_is_not_on_offer(install):
    assert install("libc6 make libdw-dev old", "new")[0] == []


def test_a_system_with_neither_is_told_where_to_look(install):
    ran, said = install("", "make")
    assert not ran and "doc/dependencies.md" in said


def test_the_check_of_a_tree_finds_what_would_not_move(tmp_path):
    require("readelf")
    (tmp_path / "bin").mkdir()
    (tmp_path / "lib").mkdir()
    source = tmp_path / "a.c"
    source.write_text("#include <stdlib.h>\nvoid *f(void *p) { return reallocarray(p, 1, 2); }\n")
    tool("gcc", "-c", "-fPIC", source, "-o", tmp_path / "a.o")

    def link(name, *flags):
        command = "gcc", "-shared", tmp_path / "a.o", "-o", tmp_path / name, f"-L{tmp_path}/lib"
        tool(*command, "-Wl,--no-as-needed,--disable-new-dtags", *flags)

    def complaints(glibc):
        command = ROOT / "packaging/check-relocatable", tmp_path, glibc
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == bool(done.stderr)
        return set(done.stderr.splitlines())

    link("lib/libown.so")
    link("bin/good", "-lown", "-lm", "-Wl,-rpath,$ORIGIN/../lib")
    assert not complaints("2.26")
    assert complaints("2.25") == {"lib/libown.so needs GLIBC_2.26", "bin/good needs GLIBC_2.26"}

    link("bin/system", "-lz", "-Wl,-rpath,$ORIGIN/../lib")
    link("bin/fixed", f"-Wl,-rpath,{tmp_path}/lib")
    link("bin/weak", "-Wl,--enable-new-dtags,-rpath,$ORIGIN/../lib")
    link("lib/libmemprof-heap.so", "-lown", "-Wl,-rpath,$ORIGIN")
    assert complaints("2.28") == {
        "bin/system needs libz.so.1 from the system",
        f"bin/fixed searches outside the tree: {tmp_path}/lib",
        "bin/weak has a RUNPATH, which LD_LIBRARY_PATH overrides",
        "lib/libmemprof-heap.so has a search path: $ORIGIN",
        "lib/libmemprof-heap.so needs libown.so from the system",
    }
